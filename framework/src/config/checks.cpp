#include "cornu/framework/internal/checks.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "cornu/framework/error.h"

namespace cornu::detail {

void require_positive(std::string_view option, double value) {
  if (!(value > 0)) throw ValueError("expected a positive `", option, "`, found ", value);
}

void require_non_negative(std::string_view option, double value) {
  if (!(value >= 0)) throw ValueError("expected `", option, "` of 0 or more, found ", value);
}

void require_fraction(std::string_view option, double value) {
  if (value >= 0 && value <= 1) return;
  throw ValueError("expected `", option, "` from 0 to 1, found ", value);
}

void require_one_of(std::string_view option, std::string_view value,
                    std::initializer_list<std::string_view> choices) {
  if (std::ranges::find(choices, value) != choices.end()) return;
  std::string listed;
  for (const std::string_view choice : choices) {
    listed += concat(listed.empty() ? "" : ", ", '"', choice, '"');
  }
  throw ValueError("expected `", option, "` to be one of ", listed, ", found \"", value, '"');
}

std::string class_name_of(const std::type_info& type) {
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free);
  std::string_view name = demangled ? demangled.get() : type.name();
  name = name.substr(0, name.find('<'));
  return std::string(name.substr(name.rfind(':') + 1));
}

}  // namespace cornu::detail
