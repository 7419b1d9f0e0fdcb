#include "cornu/metrics/errors.h"

#include "cornu/framework/ops.h"
#include "formulas.h"
#include "inputs.h"
#include "keras_options.h"
#include "weighting.h"

namespace cornu {
namespace {

using detail::named;
using detail::require_same_shape;

Tensor squared_errors(const Tensor& y_true, const Tensor& y_pred) {
  require_same_shape(y_true, y_pred);
  return square(y_pred - y_true);
}

Tensor pearson(const Tensor& y_true, const Tensor& y_pred, int axis) {
  require_same_shape(y_true, y_pred);
  const auto standardized = [axis](const Tensor& x) {
    return (x - mean(x, axis, true)) * rsqrt(var(x, axis, true));
  };
  return mean(standardized(y_true) * standardized(y_pred), axis);
}

Tensor concordance(const Tensor& y_true, const Tensor& y_pred, int axis) {
  require_same_shape(y_true, y_pred);
  const Tensor covariance =
      mean((y_true - mean(y_true, axis, true)) * (y_pred - mean(y_pred, axis, true)), axis);
  const Tensor bias = mean(y_true - y_pred, axis);
  return 2 * covariance / (var(y_true, axis) + var(y_pred, axis) + square(bias) + detail::kEpsilon);
}

SampleFunction along(Tensor (*fn)(const Tensor&, const Tensor&, int), int axis) {
  return [=](const Tensor& y_true, const Tensor& y_pred) { return fn(y_true, y_pred, axis); };
}

}  // namespace

RootMeanSquaredError::RootMeanSquaredError(const MetricOptions& options)
    : MeanMetricWrapper(squared_errors, named(options, "root_mean_squared_error"), false) {}

// As in Keras, this one does not heed the predictions' mask.
void RootMeanSquaredError::call(const Tensor& y_true, const Tensor& y_pred,
                                const Tensor& sample_weight) {
  Mean::update_state(squared_errors(y_true, y_pred), sample_weight);
}

Tensor RootMeanSquaredError::result() const { return sqrt(Mean::result()); }

LogCoshError::LogCoshError(const MetricOptions& options)
    : MeanMetricWrapper(detail::log_cosh, named(options, "logcosh"), false) {}

R2Score::R2Score(const Options& options, const MetricOptions& common)
    : Metric(named(common, "r2_score")),
      options_(options),
      samples_(add_variable("elements", {}, 0, DType::float64)) {
  if (options.class_aggregation) {
    detail::require_one_of("class_aggregation", *options.class_aggregation,
                           {"uniform_average", "variance_weighted_average"});
  }
  if (options.num_regressors < 0) {
    throw ValueError("num_regressors must be at least 0, but is ", options.num_regressors);
  }
}

// In float64, because the variance is a difference of these sums.
void R2Score::build(const Shape& /*y_true*/, const Shape& y_pred) {
  sums_ = add_variable("sums", {4, detail::columns_of(y_pred)}, 0, DType::float64);
}

void R2Score::call(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) {
  detail::columns_of(y_pred.shape(), sums_.shape()[1]);
  const Tensor y = cast(y_true, DType::float64);
  const Tensor terms = stack({ones_like(y), y, square(y), squared_errors(y, y_pred)});
  const Tensor weights = detail::weights_for(sample_weight, y.shape(), DType::float64);
  sums_.assign_add(sum(detail::times(terms, weights), 1));
  if (options_.count_elements) {
    samples_.assign_add(y.size());
  } else if (weights.defined()) {
    samples_.assign_add(sum(any(not_equal(broadcast_to(weights, y.shape()), 0), -1)));
  } else {
    samples_.assign_add(y.dim(0));
  }
}

Tensor R2Score::result() const {
  if (!sums_.defined()) return zeros({}, dtype());
  const Tensor sums = sums_;
  const Tensor variation = sums[2] - square(sums[1]) / sums[0];
  // What is left of a constant column's variation is the rounding of the sums.
  const Tensor is_constant = variation <= 1e-15 * sums[2];
  Tensor scores = where(equal(sums[3], 0), 1, where(is_constant, 0, 1 - sums[3] / variation));
  if (options_.class_aggregation == "uniform_average") {
    scores = mean(scores);
  } else if (options_.class_aggregation) {
    scores = sum(variation * scores) / sum(variation);
  }
  if (options_.num_regressors > 0) {
    const Tensor freedom = samples_ - (options_.num_regressors + 1.0);
    scores = where(freedom > 0, 1 - (1 - scores) * (samples_ - 1) / freedom, scores);
  }
  return cast(scores, dtype());
}

Config R2Score::get_config() const {
  return Metric::get_config().update(detail::without_default(options_, "count_elements"));
}

PearsonCorrelation::PearsonCorrelation(const Options& options, const MetricOptions& common)
    : MeanMetricWrapper(along(pearson, options.axis), named(common, "pearson_correlation"), true,
                        options_config(options)) {}

ConcordanceCorrelation::ConcordanceCorrelation(const Options& options, const MetricOptions& common)
    : MeanMetricWrapper(along(concordance, options.axis), named(common, "concordance_correlation"),
                        true, options_config(options)) {}

namespace metrics {

MeanSquaredError::MeanSquaredError(const MetricOptions& options)
    : MeanMetricWrapper(detail::mean_squared_error, named(options, "mean_squared_error"), false) {}

MeanAbsoluteError::MeanAbsoluteError(const MetricOptions& options)
    : MeanMetricWrapper(detail::mean_absolute_error, named(options, "mean_absolute_error"), false) {
}

MeanAbsolutePercentageError::MeanAbsolutePercentageError(const MetricOptions& options)
    : MeanMetricWrapper(detail::mean_absolute_percentage_error,
                        named(options, "mean_absolute_percentage_error"), false) {}

MeanSquaredLogarithmicError::MeanSquaredLogarithmicError(const MetricOptions& options)
    : MeanMetricWrapper(detail::mean_squared_logarithmic_error,
                        named(options, "mean_squared_logarithmic_error"), false) {}

Poisson::Poisson(const MetricOptions& options)
    : MeanMetricWrapper(detail::poisson, named(options, "poisson"), false) {}

KLDivergence::KLDivergence(const MetricOptions& options)
    : MeanMetricWrapper(detail::kl_divergence, named(options, "kl_divergence"), false) {}

Hinge::Hinge(const MetricOptions& options)
    : MeanMetricWrapper(detail::hinge, named(options, "hinge"), false) {}

SquaredHinge::SquaredHinge(const MetricOptions& options)
    : MeanMetricWrapper(detail::squared_hinge, named(options, "squared_hinge"), false) {}

CategoricalHinge::CategoricalHinge(const MetricOptions& options)
    : MeanMetricWrapper(detail::categorical_hinge, named(options, "categorical_hinge"), false) {}

BinaryCrossentropy::BinaryCrossentropy(const Options& options, const MetricOptions& common)
    : MeanMetricWrapper(detail::binary_crossentropy(options), named(common, "binary_crossentropy"),
                        false, detail::without_default(options, "axis")) {}

CategoricalCrossentropy::CategoricalCrossentropy(const Options& options,
                                                 const MetricOptions& common)
    : MeanMetricWrapper(detail::categorical_crossentropy(options),
                        named(common, "categorical_crossentropy"), false,
                        detail::without_default(options, "smooth_by_last_axis")) {}

SparseCategoricalCrossentropy::SparseCategoricalCrossentropy(const Options& options,
                                                             const MetricOptions& common)
    : MeanMetricWrapper(detail::sparse_categorical_crossentropy(options),
                        named(common, "sparse_categorical_crossentropy"), false,
                        detail::without_default(options, "label_smoothing")) {
  if (options.label_smoothing != 0) {
    throw ValueError(
        "the metric SparseCategoricalCrossentropy takes no label_smoothing, but it is ",
        options.label_smoothing, ". The loss of that name takes it.");
  }
}

CosineSimilarity::CosineSimilarity(const Options& options, const MetricOptions& common)
    : MeanMetricWrapper(along(detail::cosine, options.axis), named(common, "cosine_similarity"),
                        true, detail::without_default(options, "axis")) {}

}  // namespace metrics
}  // namespace cornu
