#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cornu/framework/numbers.h"
#include "cornu/metrics/metric.h"

// Metrics that count right and wrong yes-or-no predictions, at one or many thresholds.

namespace cornu {

namespace detail {

/// How `ConfusionMetric` turns scores into positive and negative predictions.
struct Thresholding {
  std::vector<double> thresholds = {};  ///< A prediction above one is positive for it.
  bool even = false;  ///< Whether they divide [0, 1] evenly, but for a margin at the ends.
  std::optional<int> top_k = {};     ///< Only that many of a sample's scores can be positive.
  std::optional<int> class_id = {};  ///< Only this entry of the last axis counts.
  std::optional<std::int64_t> labels = {};  ///< How many columns count apart; 0 if not known yet.
  std::vector<double> label_weights = {};   ///< A factor for each entry of the last axis.
  bool from_logits = false;                 ///< Whether a sigmoid applies first.
};

/// The four counts, each of shape (thresholds, labels).
struct ConfusionCounts {
  Tensor true_positives;
  Tensor false_positives;
  Tensor true_negatives;
  Tensor false_negatives;
};

/// The base of the metrics below. Its state is one histogram of the predictions, so that a batch
/// costs one scatter however many thresholds there are.
class ConfusionMetric : public Metric {
 public:
  /// The result, or one for each threshold.
  Tensor result() const override;
  /// Which way is better.
  std::optional<bool> higher_is_better() const override { return higher_is_better_; }
  /// Its own options and the shared ones.
  Config get_config() const override;

 protected:
  /// Computes a metric's result from the counts.
  using Figure = std::function<Tensor(const ConfusionCounts&)>;

  ConfusionMetric(Thresholding thresholding, Figure compute_result, const MetricOptions& common,
                  Config arguments, std::optional<bool> higher_is_better = true);

 private:
  void build(const Shape& y_true, const Shape& y_pred) override;
  void call(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) override;
  void add_histogram(std::int64_t labels);
  Tensor bins_of(const Tensor& scores) const;

