#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace cornu::detail {

/// Whether an op of Keras must be told where the channels are, since its default is a global.
enum class Layout : std::uint8_t { none, channels_last };

/// How a call of one of cornu's functions becomes an op in a Keras file.
struct WritableFunction {
  /// The key in Keras's config for each setting that the function records, in order. It is empty
  /// for one that `op_entry` places otherwise, or that the name implies.
  std::vector<std::string_view> keys;
  std::string_view keras_class = {};  ///< Empty if it is the function's name in camel case.
  Layout layout = Layout::none;
};

/// The row of the function `name`, or null. Elementwise ops need none.
const WritableFunction* find_writable_function(std::string_view name);

}  // namespace cornu::detail
