#include "ops/primitives/for_each.h"

#include "ops/primitives/random.h"
#include "ops/vmap_rule.h"

namespace cornu::detail {
namespace {

Flags all_true(Inputs inputs) { return Flags(inputs.size(), true); }

Specs infer_for_each(Inputs inputs, const Attrs& attrs) {
  const auto& [op, inner] = attrs.as<ForEachAttrs>();
  Specs specs = entry_output_specs(*op, inputs, all_true(inputs), inner);
  for (TensorSpec& spec : specs) spec.shape = spec.shape.inserting(0, inputs[0].dim(0));
  return specs;
}

}  // namespace

const Op kForEach = {
    .name = "for_each",
    .traits = kNoGradient,
    .infer = infer_for_each,
    .vmap =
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

Tensors run_kernel_on_each(const Op& op, Inputs inputs, const Flags& batched, const Attrs& attrs) {
  return apply_all(kForEach, all_batched(inputs, batched), ForEachAttrs{&op, attrs});
}

}  // namespace cornu::detail
