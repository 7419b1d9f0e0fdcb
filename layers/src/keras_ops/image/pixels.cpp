// Keras's ops on colours, its filters and its measures of similarity.

#include "cornu/framework/ops.h"
#include "cornu/framework/ops/image.h"
#include "keras_ops/image/families.h"

namespace cornu::detail {
namespace {

// The messages of the checks below begin with the words that code for Keras looks for.

template <Tensor (*kConvert)(const Tensor&)>
Tensor run_hsv(OpArguments& /*in*/, const Tensor& images) {
  if (!is_floating(images.dtype())) {
    throw ValueError("Invalid images dtype: expected float dtype. Cast them from ", images.dtype(),
                     " first.");
  }
  return kConvert(images);
}

Tensor run_grayscale(OpArguments& /*in*/, const Tensor& images) {
  if (images.dim(-1) == 1) return images;
  if (images.dim(-1) != 3) {
    throw ShapeError("Invalid channel size: expected 3 (RGB) or 1 (Grayscale). There are ",
                     images.dim(-1), "; check `data_format`.");
  }
  return cast(image::rgb_to_grayscale(images), images.dtype());  // Keras truncates here.
}

Tensor run_gaussian_blur(OpArguments& in, const Tensor& images) {
  return image::gaussian_blur(images, in.setting<Ints>("kernel_size", 3),
                              in["sigma"].is_none() ? Operand(1.0) : in.operand("sigma"));
}

Tree run_ssim(OpArguments& in) {
  image::SsimOptions options;
  options.max_val = in.setting("max_val", options.max_val);
  options.filter_size = in.setting("filter_size", options.filter_size);
  options.filter_sigma = in.setting("filter_sigma", options.filter_sigma);
  options.k1 = in.setting("k1", options.k1);
  options.k2 = in.setting("k2", options.k2);
  const Tensor first = in.tensor("image1");
  const Tensor scores =
      image::ssim(image_batch(in, first), image_batch(in, in.tensor("image2")), options);
  return cast(first.rank() == 4 ? scores : squeeze(scores, 0), first.dtype());
}

}  // namespace

void add_image_pixels(OpTable& table) {
  table.add({
      image_op("GaussianBlur", "gaussian_blur(images, kernel_size, sigma, data_format)",
               run_gaussian_blur),
      image_op("HSVToRGB", "hsv_to_rgb(images, data_format)", run_hsv<image::hsv_to_rgb>),
      image_op("RGBToGrayscale", "rgb_to_grayscale(images, data_format)", run_grayscale),
      image_op("RGBToHSV", "rgb_to_hsv(images, data_format)", run_hsv<image::rgb_to_hsv>),
      image_op("SobelEdges", "sobel_edges(images, data_format)",
               [](OpArguments&, const Tensor& images) { return image::sobel_edges(images); }),
      {kImage, "SSIM",
       "ssim(image1, image2, max_val, filter_size, filter_sigma, k1, k2, data_format)", run_ssim},
      {kNn, "PSNR", "psnr(x1, x2, max_val)",
       [](OpArguments& in) {
         return image::psnr(in.tensor("x1"), in.tensor("x2"), in.operand("max_val"));
       }},
  });
}

}  // namespace cornu::detail
