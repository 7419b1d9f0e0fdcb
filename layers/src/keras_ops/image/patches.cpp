// Keras's ops that move pixels and leave their values.

#include "cornu/framework/ops/patches.h"

#include "core/checks.h"
#include "cornu/framework/ops.h"
#include "keras_ops/image/families.h"

namespace cornu::detail {
namespace {

/// Patches are of volumes if their size has three numbers.
int patch_axes(const Ints& size) { return size.size() == 3 ? 3 : 2; }

PatchOptions patch_options_of(OpArguments& in) {
  return {in.setting<Ints>("strides"), in.setting<std::string>("padding", "valid"),
          in.setting<Ints>("dilation_rate", 1)};
}

Tree run_extract_patches(OpArguments& in) {
  const Ints size = in.setting<Ints>("size");
  const auto extract = [&](const Tensor& x) {
    return extract_patches(x, size, patch_options_of(in));
  };
  return as_image_batch(in, in.tensor("images"), extract, patch_axes(size));
}

Tree run_reconstruct_patches(OpArguments& in) {
  const Ints size = in.setting<Ints>("size");
  const auto reconstruct = [&](const Tensor& x) {
    return reconstruct_patches(x, size, in.setting<Ints>("output_size"), patch_options_of(in),
                               in.setting<std::string>("reduction", "mean"));
  };
  return as_image_batch(in, in.tensor("patches"), reconstruct, patch_axes(size));
}

FoldOptions fold_options_of(OpArguments& in) {
  return {in.setting<Ints>("dilation", 1), in.setting<Ints>("padding", 0),
          in.setting<Ints>("stride", 1)};
}

template <Tensor (*kMove)(const Tensor&, std::int64_t)>
Tree run_blocks(OpArguments& in) {
  return as_image_batch(in, in.tensor(), [&](const Tensor& x) {
    return kMove(x, in.setting<std::int64_t>("block_size"));
  });
}

/// The margins at both ends of an axis of `size`. Keras gives two of three numbers: those margins
/// and the size of the result. `sign` is 1 if they are added and -1 if they are cut.
std::pair<std::int64_t, std::int64_t> margins_of(OpArguments& in, std::string_view before_name,
                                                 std::string_view after_name,
                                                 std::string_view target_name, std::int64_t size,
                                                 int sign) {
  const auto before = in.setting<std::optional<int>>(before_name);
  const auto after = in.setting<std::optional<int>>(after_name);
  const auto target = in.setting<std::optional<int>>(target_name);
  if (int{before.has_value()} + int{after.has_value()} + int{target.has_value()} != 2) {
    throw ValueError("expected exactly two of `", before_name, "`, `", after_name, "` and `",
                     target_name, '`');
  }
  const std::int64_t both = target ? sign * (*target - size) : std::int64_t{*before} + *after;
  const std::int64_t first = before ? *before : both - *after;
  if (first < 0 || first > both || size + sign * both < 0) {
    throw ValueError("`", before_name, "` and `", after_name, "` come to ", first, " and ",
                     both - first, ", which an axis of size ", size, " does not allow");
  }
  return {first, both - first};
}

Tensor run_pad_images(OpArguments& in, const Tensor& x) {
  return pad(x, {{0, 0},
                 margins_of(in, "top_padding", "bottom_padding", "target_height", x.dim(1), 1),
                 margins_of(in, "left_padding", "right_padding", "target_width", x.dim(2), 1),
                 {0, 0}});
}

Tensor run_crop_images(OpArguments& in, const Tensor& x) {
  const auto [top, bottom] =
      margins_of(in, "top_cropping", "bottom_cropping", "target_height", x.dim(1), -1);
  const auto [left, right] =
      margins_of(in, "left_cropping", "right_cropping", "target_width", x.dim(2), -1);
  return slice(x, {{}, {top, x.dim(1) - bottom}, {left, x.dim(2) - right}});
}

}  // namespace

void add_image_patches(OpTable& table) {
  table.add({
      image_op("CropImages",
               "crop_images(images, top_cropping, left_cropping, bottom_cropping, right_cropping, "
               "target_height, target_width, data_format)",
               run_crop_images),
      image_op("PadImages",
               "pad_images(images, top_padding, left_padding, bottom_padding, right_padding, "
               "target_height, target_width, data_format)",
               run_pad_images),
      {kImage, "ExtractPatches",
       "extract_patches(images, size, strides, dilation_rate, padding, data_format)",
       run_extract_patches},
      {kImage, "ReconstructPatches",
       "reconstruct_patches(patches, size, output_size, strides, padding, data_format, reduction)",
       run_reconstruct_patches},
      {kNn, "DepthToSpace", "depth_to_space(x, block_size, data_format)",
       run_blocks<depth_to_space>},
      {kNn, "SpaceToDepth", "space_to_depth(x, block_size, data_format)",
       run_blocks<space_to_depth>},
      {kNn, "Fold", "fold(x, output_size, kernel_size, dilation, padding, stride)",
       [](OpArguments& in) {
         return fold(in.tensor(), in.setting<Ints>("output_size"), in.setting<Ints>("kernel_size"),
                     fold_options_of(in));
       }},
      {kNn, "Unfold", "unfold(x, kernel_size, dilation, padding, stride)",
       [](OpArguments& in) {
         return unfold(in.tensor(), in.setting<Ints>("kernel_size"), fold_options_of(in));
       }},
  });
}

}  // namespace cornu::detail
