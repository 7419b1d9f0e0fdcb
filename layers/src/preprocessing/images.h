#pragma once

#include <string_view>

#include "serialization/builtin_layers.h"

namespace cornu::detail {

/// Applies `transform`, which takes a batch of `dtype` with its channels last, to a batch or to one
/// image in `data_format`.
Tensor on_images(const Tensor& input, std::string_view data_format, DType dtype,
                 FunctionRef<Tensor(const Tensor&)> transform);

/// Reads an image layer. These take no bounding boxes, so their format is ignored.
template <typename T>
Ref<Layer> read_image_layer(ConfigReader& config, const LayerOptions& common) {
  config.ignore({"bounding_box_format"});
  return read_layer<T>(config, common);
}

}  // namespace cornu::detail
