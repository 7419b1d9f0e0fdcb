// Keras's ops that resample images.

#include <algorithm>

#include "core/checks.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/ops/image.h"
#include "keras_ops/image/families.h"
#include "keras_ops/image/tensorflow_noise.h"

namespace cornu::detail {
namespace {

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

image::AffineOptions sampling_of(OpArguments& in, const std::string& fill_mode = "constant") {
  return {in.setting<std::string>("interpolation", "bilinear"), in.setting("fill_mode", fill_mode),
          in.setting("fill_value", 0.0)};
}

// The messages of the checks below hold the words that code for Keras looks for.

Tensor run_affine_transform(OpArguments& in, const Tensor& images) {
  const Tensor transform = in.tensor("transform");
  if (transform.rank() != 1 && transform.rank() != 2) {
    throw ShapeError("Invalid transform rank: expected rank 1, or 2 for a batch, found shape ",
                     transform.shape());
  }
  return image::affine_transform(
      images, transform.rank() == 1 ? expand_dims(transform, 0) : transform, sampling_of(in));
}

Tensor run_perspective_transform(OpArguments& in, const Tensor& images) {
  const auto points = [&](std::string_view name) {
    const Tensor given = in.tensor(name);
    const Tensor batch = given.rank() == 2 ? expand_dims(given, 0) : given;
    if (batch.rank() == 3 && batch.shape().slice(1) == Shape{4, 2}) return batch;
    throw ShapeError("Invalid ", name, " shape: expected (4,2) or (batch,4,2), found ",
                     given.shape());
  };
  const Tensor start = points("start_points");
  return image::perspective_transform(images, start, points("end_points"), sampling_of(in));
}

Tree run_map_coordinates(OpArguments& in) {
  const Tensor inputs = in.tensor("inputs");
  const Tensor coordinates = in.tensor("coordinates");
  if (coordinates.rank() < 2) {
    throw ShapeError("expected at least rank 2 for `coordinates`, found shape ",
                     coordinates.shape());
  }
  const int order = in.setting("order", 1);
  if (order != 0 && order != 1) throw ValueError("expected an `order` of 0 or 1, found ", order);
  const image::AffineOptions options = {order == 0 ? "nearest" : "bilinear",
                                        in.setting<std::string>("fill_mode", "constant"),
                                        in.setting("fill_value", 0.0)};
  // Integers of 32 bits have more digits than float32.
  const bool is_wide = is_integer(inputs.dtype()) && size_of(inputs.dtype()) >= 4;
  const Tensor values = is_wide ? cast(inputs, DType::float64) : inputs;
  return in_dtype_of_images(image::map_coordinates(values, coordinates, options), inputs);
}

Tensor run_elastic_transform(OpArguments& in, const Tensor& images) {
  const image::ElasticOptions options = {in.setting("alpha", 20.0), in.setting("sigma", 5.0),
                                         sampling_of(in, "reflect")};
  const Tree& seed = in["seed"];
  if (seed.is_none()) return image::elastic_transform(images, options);
  if (seed.is_tensor()) return image::elastic_transform(images, options, Seed(seed.tensor()));
  // A fixed seed is one fixed warp, on which the weights were trained. This is TensorFlow's, with
  // one draw for both axes and a kernel whose size comes from the whole part of sigma.
  require_positive("sigma", options.sigma);
  const Tensor noise =
      tensorflow_normal(images.shape().with(-1, 1), in.setting<std::int64_t>("seed"));
  const std::int64_t kernel_size = 6 * static_cast<std::int64_t>(std::min(options.sigma, 1e9)) | 1;
  const Tensor offsets = image::gaussian_blur(noise * options.sigma, kernel_size, options.sigma);
  return image::displace(images, repeat(offsets * options.alpha, 2, -1), options.sampling);
}

Tree run_scale_and_translate(OpArguments& in) {
  auto method = in.setting<std::string>("method", "linear");
  if (method == "bilinear" || method == "trilinear") method = "linear";
  if (method == "bicubic" || method == "tricubic") method = "cubic";
  const Tensor images = in.tensor("images");
  const Tensor scaled = image::scale_and_translate(
      images, in.setting<Shape>("output_shape"), in.tensor("scale"), in.tensor("translation"),
      in.setting<Ints>("spatial_dims"), {method, in.setting("antialias", true)});
  return in_dtype_of_images(scaled, images);
}

}  // namespace

void add_image_warps(OpTable& table) {
  table.add({
      image_op("AffineTransform",
               "affine_transform(images, transform, interpolation, fill_mode, fill_value, "
               "data_format)",
               run_affine_transform),
      image_op(
          "ElasticTransform",
          "elastic_transform(images, alpha, sigma, interpolation, fill_mode, fill_value, seed, "
          "data_format)",
          run_elastic_transform),
      image_op("PerspectiveTransform",
               "perspective_transform(images, start_points, end_points, interpolation, fill_value, "
               "data_format)",
               run_perspective_transform),
      image_op("Resize",
               "resize(images, size, interpolation, antialias, crop_to_aspect_ratio, "
               "pad_to_aspect_ratio, fill_mode, fill_value, data_format)",
               run_resize),
      {kImage, "", "compute_homography_matrix(start_points, end_points)",
       [](OpArguments& in) {
         return image::homography(in.tensor("start_points"), in.tensor("end_points"));
       }},
      {kImage, "MapCoordinates",
       "map_coordinates(inputs, coordinates, order, fill_mode, fill_value)", run_map_coordinates},
      {kImage, "ScaleAndTranslate",
       "scale_and_translate(images, output_shape, scale, translation, spatial_dims, method, "
       "antialias)",
       run_scale_and_translate},
  });
}

}  // namespace cornu::detail
