// The records and kernels of the ops that go by indices.

#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/math.h"
#include "cornu/kernels/indexing.h"
#include "cornu/kernels/sort.h"
#include "cornu/kernels/strided_copy.h"
#include "ops/array.h"
#include "ops/batching.h"
#include "ops/families.h"
#include "ops/indexing.h"

namespace cornu::detail {
namespace {

Specs infer_gather(Inputs inputs, const Attrs& attrs) {
  return {{picked_shape(inputs[0].shape(), inputs[1].shape(), attrs.as<PickAttrs>()),
           inputs[0].dtype()}};
}

Specs infer_scatter(Inputs inputs, const Attrs& attrs) {
  const TensorSpec expected = infer_gather(inputs, attrs)[0];
  if (inputs[2].spec() != expected) {
    throw ShapeError("expected updates of ", expected, ", but got ", inputs[2].spec(), ".");
  }
  return {inputs[0].spec()};
}

Tensors reverse_gather(const Call& call, Inputs cotangents, const Flags&) {
  const Tensor nothing = zeros_like(call.inputs[0]);
  return {detail::apply(kScatterAdd, {nothing, call.inputs[1], cotangents[0]}, call.attrs), {}};
}

IndexedSlices gathered_rows(const Call& call, const Tensor& cotangent) {
  if (call.attrs.as<PickAttrs>() != PickAttrs{0}) return {};
  const Shape& table = call.inputs[0].shape();
  const std::int64_t count = call.inputs[1].size();
  return {reshape(cotangent, table.with(0, count)), reshape(call.inputs[1], {count}), table};
}

Tensors reverse_scatter_add(const Call& call, Inputs cotangents, const Flags& wanted) {
  if (!wanted[2]) return {cotangents[0], {}, {}};
  return {cotangents[0], {}, detail::apply(kGather, {cotangents[0], call.inputs[1]}, call.attrs)};
}

/// Whether each update stays, rather than being replaced by a later one with the same index.
Tensor lasting_updates(const Call& call) {
  const auto& pick = call.attrs.as<PickAttrs>();
  const Tensor& indices = call.inputs[1];
  const PickAttrs along{pick.batch_dims, pick.batch_dims, pick.wraps};
  const Shape batches = indices.shape().slice(0, pick.batch_dims);
  const Tensor numbers = reshape(arange(indices.size(), DType::int64), indices.shape());
  const Tensor blank = zeros(batches + Shape{call.inputs[0].dim(pick.axis)}, DType::int64);
  const Tensor last = detail::apply(kScatterUpdate, {blank, indices, numbers}, along);
  const Shape ones_elsewhere = Shape(Ints::repeat(1, call.inputs[0].rank() - pick.batch_dims));
  return reshape(equal(detail::apply(kGather, {last, indices}, along), numbers),
                 picked_shape(batches + ones_elsewhere, indices.shape(), pick));
}

Tensors reverse_scatter_update(const Call& call, Inputs cotangents, const Flags& wanted) {
  Tensors results(3);
  const Tensor& indices = call.inputs[1];
  if (wanted[0]) {
    results[0] = detail::apply(kScatterUpdate, {cotangents[0], indices, zeros_like(call.inputs[2])},
                               call.attrs);
  }
  if (wanted[2]) {
    results[2] = where(lasting_updates(call),
                       detail::apply(kGather, {cotangents[0], indices}, call.attrs), 0);
  }
  return results;
}

/// With shared indices the batch is one more outer axis; otherwise it is one more batch axis.
template <const Op& kOp>
Tensors batch_picking(Inputs inputs, const Flags& batched, const Attrs& attrs) {
  const auto [axis, batch_dims, wraps] = attrs.as<PickAttrs>();
  if (&kOp == &kGather && !batched[0] && batch_dims == 0) {
    return {moveaxis(apply_all(kOp, inputs, attrs)[0], axis, 0)};
  }
  Tensors all = all_batched(inputs, batched);
  const bool shared = !batched[1] && batch_dims == 0;
  if (shared) all[1] = inputs[1];
  return apply_all(kOp, all, PickAttrs{axis + 1, shared ? 0 : batch_dims + 1, wraps});
}

template <bool kScatters>
std::vector<Sample> picking_samples() {
  std::vector<Sample> samples = {
      {{{.shape = {4, 3}}, {{2, 3}, DType::int32, 0, 4}}, PickAttrs{0}},
      {{{.shape = {2, 4, 3}}, {{5}, DType::int64, -4, 4}}, PickAttrs{1, 0, true}},
      {{{.shape = {2, 3, 4}}, {{2, 5}, DType::int32, 0, 4}}, PickAttrs{2, 1}}};
  if (!kScatters) return samples;
  for (Sample& sample : samples) {
    const auto& pick = sample.attrs.as<PickAttrs>();
    sample.inputs.push_back({picked_shape(sample.inputs[0].shape, sample.inputs[1].shape, pick)});
  }
  return samples;
}

/// The sizes of a gather or scatter, which can check its indices.
struct CheckedPicking : kernels::Picking {
  explicit CheckedPicking(const Signature& signature)
      : Picking(), attrs(signature.attrs.as<PickAttrs>()) {
    const Shape& table = signature.inputs[0].shape;
    type = kernel_type(signature.inputs[0].dtype);
    index_type = kernel_type(signature.inputs[1].dtype);
    batches = table.slice(0, attrs.batch_dims).size();
    outer = table.slice(attrs.batch_dims, attrs.axis).size();
    entries = table[attrs.axis];
    picks = signature.inputs[1].shape.slice(attrs.batch_dims).size();
    inner = table.slice(attrs.axis + 1).size();
  }

