#include "tables/table_layers.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "cornu/framework/ops.h"
#include "cornu/layers/basic.h"
#include "cornu/layers/dropout.h"
#include "cornu/layers/embedding.h"
#include "cornu/layers/initializers.h"
#include "cornu/layers/merging.h"
#include "cornu/layers/preprocessing.h"
#include "data_request.h"
#include "tables/distribution.h"
#include "tables/target_steps.h"
#include "vectors.h"

namespace cornu::detail {
namespace {

/// Where the smooth clipping of RealMLP (Holzmüller, Grinsztajn and Steinwart, 2024) levels off.
constexpr double kSoftLimit = 3;

Tensor part_of(const Tensor& x, std::int64_t first, std::int64_t count) {
  return count == x.dim(1) ? x : slice_axis(x, 1, {first, first + count});
}

Tensor side_by_side(const std::vector<Tensor>& parts) {
  return parts.size() == 1 ? parts[0] : make<Concatenate>()(Tree(parts)).tensor();
}

Tensor one_hot_columns(const Tensor& ids, std::span<const InputColumn> columns) {
  std::vector<double> starts;
  std::int64_t tokens = 0;
  for (const InputColumn& column : columns) {
    starts.push_back(static_cast<double>(tokens));
    tokens += std::ssize(column.vocabulary) + 1;
  }
  const Tensor apart =
      make<Rescaling>({.offset = vector_of(starts)}, {.name = "category_offsets"})(ids);
  return make<CategoryEncoding>({.num_tokens = tokens})(cast(apart, DType::int32));
}

/// A bag of words: the sum of their embeddings, scaled so that a long text is no louder.
Tensor embedded_words(const Tensor& ids, const InputColumn& column) {
  // Rare words name single rows. Half are dropped and the rest are quiet, or they would be learnt
  // by heart before the other columns have had their say.
  constexpr double kWordDropout = 0.5;
  constexpr double kWordGain = 0.3;
  const Tensor vectors =
      make<Embedding>({.input_dim = std::ssize(column.vocabulary) + 1,
                       .output_dim = 32,
                       .embeddings_initializer = initializers::RandomNormal{.stddev = 0.01}})(
          cast(ids, DType::int32));
  const Tensor is_word = expand_dims(cast(greater(ids, 0), DType::float32), -1);
  const Tensor kept = make<Dropout>({.rate = kWordDropout})(is_word);
  return sum(vectors * kept, 1) * rsqrt(maximum(sum(is_word, 1), 1)) * kWordGain;
}

/// The layers for a table's amounts.
class AmountLayers {
 public:
  /// Takes in the next amount.
  void add(const Distribution& values, const Range& range) {
    if (values.has_gaps()) with_gaps_.push_back(static_cast<std::int32_t>(medians_.size()));
    medians_.push_back(values.median());
    variances_.push_back(values.spread() * values.spread());
    const bool varies = range.low < range.high;
    lows_.push_back(varies ? values.scaled(range.widened().low) : 0);
    highs_.push_back(varies ? values.scaled(range.widened().high) : 0);
  }

  /// Gives the last amount up to `count` bins that cover its range, and a narrow one at each step.
  void add_bins(const Distribution& values, std::int64_t count, std::span<const TargetStep> steps) {
    const std::vector<double> edges = values.edges(count);
    if (edges.size() < 3) return;  // One bin would repeat the scaled value.
    // Together they weigh as much as a few features, however many they are.
    const double gain = 2.5 / std::sqrt(static_cast<double>(edges.size() - 1));
    for (std::size_t i = 1; i < edges.size(); ++i) add_bin(values, edges[i - 1], edges[i], gain);
    // Few rows place a step only roughly, and a model that leaned on it would be too sure.
    const double trust = std::min(static_cast<double>(values.size()) / 2000, 1.0);
    for (const auto& [below, above] : steps)
      add_bin(values, values.scaled(below), values.scaled(above), trust);
  }

