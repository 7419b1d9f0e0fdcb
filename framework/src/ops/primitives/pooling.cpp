// Each pass is linear in its values, and its transpose is the other pass of its kind.

#include "ops/pooling.h"

#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/nn.h"
#include "ops/batching.h"
#include "ops/elementwise.h"
#include "ops/families.h"
#include "ops/sliding.h"

namespace cornu {
namespace detail {
namespace {

using Pass = kernels::PoolingPass;
using kernels::WindowAxis;

struct PoolingAttrs {
  Sliding sliding;
  Ints sizes;

  bool operator==(const PoolingAttrs&) const = default;
};

Pass pass_of(const Op& op) { return static_cast<Pass>(&op - kPoolings); }
constexpr bool has_keys(Pass pass) { return pass == Pass::max || pass == Pass::max_gradient; }
constexpr bool spreads(Pass pass) { return static_cast<int>(pass) % 2 == 1; }
constexpr Pass transpose_of(Pass pass) { return static_cast<Pass>(static_cast<int>(pass) ^ 1); }

template <Pass kPass>
Specs infer_pass(Inputs inputs, const Attrs& attrs) {
  const kernels::PoolingShape sizes = pooling_shape(kPass, inputs[0].shape(), attrs);
  const auto size = spreads(kPass) ? &WindowAxis::input : &WindowAxis::output;
  return {{attrs.as<PoolingAttrs>().sliding.images(sizes.batch, sizes.window, size, sizes.channels),
           inputs[0].dtype()}};
}

/// Applies `pass` to other `values`, with the keys and the windows of `call`.
Tensor pool_like(const Call& call, Pass pass, const Tensor& values) {
  const auto& [sliding, sizes] = call.attrs.as<PoolingAttrs>();
  const Tensor& first = call.inputs[0];
  const PoolingAttrs fitted{
      sliding.fitted_to(pooling_shape(pass_of(call.op), first.shape(), call.attrs).window), sizes};
  return has_keys(pass) ? detail::apply(pooling_op(pass), {first, values}, fitted)
                        : detail::apply(pooling_op(pass), {values}, fitted);
}

Tensors reverse_pass(const Call& call, Inputs cotangents, const Flags& wanted) {
  Tensors result(call.inputs.size());
  if (wanted.back()) result.back() = pool_like(call, transpose_of(pass_of(call.op)), cotangents[0]);
  return result;
}

Tensors forward_pass(const Call& call, Inputs tangents) {
  const Tensor& values = tangents.back();
  return {values.defined() ? pool_like(call, pass_of(call.op), values) : Tensor()};
}

template <Pass kPass>
Tensors batch_pass(Inputs inputs, const Flags& batched, const Attrs& attrs) {
  const Tensors all = all_batched(inputs, batched);
  Tensors merged;
  for (const Tensor& x : all) merged.push_back(merge_leading(x));
  return {split_leading(apply_all(pooling_op(kPass), merged, attrs)[0], all[0])};
}

template <Pass kPass>
std::vector<Sample> samples_of() {
  const auto sample = [](const Shape& input, const Ints& sizes, const Sliding& sliding) {
    const kernels::Window window = sliding.over(input, sizes);
    const Shape output = sliding.images(input[0], window, &WindowAxis::output, input[-1]);
    Sample made{.attrs = PoolingAttrs{spreads(kPass) ? sliding.fitted_to(window) : sliding, sizes}};
    if (has_keys(kPass)) made.inputs.push_back({input});
    made.inputs.push_back({spreads(kPass) ? output : input});
    return made;
  };
  return {sample({2, 5, 4, 2}, {2, 2}, make_sliding(2, 2, 1, "valid")),
          sample({1, 6, 3}, 3, make_sliding(1, 2, 1, "same"))};
}

template <Pass kPass>
constexpr Op record(std::string_view name) {
  return {
      .name = name,
      .infer = infer_pass<kPass>,
      .reverse = reverse_pass,
      .forward = forward_pass,
      .batch = batch_pass<kPass>,
      .samples = samples_of<kPass>,
  };
}

Kernel bind_pass(const Signature& signature) {
  const DType dtype = signature.outputs[0].dtype;
  if (size_of(dtype) < 4) return {};
  const Pass pass = pass_of(signature.op);
  const std::shared_ptr<const kernels::Pooling> plan = kernels::plan_pooling(
      kernel_type(dtype), pooling_shape(pass, signature.inputs[0].shape, signature.attrs), pass);
  return {.run =
              [plan, values = has_keys(pass) ? 1 : 0](const Buffers& buffers) {
                plan->run(buffers.inputs[0], buffers.inputs[values], buffers.outputs[0], nullptr,
                          buffers.scratch);
              },
          .scratch_bytes = plan->scratch_bytes()};
}

Tensor pool(Pass pass, const Tensor& x, const PoolOptions& options) {
  const Op& op = pooling_op(pass);
  const PoolingAttrs attrs = checked_for(op.name, [&] {
    const int axes = spatial_axes(x.shape());
    const Ints sizes = for_each_axis("pool_size", options.pool_size, axes);
    const Ints& strides = options.strides.empty() ? sizes : options.strides;
    return PoolingAttrs{make_sliding(axes, strides, 1, options.padding), sizes};
  });
  return has_keys(pass) ? detail::apply(op, {x, x}, attrs) : detail::apply(op, {x}, attrs);
}

}  // namespace

const Op kPoolings[4] = {
    record<Pass::max>("max_pool"), record<Pass::max_gradient>("max_pool_gradient"),
    record<Pass::average>("average_pool"), record<Pass::average_gradient>("average_pool_gradient")};

kernels::PoolingShape pooling_shape(Pass pass, const Shape& shape, const Attrs& attrs) {
  const auto& [sliding, sizes] = attrs.as<PoolingAttrs>();
  const bool pooled = pass == Pass::average_gradient;
  return {shape[0], pooled ? sliding.onto(shape, sizes) : sliding.over(shape, sizes), shape[-1]};
}

void add_pooling_ops(OpRegistry& registry) {
  for (const Op& op : kPoolings) registry.add(op, bind_pass);
}

}  // namespace detail

Tensor max_pool(const Tensor& x, const PoolOptions& options) {
  if (is_floating(x.dtype())) return detail::pool(detail::Pass::max, x, options);
  const DType exact = size_of(x.dtype()) == 1 ? DType::float32 : DType::float64;
  return cast(detail::pool(detail::Pass::max, cast(x, exact), options), x.dtype());
}

Tensor average_pool(const Tensor& x, const PoolOptions& options) {
  return detail::pool(detail::Pass::average, detail::as_floating(x), options);
}

}  // namespace cornu
