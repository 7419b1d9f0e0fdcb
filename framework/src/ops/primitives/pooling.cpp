// Each pass is linear in its values, and its transpose is the other pass of its kind.

#include "ops/primitives/pooling.h"

#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/nn.h"
#include "ops/composites/composite.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/window_params.h"
#include "ops/tiling_rule.h"
#include "ops/vmap_rule.h"

namespace cornu {
namespace detail {
namespace {

using base::PoolingPass;
using base::WindowAxis;

struct PoolingAttrs {
  WindowParams params;
  Ints sizes;

  bool operator==(const PoolingAttrs&) const = default;
};

constexpr bool is_gradient_pass(PoolingPass pass) { return static_cast<int>(pass) % 2 == 1; }
constexpr PoolingPass transpose_of(PoolingPass pass) {
  return static_cast<PoolingPass>(static_cast<int>(pass) ^ 1);
}

template <PoolingPass kPass>
Specs infer_pooling(Inputs inputs, const Attrs& attrs) {
  const base::PoolingShape sizes = pooling_shape(kPass, inputs[0].shape(), attrs);
  const auto size = is_gradient_pass(kPass) ? &WindowAxis::input : &WindowAxis::output;
  return {{attrs.as<PoolingAttrs>().params.images(sizes.batch, sizes.window, size, sizes.channels),
           inputs[0].dtype()}};
}

/// Applies `pass` to other `values`, with the argmax and the windows of `call`.
Tensor pool_like(const Call& call, PoolingPass pass, const Tensor& values) {
  const auto& [params, sizes] = call.attrs.as<PoolingAttrs>();
  const Tensor& first = call.inputs[0];
  const PoolingAttrs fitted{
      params.fitted_to(pooling_shape(pooling_pass(call.op), first.shape(), call.attrs).window),
      sizes};
  return is_max_pass(pass) ? detail::apply(pooling_op(pass), {first, values}, fitted)
                           : detail::apply(pooling_op(pass), {values}, fitted);
}

Tensors pooling_vjp(const Call& call, Inputs cotangents, const Flags& wanted) {
  Tensors result(call.inputs.size());
  if (wanted.back())
    result.back() = pool_like(call, transpose_of(pooling_pass(call.op)), cotangents[0]);
  return result;
}

Tensors pooling_jvp(const Call& call, Inputs tangents) {
  const Tensor& values = tangents.back();
  return {values.defined() ? pool_like(call, pooling_pass(call.op), values) : Tensor()};
}

template <PoolingPass kPass>
Tensors pooling_vmap(Inputs inputs, const Flags& batched, const Attrs& attrs) {
  const Tensors all = all_batched(inputs, batched);
  Tensors merged;
  for (const Tensor& x : all) merged.push_back(merge_leading(x));
  return {split_leading(apply_all(pooling_op(kPass), merged, attrs)[0], all[0])};
}

template <PoolingPass kPass>
std::vector<Sample> pooling_samples() {
  const auto sample = [](const Shape& input, const Ints& sizes, const WindowParams& params) {
    const base::Window window = params.over(input, sizes);
    const Shape output = params.images(input[0], window, &WindowAxis::output, input[-1]);
    Sample made{
        .attrs = PoolingAttrs{is_gradient_pass(kPass) ? params.fitted_to(window) : params, sizes}};
    if (is_max_pass(kPass)) made.inputs.push_back({input});
    made.inputs.push_back({is_gradient_pass(kPass) ? output : input});
    return made;
  };
  return {sample({2, 5, 4, 2}, {2, 2}, make_window_params(2, 2, 1, "valid")),
          sample({1, 6, 3}, 3, make_window_params(1, 2, 1, "same"))};
}

template <PoolingPass kPass>
constexpr Op pooling_record(std::string_view name) {
  return {
      .name = name,
      .infer = infer_pooling<kPass>,
      .vjp = pooling_vjp,
      .jvp = pooling_jvp,
      .vmap = pooling_vmap<kPass>,
      .tile = tile_per_sample,
      .samples = pooling_samples<kPass>,
  };
}

Tensor pool(PoolingPass pass, const Tensor& x, const PoolOptions& options) {
  const Op& op = pooling_op(pass);
  const PoolingAttrs attrs = checked_for(op.name, [&] {
    const int axes = spatial_axes(x.shape());
    const Ints sizes = for_each_axis("pool_size", options.pool_size, axes);
    const Ints& strides = options.strides.empty() ? sizes : options.strides;
    return PoolingAttrs{make_window_params(axes, strides, 1, options.padding), sizes};
  });
  const auto run = [=, &op](const Tensor& in) {
    return is_max_pass(pass) ? detail::apply(op, {in, in}, attrs) : detail::apply(op, {in}, attrs);
  };
  return compose(op.name, x, run, attrs.sizes, attrs.params.strides, Config(options.padding));
}

}  // namespace

const Op kPoolings[4] = {pooling_record<PoolingPass::max>("max_pool"),
                         pooling_record<PoolingPass::max_gradient>("max_pool_gradient"),
                         pooling_record<PoolingPass::average>("average_pool"),
                         pooling_record<PoolingPass::average_gradient>("average_pool_gradient")};

base::PoolingShape pooling_shape(PoolingPass pass, const Shape& shape, const Attrs& attrs) {
  const auto& [params, sizes] = attrs.as<PoolingAttrs>();
  const bool pooled = pass == PoolingPass::average_gradient;
  return {shape[0], pooled ? params.onto(shape, sizes) : params.over(shape, sizes), shape[-1]};
}

}  // namespace detail

Tensor max_pool(const Tensor& x, const PoolOptions& options) {
  if (is_floating(x.dtype())) return detail::pool(detail::PoolingPass::max, x, options);
  const DType exact = size_of(x.dtype()) == 1 ? DType::float32 : DType::float64;
  return cast(detail::pool(detail::PoolingPass::max, cast(x, exact), options), x.dtype());
}

Tensor average_pool(const Tensor& x, const PoolOptions& options) {
  return detail::pool(detail::PoolingPass::average, detail::as_floating(x), options);
}

}  // namespace cornu
