#include "commands/training/architectures.h"

#include <algorithm>
#include <filesystem>

#include "commands/training/tabular_ensemble.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/activation.h"
#include "cornu/layers/attention.h"
#include "cornu/layers/basic.h"
#include "cornu/layers/batch_normalization.h"
#include "cornu/layers/convolution.h"
#include "cornu/layers/dense.h"
#include "cornu/layers/dropout.h"
#include "cornu/layers/embedding.h"
#include "cornu/layers/merging.h"
#include "cornu/layers/network.h"
#include "cornu/layers/normalizations.h"
#include "cornu/layers/pooling.h"
#include "cornu/layers/recurrent.h"
#include "cornu/layers/reshaping.h"
#include "cornu/layers/wrappers.h"
#include "cornu/optimizers/optimizers.h"

namespace cornu::cli {
namespace {

constexpr std::int64_t kManySamples = 5000;
constexpr std::int64_t kStepWidth = 64;  // Of a token's embedding, and of a transformer's stream.

bool is_text(const DataDescription& data) { return data.modality == Modality::text; }

Tensor dense(const Tensor& x, std::int64_t units, const ActivationFunction& activation = {}) {
  return make<Dense>({.units = units, .activation = activation})(x);
}

/// Dropout makes a regression's outputs shrink, so only classifiers get it.
Tensor with_dropout(const Tensor& x, const DataDescription& data, double rate) {
  return data.class_counts.empty() ? x : make<Dropout>({.rate = rate})(x).tensor();
}

Tensor sum_of(const Tensor& a, const Tensor& b) { return make<Add>()({a, b}); }

Tensor flat(const Tensor& x) { return x.rank() == 2 ? x : make<Flatten>()(x).tensor(); }

Tensor embedded(const Tensor& ids, const DataDescription& data, bool mask_zero = false) {
  return make<Embedding>(
      {.input_dim = data.vocabulary_size, .output_dim = kStepWidth, .mask_zero = mask_zero})(ids);
}

/// The mean of `steps` without the padding of `ids`. Pooling with a mask gives NaN for an empty
/// text.
Tensor mean_over_tokens(const Tensor& steps, const Tensor& ids) {
  const Tensor counts = expand_dims(cast(not_equal(ids, 0), DType::float32), -1);
  return sum(steps * counts, 1) / maximum(sum(counts, 1), 1);
}

/// (batch, steps, features). The steps of a picture are its rows.
Tensor as_steps(const Tensor& x, const DataDescription& data) {
  if (data.modality == Modality::table) {
    throw ValueError("this architecture reads pictures, text and sequences, but a table's columns ",
                     "have no order. Use mlp, or --window to forecast from several rows.");
  }
  if (x.rank() == 3) return x;
  const std::int64_t steps = x.rank() > 1 ? x.dim(1) : 1;
  return make<Reshape>({.target_shape = {steps, x.shape().slice(1).size() / steps}})(x);
}

/// With one or two spatial axes, and then the channels.
Tensor as_grid(const Tensor& x, const DataDescription& data) {
  if (is_text(data)) return embedded(x, data);
  return x.rank() == 4 ? x : as_steps(x, data);
}

/// Applies the layer of `Family` that has as many spatial axes as the grid `x`.
template <typename Family>
Tensor spatial(const Tensor& x, const typename Family::Options& options) {
  return x.rank() == 4 ? make<WithRank<Family, 2>>(options)(x)
                       : make<WithRank<Family, 1>>(options)(x);
}

std::int64_t longest_side(const Tensor& grid) {
  return std::ranges::max(grid.shape().slice(1, -1));
}

Tensor conv_batch_norm(const Tensor& x, std::int64_t filters, int kernel_size = 3,
                       int strides = 1) {
  const Tensor sums = spatial<Conv>(x, {.filters = filters,
                                        .kernel_size = kernel_size,
                                        .strides = strides,
                                        .padding = "same",
                                        .use_bias = false});
  // Keras's 0.99 would leave the averages far behind in a run of a few hundred steps.
  return make<BatchNormalization>({.momentum = 0.9})(sums);
}

Tensor with_relu(const Tensor& x) { return make<ReLU>()(x); }

Tensor max_pooled(const Tensor& x) { return spatial<MaxPooling>(x, {.padding = "same"}); }

/// The first convolution. It strides over a large grid, which would otherwise take most of the
/// time.
Tensor stem(const Tensor& grid, std::int64_t filters) {
  const bool is_large = grid.rank() == 4 && longest_side(grid) >= 64;
  return max_pooled(with_relu(conv_batch_norm(grid, filters, is_large ? 5 : 3, is_large ? 2 : 1)));
}

/// Convolutional stages halve the grid until it is no larger than this.
constexpr std::int64_t kLastSide = 8;

std::int64_t doubled(std::int64_t filters) { return std::min<std::int64_t>(2 * filters, 128); }

Tensor mlp(const Tensor& x, const DataDescription& data, std::int64_t samples) {
  Tensor y = is_text(data) ? mean_over_tokens(embedded(x, data), x) : flat(x);
  const std::int64_t width = samples >= kManySamples ? 256 : 128;
  for (const std::int64_t units : {width, width / 2}) {
    y = with_dropout(dense(y, units, "relu"), data, 0.15);
  }
  return y;
}

Tensor convnet(const Tensor& x, const DataDescription& data, std::int64_t /*samples*/) {
  Tensor y = stem(as_grid(x, data), 32);
  // A phrase means the same wherever it stands, while the place of a shape often matters.
  if (is_text(data)) return with_dropout(spatial<GlobalMaxPooling>(y, {}), data, 0.3);
  do {
    y = max_pooled(with_relu(conv_batch_norm(y, doubled(y.dim(-1)))));
  } while (longest_side(y) > kLastSide);
  return dense(with_dropout(flat(y), data, 0.25), 128, "relu");
}

Tensor residual_block(const Tensor& x, std::int64_t filters, int strides) {
  const Tensor change =
      conv_batch_norm(with_relu(conv_batch_norm(x, filters, 3, strides)), filters);
  const bool keeps_shape = strides == 1 && filters == x.dim(-1);
  return with_relu(sum_of(keeps_shape ? x : conv_batch_norm(x, filters, 1, strides), change));
}

Tensor resnet(const Tensor& x, const DataDescription& data, std::int64_t /*samples*/) {
  Tensor y = residual_block(stem(as_grid(x, data), 32), 32, 1);
  do {
    y = residual_block(y, doubled(y.dim(-1)), 2);
  } while (longest_side(y) > kLastSide);
  return spatial<GlobalAveragePooling>(y, {});
}

Tensor lstm(const Tensor& x, const DataDescription& data, std::int64_t /*samples*/) {
  const Tensor steps = is_text(data)
                           ? with_dropout(embedded(x, data, /*mask_zero=*/true), data, 0.3)
                           : as_steps(x, data);
  return with_dropout(make<Bidirectional>({.layer = make<LSTM>({.units = 64})})(steps), data, 0.3);
}

Tensor normalized(const Tensor& x) { return make<LayerNormalization>()(x); }

Tensor transformer(const Tensor& x, const DataDescription& data, std::int64_t samples) {
  constexpr std::int64_t kHeads = 4;
  Tensor y = is_text(data) ? with_dropout(embedded(x, data), data, 0.3)
                           : dense(as_steps(x, data), kStepWidth);
  // Keras has no layer for positions. A convolution gives each step its neighbours' order instead,
  // as in wav2vec 2.0.
  y = sum_of(y, make<DepthwiseConv1D>({.kernel_size = 7, .padding = "same"})(y));
  const Tensor tokens = is_text(data) ? expand_dims(not_equal(x, 0), 1) : Tensor();
  for (int blocks = samples >= kManySamples ? 2 : 1; blocks > 0; --blocks) {
    const Tensor query = normalized(y);
    const auto attention =
        make<MultiHeadAttention>({.num_heads = kHeads, .key_dim = kStepWidth / kHeads});
    y = sum_of(y, attention({query, query}, {.attention_mask = tokens}));
    y = sum_of(y, dense(dense(normalized(y), 2 * kStepWidth, "relu"), kStepWidth));
  }
  y = normalized(y);
  return with_dropout(is_text(data) ? mean_over_tokens(y, x) : spatial<GlobalAveragePooling>(y, {}),
                      data, 0.1);
}

constexpr Architecture kArchitectures[] = {
    {.name = "mlp",
     .summary = "Dense layers. An ensemble for tables, and a quick first try for anything else.",
     .example = "cornu fit mlp --data wine.csv --target variety --out wine.keras",
     .body = mlp,
     .learning_rate = 3e-3,
     .batch_size = 128,
     .steps = 8000,
     .most_epochs = 50},
    {.name = "convnet",
     .summary = "Convolutions and pooling, for pictures and signals.",
     .example = "cornu fit convnet --data photos/ --out photos.keras",
     .body = convnet,
     .learning_rate = 2e-3,
     .batch_size = 64,
     .steps = 5000,
     .most_epochs = 30},
    {.name = "resnet",
     .summary = "Residual blocks, for pictures. Slower than convnet, and better with many samples.",
     .example = "cornu fit resnet --data photos/ --checkpoint-dir run1 --out photos.keras",
     .body = resnet,
     .learning_rate = 5e-3,
     .batch_size = 64,
     .steps = 5000,
     .most_epochs = 30},
    {.name = "lstm",
     .summary = "A recurrent layer in each direction, for text and time series.",
     .example = "cornu fit lstm --data sales.csv --target sold --window 28 --out sales.keras",
     .body = lstm,
     .learning_rate = 3e-3,
     .batch_size = 64,
     .steps = 2000,
     .most_epochs = 8},
    {.name = "transformer",
     .summary = "Self-attention, for text and other sequences.",
     .example = "cornu fit transformer --data reviews/ --report run.html --out reviews.keras",
     .body = transformer,
     .learning_rate = 2e-3,
     .batch_size = 64,
     .steps = 2000,
     .most_epochs = 8},
};

std::int64_t epochs_for(std::int64_t steps, std::int64_t most_epochs, std::int64_t batches) {
  constexpr std::int64_t kFewestEpochs = 3;
  constexpr std::int64_t kFewestSteps = 200;  // Or a tiny set would not be learned at all.
  return std::max(std::clamp(steps / batches, kFewestEpochs, most_epochs), kFewestSteps / batches);
}

}  // namespace

Design Architecture::design(const DataDescription& data, std::int64_t samples,
                            bool is_version1) const {
  if (body == mlp && data.modality == Modality::table && !is_version1)
    return design_tabular_ensemble(data, samples);
  const bool classifies = !data.class_counts.empty();
  const Tensor x = input(data.input.shape, {.dtype = data.input.dtype, .name = "input"});
  Tensor y = make<Dense>({.units = data.outputs, .activation = classifies ? "softmax" : "linear"},
                         {.name = "head"})(body(data.preprocess(x), data, samples));
  if (!classifies) y = data.postprocess(y, x);

  Model model(make<Network>(x, y, {.name = std::string(name)}));
  model.compile({.optimizer = make<AdamW>({.learning_rate = learning_rate, .weight_decay = 0.02}),
                 .loss = classifies ? "sparse_categorical_crossentropy" : "mse",
                 .metrics = {classifies ? "accuracy" : "mae"}});
  const std::int64_t batch = samples >= kManySamples ? batch_size : 32;
  // The recurrent and attention models are limited for texts, which they soon know by heart.
  constexpr std::int64_t kMostEpochsOfSeries = 30;
  const std::int64_t most = data.modality == Modality::series ? kMostEpochsOfSeries : most_epochs;
  return {std::move(model), batch, epochs_for(steps, most, (samples - 1) / batch + 1)};
}

std::span<const Architecture> architectures() { return kArchitectures; }

const Architecture* find_architecture(const std::string& model) {
  const Architecture* const found = std::ranges::find(kArchitectures, model, &Architecture::name);
  std::error_code absent;
  const bool is_file = std::filesystem::is_regular_file(model, absent);
  return found == std::end(kArchitectures) || is_file ? nullptr : found;
}

}  // namespace cornu::cli
