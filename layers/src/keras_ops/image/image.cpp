// Keras's ops on images.

#include "cornu/framework/ops/image.h"

#include "core/checks.h"
#include "cornu/framework/ops.h"
#include "keras_ops/table.h"
#include "preprocessing/images.h"

namespace cornu::detail {
namespace {

/// An op whose `transform` takes a batch with its channels last.
OpClass image_op(std::string_view module, std::string_view name, std::string_view signature,
                 Tensor (*transform)(OpArguments& in, const Tensor& images)) {
  return {module, name, signature, [=](OpArguments& in) {
            const Tensor x = in.tensor(module == kImage ? "images" : "x");
            return on_images(x, in.setting<std::string>("data_format", "channels_last"), x.dtype(),
                             [&](const Tensor& images) { return transform(in, images); });
          }};
}

Tensor run_resize(OpArguments& in, const Tensor& images) {
  const Ints size = per_axis("size", in.setting<Ints>("size"), 2);
  require_one_of("fill_mode", in.setting<std::string>("fill_mode", "constant"), {"constant"});
  return image::resize(images, size[0], size[1],
                       {.interpolation = in.setting<std::string>("interpolation", "bilinear"),
                        .antialias = in.setting("antialias", false),
                        .crop_to_aspect_ratio = in.setting("crop_to_aspect_ratio", false),
                        .pad_to_aspect_ratio = in.setting("pad_to_aspect_ratio", false),
                        .fill_value = in.setting("fill_value", 0.0)});
}

Tensor run_extract_patches(OpArguments& in, const Tensor& images) {
  const Ints size = per_axis("size", in.setting<Ints>("size"), 2);
  const Shape window = {size[0], size[1], images.dim(-1)};
  const Tensor picks = reshape(eye(window.size(), images.dtype()), window.inserting(3, -1));
  return conv(images, picks,
              {in.setting("strides", size), in.setting<std::string>("padding", "valid"),
               in.setting<Ints>("dilation_rate", 1)});
}

std::int64_t block_size_of(OpArguments& in) {
  const int block = in.setting("block_size", 0);
  require_positive("block_size", block);
  return block;
}

/// Moves pixels between space and depth: reshapes to `split`, swaps the axis of the rows within a
/// block with that of the columns of blocks, and reshapes to `joined`.
Tensor swap_block_axes(const Tensor& images, const Shape& split, const Shape& joined) {
  return reshape(swapaxes(reshape(images, split), 2, 3), joined);
}

Tensor depth_to_space(OpArguments& in, const Tensor& x) {
  const std::int64_t block = block_size_of(in);
  return swap_block_axes(
      x, {x.dim(0), x.dim(1), x.dim(2), block, block, x.dim(3) / (block * block)},
      {x.dim(0), x.dim(1) * block, x.dim(2) * block, x.dim(3) / (block * block)});
}

Tensor space_to_depth(OpArguments& in, const Tensor& x) {
  const std::int64_t block = block_size_of(in);
  return swap_block_axes(x, {x.dim(0), x.dim(1) / block, block, x.dim(2) / block, block, x.dim(3)},
                         {x.dim(0), x.dim(1) / block, x.dim(2) / block, block * block * x.dim(3)});
}

}  // namespace

void add_image_ops(OpTable& table) {
  table.add({
      image_op(kImage, "ExtractPatches",
               "extract_patches(images, size, strides, dilation_rate, padding, data_format)",
               run_extract_patches),
      image_op(kImage, "HSVToRGB", "hsv_to_rgb(images, data_format)",
               [](OpArguments&, const Tensor& x) { return image::hsv_to_rgb(x); }),
      image_op(kImage, "Resize",
               "resize(images, size, interpolation, antialias, crop_to_aspect_ratio, "
               "pad_to_aspect_ratio, fill_mode, fill_value, data_format)",
               run_resize),
      image_op(kImage, "RGBToGrayscale", "rgb_to_grayscale(images, data_format)",
               [](OpArguments&, const Tensor& x) { return image::rgb_to_grayscale(x); }),
      image_op(kImage, "RGBToHSV", "rgb_to_hsv(images, data_format)",
               [](OpArguments&, const Tensor& x) { return image::rgb_to_hsv(x); }),
      image_op(kNn, "DepthToSpace", "depth_to_space(x, block_size, data_format)", depth_to_space),
      image_op(kNn, "SpaceToDepth", "space_to_depth(x, block_size, data_format)", space_to_depth),
  });
}

}  // namespace cornu::detail
