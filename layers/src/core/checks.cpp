#include "core/checks.h"

#include <algorithm>

#include "cornu/framework/ops/array.h"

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
