#include "serialization/builtin_layers.h"

namespace cornu::detail {

void BuiltinLayers::add_class(std::string_view name, const std::type_info& type, Reader read,
                              Config (*options)(const Layer&), std::string_view module) {
  classes.push_back({std::string(name), &type, read, options, std::string(module)});
}

std::vector<LayerClass> builtin_layers() {
  BuiltinLayers layers;
  add_network_layers(layers);
  add_dense_layers(layers);
  add_dropout_layers(layers);
  add_activation_layers(layers);
  add_basic_layers(layers);
  add_lambda_layer(layers);
  add_batch_normalization_layers(layers);
  add_convolution_layers(layers);
  add_pooling_layers(layers);
  add_merging_layers(layers);
  add_embedding_layers(layers);
  add_rnn_layers(layers);
  add_recurrent_layers(layers);
  add_wrapper_layers(layers);
  add_attention_layers(layers);
  add_multi_head_attention_layers(layers);
  add_normalization_layers(layers);
  add_reshaping_layers(layers);
  add_feature_layers(layers);
  add_lookup_layers(layers);
  add_string_layers(layers);
  add_hashing_layers(layers);
  add_image_layers(layers);
  add_augmentation_layers(layers);
  add_color_layers(layers);
  add_spectrogram_layers(layers);
  add_reversible_embedding_layers(layers);
  add_application_layers(layers);
  add_mixing_layers(layers);
  add_policy_layers(layers);
  add_equalization_layers(layers);
  add_distortion_layers(layers);
  add_bounding_box_layers(layers);
  return std::move(layers.classes);
}

}  // namespace cornu::detail
