#include "cornu/framework/ops/patches.h"

#include <algorithm>

#include "cornu/framework/internal/checks.h"
#include "cornu/framework/ops.h"
#include "ops/composites/composite.h"
#include "ops/primitives/window_params.h"

namespace cornu {
namespace {

using base::WindowAxis;
using detail::for_each_axis;
using detail::WindowParams;

/// The windows along each spatial axis of images of `shape`.
std::vector<WindowAxis> windows_over(const WindowParams& params, const Shape& shape,
                                     const Ints& size) {
  const base::Window window = params.over(shape, size);
  return {std::end(window.axes) - params.axes(), std::end(window.axes)};
}

/// For each window and tap, the position in the padded axis.
Tensor tap_positions(const WindowAxis& axis) {
  return expand_dims(arange(axis.output, DType::int64) * axis.stride, 1) +
         arange(axis.size, DType::int64) * axis.dilation;
}

std::int64_t padded_size(const WindowAxis& axis) {
  return std::max(axis.padding + axis.input,
                  (axis.output - 1) * axis.stride + (axis.size - 1) * axis.dilation + 1);
}

/// The windows of `x`, as (batch, grid..., taps..., channels).
Tensor gather_windows(Tensor x, const std::vector<WindowAxis>& windows) {
  PadWidths border(x.rank());
  const int axes = x.rank() - 2;
  for (int i = 0; i < axes; ++i) {
    border[i + 1] = {windows[i].padding,
                     padded_size(windows[i]) - windows[i].padding - windows[i].input};
  }
  x = pad(x, border);
  Ints order = {0};
  for (int i = axes - 1; i >= 0; --i) x = gather(x, tap_positions(windows[i]), i + 1);
  for (const int first : {1, 2}) {
    for (int i = 0; i < axes; ++i) order.push_back(first + 2 * i);
  }
  order.push_back(2 * axes + 1);
  return transpose(x, order);
}

/// The transpose of `gather_windows`.
Tensor add_up_windows(Tensor x, const std::vector<WindowAxis>& windows) {
  const int axes = static_cast<int>(windows.size());
  Ints order = {0};
  for (int i = 1; i <= axes; ++i) {
    order.push_back(i);
    order.push_back(axes + i);
  }
  order.push_back(2 * axes + 1);
  x = transpose(x, order);
  for (int i = 0; i < axes; ++i) {
    const WindowAxis& axis = windows[i];
    const Shape padded = x.shape().without(i + 1).with(i + 1, padded_size(axis));
    x = index_add(zeros(padded, x.dtype()), tap_positions(axis), x, i + 1);
    x = slice_axis(x, i + 1, {axis.padding, axis.padding + axis.input});
  }
  return x;
}

Shape grid_of(const std::vector<WindowAxis>& windows) {
  Ints counts;
  for (const WindowAxis& axis : windows) counts.push_back(axis.output);
  return Shape(counts);
}

WindowParams patch_params(const Ints& size, const PatchOptions& options) {
  return detail::make_window_params(static_cast<int>(size.size()),
                                    options.strides.empty() ? size : options.strides,
                                    options.dilation_rate, options.padding);
}

WindowParams fold_params(const FoldOptions& options) {
  WindowParams params = detail::make_window_params(2, options.stride, options.dilation, "valid");
  params.before = params.after = for_each_axis("padding", options.padding, 2, 0);
  return params;
}

/// The channels of an image whose patches of `size` have `depth` elements.
std::int64_t channels_in_patch(std::int64_t depth, const Ints& size) {
  const std::int64_t pixels = Shape(size).size();
  if (depth % pixels == 0) return depth / pixels;
  throw ShapeError("expected patches of ", size, " pixels, but each has ", depth,
                   " elements, which is not divisible by that.");
}

Tensor reconstruct(const Tensor& patches, const Ints& any_size, const Ints& output_size,
                   const PatchOptions& options, bool averages) {
  const int axes = detail::spatial_axes(patches.shape());
  const Ints size = for_each_axis("size", any_size, axes);
  const WindowParams params = patch_params(size, options);
  if (output_size.empty() && params.same) {
    throw ValueError("padding \"same\" needs an output_size.");
  }
  const std::int64_t channels = channels_in_patch(patches.dim(-1), size);
  const Shape whole =
      output_size.empty()
          ? params.images(1, params.onto(patches.shape(), size), &WindowAxis::input, 1)
          : Shape{1} + Shape(for_each_axis("output_size", output_size, axes)) + Shape{1};
  const std::vector<WindowAxis> windows = windows_over(params, whole, size);
  const Shape grid = patches.shape().slice(1, axes + 1);
  if (grid_of(windows) != grid) {
    throw ShapeError("an output_size of ", output_size, " has ", grid_of(windows),
                     " patches, but there are ", grid, ".");
  }
  const Tensor sums = add_up_windows(
      reshape(patches, Shape{patches.dim(0)} + grid + Shape(size) + Shape{channels}), windows);
  if (!averages) return sums;
  const Tensor counts =
      add_up_windows(ones(Shape{1} + grid + Shape(size) + Shape{1}, sums.dtype()), windows);
  return sums / maximum(counts, 1);
}

void require_blocks(const Tensor& x, std::int64_t block_size) {
  for_each_axis("block_size", block_size, 1);
  if (x.rank() == 4) return;
  throw ShapeError("expected (batch, height, width, channels), but the input has shape ", x.shape(),
                   ".");
}

/// Moves pixels between space and depth: reshapes to `split`, swaps the axis of the rows within a
/// block with that of the columns of blocks, and reshapes to `joined`.
Tensor swap_block_axes(const Tensor& x, const Shape& split, const Shape& joined) {
  return reshape(swapaxes(reshape(x, split), 2, 3), joined);
}

}  // namespace

Tensor extract_patches(const Tensor& x, const Ints& size, const PatchOptions& options) {
  return detail::compose("extract_patches", x, [=](const Tensor& images) {
    const Ints sizes = for_each_axis("size", size, detail::spatial_axes(images.shape()));
    const auto windows = windows_over(patch_params(sizes, options), images.shape(), sizes);
    const Shape depth = {(Shape(sizes) + Shape{images.dim(-1)}).size()};
    return reshape(gather_windows(images, windows),
                   Shape{images.dim(0)} + grid_of(windows) + depth);
  });
}

Tensor reconstruct_patches(const Tensor& patches, const Ints& size, const Ints& output_size,
                           const PatchOptions& options, const std::string& reduction) {
  return detail::compose("reconstruct_patches", patches, [=](const Tensor& x) {
    detail::require_one_of("reduction", reduction, {"mean", "sum"});
    const bool averages = reduction == "mean";
    if (is_floating(x.dtype())) return reconstruct(x, size, output_size, options, averages);
    const Tensor real = reconstruct(cast(x, DType::float64), size, output_size, options, averages);
    return cast(round(real), x.dtype());
  });
}

Tensor unfold(const Tensor& x, const Ints& kernel_size, const FoldOptions& options) {
  const auto body = [=](const Tensor& given) {
    if (given.rank() != 4) {
      throw ShapeError("expected (batch, channels, height, width), but the input has shape ",
                       given.shape(), ".");
    }
    const Tensor images = moveaxis(given, 1, -1);
    const Ints size = for_each_axis("kernel_size", kernel_size, 2);
    const auto windows = windows_over(fold_params(options), images.shape(), size);
    const std::int64_t depth = (Shape(size) + Shape{given.dim(1)}).size();
    return reshape(transpose(gather_windows(images, windows), {0, 5, 3, 4, 1, 2}),
                   {given.dim(0), depth, grid_of(windows).size()});
  };
  return detail::compose("unfold", x, body, kernel_size, options.dilation, options.padding,
                         options.stride);
}

Tensor fold(const Tensor& x, const Ints& output_size, const Ints& kernel_size,
            const FoldOptions& options) {
  const auto body = [=](const Tensor& blocks) {
    const Ints size = for_each_axis("kernel_size", kernel_size, 2);
    const Shape whole = Shape{1} + Shape(for_each_axis("output_size", output_size, 2)) + Shape{1};
    const auto windows = windows_over(fold_params(options), whole, size);
    const Shape grid = grid_of(windows);
    if (blocks.rank() != 3 || blocks.dim(2) != grid.size()) {
      throw ShapeError("expected (batch, channels * pixels, ", grid.size(),
                       " blocks), but the input has shape ", blocks.shape(), ".");
    }
    const Shape apart =
        Shape{blocks.dim(0), channels_in_patch(blocks.dim(1), size)} + Shape(size) + grid;
    return moveaxis(add_up_windows(transpose(reshape(blocks, apart), {0, 4, 5, 2, 3, 1}), windows),
                    -1, 1);
  };
  return detail::compose("fold", x, body, output_size, kernel_size, options.dilation,
                         options.padding, options.stride);
}

Tensor space_to_depth(const Tensor& x, std::int64_t block_size) {
  const auto body = [block = block_size](const Tensor& images) {
    require_blocks(images, block);
    const Shape& s = images.shape();
    if (s[1] % block != 0 || s[2] % block != 0) {
      throw ShapeError("expected a height and width that are multiples of ", block,
                       ", but the input has shape ", s, ".");
    }
    return swap_block_axes(images, {s[0], s[1] / block, block, s[2] / block, block, s[3]},
                           {s[0], s[1] / block, s[2] / block, Shape{block, block, s[3]}.size()});
  };
  return detail::compose("space_to_depth", x, body, block_size);
}

Tensor depth_to_space(const Tensor& x, std::int64_t block_size) {
  const auto body = [block = block_size](const Tensor& images) {
    require_blocks(images, block);
    const Shape& s = images.shape();
    const std::int64_t channels = channels_in_patch(s[3], {block, block});
    return swap_block_axes(images, {s[0], s[1], s[2], block, block, channels},
                           {s[0], Shape{s[1], block}.size(), Shape{s[2], block}.size(), channels});
  };
  return detail::compose("depth_to_space", x, body, block_size);
}

}  // namespace cornu
