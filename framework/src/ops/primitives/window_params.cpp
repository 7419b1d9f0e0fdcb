#include "ops/primitives/window_params.h"

#include <algorithm>
#include <limits>

#include "cornu/framework/error.h"

namespace cornu::detail {
namespace {

using base::Window;
using base::WindowAxis;

/// The positions from a window's first tap to its last.
std::int64_t extent_of(const WindowAxis& axis) { return (axis.size - 1) * axis.dilation + 1; }

/// The positions from the first window's start to the last one's end.
std::int64_t reach_of(const WindowAxis& axis) {
  return (axis.output - 1) * axis.stride + extent_of(axis);
}

/// Fills in all of spatial axis `index` but its input and output.
WindowAxis& start_axis(Window& window, const WindowParams& params, int index, const Ints& sizes) {
  if (sizes[index] < 1)
    throw ShapeError("expected a window that is not empty, but got ", sizes, ".");
  return window.axes[3 - params.axes() + index] = {.size = sizes[index],
                                                   .stride = params.strides[index],
                                                   .dilation = params.dilations[index],
                                                   .padding = params.before[index]};
}

}  // namespace

Window WindowParams::over(const Shape& input, const Ints& sizes) const {
  Window window;
  for (int i = 0; i < axes(); ++i) {
    WindowAxis& axis = start_axis(window, *this, i, sizes);
    axis.input = input[i + 1];
    const std::int64_t room =
        same ? axis.input - 1 : axis.input + before[i] + after[i] - extent_of(axis);
    if (room < 0) {
      throw ShapeError("a window that spans ", extent_of(axis), " positions does not fit axis ",
                       i + 1, " of the input, which has shape ", input,
                       ". Use a larger input, a smaller window or padding \"same\".");
    }
    axis.output = room / axis.stride + 1;
    if (same) axis.padding = std::max<std::int64_t>(reach_of(axis) - axis.input, 0) / 2;
  }
  return window;
}

Window WindowParams::onto(const Shape& output, const Ints& sizes) const {
  Window window;
  for (int i = 0; i < axes(); ++i) {
    WindowAxis& axis = start_axis(window, *this, i, sizes);
    axis.output = output[i + 1];
    axis.input = reach_of(axis) - before[i] - after[i];
    if (axis.output < 1 || axis.input < 1) {
      throw ShapeError("axis ", i + 1, " of the input, which has shape ", output,
                       ", is too short to give a result.");
    }
  }
  return window;
}

WindowParams WindowParams::fitted_to(const Window& window) const {
  WindowParams fitted{.strides = strides, .dilations = dilations};
  for (int i = 3 - axes(); i < 3; ++i) {
    const WindowAxis& axis = window.axes[i];
    fitted.before.push_back(axis.padding);
    fitted.after.push_back(reach_of(axis) - axis.input - axis.padding);
  }
  return fitted;
}

Shape WindowParams::images(std::int64_t batch, const Window& window,
                           std::int64_t WindowAxis::* size, std::int64_t channels) const {
  Ints dims(batch);
  for (int i = 3 - axes(); i < 3; ++i) dims.push_back(window.axes[i].*size);
  dims.push_back(channels);
  return Shape(dims);
}

int spatial_axes(const Shape& images) {
  if (images.rank() < 3 || images.rank() > 5) {
    throw ShapeError("expected (batch, 1 to 3 spatial axes, channels), but the input has shape ",
                     images, ".");
  }
  return images.rank() - 2;
}

Ints for_each_axis(std::string_view name, const Ints& values, int axes, std::int64_t least) {
  // The product of two options, or of one and a size, must not overflow.
  constexpr std::int64_t kMost = std::numeric_limits<std::int32_t>::max();
  if (values.size() != 1 && std::ssize(values) != axes) {
    throw ValueError("expected ", name, " to be one number, or one for each of the ", axes,
                     " spatial axes, but got ", values, ".");
  }
  for (const std::int64_t value : values) {
    if (value < least || value > kMost) {
      throw ValueError("expected ", name, " from ", least, " to ", kMost, ", but got ", values,
                       ".");
    }
  }
  return values.size() == 1 ? Ints::repeat(values[0], axes) : values;
}

WindowParams make_window_params(int axes, const Ints& strides, const Ints& dilations,
                                std::string_view padding) {
  if (padding != "valid" && padding != "same") {
    throw ValueError(R"(expected padding "valid" or "same", but got ")", padding, "\".",
                     padding == "causal" ? " That is for convolutions over one axis." : "");
  }
  return {.strides = for_each_axis("strides", strides, axes),
          .dilations = for_each_axis("dilation_rate", dilations, axes),
          .before = Ints::repeat(0, axes),
          .after = Ints::repeat(0, axes),
          .same = padding == "same"};
}

}  // namespace cornu::detail
