#pragma once

#include <optional>
#include <string>

#include "cornu/metrics/metric.h"

namespace cornu {

/// How often predictions equal their targets.
class Accuracy : public MeanMetricWrapper {
 public:
  /// Takes the shared options.
  explicit Accuracy(const MetricOptions& options = {});
};

/// Options of `BinaryAccuracy`.
struct BinaryAccuracyOptions {
  double threshold = 0.5;  ///< A prediction above it means 1.
};
CORNU_FIELDS(BinaryAccuracyOptions, threshold)

/// How often predictions fall on the side of their targets, which are 0 or 1.
class BinaryAccuracy : public MeanMetricWrapper {
 public:
  using Options = BinaryAccuracyOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit BinaryAccuracy(const Options& options = {}, const MetricOptions& common = {});
};

/// How often the highest score is that of the one-hot target.
class CategoricalAccuracy : public MeanMetricWrapper {
 public:
  /// Takes the shared options.
  explicit CategoricalAccuracy(const MetricOptions& options = {});
};

/// How often the highest score is that of the target class id.
class SparseCategoricalAccuracy : public MeanMetricWrapper {
 public:
  /// Takes the shared options.
  explicit SparseCategoricalAccuracy(const MetricOptions& options = {});
};

/// Options of `TopKCategoricalAccuracy`.
struct TopKCategoricalAccuracyOptions {
  int k = 5;  ///< How many of the highest scores count.
};
CORNU_FIELDS(TopKCategoricalAccuracyOptions, k)

/// How often fewer than `k` scores exceed that of the one-hot target.
class TopKCategoricalAccuracy : public MeanMetricWrapper {
 public:
  using Options = TopKCategoricalAccuracyOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit TopKCategoricalAccuracy(const Options& options = {}, const MetricOptions& common = {});
};

/// Options of `SparseTopKCategoricalAccuracy`.
struct SparseTopKCategoricalAccuracyOptions {
  int k = 5;                     ///< How many of the highest scores count.
  bool from_sorted_ids = false;  ///< Whether the predictions are class ids, the best first.
};
CORNU_FIELDS(SparseTopKCategoricalAccuracyOptions, k, from_sorted_ids)

/// How often fewer than `k` scores exceed that of the target class id.
class SparseTopKCategoricalAccuracy : public MeanMetricWrapper {
 public:
  using Options = SparseTopKCategoricalAccuracyOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit SparseTopKCategoricalAccuracy(const Options& options = {},
                                         const MetricOptions& common = {});
};

/// Options of `FBetaScore`.
struct FBetaScoreOptions {
  /// "micro" pools the classes, "macro" averages their scores, and "weighted" does so by their
  /// frequency. By default there is a score for each class.
  std::optional<std::string> average = {};
  double beta = 1;                       ///< How many times recall matters more than precision.
  std::optional<double> threshold = {};  ///< A score above it means 1; by default the highest does.
};
CORNU_FIELDS(FBetaScoreOptions, average, beta, threshold)

/// The weighted harmonic mean of precision and recall, for targets of shape (batch, classes).
class FBetaScore : public Metric {
 public:
  using Options = FBetaScoreOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit FBetaScore(const Options& options = {}, const MetricOptions& common = {});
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
  Variable counts_;
};

/// Options of `F1Score`.
struct F1ScoreOptions {
  std::optional<std::string> average = {};  ///< As for `FBetaScore`.
  std::optional<double> threshold = {};     ///< As for `FBetaScore`.
};
CORNU_FIELDS(F1ScoreOptions, average, threshold)

/// The `FBetaScore` in which precision and recall matter alike.
class F1Score : public FBetaScore {
 public:
  using Options = F1ScoreOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit F1Score(const Options& options = {}, const MetricOptions& common = {});
  /// Its own options and the shared ones.
  Config get_config() const override;
};

}  // namespace cornu
