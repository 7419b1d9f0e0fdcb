#include "cornu/kernels/indexing.h"

#include "cornu/kernels/sort.h"
#include "cornu/kernels/strided_copy.h"
#include "cpu/bind/binders.h"
#include "ops/primitives/indexing.h"

namespace cornu::detail::cpu {
namespace {

/// The sizes of a gather or scatter, which can check its indices.
struct CheckedGatherShape : kernels::GatherShape {
  explicit CheckedGatherShape(const Signature& signature)
      : GatherShape(), attrs(signature.attrs.as<GatherAttrs>()) {
    const Shape& table = signature.inputs[0].shape;
    type = kernel_type(signature.inputs[0].dtype);
    index_type = kernel_type(signature.inputs[1].dtype);
    batches = table.slice(0, attrs.batch_dims).size();
    outer = table.slice(attrs.batch_dims, attrs.axis).size();
    entries = table[attrs.axis];
    lookups = signature.inputs[1].shape.slice(attrs.batch_dims).size();
    inner = table.slice(attrs.axis + 1).size();
  }

  void check(const void* indices) const {
    const std::int64_t lowest = attrs.wraps ? -entries : 0;
    if (const auto index = find_bad_index(*this, indices, lowest)) {
      throw ValueError("expected indices in [", lowest, ", ", entries, "), but one is ", *index,
                       ".");
    }
  }

  GatherAttrs attrs;
};

Kernel bind_gather(const Signature& signature) {
  const auto run = [sizes = CheckedGatherShape(signature)](const Buffers& buffers) {
    sizes.check(buffers.inputs[1]);
    kernels::gather(sizes, buffers.inputs[0], buffers.inputs[1], buffers.outputs[0]);
  };
  return {.run = run, .may_throw = true};
}

template <bool kAdds>
Kernel bind_scatter(const Signature& signature) {
  const TensorSpec& table = signature.inputs[0];
  if (kAdds && is_storage_only(table.dtype)) return {};
  const auto bytes = static_cast<std::int64_t>(table.shape.size() * size_of(table.dtype));
  const CheckedGatherShape sizes(signature);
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

Kernel bind_argsort(const Signature& signature) {
  const auto& [shape, dtype] = signature.inputs[0];
  if (is_storage_only(dtype)) return {};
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

void add_indexing_kernels(KernelTable& table) {
  table[&kGather] = bind_gather;
  table[&kScatterAdd] = bind_scatter<true>;
  table[&kScatterUpdate] = bind_scatter<false>;
  table[&kArgsort] = bind_argsort;
}

}  // namespace cornu::detail::cpu
