#pragma once

#include <cstdint>
#include <optional>

#include "cornu/metrics/metric.h"

namespace cornu {

/// Options of `IoU`.
struct IoUOptions {
  std::int64_t num_classes = 0;  ///< Required. Ids outside [0, num_classes) do not count.
  Ints target_class_ids = {};    ///< Required: the classes to average over.
  std::optional<std::int64_t> ignore_class = {};  ///< A target id that does not count.
  bool sparse_y_true = true;  ///< Whether the targets are ids rather than scores.
  bool sparse_y_pred = true;  ///< Whether the predictions are ids rather than scores.
  int axis = -1;              ///< The axis of the scores.
};
CORNU_FIELDS(IoUOptions, num_classes, target_class_ids, ignore_class, sparse_y_true, sparse_y_pred,
             axis)

/// Intersection over union, averaged over the target classes that occur. An integer dtype,
/// which is Keras's default, cuts the fractions off sample weights.
class IoU : public Metric {
 public:
  using Options = IoUOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit IoU(const Options& options, const MetricOptions& common = {});
  /// The mean ratio.
  Tensor result() const override;
  /// Higher is better.
  std::optional<bool> higher_is_better() const override { return true; }
  /// Its own options and the shared ones.
  Config get_config() const override;

 protected:
  /// For a subclass whose config has `arguments` in place of `options`.
  IoU(const Options& options, const MetricOptions& common, Config arguments);

  void call(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) override;

 private:
  Options options_;
  Config arguments_;
  Variable intersections_;
  Variable unions_;
};

/// Options of `MeanIoU`.
struct MeanIoUOptions {
  std::int64_t num_classes = 0;  ///< Required. Ids outside [0, num_classes) do not count.
  std::optional<std::int64_t> ignore_class = {};  ///< A target id that does not count.
  bool sparse_y_true = true;  ///< Whether the targets are ids rather than scores.
  bool sparse_y_pred = true;  ///< Whether the predictions are ids rather than scores.
  int axis = -1;              ///< The axis of the scores.
};
CORNU_FIELDS(MeanIoUOptions, num_classes, ignore_class, sparse_y_true, sparse_y_pred, axis)

/// `IoU` over all classes.
class MeanIoU : public IoU {
 public:
  using Options = MeanIoUOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit MeanIoU(const Options& options, const MetricOptions& common = {});
};

/// Options of `BinaryIoU`.
struct BinaryIoUOptions {
  Ints target_class_ids = {0, 1};  ///< The classes to average over.
  double threshold = 0.5;          ///< A prediction of at least this means 1.
};
CORNU_FIELDS(BinaryIoUOptions, target_class_ids, threshold)

/// `IoU` of two classes, from one score each.
class BinaryIoU : public IoU {
 public:
  using Options = BinaryIoUOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit BinaryIoU(const Options& options = {}, const MetricOptions& common = {});

 private:
  void call(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) override;

  double threshold_;
};

/// Options of `OneHotIoU`.
struct OneHotIoUOptions {
  std::int64_t num_classes = 0;  ///< Required. Ids outside [0, num_classes) do not count.
  Ints target_class_ids = {};    ///< Required: the classes to average over.
  std::optional<std::int64_t> ignore_class = {};  ///< A target id that does not count.
  bool sparse_y_pred = false;  ///< Whether the predictions are ids rather than scores.
  int axis = -1;               ///< The axis of the scores.
};
CORNU_FIELDS(OneHotIoUOptions, num_classes, target_class_ids, ignore_class, sparse_y_pred, axis)

/// `IoU` for one-hot targets.
class OneHotIoU : public IoU {
 public:
  using Options = OneHotIoUOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit OneHotIoU(const Options& options, const MetricOptions& common = {});
};

/// Options of `OneHotMeanIoU`.
struct OneHotMeanIoUOptions {
  std::int64_t num_classes = 0;  ///< Required. Ids outside [0, num_classes) do not count.
  std::optional<std::int64_t> ignore_class = {};  ///< A target id that does not count.
  bool sparse_y_pred = false;  ///< Whether the predictions are ids rather than scores.
  int axis = -1;               ///< The axis of the scores.
};
CORNU_FIELDS(OneHotMeanIoUOptions, num_classes, ignore_class, sparse_y_pred, axis)

/// `MeanIoU` for one-hot targets.
class OneHotMeanIoU : public IoU {
 public:
  using Options = OneHotMeanIoUOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit OneHotMeanIoU(const Options& options, const MetricOptions& common = {});
};

}  // namespace cornu
