// Gather, scatter and argsort. Their public functions are in composites/indexing.cpp.

#include "ops/primitives/indexing.h"

#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/math.h"
#include "ops/vmap_rule.h"

namespace cornu::detail {
namespace {

Specs infer_gather(Inputs inputs, const Attrs& attrs) {
  return {{gathered_shape(inputs[0].shape(), inputs[1].shape(), attrs.as<GatherAttrs>()),
           inputs[0].dtype()}};
}

Specs infer_scatter(Inputs inputs, const Attrs& attrs) {
  const TensorSpec expected = infer_gather(inputs, attrs)[0];
  if (inputs[2].spec() != expected) {
    throw ShapeError("expected updates of ", expected, ", but got ", inputs[2].spec(), ".");
  }
  return {inputs[0].spec()};
}

Tensors gather_vjp(const Call& call, Inputs cotangents, const Flags&) {
  const Tensor nothing = zeros_like(call.inputs[0]);
  return {detail::apply(kScatterAdd, {nothing, call.inputs[1], cotangents[0]}, call.attrs), {}};
}

IndexedSlices gather_sparse_vjp(const Call& call, const Tensor& cotangent) {
  if (call.attrs.as<GatherAttrs>() != GatherAttrs{0}) return {};
  const Shape& table = call.inputs[0].shape();
  const std::int64_t count = call.inputs[1].size();
  return {reshape(cotangent, table.with(0, count)), reshape(call.inputs[1], {count}), table};
}

Tensors scatter_add_vjp(const Call& call, Inputs cotangents, const Flags& wanted) {
  if (!wanted[2]) return {cotangents[0], {}, {}};
  return {cotangents[0], {}, detail::apply(kGather, {cotangents[0], call.inputs[1]}, call.attrs)};
}

/// Whether each update stays, rather than being replaced by a later one with the same index.
Tensor surviving_updates(const Call& call) {
  const auto& attrs = call.attrs.as<GatherAttrs>();
  const Tensor& indices = call.inputs[1];
  const GatherAttrs along{attrs.batch_dims, attrs.batch_dims, attrs.wraps};
  const Shape batches = indices.shape().slice(0, attrs.batch_dims);
  const Tensor numbers = reshape(arange(indices.size(), DType::int64), indices.shape());
  const Tensor blank = zeros(batches + Shape{call.inputs[0].dim(attrs.axis)}, DType::int64);
  const Tensor last = detail::apply(kScatterUpdate, {blank, indices, numbers}, along);
  const Shape ones_elsewhere = Shape(Ints::repeat(1, call.inputs[0].rank() - attrs.batch_dims));
  return reshape(equal(detail::apply(kGather, {last, indices}, along), numbers),
                 gathered_shape(batches + ones_elsewhere, indices.shape(), attrs));
}

Tensors scatter_update_vjp(const Call& call, Inputs cotangents, const Flags& wanted) {
  Tensors results(3);
  const Tensor& indices = call.inputs[1];
  if (wanted[0]) {
    results[0] = detail::apply(kScatterUpdate, {cotangents[0], indices, zeros_like(call.inputs[2])},
                               call.attrs);
  }
  if (wanted[2]) {
    results[2] = where(surviving_updates(call),
                       detail::apply(kGather, {cotangents[0], indices}, call.attrs), 0);
  }
  return results;
}

/// If all entries share the indices, the batch is one more axis before `axis`. Otherwise it is one
/// more of the `batch_dims`.
template <const Op& kOp>
Tensors gather_scatter_vmap(Inputs inputs, const Flags& batched, const Attrs& attrs) {
  const auto [axis, batch_dims, wraps] = attrs.as<GatherAttrs>();
  if (&kOp == &kGather && !batched[0] && batch_dims == 0) {
    return {moveaxis(apply_all(kOp, inputs, attrs)[0], axis, 0)};
  }
  Tensors all = all_batched(inputs, batched);
  const bool shared = !batched[1] && batch_dims == 0;
  if (shared) all[1] = inputs[1];
  return apply_all(kOp, all, GatherAttrs{axis + 1, shared ? 0 : batch_dims + 1, wraps});
}

template <bool kScatters>
std::vector<Sample> gather_scatter_samples() {
  std::vector<Sample> samples = {
      {{{.shape = {4, 3}}, {{2, 3}, DType::int32, 0, 4}}, GatherAttrs{0}},
      {{{.shape = {2, 4, 3}}, {{5}, DType::int64, -4, 4}}, GatherAttrs{1, 0, true}},
      {{{.shape = {2, 3, 4}}, {{2, 5}, DType::int32, 0, 4}}, GatherAttrs{2, 1}}};
  if (!kScatters) return samples;
  for (Sample& sample : samples) {
    const auto& attrs = sample.attrs.as<GatherAttrs>();
    sample.inputs.push_back(
        {gathered_shape(sample.inputs[0].shape, sample.inputs[1].shape, attrs)});
  }
  return samples;
}

Specs infer_argsort(Inputs inputs, const Attrs& attrs) {
  if (inputs[0].dim(-1) > INT32_MAX) {
    throw ShapeError("positions in shape ", inputs[0].shape(), " do not fit in int32.");
  }
  return {{inputs[0].shape().with(-1, attrs.as<SortAttrs>().count), DType::int32}};
}

}  // namespace

const Op kGather = {
    .name = "gather",
    .traits = kLinear,
    .infer = infer_gather,
    .vjp = gather_vjp,
    .sparse_vjp = gather_sparse_vjp,
    .vmap = gather_scatter_vmap<kGather>,
    .samples = gather_scatter_samples<false>,
};

const Op kScatterAdd = {
    .name = "scatter_add",
    .traits = kLinear,
    .infer = infer_scatter,
    .vjp = scatter_add_vjp,
    .vmap = gather_scatter_vmap<kScatterAdd>,
    .samples = gather_scatter_samples<true>,
};

const Op kScatterUpdate = {
    .name = "scatter_update",
    .traits = kLinear,
    .infer = infer_scatter,
    .vjp = scatter_update_vjp,
    .vmap = gather_scatter_vmap<kScatterUpdate>,
    .samples = gather_scatter_samples<true>,
};

const Op kArgsort = {
    .name = "argsort",
    .traits = kNoGradient,
    .infer = infer_argsort,
    .vmap = [](Inputs inputs, const Flags&,
               const Attrs& attrs) { return apply_all(kArgsort, inputs, attrs); },
    .samples = []() -> std::vector<Sample> {
      return {{{{.shape = {3, 7}}}, SortAttrs{7, false}},
              {{{.shape = {2, 12}, .dtype = DType::int32}}, SortAttrs{2, true}}};
    },
};

Shape gathered_shape(const Shape& table, const Shape& indices, const GatherAttrs& attrs) {
  return table.slice(0, attrs.axis) + indices.slice(attrs.batch_dims) + table.slice(attrs.axis + 1);
}

}  // namespace cornu::detail
