#pragma once

#include <cstdint>
#include <string_view>

#include "cornu/base/window.h"
#include "cornu/framework/error.h"
#include "cornu/framework/shape.h"

namespace cornu::detail {

/// The strides, dilations and padding of a convolution or pooling, for images of any size. Each
/// list has one entry for each spatial axis.
struct WindowParams {
  Ints strides = {};
  Ints dilations = {};
  Ints before = {};   ///< The padding at the start.
  Ints after = {};    ///< The padding at the end; negative for positions that no window reaches.
  bool same = false;  ///< Padding "same", in place of `before` and `after`.

  bool operator==(const WindowParams&) const = default;

  int axes() const { return static_cast<int>(strides.size()); }

  /// The windows of these `sizes` over `input`, a batch of images. Throws if none fits.
  base::Window over(const Shape& input, const Ints& sizes) const;

  /// The windows of these `sizes` that give `output`, a batch of images. Not for `same`.
  base::Window onto(const Shape& output, const Ints& sizes) const;

  /// These parameters with explicit padding that joins `window`'s input and output exactly. Any two
  /// of the input's, the window's and the output's sizes then give the third, as gradients need.
  WindowParams fitted_to(const base::Window& window) const;

  /// The shape of a batch of images. `size` selects the window's input or output for the spatial
  /// axes.
  Shape images(std::int64_t batch, const base::Window& window,
               std::int64_t base::WindowAxis::* size, std::int64_t channels) const;
};

/// The number of spatial axes of a batch of images. Throws unless that is 1, 2 or 3.
int spatial_axes(const Shape& images);

/// The option `name` with one entry for each of `axes`. Throws if one is below `least`.
Ints for_each_axis(std::string_view name, const Ints& values, int axes, std::int64_t least = 1);

/// Checks a user's options, and expands them to `axes`. `padding` is "valid" or "same".
WindowParams make_window_params(int axes, const Ints& strides, const Ints& dilations,
                                std::string_view padding);

/// The result of `check`, whose errors name the `function` that the user called.
template <typename Check>
auto checked_for(std::string_view function, const Check& check) {
  try {
    return check();
  } catch (Error& error) {
    error.add_context(function);
    throw;
  }
}

}  // namespace cornu::detail
