#include "cornu/layers/pooling.h"

#include "core/checks.h"
#include "cornu/framework/ops.h"
#include "serialization/builtin_layers.h"

namespace cornu {

CORNU_FIELDS(PoolingOptions, pool_size, strides, padding, data_format)
CORNU_FIELDS(GlobalPoolingOptions, data_format, keepdims)
CORNU_FIELDS(AdaptivePoolingOptions, output_size, data_format)

namespace {

using Pool = Tensor (*)(const Tensor&, const PoolOptions&);
using Reduction = Tensor (*)(const Tensor&, const Axes&, bool);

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

/// Pools one axis at a time. Of n windows over s elements, window k spans floor(k s / n) up to
/// ceil((k + 1) s / n).
Tensor pool_adaptively(Reduction reduce, Tensor x, const AdaptivePoolingOptions& o) {
  const Ints axes = spatial_axes(x, o.data_format);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const int axis = static_cast<int>(axes[i]);
    const std::int64_t size = x.dim(axis);
    const std::int64_t count = o.output_size[i];
    if (size % count == 0) {
      const Shape parts = x.shape().with(axis, size / count).inserting(axis, count);
      x = reduce(reshape(x, parts), axis + 1, false);
      continue;
    }
    std::vector<Tensor> windows;
    for (std::int64_t k = 0; k < count; ++k) {
      const Slice span{k * size / count, ((k + 1) * size + count - 1) / count};
      windows.push_back(reduce(slice_axis(x, axis, span), axis, true));
    }
    x = concatenate(windows, axis);
  }
  return x;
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
  return pool_adaptively(max, input, options());
}

AdaptiveAveragePooling::AdaptiveAveragePooling(int rank, const Options& options,
                                               const LayerOptions& common)
    : LayerWith(checked_pooling_options(options, rank), common) {
  set_input_spec({.ndim = rank + 2});
}

Tensor AdaptiveAveragePooling::call(const Tensor& input) {
  return pool_adaptively(mean, input, options());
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
