#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "cornu/framework/config.h"
#include "cornu/framework/support/text.h"

// Names and counts, for notes and for metadata.

namespace cornu::detail {

/// `name` in quotes.
std::string quote(const std::string& name);
/// Up to `most` of the `names`, in quotes.
std::string listed(std::span<const std::string> names, std::size_t most = 10);
/// "1 row" or "2 rows".
std::string counted(std::int64_t count, const std::string& noun);
/// A number as a cell would spell it.
std::string label_of(double number);

Config list_of(std::span<const std::string> strings);
/// The strings of a list; none for null.
std::vector<std::string> strings_of(const Config& list);

}  // namespace cornu::detail
