#include "cornu/metrics/iou.h"

#include "cornu/framework/internal/warn_once.h"
#include "cornu/framework/ops.h"
#include "inputs.h"
#include "keras_options.h"
#include "weighting.h"

namespace cornu {
namespace {

using detail::named;

/// The ids without a last axis of size 1, which targets and predictions may or may not have.
Tensor ids_of(const Tensor& x, bool is_sparse, int axis) {
  const Tensor ids = is_sparse ? cast(x, DType::int32) : argmax(x, axis);
  return ids.rank() > 1 && ids.dim(-1) == 1 ? squeeze(ids, -1) : ids;
}

}  // namespace

IoU::IoU(const Options& options, const MetricOptions& common)
    : IoU(options, named(common, "io_u"), options_config(options)) {}

IoU::IoU(const Options& options, const MetricOptions& common, Config arguments)
    : Metric(common), options_(options), arguments_(std::move(arguments)) {
  const std::int64_t classes = options.num_classes;
  detail::require_positive("num_classes", classes);
  if (options.target_class_ids.empty() && arguments_.contains("target_class_ids")) {
    throw ValueError("target_class_ids needs at least one class; MeanIoU takes them all");
  }
  for (const std::int64_t id : options.target_class_ids) {
    if (id < 0 || id >= classes) {
      throw ValueError("target_class_ids must be in [0, ", classes, "), but one is ", id);
    }
  }
  // In float64, which counts exactly and keeps the fractions of weights.
  intersections_ = add_variable("intersections", {classes}, 0, DType::float64);
  unions_ = add_variable("unions", {classes}, 0, DType::float64);
}

void IoU::call(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) {
  const Tensor actual = ids_of(y_true, options_.sparse_y_true, options_.axis);
  const Tensor predicted = ids_of(y_pred, options_.sparse_y_pred, options_.axis);
  if (actual.shape() != predicted.shape()) {
    throw ShapeError("expected a predicted class for each of the targets ", y_true.shape(),
                     ", but the predictions have shape ", y_pred.shape(),
                     ". For scores, set sparse_y_pred or sparse_y_true to false.");
  }
  if (sample_weight.defined() && is_floating(sample_weight.dtype()) && !is_floating(dtype())) {
    detail::warn_once(
        "an IoU metric with an integer dtype drops the fractions of sample weights. "
        "Give it the dtype float32 to keep them.");
  }
  const std::int64_t classes = options_.num_classes;
  Tensor counts =
      logical_and(minimum(actual, predicted) >= 0, maximum(actual, predicted) < classes);
  if (options_.ignore_class)
    counts = logical_and(counts, not_equal(actual, *options_.ignore_class));
  const Tensor weights = detail::times(cast(counts, DType::float64),
                                       detail::weights_for(sample_weight, actual.shape(), dtype()));
  const auto tally = [&](const Tensor& ids, const Tensor& amounts) {
    return index_add(zeros({classes}, DType::float64), reshape(where(counts, ids, 0), {-1}),
                     reshape(amounts, {-1}));
  };
  const Tensor hits = where(equal(actual, predicted), weights, 0);
  intersections_.assign_add(tally(actual, hits));
  unions_.assign_add(tally(actual, weights) + tally(predicted, weights - hits));
}

Tensor IoU::result() const {
  const auto of_targets = [&](const Tensor& counts) {
    const Ints& ids = options_.target_class_ids;
    if (ids.empty()) return counts;
    return gather(counts, Tensor::copy_of(std::span(ids.begin(), ids.end()), {std::ssize(ids)}));
  };
  const Tensor unions = of_targets(unions_);
  const Tensor ratios = divide_no_nan(of_targets(intersections_), unions);
  return cast(divide_no_nan(sum(ratios), sum(unions > 0)), promote(dtype(), DType::float32));
}

Config IoU::get_config() const { return Metric::get_config().update(arguments_); }

MeanIoU::MeanIoU(const Options& options, const MetricOptions& common)
    : IoU({.num_classes = options.num_classes,
           .ignore_class = options.ignore_class,
           .sparse_y_true = options.sparse_y_true,
           .sparse_y_pred = options.sparse_y_pred,
           .axis = options.axis},
          named(common, "mean_io_u"), options_config(options)) {}

BinaryIoU::BinaryIoU(const Options& options, const MetricOptions& common)
    : IoU({.num_classes = 2, .target_class_ids = options.target_class_ids},
          named(common, "binary_io_u"), options_config(options)),
      threshold_(options.threshold) {}

void BinaryIoU::call(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) {
  IoU::call(y_true, y_pred >= threshold_, sample_weight);
}

OneHotIoU::OneHotIoU(const Options& options, const MetricOptions& common)
    : IoU({.num_classes = options.num_classes,
           .target_class_ids = options.target_class_ids,
           .ignore_class = options.ignore_class,
           .sparse_y_true = false,
           .sparse_y_pred = options.sparse_y_pred,
           .axis = options.axis},
          named(common, "one_hot_io_u"), options_config(options)) {}

OneHotMeanIoU::OneHotMeanIoU(const Options& options, const MetricOptions& common)
    : IoU({.num_classes = options.num_classes,
           .ignore_class = options.ignore_class,
           .sparse_y_true = false,
           .sparse_y_pred = options.sparse_y_pred,
           .axis = options.axis},
          named(common, "one_hot_mean_io_u"), options_config(options)) {}

}  // namespace cornu
