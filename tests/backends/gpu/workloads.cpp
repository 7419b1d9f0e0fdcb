#include "backends/gpu/workloads.h"

namespace cornu::benchmarks {
namespace {

constexpr std::int64_t kTokens = 10'000;

Tensor dense(const Tensor& x, std::int64_t units, const char* activation) {
  return make<Dense>({.units = units, .activation = activation})(x);
}

Tensor dropout(const Tensor& x, double rate) { return make<Dropout>({.rate = rate})(x); }

Tensor rectified(const Tensor& x, std::optional<double> top = {}) {
  return make<ReLU>({.max_value = top})(x);
}

Tensor conv_norm(const Tensor& x, std::int64_t filters, std::int64_t size, std::int64_t stride) {
  return make<BatchNormalization>()(make<Conv2D>({.filters = filters,
                                                  .kernel_size = size,
                                                  .strides = stride,
                                                  .padding = "same",
                                                  .use_bias = false})(x));
}

Tensor embedded(const Tensor& x, std::int64_t width) {
  return make<Embedding>({.input_dim = kTokens, .output_dim = width})(x);
}

Tensor tabular(const Tensor& x) { return dense(dense(x, 64, "relu"), 64, "relu"); }

Tensor mlp(const Tensor& x) {
  return dropout(dense(dropout(dense(x, 512, "relu"), 0.2), 256, "relu"), 0.2);
}

Tensor convnet(const Tensor& samples) {
  Tensor x = samples;
  for (const int filters : {32, 64}) {
    x = make<Conv2D>({.filters = filters, .kernel_size = 3, .activation = "relu"})(x);
    x = make<MaxPooling2D>()(x);
  }
  return dropout(make<Flatten>()(x), 0.5);
}

Tensor resnet20(const Tensor& samples) {
  Tensor x = samples;
  x = rectified(conv_norm(x, 16, 3, 1));
  for (const int filters : {16, 16, 16, 32, 32, 32, 64, 64, 64}) {
    const std::int64_t stride = filters / x.dim(-1);
    const Tensor y = conv_norm(rectified(conv_norm(x, filters, 3, stride)), filters, 3, 1);
    x = rectified(y + (stride == 1 ? x : conv_norm(x, filters, 1, stride)));
  }
  return make<GlobalAveragePooling2D>()(x);
}

Tensor mobilenet(const Tensor& samples) {
  Tensor x = samples;
  x = rectified(conv_norm(x, 16, 3, 2), 6);
  for (int block = 0; block < 7; ++block) {
    x = make<DepthwiseConv2D>(
        {.kernel_size = 3, .strides = 1 + block % 2, .padding = "same", .use_bias = false})(x);
    x = rectified(make<BatchNormalization>()(x), 6);
    x = rectified(conv_norm(x, 32 << (block + 1) / 2, 1, 1), 6);
  }
  return make<GlobalAveragePooling2D>()(x);
}

Tensor lstm(const Tensor& x) { return make<LSTM>({.units = 128})(embedded(x, 64)); }

Tensor transformer(const Tensor& samples) {
  Tensor x = samples;
  x = embedded(x, 128);
  for (int block = 0; block < 2; ++block) {
    const Tensor attended = make<MultiHeadAttention>({.num_heads = 4, .key_dim = 32})({x, x});
    x = make<LayerNormalization>()(x + attended);
    x = make<LayerNormalization>()(x + dense(dense(x, 512, "gelu"), 128, "linear"));
  }
  return make<GlobalAveragePooling1D>()(x);
}

}  // namespace

Model Workload::build(const Ref<Optimizer>& optimizer) const {
  set_random_seed(1);
  const Tensor x = input(sample, {.dtype = reads_tokens ? DType::int32 : DType::float32});
  Model model(make<Network>(x, dense(body(x), classes, "softmax")));
  CompileOptions options = {
      .optimizer = "adam", .loss = "sparse_categorical_crossentropy", .metrics = {"accuracy"}};
  if (uses_momentum) options.optimizer = make<SGD>({.learning_rate = 0.05, .momentum = 0.9});
  if (optimizer) options.optimizer = optimizer;
  model.compile(options);
  return model;
}

Batch Workload::samples(std::int64_t count) const {
  const DeviceScope on_the_host{Device()};
  set_random_seed(2);
  const Shape shape = sample.inserting(0, count);
  return {reads_tokens ? random::randint(shape, 0, kTokens) : random::uniform(shape),
          random::randint({count}, 0, classes)};
}

const std::vector<Workload>& workloads() {
  static const std::vector<Workload> all = {
      {"tabular", {30}, 2, 32, tabular},
      {"mlp", {784}, 10, 128, mlp},
      {"convnet", {28, 28, 1}, 10, 128, convnet},
      {"resnet20", {32, 32, 3}, 10, 64, resnet20, false, true},
      {"mobilenet", {96, 96, 3}, 10, 32, mobilenet},
      {"lstm", {80}, 2, 32, lstm, true},
      {"transformer", {128}, 2, 16, transformer, true}};
  return all;
}

}  // namespace cornu::benchmarks
