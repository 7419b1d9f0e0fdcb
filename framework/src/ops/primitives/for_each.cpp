// One op that runs another's kernel on each entry of a batch, for ops such as random draws whose
// entries have no arithmetic to share. It keeps a graph's size independent of the batch's.

#include <algorithm>

#include "cornu/framework/internal/tensor_body.h"
#include "ops/batching.h"
#include "ops/families.h"
#include "ops/random.h"

namespace cornu::detail {
namespace {

struct ForEachAttrs {
  const Op* op;
  Attrs attrs;

  bool operator==(const ForEachAttrs&) const = default;
};

Flags all_true(Inputs inputs) { return Flags(inputs.size(), true); }

Specs infer_for_each(Inputs inputs, const Attrs& attrs) {
  const auto& [op, inner] = attrs.as<ForEachAttrs>();
  Specs specs = entry_output_specs(*op, inputs, all_true(inputs), inner);
  for (TensorSpec& spec : specs) spec.shape = spec.shape.inserting(0, inputs[0].dim(0));
  return specs;
}

const Op kForEach = {
    .name = "for_each",
    .traits = kNoGradient,
    .infer = infer_for_each,
    .batch =
        [](Inputs inputs, const Flags& batched, const Attrs& attrs) {
          const Tensors all = all_batched(inputs, batched);
          Tensors merged;
          for (const Tensor& x : all) merged.push_back(merge_leading(x));
          Tensors outputs = apply_all(kForEach, merged, attrs);
          for (Tensor& output : outputs) output = split_leading(output, all[0]);
          return outputs;
        },
    .decompose =
        [](Inputs inputs, const Attrs& attrs) {
          const auto& [op, inner] = attrs.as<ForEachAttrs>();
          return apply_to_each(*op, inputs, all_true(inputs), inner);
        },
    .samples = []() -> std::vector<Sample> {
      Sample sample = kRandom.samples().back();
      for (Sample::Input& input : sample.inputs) input.shape = input.shape.inserting(0, 4);
      return {{sample.inputs, ForEachAttrs{&kRandom, sample.attrs}}};
    },
};

using Strides = SmallVector<std::size_t, 4>;

/// The spec of one entry of each array, whose byte sizes are appended to `strides`.
Specs entries_of(std::span<const TensorSpec> arrays, Strides& strides) {
  Specs entries;
  for (const auto& [shape, dtype] : arrays) {
    entries.push_back({shape.slice(1), dtype});
    strides.push_back(byte_size(entries.back()));
  }
  return entries;
}

Kernel bind_for_each(const Signature& signature) {
  const auto& [op, attrs] = signature.attrs.as<ForEachAttrs>();
  Strides from;
  Strides to;
  const Kernel inner = OpRegistry::cpu().bind(
      {*op, entries_of(signature.inputs, from), entries_of(signature.outputs, to), attrs});
  if (!inner) return {};
  const auto count = static_cast<std::size_t>(signature.inputs[0].shape[0]);
  const auto run = [inner, from, to, count](const Buffers& buffers) {
    for (std::size_t entry = 0; entry < count; ++entry) {
      SmallVector<const void*, 4> inputs;
      SmallVector<void*, 4> outputs;
      for (int i = 0; i < std::ssize(from); ++i) {
        inputs.push_back(buffers.in<std::byte>(i) + entry * from[i]);
      }
      for (int i = 0; i < std::ssize(to); ++i) {
        outputs.push_back(buffers.out<std::byte>(i) + entry * to[i]);
      }
      inner.run({inputs.data(), outputs.data(), buffers.scratch});
    }
  };
  return {.run = run, .scratch_bytes = inner.scratch_bytes, .may_throw = inner.may_throw};
}

}  // namespace

Tensors run_kernel_on_each(const Op& op, Inputs inputs, const Flags& batched, const Attrs& attrs) {
  return apply_all(kForEach, all_batched(inputs, batched), ForEachAttrs{&op, attrs});
}

void add_for_each_op(OpRegistry& registry) { registry.add(kForEach, bind_for_each); }

}  // namespace cornu::detail