  void check(const void* indices) const {
    const std::int64_t lowest = attrs.wraps ? -entries : 0;
    if (const auto index = find_bad_index(*this, indices, lowest)) {
      throw ValueError("expected indices in [", lowest, ", ", entries, "), but one is ", *index,
                       ".");
    }
  }

  PickAttrs attrs;
};

Kernel bind_gather(const Signature& signature) {
  const auto run = [sizes = CheckedPicking(signature)](const Buffers& buffers) {
    sizes.check(buffers.inputs[1]);
    kernels::gather(sizes, buffers.inputs[0], buffers.inputs[1], buffers.outputs[0]);
  };
  return {.run = run, .may_throw = true};
}

template <bool kAdds>
Kernel bind_scatter(const Signature& signature) {
  const TensorSpec& table = signature.inputs[0];
  if (kAdds && size_of(table.dtype) == 2) return {};
  const auto bytes = static_cast<std::int64_t>(table.shape.size() * size_of(table.dtype));
  const CheckedPicking sizes(signature);
  Kernel kernel{.run = [sizes, bytes](const Buffers& buffers) {
    sizes.check(buffers.inputs[1]);
    kernels::copy_bytes(buffers.inputs[0], buffers.outputs[0], bytes);
    kernels::scatter(sizes, buffers.inputs[2], buffers.inputs[1], kAdds, buffers.outputs[0],
                     buffers.scratch);
  }};
  kernel.may_throw = true;
  kernel.check = [sizes](const Buffers& buffers) { sizes.check(buffers.inputs[1]); };
  if (kAdds) kernel.scratch_bytes = kernels::scatter_add_scratch_bytes(sizes);
  // Another input of the table's size might be the table, which would change while it is read.
  const auto differs = [&](const TensorSpec& other) {
    return other.dtype != table.dtype || other.shape.size() != table.shape.size();
  };
  if (differs(signature.inputs[1]) && differs(signature.inputs[2]))
    kernel.in_place.push_back({0, 0});
  return kernel;
}

Specs infer_argsort(Inputs inputs, const Attrs& attrs) {
  if (inputs[0].dim(-1) > INT32_MAX) {
    throw ShapeError("positions in shape ", inputs[0].shape(), " do not fit in int32.");
  }
  return {{inputs[0].shape().with(-1, attrs.as<SortAttrs>().kept), DType::int32}};
}

Kernel bind_argsort(const Signature& signature) {
  const auto& [shape, dtype] = signature.inputs[0];
  if (size_of(dtype) == 2) return {};
  const auto [kept, descending] = signature.attrs.as<SortAttrs>();
  const kernels::RowSorter sorter(kernel_type(dtype), shape.without(-1).size(), shape[-1], kept,
                                  descending);
  return {.run =
              [sorter](const Buffers& buffers) {
                sorter.run(buffers.inputs[0], buffers.out<std::int32_t>(), buffers.scratch);
              },
          .scratch_bytes = sorter.scratch_bytes()};
}

}  // namespace

const Op kGather = {
    .name = "gather",
    .traits = kLinear,
    .infer = infer_gather,
    .reverse = reverse_gather,
    .reverse_sparse = gathered_rows,
    .batch = batch_picking<kGather>,
    .samples = picking_samples<false>,
};

const Op kScatterAdd = {
    .name = "scatter_add",
    .traits = kLinear,
    .infer = infer_scatter,
    .reverse = reverse_scatter_add,
    .batch = batch_picking<kScatterAdd>,
    .samples = picking_samples<true>,
};

const Op kScatterUpdate = {
    .name = "scatter_update",
    .traits = kLinear,
    .infer = infer_scatter,
    .reverse = reverse_scatter_update,
    .batch = batch_picking<kScatterUpdate>,
    .samples = picking_samples<true>,
};

const Op kArgsort = {
    .name = "argsort",
    .traits = kNoGradient,
    .infer = infer_argsort,
    .batch = [](Inputs inputs, const Flags&,
                const Attrs& attrs) { return apply_all(kArgsort, inputs, attrs); },
    .samples = []() -> std::vector<Sample> {
      return {{{{.shape = {3, 7}}}, SortAttrs{7, false}},
              {{{.shape = {2, 12}, .dtype = DType::int32}}, SortAttrs{2, true}}};
    },
};

Shape picked_shape(const Shape& table, const Shape& indices, const PickAttrs& attrs) {
  return table.slice(0, attrs.axis) + indices.slice(attrs.batch_dims) + table.slice(attrs.axis + 1);
}

void add_indexing_ops(OpRegistry& registry) {
  registry.add(kGather, bind_gather);
  registry.add(kScatterAdd, bind_scatter<true>);
  registry.add(kScatterUpdate, bind_scatter<false>);
  registry.add(kArgsort, bind_argsort);
}

}  // namespace cornu::detail
