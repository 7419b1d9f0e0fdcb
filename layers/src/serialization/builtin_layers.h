#pragma once

#include <string_view>
#include <vector>

#include "cornu/layers/registry.h"

namespace cornu::detail {

/// Collects the built-in classes of layers for the registry.
struct BuiltinLayers {
  using Reader = Ref<Layer> (*)(ConfigReader& config, const LayerOptions& common);

  /// Adds `T`, whose options `CORNU_FIELDS` lists. Pass `read` if Keras's config has other keys.
  template <typename T>
  void add(std::string_view name, Reader read = read_layer<T>) {
    add_class(name, typeid(T), read, options_of<T>);
  }

  /// Adds a class that Keras has in another module than "keras.layers".
  template <typename T>
  void add_from(std::string_view module, std::string_view name) {
    add_class(name, typeid(T), read_layer<T>, options_of<T>, module);
  }

  /// Adds `Base` for 1, 2 and 3 spatial axes, under names such as `prefix` + "2D" + `suffix`.
  template <typename Base>
  void add_ranks(std::string_view prefix, std::string_view suffix = {}) {
    add<WithRank<Base, 1>>(concat(prefix, "1D", suffix));
    add<WithRank<Base, 2>>(concat(prefix, "2D", suffix));
    add<WithRank<Base, 3>>(concat(prefix, "3D", suffix));
  }

  /// The part of `add` that is compiled once for all classes.
  void add_class(std::string_view name, const std::type_info& type, Reader read,
                 Config (*options)(const Layer&), std::string_view module = "keras.layers");

  std::vector<LayerClass> classes;
};

// Each source file of layers defines one of these, and `builtin_layers` calls it.
void add_network_layers(BuiltinLayers& layers);
void add_dense_layers(BuiltinLayers& layers);
void add_dropout_layers(BuiltinLayers& layers);
void add_activation_layers(BuiltinLayers& layers);
void add_basic_layers(BuiltinLayers& layers);
void add_lambda_layer(BuiltinLayers& layers);
void add_batch_normalization_layers(BuiltinLayers& layers);
void add_convolution_layers(BuiltinLayers& layers);
void add_pooling_layers(BuiltinLayers& layers);
void add_merging_layers(BuiltinLayers& layers);
void add_embedding_layers(BuiltinLayers& layers);
void add_rnn_layers(BuiltinLayers& layers);
void add_recurrent_layers(BuiltinLayers& layers);
void add_wrapper_layers(BuiltinLayers& layers);
void add_attention_layers(BuiltinLayers& layers);
void add_multi_head_attention_layers(BuiltinLayers& layers);
void add_normalization_layers(BuiltinLayers& layers);
void add_reshaping_layers(BuiltinLayers& layers);
void add_feature_layers(BuiltinLayers& layers);
void add_lookup_layers(BuiltinLayers& layers);
void add_string_layers(BuiltinLayers& layers);
void add_hashing_layers(BuiltinLayers& layers);
void add_image_layers(BuiltinLayers& layers);
void add_augmentation_layers(BuiltinLayers& layers);
void add_color_layers(BuiltinLayers& layers);
void add_spectrogram_layers(BuiltinLayers& layers);
void add_reversible_embedding_layers(BuiltinLayers& layers);
void add_application_layers(BuiltinLayers& layers);
void add_mixing_layers(BuiltinLayers& layers);
void add_policy_layers(BuiltinLayers& layers);
void add_equalization_layers(BuiltinLayers& layers);
void add_distortion_layers(BuiltinLayers& layers);
void add_bounding_box_layers(BuiltinLayers& layers);

/// All the built-in classes.
std::vector<LayerClass> builtin_layers();

}  // namespace cornu::detail
