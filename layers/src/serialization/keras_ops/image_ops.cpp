// Keras's ops on images.

#include "core/checks.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/ops/image.h"
#include "preprocessing/images.h"
#include "serialization/keras_ops/op_registry.h"

namespace cornu::detail {
namespace {

/// An op whose `transform` takes a batch with its channels last.
OpClass image_op(std::string_view module, std::string_view name,
                 Tensor (*transform)(OpArguments& in, const Tensor& images)) {
  return {module, name, [=](OpArguments& in) {
            const Tensor x = in.tensor(0, module == kImage ? "images" : "x");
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

std::vector<OpClass> image_op_classes() {
  return {
      image_op(kImage, "ExtractPatches", run_extract_patches),
      image_op(kImage, "HSVToRGB",
               [](OpArguments&, const Tensor& x) { return image::hsv_to_rgb(x); }),
      image_op(kImage, "Resize", run_resize),
      image_op(kImage, "RGBToGrayscale",
               [](OpArguments&, const Tensor& x) { return image::rgb_to_grayscale(x); }),
      image_op(kImage, "RGBToHSV",
               [](OpArguments&, const Tensor& x) { return image::rgb_to_hsv(x); }),
      image_op(kNn, "DepthToSpace", depth_to_space),
      image_op(kNn, "SpaceToDepth", space_to_depth),
  };
}

}  // namespace cornu::detail