  void apply(const Tensor& x, std::vector<Tensor>& features) const {
    const Tensor scaled =
        make<Normalization>({.mean = vector_of(medians_), .variance = vector_of(variances_)})(x);
    const Tensor is_gap = isnan(scaled);
    const Tensor bounded =
        minimum(maximum(where(is_gap, 0.0, scaled), floats(lows_)), floats(highs_));
    features.push_back(bounded * rsqrt(1 + square(bounded / kSoftLimit)));
    if (!with_gaps_.empty())
      features.push_back(take(cast(is_gap, DType::float32), vector_of(with_gaps_), 1));
    if (binned_.empty()) return;
    // How far the value has come through each bin (Gorishniy, Rubachev and Babenko, 2022).
    const Tensor progress = make<Rescaling>({.scale = slopes_, .offset = starts_},
                                            {.name = "bins"})(take(bounded, vector_of(binned_), 1));
    features.push_back(make<Rescaling>({.scale = gains_, .offset = centres_},
                                       {.name = "bin_scale"})(clip(progress, 0, 1)));
  }

 private:
  void add_bin(const Distribution& values, double low, double high, double gain) {
    if (!are_apart(low, high)) return;
    binned_.push_back(static_cast<std::int32_t>(medians_.size() - 1));
    slopes_.push_back(1 / (high - low));
    starts_.push_back(-low / (high - low));
    gains_.push_back(gain);
    centres_.push_back(-gain * values.share_above((low + high) / 2));
  }

  // For each amount.
  std::vector<double> medians_, variances_, lows_, highs_;
  std::vector<std::int32_t> with_gaps_;
  // For each bin.
  std::vector<std::int32_t> binned_;
  std::vector<double> slopes_, starts_, gains_, centres_;
};

AmountLayers fit_amounts(std::span<const InputColumn> amounts, const Tensor& rows,
                         const Tensor& targets) {
  // The first layer's cost grows with all bins together, so a wide table has fewer for each amount.
  constexpr std::int64_t kAllBins = 400;
  constexpr std::int64_t kMostBins = 48;
  const std::int64_t share = kAllBins / std::max<std::int64_t>(std::ssize(amounts), 1);
  const auto filled = static_cast<std::int64_t>(0.3 * std::sqrt(static_cast<double>(rows.dim(0))));
  const std::int64_t bins = targets.defined() ? std::min({filled, share, kMostBins}) : 0;
  const std::optional<StepFinder> steps =
      bins > 1 ? std::optional<StepFinder>(targets) : std::nullopt;

  AmountLayers layers;
  for (std::int64_t i = 0; i < std::ssize(amounts); ++i) {
    const std::vector<float> values = take(rows, i, 1).to_vector<float>();
    const Distribution distribution(values);
    layers.add(distribution, amounts[i].range.value_or(Range()));
    if (steps)
      layers.add_bins(distribution, bins, steps->find(values, std::min(2 * share, kMostBins)));
  }
  return layers;
}

}  // namespace

Preprocessing table_preprocessing(const std::vector<InputColumn>& columns, const Tensor& rows,
                                  const Tensor& targets) {
  const std::int64_t amounts = std::ranges::count_if(columns, &InputColumn::is_numeric);
  const std::int64_t labels = std::ranges::count(columns, Feature::labels, &InputColumn::feature);
  const AmountLayers layers = fit_amounts(std::span(columns).first(amounts), rows, targets);
  return [=](const Tensor& x) {
    std::vector<Tensor> features;
    if (amounts > 0) layers.apply(part_of(x, 0, amounts), features);
    if (labels > 0) {
      features.push_back(one_hot_columns(part_of(x, amounts, labels),
                                         std::span(columns).subspan(amounts, labels)));
    }
    std::int64_t position = amounts + labels;
    for (const InputColumn& column : std::span(columns).subspan(amounts + labels)) {
      features.push_back(embedded_words(part_of(x, position, column.width), column));
      position += column.width;
    }
    return side_by_side(features);
  };
}

Preprocessing version1_preprocessing(const std::vector<InputColumn>& columns, const Tensor& rows) {
  const std::int64_t amounts = std::ranges::count_if(columns, &InputColumn::is_numeric);
  const std::vector<InputColumn> labelled(columns.begin() + amounts, columns.end());
  const Preprocessing normalize =
      amounts > 0 ? normalization_for(part_of(rows, 0, amounts)) : nullptr;
  return [=](const Tensor& x) {
    std::vector<Tensor> features;
    if (amounts > 0) {
      const Tensor normal = normalize(part_of(x, 0, amounts));
      features.push_back(where(isnan(normal), 0.0, normal));
    }
    if (!labelled.empty())
      features.push_back(one_hot_columns(part_of(x, amounts, std::ssize(labelled)), labelled));
    return side_by_side(features);
  };
}

}  // namespace cornu::detail
