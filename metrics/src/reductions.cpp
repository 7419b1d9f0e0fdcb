#include "cornu/framework/internal/sharding.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops.h"
#include "cornu/metrics/metric.h"
#include "inputs.h"
#include "weighting.h"

namespace cornu {
namespace {

/// The weights of `values` in their own shape; undefined if all are 1. As in Keras, the values'
/// own mask counts only beside sample weights.
Tensor weights_of(const Tensor& values, const Tensor& sample_weight, DType dtype) {
  if (!sample_weight.defined()) return {};
  return detail::times(detail::weights_for(sample_weight, values.shape(), dtype),
                       detail::mask_weights_for(detail::mask_of(values), values.shape(), dtype));
}

/// The sum over the samples of the mean within each.
Tensor sum_of_means(const Tensor& x) {
  if (x.rank() == 0) return x;
  const std::int64_t each = x.shape().slice(1).size();
  return each <= 1 ? sum(x) : sum(x) / each;
}

std::int64_t sample_count(const Tensor& values) { return values.rank() == 0 ? 1 : values.dim(0); }

/// The dtype in which a metric of `dtype` sums one batch. 16 bits would overflow.
DType batch_dtype(DType dtype) {
  return is_floating(dtype) ? promote(dtype, DType::float32) : dtype;
}

/// The values and their weights in `dtype`, from all ranks that share the batch.
std::pair<Tensor, Tensor> samples_of(const Tensor& values, const Tensor& sample_weight,
                                     DType dtype) {
  Tensor weights = weights_of(values, sample_weight, dtype);
  if (detail::Shard::current() && weights.defined())
    weights = broadcast_to(weights, values.shape());
  return {detail::all_gather_batch(cast(values, dtype)), detail::all_gather_batch(weights)};
}

[[noreturn]] void refuse_comparison() {
  throw UsageError(
      "takes plain values, not targets and predictions. To log the mean of a "
      "function of those, use MeanMetricWrapper.");
}

}  // namespace

Mean::Mean(const MetricOptions& options) : Metric(options) {}

void Mean::update_state(const Tensor& values, const Tensor& sample_weight) {
  const auto [all, weights] = samples_of(values, sample_weight, batch_dtype(dtype()));
  const Tensor weighted = detail::times(all, weights);
  total_.assign_add(cast(sum_of_means(weighted), total_.dtype()));
  if (weights.defined()) {
    count_.assign_add(cast(sum_of_means(broadcast_to(weights, weighted.shape())), count_.dtype()));
  } else {
    count_.assign_add(sample_count(all));
  }
}

void Mean::update_state(const Tensor& values, double sample_weight) {
  const Tensor all = detail::all_gather_batch(cast(values, batch_dtype(dtype())));
  total_.assign_add(cast(sum_of_means(all), total_.dtype()) * sample_weight);
  count_.assign_add(sample_weight * static_cast<double>(sample_count(all)));
}

Tensor Mean::operator()(const Tensor& values, const Tensor& sample_weight) {
  update_state(values, sample_weight);
  return result();
}

Tensor Mean::result() const {
  return cast(divide_no_nan(total_, count_), detail::result_dtype(dtype()));
}

void Mean::call(const Tensor& /*y_true*/, const Tensor& /*y_pred*/, const Tensor& /*weight*/) {
  refuse_comparison();
}

Sum::Sum(const MetricOptions& options) : Metric(options) {}

void Sum::update_state(const Tensor& values, const Tensor& sample_weight) {
  const auto [all, weights] = samples_of(values, sample_weight, batch_dtype(dtype()));
  total_.assign_add(cast(sum(detail::times(all, weights)), total_.dtype()));
}

Tensor Sum::operator()(const Tensor& values, const Tensor& sample_weight) {
  update_state(values, sample_weight);
  return result();
}

Tensor Sum::result() const { return cast(total_, dtype()); }

void Sum::call(const Tensor& /*y_true*/, const Tensor& /*y_pred*/, const Tensor& /*weight*/) {
  refuse_comparison();
}

MeanMetricWrapper::MeanMetricWrapper(std::string name, SampleFunction fn)
    : MeanMetricWrapper(std::move(fn), {.name = std::move(name)}, std::nullopt) {}

MeanMetricWrapper::MeanMetricWrapper(SampleFunction fn, const MetricOptions& options,
                                     std::optional<bool> higher_is_better, Config arguments)
    : Mean(options),
      fn_(std::move(fn)),
      higher_is_better_(higher_is_better),
      arguments_(std::move(arguments)) {
  if (!fn_) throw ValueError("metric \"", name(), "\" was given an empty function");
}

Config MeanMetricWrapper::get_config() const { return Metric::get_config().update(arguments_); }

void MeanMetricWrapper::call(const Tensor& y_true, const Tensor& y_pred,
                             const Tensor& sample_weight) {
  const Tensor values = fn_(y_true, y_pred);
  Mean::update_state(
      values,
      detail::times(detail::weights_for(sample_weight, values.shape(), dtype()),
                    detail::mask_weights_for(detail::mask_of(y_pred), values.shape(), dtype())));
}

}  // namespace cornu
