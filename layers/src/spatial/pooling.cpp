#include "cornu/layers/pooling.h"

#include "core/checks.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/ops/nn.h"
#include "serialization/builtin_layers.h"

namespace cornu {

CORNU_FIELDS(PoolingOptions, pool_size, strides, padding, data_format)
CORNU_FIELDS(GlobalPoolingOptions, data_format, keepdims)
CORNU_FIELDS(AdaptivePoolingOptions, output_size, data_format)

namespace {

using Pool = Tensor (*)(const Tensor&, const PoolOptions&);

PoolingOptions checked_pooling_options(PoolingOptions o, int rank) {
  o.pool_size = detail::per_axis("pool_size", o.pool_size, rank);
  o.strides = o.strides.empty() ? o.pool_size : detail::per_axis("strides", o.strides, rank);
  detail::require_one_of("padding", o.padding, {"valid", "same"});
  detail::is_channels_first(o.data_format);
  return o;
}

GlobalPoolingOptions checked_pooling_options(GlobalPoolingOptions o, int /*rank*/) {
  detail::is_channels_first(o.data_format);
  return o;
}

AdaptivePoolingOptions checked_pooling_options(AdaptivePoolingOptions o, int rank) {
  o.output_size = detail::per_axis("output_size", o.output_size, rank);
  detail::is_channels_first(o.data_format);
  return o;
}

Ints spatial_axes(const Tensor& x, const std::string& data_format) {
  const int first = detail::is_channels_first(data_format) ? 2 : 1;
  return Ints::range(first, first + x.rank() - 2);
}

Tensor pool_windows(Pool pool, const Tensor& x, const PoolingOptions& o) {
  const Tensor pooled =
      pool(detail::to_channels_last(x, o.data_format), {o.pool_size, o.strides, o.padding});
  return detail::from_channels_last(pooled, o.data_format);
}

Tensor pool_adaptively(Tensor (*pool)(const Tensor&, const Ints&), const Tensor& x,
                       const AdaptivePoolingOptions& o) {
  const Tensor pooled = pool(detail::to_channels_last(x, o.data_format), o.output_size);
  return detail::from_channels_last(pooled, o.data_format);
}

}  // namespace

MaxPooling::MaxPooling(int rank, const Options& options, const LayerOptions& common)
    : LayerWith(checked_pooling_options(options, rank), common) {
  set_input_spec({.ndim = rank + 2});
}

Tensor MaxPooling::call(const Tensor& input) {
  return pool_windows(max_pool, cast(input, compute_dtype()), options());
}

AveragePooling::AveragePooling(int rank, const Options& options, const LayerOptions& common)
    : LayerWith(checked_pooling_options(options, rank), common) {
  set_input_spec({.ndim = rank + 2});
}

Tensor AveragePooling::call(const Tensor& input) {
  return pool_windows(average_pool, cast(input, compute_dtype()), options());
}

GlobalMaxPooling::GlobalMaxPooling(int rank, const Options& options, const LayerOptions& common)
    : LayerWith(checked_pooling_options(options, rank), common) {
  set_input_spec({.ndim = rank + 2});
}

Tensor GlobalMaxPooling::call(const Tensor& input) {
  return max(input, spatial_axes(input, options().data_format), options().keepdims);
}

GlobalAveragePooling::GlobalAveragePooling(int rank, const Options& options,
                                           const LayerOptions& common)
    : LayerWith(checked_pooling_options(options, rank), common) {
  set_input_spec({.ndim = rank + 2});
}

Tensor GlobalAveragePooling::call(const Tensor& input) {
  const Ints axes = spatial_axes(input, options().data_format);
  const bool keepdims = options().keepdims;
  const Tensor mask = mask_of(input);
  if (!mask.defined() || axes.size() > 1) return mean(input, axes, keepdims);
  const Tensor counted = expand_dims(mask, axes[0] == 1 ? 2 : 1);
  return sum(where(counted, input, 0), axes, keepdims) / sum(counted, axes, keepdims);
}

AdaptiveMaxPooling::AdaptiveMaxPooling(int rank, const Options& options, const LayerOptions& common)
    : LayerWith(checked_pooling_options(options, rank), common) {
  set_input_spec({.ndim = rank + 2});
}

Tensor AdaptiveMaxPooling::call(const Tensor& input) {
  return pool_adaptively(adaptive_max_pool, input, options());
}

AdaptiveAveragePooling::AdaptiveAveragePooling(int rank, const Options& options,
                                               const LayerOptions& common)
    : LayerWith(checked_pooling_options(options, rank), common) {
  set_input_spec({.ndim = rank + 2});
}

Tensor AdaptiveAveragePooling::call(const Tensor& input) {
  return pool_adaptively(adaptive_average_pool, input, options());
}

void detail::add_pooling_layers(BuiltinLayers& layers) {
  layers.add_ranks<MaxPooling>("MaxPooling");
  layers.add_ranks<AveragePooling>("AveragePooling");
  layers.add_ranks<GlobalMaxPooling>("GlobalMaxPooling");
  layers.add_ranks<GlobalAveragePooling>("GlobalAveragePooling");
  layers.add_ranks<AdaptiveMaxPooling>("AdaptiveMaxPooling");
  layers.add_ranks<AdaptiveAveragePooling>("AdaptiveAveragePooling");
}

}  // namespace cornu
