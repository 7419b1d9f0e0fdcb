#include "network/mask_rules.h"

#include <algorithm>

#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/merging.h"

namespace cornu::detail {
namespace {

/// The mask of a merge in which a position counts if no input masks it.
Tensor intersection_of_masks(const SymbolicCall& step, const std::vector<Tensor>& inputs) {
  if (const auto joining = step.layer.as<Concatenate>()) {
    std::vector<Tensor> masks;
    for (const Tensor& x : inputs) {
      const Tensor own = mask_of(x);
      const Tensor mask = own.defined() ? own : ones(x.shape().without(-1), DType::boolean);
      masks.push_back(mask.rank() < x.rank() ? expand_dims(mask, -1) : all(mask, -1, true));
    }
    return all(concatenate(masks, joining->options().axis), -1);
  }
  Tensor in_all;
  for (const Tensor& x : inputs) {
    if (const Tensor mask = mask_of(x); mask.defined()) {
      in_all = in_all.defined() ? logical_and(in_all, mask) : mask;
    }
  }
  return in_all;
}

}  // namespace

std::vector<Tensor> call_by_mask_rules(
    const SymbolicCall& step, std::vector<Tensor> operands,
    FunctionRef<std::vector<Tensor>(const std::vector<Tensor>&)> call) {
  const auto unmask = [](std::vector<Tensor>& tensors) {
    for (Tensor& x : tensors) {
      if (mask_of(x).defined()) x = with_mask(x, {});
    }
  };
  const CallRules& rules = step.rules;
  Tensor passed_on;
  if (std::ranges::any_of(operands, [](const Tensor& x) { return mask_of(x).defined(); })) {
    if (rules.intersects_masks) passed_on = intersection_of_masks(step, operands);
    if (rules.ignores_mask) passed_on = mask_of(operands[0]);
  }
  if (passed_on.defined()) unmask(operands);
  std::vector<Tensor> results = call(operands);
  if (passed_on.defined() && results[0].rank() >= operands[0].rank()) {
    results[0] = with_mask(results[0], passed_on);
  }
  if (rules.drops_mask) unmask(results);
  return results;
}

}  // namespace cornu::detail
