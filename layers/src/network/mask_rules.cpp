#include "network/mask_rules.h"

#include <algorithm>

#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/merging.h"
#include "network/layer_graph.h"

namespace cornu::detail {
namespace {

constexpr std::string_view kKeras2 = "keras2";
constexpr std::string_view kKeras3 = "keras3";
constexpr std::string_view kOwn = "cornu";

bool is_attention(const LayerStep& step) { return is_one_of(*step.layer, "MultiHeadAttention"); }

bool is_merge(const LayerStep& step) {
  return is_one_of(*step.layer, "Add Average Concatenate Maximum Minimum Multiply Subtract");
}

bool has_initial_state(const LayerStep& step) {
  return step.arguments[0].is_tensor() && step.arguments[1].contains("initial_state") &&
         !step.arguments[1].contains("mask");
}

/// In Keras 2 a position counts if no input masks it.
Tensor keras2_merged_mask(const LayerStep& step, const std::vector<Tensor>& inputs) {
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

const char* site_file_for(const Config& mask_rules) {
  if (mask_rules.is_null()) return "keras3";
  if (mask_rules == Config(kKeras2)) return "keras2";
  if (mask_rules == Config(kOwn)) return "";
  throw UnsupportedError("the ", kMaskRulesKey, ' ', mask_rules, " are unknown. Update cornu.");
}

Config mask_rules_of(const LayerStep& step) {
  if (step.site.file == kKeras2 && is_merge(step)) return kKeras2;
  if (step.site.file != kKeras3 && (is_attention(step) || has_initial_state(step))) return kOwn;
  return {};
}

std::vector<Tensor> call_by_mask_rules(
    const LayerStep& step, std::vector<Tensor> operands,
    FunctionRef<std::vector<Tensor>(const std::vector<Tensor>&)> call) {
  const auto is_masked = [](const Tensor& x) { return mask_of(x).defined(); };
  if (std::ranges::none_of(operands, is_masked)) return call(operands);
  Tensor passed_on;
  if (step.site.file == kKeras2 && is_merge(step)) {
    passed_on = keras2_merged_mask(step, operands);
  } else if (step.site.file == kKeras3 && has_initial_state(step)) {
    // Keras 3 passes the mask on, but does not give it to the layer.
    passed_on = mask_of(operands[0]);
  } else {
    return call(operands);
  }
  for (Tensor& operand : operands) operand = with_mask(operand, {});
  std::vector<Tensor> results = call(operands);
  if (results[0].rank() >= operands[0].rank()) results[0] = with_mask(results[0], passed_on);
  return results;
}

bool consumes_masks(const LayerStep& step) {
  return step.site.file == kKeras3 && is_attention(step);
}

}  // namespace cornu::detail
