#include "cornu/metrics/accuracies.h"

#include "cornu/framework/ops.h"
#include "inputs.h"
#include "keras_options.h"
#include "weighting.h"

namespace cornu {
namespace {

using detail::kEpsilon;
using detail::named;
using detail::require_same_shape;

Tensor exact_matches(const Tensor& y_true, const Tensor& y_pred) {
  require_same_shape(y_true, y_pred);
  return equal(y_true, y_pred);
}

Tensor one_hot_ids(const Tensor& y_true, const Tensor& y_pred) {
  require_same_shape(y_true, y_pred);
  return argmax(y_true, -1);
}

using IdReader = Tensor (*)(const Tensor& y_true, const Tensor& y_pred);

Tensor sparse_ids(const Tensor& y_true, const Tensor& y_pred) {
  return detail::class_ids(y_true, y_pred);
}

SampleFunction best_matches(IdReader ids_of) {
  return [ids_of](const Tensor& y_true, const Tensor& y_pred) {
    return equal(ids_of(y_true, y_pred), argmax(y_pred, -1));
  };
}

SampleFunction top_k_matches(IdReader ids_of, int k, bool from_sorted_ids = false) {
  detail::require_positive("k", k);
  return [=](const Tensor& y_true, const Tensor& y_pred) {
    const Tensor ids = expand_dims(ids_of(y_true, y_pred), -1);
    if (from_sorted_ids) return any(equal(ids, slice_axis(y_pred, -1, {.stop = k})), -1);
    // An id out of range, such as padding, is a miss.
    const Tensor known = clip(ids, 0, y_pred.dim(-1) - 1);
    const Tensor score = take_along_axis(y_pred, known, -1);
    const Tensor is_valid = logical_and(equal(ids, known), isfinite(score));
    return squeeze(logical_and(is_valid, sum(y_pred > score, -1, true) < k), -1);
  };
}

}  // namespace

Accuracy::Accuracy(const MetricOptions& options)
    : MeanMetricWrapper(exact_matches, named(options, "accuracy"), true) {}

BinaryAccuracy::BinaryAccuracy(const Options& options, const MetricOptions& common)
    : MeanMetricWrapper(
          [options](const Tensor& y_true, const Tensor& y_pred) {
            return exact_matches(y_true, y_pred > options.threshold);
          },
          named(common, "binary_accuracy"), true, options_config(options)) {}

CategoricalAccuracy::CategoricalAccuracy(const MetricOptions& options)
    : MeanMetricWrapper(best_matches(one_hot_ids), named(options, "categorical_accuracy"), true) {}

SparseCategoricalAccuracy::SparseCategoricalAccuracy(const MetricOptions& options)
    : MeanMetricWrapper(best_matches(sparse_ids), named(options, "sparse_categorical_accuracy"),
                        true) {}

TopKCategoricalAccuracy::TopKCategoricalAccuracy(const Options& options,
                                                 const MetricOptions& common)
    : MeanMetricWrapper(top_k_matches(one_hot_ids, options.k),
                        named(common, "top_k_categorical_accuracy"), true,
                        options_config(options)) {}

SparseTopKCategoricalAccuracy::SparseTopKCategoricalAccuracy(const Options& options,
                                                             const MetricOptions& common)
    : MeanMetricWrapper(top_k_matches(sparse_ids, options.k, options.from_sorted_ids),
                        named(common, "sparse_top_k_categorical_accuracy"), true,
                        detail::without_default(options, "from_sorted_ids")) {}

FBetaScore::FBetaScore(const Options& options, const MetricOptions& common)
    : Metric(named(common, "fbeta_score")), options_(options) {
  if (options.average) {
    detail::require_one_of("average", *options.average, {"micro", "macro", "weighted"});
  }
  detail::require_positive("beta", options.beta);
  if (options.threshold) detail::require_fraction("threshold", *options.threshold);
}

void FBetaScore::build(const Shape& /*y_true*/, const Shape& y_pred) {
  counts_ = add_variable("counts", {3, detail::columns_of(y_pred)}, 0, DType::float64);
}

void FBetaScore::call(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) {
  require_same_shape(y_true, y_pred);
  detail::columns_of(y_pred.shape(), counts_.shape()[1]);
  const Tensor chosen = options_.threshold
                            ? y_pred > *options_.threshold
                            : logical_and(y_pred >= max(y_pred, -1, true), abs(y_pred) > 1e-9);
  const Tensor predicted = cast(chosen, y_true.dtype());
  const Tensor weights = detail::weights_for(sample_weight, y_true.shape(), y_true.dtype());
  const Tensor terms = detail::times(stack({predicted * y_true, predicted, y_true}), weights);
  counts_.assign_add(sum(cast(terms, counts_.dtype()), 1));
}

Tensor FBetaScore::result() const {
  if (!counts_.defined()) return zeros({}, dtype());
  const Tensor counts = options_.average == "micro" ? sum(counts_, 1) : counts_.value();
  const Tensor hits = counts[0];
  const Tensor actual = counts[2];
  const Tensor precision = hits / (counts[1] + kEpsilon);
  const Tensor recall = hits / (actual + kEpsilon);
  const double weight = options_.beta * options_.beta;
  Tensor scores = (1 + weight) * precision * recall / (weight * precision + recall + kEpsilon);
  if (options_.average == "weighted") scores = sum(scores * actual) / (sum(actual) + kEpsilon);
  return cast(options_.average ? mean(scores) : scores, detail::result_dtype(dtype()));
}

Config FBetaScore::get_config() const {
  return Metric::get_config().update(options_config(options_));
}

F1Score::F1Score(const Options& options, const MetricOptions& common)
    : FBetaScore({.average = options.average, .threshold = options.threshold},
                 named(common, "f1_score")) {}

Config F1Score::get_config() const {
  Config config = FBetaScore::get_config();
  config.erase("beta");
  return config;
}

}  // namespace cornu
