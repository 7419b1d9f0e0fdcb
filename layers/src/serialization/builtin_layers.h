#pragma once

#include <string_view>
#include <vector>

#include "cornu/layers/registry.h"

namespace cornu::detail {

/// Collects Keras's own classes of layers for the registry.
struct KerasLayers {
  /// Adds `T`, whose options `CORNU_FIELDS` lists. Pass `read` if Keras's config has other keys.
  template <typename T>
  void add(std::string_view name, LayerFactory read = read_layer<T>) {
    classes.push_back(
        {std::string(name), &typeid(T), std::move(read), options_of<T>, "keras.layers"});
  }

  /// Adds a family's members for 1, 2 and 3 spatial axes, as `prefix` + "2D" + `suffix`.
  template <typename Family>
  void add_ranks(std::string_view prefix, std::string_view suffix = {}) {
    add<WithRank<Family, 1>>(concat(prefix, "1D", suffix));
    add<WithRank<Family, 2>>(concat(prefix, "2D", suffix));
    add<WithRank<Family, 3>>(concat(prefix, "3D", suffix));
  }

  std::vector<LayerClass> classes;
};

// Each family defines one of these beside its layers, and has one line in families.cpp.
void add_dense_layers(KerasLayers& layers);
void add_dropout_layers(KerasLayers& layers);
void add_activation_layers(KerasLayers& layers);
void add_basic_layers(KerasLayers& layers);
void add_batch_normalization_layers(KerasLayers& layers);
void add_convolution_layers(KerasLayers& layers);
void add_pooling_layers(KerasLayers& layers);
void add_merging_layers(KerasLayers& layers);
void add_embedding_layers(KerasLayers& layers);
void add_rnn_layers(KerasLayers& layers);
void add_recurrent_layers(KerasLayers& layers);
void add_wrapper_layers(KerasLayers& layers);
void add_scored_attention_layers(KerasLayers& layers);
void add_headed_attention_layers(KerasLayers& layers);
void add_normalization_layers(KerasLayers& layers);
void add_reshaping_layers(KerasLayers& layers);
void add_feature_layers(KerasLayers& layers);
void add_lookup_layers(KerasLayers& layers);
void add_image_layers(KerasLayers& layers);
void add_augmentation_layers(KerasLayers& layers);
void add_color_layers(KerasLayers& layers);

/// All families' classes.
std::vector<LayerClass> keras_layers();

}  // namespace cornu::detail
