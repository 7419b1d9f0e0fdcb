#pragma once

#include <optional>
#include <string>

#include "cornu/metrics/losses.h"
#include "cornu/metrics/metric.h"

// Metrics of how far predictions are from their targets.

namespace cornu {

/// The square root of the mean squared error over all batches.
class RootMeanSquaredError : public MeanMetricWrapper {
 public:
  /// Takes the shared options.
  explicit RootMeanSquaredError(const MetricOptions& options = {});
  /// The root.
  Tensor result() const override;

 private:
  void call(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) override;
};

/// The mean of the `LogCosh` loss.
class LogCoshError : public MeanMetricWrapper {
 public:
  /// Takes the shared options.
  explicit LogCoshError(const MetricOptions& options = {});
};

/// Options of `R2Score`.
struct R2ScoreOptions {
  /// "uniform_average", "variance_weighted_average", or none for a score for each column.
  std::optional<std::string> class_aggregation = "uniform_average";
  int num_regressors = 0;  ///< If above 0, adjusts the score for that many independent variables.
  /// Adjusts as if each element were a sample, and not each row, as Keras 3.15 did.
  bool count_elements = false;
};
CORNU_FIELDS(R2ScoreOptions, class_aggregation, num_regressors, count_elements)

/// The fraction of the targets' variance that predictions of shape (batch, columns) explain. A
/// constant column scores 1 if it is predicted exactly, and else 0.
class R2Score : public Metric {
 public:
  using Options = R2ScoreOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit R2Score(const Options& options = {}, const MetricOptions& common = {});
  /// The score; 0 before the first batch.
  Tensor result() const override;
  /// Higher is better.
  std::optional<bool> higher_is_better() const override { return true; }
  /// Its own options and the shared ones.
  Config get_config() const override;

 private:
  void build(const Shape& y_true, const Shape& y_pred) override;
  void call(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) override;

  Options options_;
  Variable samples_;
  Variable sums_;
};

/// Options of `PearsonCorrelation` and `ConcordanceCorrelation`.
struct CorrelationOptions {
  int axis = -1;  ///< The axis along which to correlate.
};
CORNU_FIELDS(CorrelationOptions, axis)

/// The mean of each sample's correlation between targets and predictions.
class PearsonCorrelation : public MeanMetricWrapper {
 public:
  using Options = CorrelationOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit PearsonCorrelation(const Options& options = {}, const MetricOptions& common = {});
};

/// A correlation that also falls when the means or scales differ.
class ConcordanceCorrelation : public MeanMetricWrapper {
 public:
  using Options = CorrelationOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit ConcordanceCorrelation(const Options& options = {}, const MetricOptions& common = {});
};

/// The metrics that share their name with a loss. Each is the mean of that loss over all samples.
namespace metrics {

/// The mean of `cornu::MeanSquaredError`.
class MeanSquaredError : public MeanMetricWrapper {
 public:
  /// Takes the shared options.
  explicit MeanSquaredError(const MetricOptions& options = {});
};

/// The mean of `cornu::MeanAbsoluteError`.
class MeanAbsoluteError : public MeanMetricWrapper {
 public:
  /// Takes the shared options.
  explicit MeanAbsoluteError(const MetricOptions& options = {});
};

/// The mean of `cornu::MeanAbsolutePercentageError`.
class MeanAbsolutePercentageError : public MeanMetricWrapper {
 public:
  /// Takes the shared options.
  explicit MeanAbsolutePercentageError(const MetricOptions& options = {});
};

/// The mean of `cornu::MeanSquaredLogarithmicError`.
class MeanSquaredLogarithmicError : public MeanMetricWrapper {
 public:
  /// Takes the shared options.
  explicit MeanSquaredLogarithmicError(const MetricOptions& options = {});
};

/// The mean of `cornu::Poisson`.
class Poisson : public MeanMetricWrapper {
 public:
  /// Takes the shared options.
  explicit Poisson(const MetricOptions& options = {});
};

/// The mean of `cornu::KLDivergence`.
class KLDivergence : public MeanMetricWrapper {
 public:
  /// Takes the shared options.
  explicit KLDivergence(const MetricOptions& options = {});
};

/// The mean of `cornu::Hinge`.
class Hinge : public MeanMetricWrapper {
 public:
  /// Takes the shared options.
  explicit Hinge(const MetricOptions& options = {});
};

/// The mean of `cornu::SquaredHinge`.
class SquaredHinge : public MeanMetricWrapper {
 public:
  /// Takes the shared options.
  explicit SquaredHinge(const MetricOptions& options = {});
};

/// The mean of `cornu::CategoricalHinge`.
class CategoricalHinge : public MeanMetricWrapper {
 public:
  /// Takes the shared options.
  explicit CategoricalHinge(const MetricOptions& options = {});
};

/// The mean of `cornu::BinaryCrossentropy`.
class BinaryCrossentropy : public MeanMetricWrapper {
 public:
  using Options = BinaryCrossentropyOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit BinaryCrossentropy(const Options& options = {}, const MetricOptions& common = {});
};

/// The mean of `cornu::CategoricalCrossentropy`.
class CategoricalCrossentropy : public MeanMetricWrapper {
 public:
  using Options = CategoricalCrossentropyOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit CategoricalCrossentropy(const Options& options = {}, const MetricOptions& common = {});
};

/// The mean of `cornu::SparseCategoricalCrossentropy`.
class SparseCategoricalCrossentropy : public MeanMetricWrapper {
 public:
  using Options = SparseCategoricalCrossentropyOptions;  ///< Its own options.
  /// Takes its own options, of which `label_smoothing` must be 0, and the shared ones.
  explicit SparseCategoricalCrossentropy(const Options& options = {},
                                         const MetricOptions& common = {});
};

/// The mean cosine, which is minus the mean of `cornu::CosineSimilarity`.
class CosineSimilarity : public MeanMetricWrapper {
 public:
  using Options = CosineSimilarityOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit CosineSimilarity(const Options& options = {}, const MetricOptions& common = {});
};

}  // namespace metrics
}  // namespace cornu