  Thresholding thresholding_;
  Figure compute_result_;
  Config arguments_;
  std::optional<bool> higher_is_better_;
  Variable histogram_;
};

}  // namespace detail

/// Options of the four counts.
struct ConfusionCountOptions {
  Numbers thresholds = {};  ///< Each in [0, 1]; by default 0.5.
};
CORNU_FIELDS(ConfusionCountOptions, thresholds)

/// How many nonzero targets are predicted above the threshold.
class TruePositives : public detail::ConfusionMetric {
 public:
  using Options = ConfusionCountOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit TruePositives(const Options& options = {}, const MetricOptions& common = {});
};

/// How many zero targets are predicted above the threshold.
class FalsePositives : public detail::ConfusionMetric {
 public:
  using Options = ConfusionCountOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit FalsePositives(const Options& options = {}, const MetricOptions& common = {});
};

/// How many zero targets are not predicted above the threshold.
class TrueNegatives : public detail::ConfusionMetric {
 public:
  using Options = ConfusionCountOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit TrueNegatives(const Options& options = {}, const MetricOptions& common = {});
};

/// How many nonzero targets are not predicted above the threshold.
class FalseNegatives : public detail::ConfusionMetric {
 public:
  using Options = ConfusionCountOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit FalseNegatives(const Options& options = {}, const MetricOptions& common = {});
};

/// Options of `Precision` and `Recall`.
struct PrecisionRecallOptions {
  Numbers thresholds = {};           ///< Each in [0, 1]; by default 0.5, or none with `top_k`.
  std::optional<int> top_k = {};     ///< Only that many of a sample's scores can be positive.
  std::optional<int> class_id = {};  ///< Only this entry of the last axis counts.
};
CORNU_FIELDS(PrecisionRecallOptions, thresholds, top_k, class_id)

/// The fraction of the positive predictions that are right.
class Precision : public detail::ConfusionMetric {
 public:
  using Options = PrecisionRecallOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit Precision(const Options& options = {}, const MetricOptions& common = {});
};

/// The fraction of the positive targets that are found.
class Recall : public detail::ConfusionMetric {
 public:
  using Options = PrecisionRecallOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit Recall(const Options& options = {}, const MetricOptions& common = {});
};

/// Options of `PrecisionAtRecall`.
struct PrecisionAtRecallOptions {
  double recall = -1;                ///< Required: the least to reach, in [0, 1].
  int num_thresholds = 200;          ///< How many to try, evenly over [0, 1].
  std::optional<int> class_id = {};  ///< Only this entry of the last axis counts.
};
CORNU_FIELDS(PrecisionAtRecallOptions, recall, num_thresholds, class_id)

/// The best precision among the thresholds that reach a given recall.
class PrecisionAtRecall : public detail::ConfusionMetric {
 public:
  using Options = PrecisionAtRecallOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit PrecisionAtRecall(const Options& options, const MetricOptions& common = {});
};

/// Options of `RecallAtPrecision`.
struct RecallAtPrecisionOptions {
  double precision = -1;             ///< Required: the least to reach, in [0, 1].
  int num_thresholds = 200;          ///< How many to try, evenly over [0, 1].
  std::optional<int> class_id = {};  ///< Only this entry of the last axis counts.
};
CORNU_FIELDS(RecallAtPrecisionOptions, precision, num_thresholds, class_id)

/// The best recall among the thresholds that reach a given precision.
class RecallAtPrecision : public detail::ConfusionMetric {
 public:
  using Options = RecallAtPrecisionOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit RecallAtPrecision(const Options& options, const MetricOptions& common = {});
};

/// Options of `SensitivityAtSpecificity`.
struct SensitivityAtSpecificityOptions {
  double specificity = -1;           ///< Required: the least to reach, in [0, 1].
  int num_thresholds = 200;          ///< How many to try, evenly over [0, 1].
  std::optional<int> class_id = {};  ///< Only this entry of the last axis counts.
};
CORNU_FIELDS(SensitivityAtSpecificityOptions, specificity, num_thresholds, class_id)

/// The best sensitivity among the thresholds that reach a given specificity.
class SensitivityAtSpecificity : public detail::ConfusionMetric {
 public:
  using Options = SensitivityAtSpecificityOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit SensitivityAtSpecificity(const Options& options, const MetricOptions& common = {});
};

/// Options of `SpecificityAtSensitivity`.
struct SpecificityAtSensitivityOptions {
  double sensitivity = -1;           ///< Required: the least to reach, in [0, 1].
  int num_thresholds = 200;          ///< How many to try, evenly over [0, 1].
  std::optional<int> class_id = {};  ///< Only this entry of the last axis counts.
};
CORNU_FIELDS(SpecificityAtSensitivityOptions, sensitivity, num_thresholds, class_id)

/// The best specificity among the thresholds that reach a given sensitivity.
class SpecificityAtSensitivity : public detail::ConfusionMetric {
 public:
  using Options = SpecificityAtSensitivityOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit SpecificityAtSensitivity(const Options& options, const MetricOptions& common = {});
};

/// Options of `AUC`.
struct AUCOptions {
  int num_thresholds = 200;                        ///< How many points the curve has.
  std::string curve = "ROC";                       ///< "ROC", "PR" or "PRGAIN".
  std::string summation_method = "interpolation";  ///< Or "minoring" or "majoring".
  Numbers thresholds = {};                         ///< The inner points, in place of even ones.
  bool multi_label = false;                        ///< Whether to average an area for each column.
  std::optional<int> num_labels = {};              ///< With `multi_label`, the number of columns.
  Numbers label_weights = {};                      ///< A weight for each column.
  bool from_logits = false;                        ///< Whether a sigmoid applies first.
};
CORNU_FIELDS(AUCOptions, num_thresholds, curve, summation_method, thresholds, multi_label,
             num_labels, label_weights, from_logits)

/// The area under the ROC or a precision-recall curve, approximated at thresholds.
class AUC : public detail::ConfusionMetric {
 public:
  using Options = AUCOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit AUC(const Options& options = {}, const MetricOptions& common = {});
};

}  // namespace cornu
