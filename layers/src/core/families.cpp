#include "core/families.h"

namespace cornu::detail {

std::vector<LayerClass> keras_layers() {
  KerasLayers layers;
  add_dense_layers(layers);
  add_dropout_layers(layers);
  return std::move(layers.classes);
}

}  // namespace cornu::detail
