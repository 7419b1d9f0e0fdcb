#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cornu::detail {

/// The layouts of a code object in Python's `marshal` format, each by the first Python to use it.
enum class CodeLayout : std::uint8_t { python27, python30, python38, python311 };

/// The parts of a Python function's code object that say what it computes.
struct CodeObject {
  std::string instructions = {};
  /// Each as Python would write it; empty unless it is a number or a tuple of numbers.
  std::vector<std::string> constants = {};
  /// The parameters, then the other locals, then the variables of the closure.
  std::vector<std::string> variables = {};
  std::int64_t positional_count = 0;
  std::int64_t keyword_only_count = 0;
  std::int64_t closure_count = 0;  ///< Only before Python 3.11, whose instructions say it.
  std::int64_t flags = 0;
};

/// The number in up to eight `bytes`, of which the first is the lowest.
std::uint64_t little_endian(std::string_view bytes);

/// Reads untrusted `bytes`. Gives nothing unless all of them are one code object in `layout`, which
/// holds only numbers, strings and tuples.
std::optional<CodeObject> unmarshal_code(std::string_view bytes, CodeLayout layout);

}  // namespace cornu::detail
