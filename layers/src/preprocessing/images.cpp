#include "preprocessing/images.h"

#include "core/checks.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/ops/image.h"
#include "cornu/layers/preprocessing.h"

namespace cornu {

CORNU_FIELDS(ResizingOptions, height, width, interpolation, crop_to_aspect_ratio,
             pad_to_aspect_ratio, fill_mode, fill_value, antialias, data_format)
CORNU_FIELDS(CenterCropOptions, height, width, data_format)

Tensor detail::on_images(const Tensor& input, std::string_view data_format, DType dtype,
                         FunctionRef<Tensor(const Tensor&)> transform) {
  const bool is_batch = input.rank() == 4;
  if (!is_batch && input.rank() != 3) {
    throw ShapeError("expected an image or a batch of images, found shape ", input.shape());
  }
  const Tensor batch = cast(is_batch ? input : expand_dims(input, 0), dtype);
  const Tensor result =
      from_channels_last(transform(to_channels_last(batch, data_format)), data_format);
  return is_batch ? result : squeeze(result, 0);
}

Resizing::Resizing(const Options& options, const LayerOptions& common)
    : LayerWith(options, common) {
  detail::require_positive("height", options.height);
  detail::require_positive("width", options.width);
  detail::require_one_of("fill_mode", options.fill_mode, {"constant"});
  detail::is_channels_first(options.data_format);
}

Tensor Resizing::call(const Tensor& input) {
  const Options& wanted = options();
  return detail::on_images(input, wanted.data_format, input.dtype(), [&](const Tensor& images) {
    const Tensor resized = image::resize(images, wanted.height, wanted.width,
                                         {.interpolation = wanted.interpolation,
                                          .antialias = wanted.antialias,
                                          .crop_to_aspect_ratio = wanted.crop_to_aspect_ratio,
                                          .pad_to_aspect_ratio = wanted.pad_to_aspect_ratio,
                                          .fill_value = wanted.fill_value});
    // Integer pixels stay integers, as in Keras.
    return is_floating(images.dtype()) ? resized : cast(round(resized), images.dtype());
  });
}

CenterCrop::CenterCrop(const Options& options, const LayerOptions& common)
    : LayerWith(options, common) {
  detail::require_positive("height", options.height);
  detail::require_positive("width", options.width);
  detail::is_channels_first(options.data_format);
}

Tensor CenterCrop::call(const Tensor& input) {
  const int height = options().height;
  const int width = options().width;
  return detail::on_images(input, options().data_format, compute_dtype(), [&](const Tensor& x) {
    if (x.dim(1) < height || x.dim(2) < width) {
      return image::resize(x, height, width, {.crop_to_aspect_ratio = true});
    }
    const std::int64_t top = (x.dim(1) - height) / 2;
    const std::int64_t left = (x.dim(2) - width) / 2;
    return slice(x, {{}, {top, top + height}, {left, left + width}});
  });
}

void detail::add_image_layers(BuiltinLayers& layers) {
  layers.add<Resizing>("Resizing", read_image_layer<Resizing>);
  layers.add<CenterCrop>("CenterCrop", read_image_layer<CenterCrop>);
}

}  // namespace cornu
