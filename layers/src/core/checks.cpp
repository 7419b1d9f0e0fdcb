#include "core/checks.h"

#include <algorithm>

#include "cornu/framework/ops/array.h"

namespace cornu::detail {

void require_between(std::string_view option, std::int64_t value, std::int64_t least,
                     std::int64_t most) {
  if (value >= least && value <= most) return;
  throw ValueError("expected `", option, "` from ", least, " to ", most, ", found ", value);
}

Ints per_axis(std::string_view option, const Ints& values, int rank) {
  Ints all = values.size() == 1 ? Ints::repeat(values[0], rank) : values;
  if (static_cast<int>(all.size()) != rank || *std::ranges::min_element(all) < 1) {
    throw ValueError("expected `", option, "` to be a positive number, or one for each of ", rank,
                     " spatial axes, found ", values);
  }
  return all;
}

std::int64_t known_size(const Shape& input, std::int64_t axis) {
  if (input[axis] != Shape::unknown) return input[axis];
  throw ShapeError("the weights depend on the size of axis ", axis, ", but the input has shape ",
                   input, ". Give that size to input().");
}

bool is_channels_first(std::string_view data_format) {
  require_one_of("data_format", data_format, {"channels_last", "channels_first"});
  return data_format == "channels_first";
}

Tensor to_channels_last(const Tensor& x, std::string_view data_format) {
  return is_channels_first(data_format) ? moveaxis(x, 1, -1) : x;
}

Tensor from_channels_last(const Tensor& x, std::string_view data_format) {
  return is_channels_first(data_format) ? moveaxis(x, -1, 1) : x;
}

}  // namespace cornu::detail
