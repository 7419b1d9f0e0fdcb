#include "call/masks.h"

#include <algorithm>

#include "core/layer_state.h"
#include "core/trees.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops/math.h"

namespace cornu::detail {
namespace {

/// `tree` with `masks` on its tensors, in order. A tensor stays as it is where `masks` has a gap,
/// or if it has a mask and `replace` is false.
Tree with_masks(const Tree& tree, const Tree& masks, bool replace) {
  const std::vector<Tensor> flat = flatten_with_gaps(masks);
  std::size_t next = 0;
  return tree.map([&](const Tensor& tensor) {
    const std::size_t index = next++;
    if (index >= flat.size() || !flat[index].defined()) return tensor;
    if (!replace && mask_of(tensor).defined()) return tensor;
    return with_mask(tensor, cast(flat[index], DType::boolean));
  });
}

}  // namespace

bool takes_mask_argument(const LayerState& state) {
  return std::ranges::count(state.traits.argument_names, "mask") > 0;
}

Tree apply_mask_argument(const Tree& inputs, const Tree& mask) {
  return mask.is_none() ? inputs : with_masks(inputs, mask, /*replace=*/true);
}

Tree propagate_masks(LayerState& state, const Tree& inputs, const Tree& outputs) {
  bool all_masked = true;
  outputs.for_each([&](const Tensor& x) { all_masked = all_masked && mask_of(x).defined(); });
  if (all_masked) return outputs;
  const Tree input_masks = inputs.map([](const Tensor& x) { return mask_of(x); });
  const Tree masks = state.compute_mask(inputs, input_masks);
  return masks.is_none() ? outputs : with_masks(outputs, masks, /*replace=*/false);
}

}  // namespace cornu::detail
