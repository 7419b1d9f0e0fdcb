#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <typeinfo>

// Checks of options. Each throws a `ValueError` that names the option; callers add whose it is.

namespace cornu::detail {

void require_positive(std::string_view option, double value);
void require_non_negative(std::string_view option, double value);
/// From 0 to 1, both included.
void require_fraction(std::string_view option, double value);
void require_one_of(std::string_view option, std::string_view value,
                    std::initializer_list<std::string_view> choices);

/// The name of a C++ class, without its namespaces and template arguments.
std::string class_name_of(const std::type_info& type);

}  // namespace cornu::detail
