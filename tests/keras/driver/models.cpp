// Models that are written in C++. Their files hold only what cornu thinks of, where a model from
// Keras's file may just give back what it was given.

#include "models.h"

#include <cornu/cornu.h>
#include <cornu/framework/ops/crossentropy.h>
#include <cornu/framework/ops/nn.h>
#include <cornu/framework/ops/normalization.h>
#include <cornu/framework/ops/patches.h>

#include <map>

namespace cornu::testing {
namespace {

Ref<Dense> dense(std::int64_t units, const ActivationFunction& activation = {}) {
  return make<Dense>({.units = units, .activation = activation});
}

Tensor words() { return input({5}, {.dtype = DType::int32}); }

Ref<Embedding> embedding() {
  return make<Embedding>({.input_dim = 4, .output_dim = 3, .mask_zero = true});
}

Model compiled(const Ref<Layer>& layer, CompileOptions options = {.loss = "mse"}) {
  options.optimizer = make<SGD>({.learning_rate = 0.05, .momentum = 0.5});
  Model model(layer);
  model.compile(options);
  return model;
}

Model sequential() { return compiled(make<Sequential>({input({4}), dense(3, "tanh"), dense(2)})); }

Model sequential_built_late() { return compiled(make<Sequential>({dense(3, "tanh"), dense(2)})); }

Model nested() {
  const Tensor x = input({4});
  const auto inner = make<Sequential>({dense(3, "tanh"), make<BatchNormalization>()});
  return compiled(make<Sequential>({input({4}), make<Network>(x, inner(x)), dense(2)}));
}

Model shared() {
  const Tensor a = input({4});
  const Tensor b = input({4});
  const auto tower = make<Sequential>({dense(3, "tanh"), dense(4)});
  const auto last = dense(4);
  return compiled(make<Network>({a, b}, make<Subtract>()({last(tower(a)), last(tower(b))})));
}

Model on_a_base(const Ref<Layer>& base) {
  const Tensor x = input({4});
  return compiled(make<Network>(x, dense(2)(base(x, {.training = false}))));
}

Model frozen_base() {
  const auto base = make<Sequential>(
      {input({4}), dense(3), make<BatchNormalization>(), make<Dropout>({.rate = 0.5})});
  base->set_trainable(false);
  return on_a_base(base);
}

Model thawed_base() {
  return on_a_base(make<Sequential>({input({4}), dense(3), make<BatchNormalization>()}));
}

Model convnet() {
  Model model(make<Sequential>({
      input({6, 6, 3}),
      make<RandomFlip>(),
      make<Rescaling>({.scale = 1.0 / 255}),
      make<Conv2D>({.filters = 3, .kernel_size = 3, .activation = "relu"}),
      make<MaxPooling2D>(),
      make<Flatten>(),
      make<Dropout>({.rate = 0.25}),
      dense(4, "softmax"),
  }));
  model.compile({.optimizer = make<Adam>({.learning_rate = make<CosineDecay>({.decay_steps = 9})}),
                 .loss = "sparse_categorical_crossentropy",
                 .metrics = {"accuracy"}});
  return model;
}

Model augmenting_network() {
  const Tensor x = input({6, 6, 3});
  Tensor y = make<RandomRotation>({.factor = 0.2})(x);
  y = make<Sequential>({make<RandomBrightness>({.factor = 0.3}), make<RandomFlip>()})(y);
  y = make<Flatten>()(make<Rescaling>({.scale = 1.0 / 255})(y));
  return compiled(make<Network>(x, dense(2, "tanh")(y)));
}

Model masks_through_recurrent_layers() {
  const auto first = make<LSTM>({.units = 3, .return_sequences = true});
  return compiled(make<Sequential>({words(), embedding(), first, make<GRU>({.units = 2})}));
}

Model masks_into_the_loss() {
  const auto both_ways =
      make<Bidirectional>({.layer = make<GRU>({.units = 2, .return_sequences = true})});
  return compiled(make<Sequential>({words(), embedding(), both_ways, dense(4, "softmax")}),
                  {.loss = "sparse_categorical_crossentropy", .metrics = {"accuracy"}});
}

Model encoder_and_decoder() {
  const Tensor source = words();
  const Tensor target = words();
  const Tree encoded = make<LSTM>({.units = 2, .return_state = true})(embedding()(source));
  const Tensor decoded =
      make<LSTM>({.units = 2})(embedding()(target), {.initial_state = {encoded[1], encoded[2]}});
  return compiled(make<Network>({source, target}, decoded));
}

Model transformer_block() {
  const Tensor tokens = words();
  const Tensor x = embedding()(tokens);
  const Tensor attended = make<MultiHeadAttention>(
      {.num_heads = 2, .key_dim = 2, .use_bias = false})({x, x}, {.use_causal_mask = true});
  const Tensor y = make<LayerNormalization>()(make<Add>()({x, attended}));
  return compiled(make<Network>(tokens, make<GlobalAveragePooling1D>()(y)));
}

Tensor fixed(const Shape& shape) { return random::normal(shape, 0, 0.4, DType::float32, 1); }

Model image_functions() {
  const Tensor x = input({6, 6, 3});
  Tensor y = conv(dense(4)(x), fixed({3, 3, 4, 2}), {.padding = "same", .dilation_rate = 2});
  y = separable_conv(y, fixed({2, 2, 2, 2}), fixed({1, 1, 4, 4}), {.padding = "same"});
  y = conv_transpose(max_pool(y), fixed({3, 3, 4, 4}), {.strides = 2, .padding = "same"});
  y = normalize_batch(y, fixed({4}), fixed({4})).output;
  y = image::resize(depth_to_space(space_to_depth(y, 2), 2), 5, 7, {.antialias = true});
  y = layer_normalization(average_pool(y, {.pool_size = 3, .strides = 1}), fixed({4}), fixed({4}));
  y = layer_normalization(y, {}, fixed({5, 4}), {2, 3}, 0.01);
  y = fold(unfold(y, 2, {.padding = 1}), {5, 4}, 2, {.padding = 1});
  y = adaptive_average_pool(y, 2) + adaptive_max_pool(y, 2);
  return compiled(make<Network>(x, dense(2)(make<Flatten>()(y))));
}

Model sequence_functions() {
  const Tensor x = input({5, 4});
  Tensor y = conv(dense(4)(x), fixed({2, 4, 4}), {.padding = "causal", .dilation_rate = 2});
  y = batch_normalization(rms_normalization(y, fixed({4})), fixed({5}), exp(fixed({5})), 1);
  y = binary_crossentropy(sigmoid(x), y, {.from_logits = true});
  y = categorical_crossentropy(softmax(x), y, {.from_logits = true}) + moments(y, -1).variance;
  return compiled(make<Network>(x, dense(2)(y)));
}

Model operations() {
  const Tensor x = input({5, 4});
  const Tensor y = dense(4)(x);
  return compiled(make<Network>(x, mean(slice(2 * tanh(y) - x, {{}, {1, 4}, {.step = 2}}), 1)));
}

Model two_outputs() {
  const Tensor x = input({4});
  const Tensor price = make<Dense>({.units = 1}, {.name = "price"})(x);
  const Tensor sold = make<Dense>({.units = 1, .activation = "sigmoid"}, {.name = "sold"})(x);
  return compiled(make<Network>(x, {price, sold}),
                  {.loss = {"mse", "binary_crossentropy"},
                   .loss_weights = {0.3, 2.0},
                   .metrics = Metrics::dict({{"price", {"mae"}}, {"sold", {make<AUC>()}}})});
}

Model adapted() {
  const auto standardize = make<Normalization>();
  standardize->adapt(random::normal({9, 4}, 1, 2));
  return compiled(make<Sequential>({input({4}), standardize, dense(2)}));
}

Model old_hard_sigmoid() {
  const auto gated = make<LSTM>({.units = 3, .recurrent_activation = "keras2_hard_sigmoid"});
  return compiled(make<Sequential>({input({5, 4}), gated, dense(2, "keras2_hard_sigmoid")}));
}

Model sparsemax() { return compiled(make<Sequential>({input({4}), dense(4, "sparsemax")})); }

Model running_sum_sparsemax() {
  return compiled(make<Sequential>({input({4}), dense(4, "running_sum_sparsemax")}));
}

Model random_crop() {
  return compiled(
      make<Sequential>({input({6, 6, 3}), make<RandomCrop>({.height = 4, .width = 3}),
                        make<Rescaling>({.scale = 1.0 / 255}), make<Flatten>(), dense(2)}));
}

Model tversky() {
  return compiled(make<Sequential>({input({4}), dense(4, "sigmoid")}),
                  {.loss = make<Tversky>({.alpha = 0.2, .beta = 0.9})});
}

Model intersection_over_union() {
  return compiled(
      make<Sequential>({input({4}), dense(4, "softmax")}),
      {.loss = "categorical_crossentropy", .metrics = {make<OneHotMeanIoU>({.num_classes = 4})}});
}

// Keras has no `Momentum`, and does not write `delta` to its own files.
Model huber_with_momentum() {
  Model model(make<Sequential>({input({4}), dense(2)}));
  model.compile({.optimizer = make<Momentum>({.learning_rate = 0.1, .nesterov = true}),
                 .loss = make<Huber>({.delta = 0.3})});
  return model;
}

}  // namespace

Model make_model(std::string_view name) {
  const std::map<std::string_view, Model (*)()> makers = {
      {"sequential", sequential},
      {"sequential_built_late", sequential_built_late},
      {"nested", nested},
      {"shared", shared},
      {"frozen_base", frozen_base},
      {"thawed_base", thawed_base},
      {"convnet", convnet},
      {"augmenting_network", augmenting_network},
      {"masks_through_recurrent_layers", masks_through_recurrent_layers},
      {"masks_into_the_loss", masks_into_the_loss},
      {"encoder_and_decoder", encoder_and_decoder},
      {"transformer_block", transformer_block},
      {"image_functions", image_functions},
      {"sequence_functions", sequence_functions},
      {"operations", operations},
      {"two_outputs", two_outputs},
      {"adapted", adapted},
      {"old_hard_sigmoid", old_hard_sigmoid},
      {"sparsemax", sparsemax},
      {"running_sum_sparsemax", running_sum_sparsemax},
      {"random_crop", random_crop},
      {"tversky", tversky},
      {"intersection_over_union", intersection_over_union},
      {"huber_with_momentum", huber_with_momentum},
  };
  const auto maker = makers.find(name);
  if (maker == makers.end()) throw NotFoundError("models.cpp has no model named ", name);
  return maker->second();
}

}  // namespace cornu::testing
