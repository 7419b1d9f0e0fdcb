#include "network/mask_detours.h"

#include <algorithm>

#include "core/layer_state.h"
#include "cornu/layers/embedding.h"
#include "cornu/layers/rnn.h"

namespace cornu::detail {
namespace {

using Step = LayerGraph::Step;
using Masks = std::vector<MaskDetours>;

/// Whether Keras keeps the mask that it passes in this call. It forgets the mask of any call whose
/// arguments it converts, which is all but those with one tensor of the right dtype.
bool keeps_mask(const Step& step) {
  const Layer& layer = *step.call->layer;
  if (is_one_of(layer, "Functional")) return true;
  const Tree& arguments = step.call->arguments;
  if (!arguments[0].is_tensor() || arguments[1].size() > 0 || step.call->training ||
      arguments[0].tensor().dtype() != layer.compute_dtype()) {
    return false;
  }
  return dynamic_cast<const RNN*>(&layer) != nullptr ||
         is_one_of(layer,
                   "BatchNormalization Bidirectional GlobalAveragePooling1D Lambda Sequential "
                   "Softmax TimeDistributed");
}

bool passes_mask(const Step& step) {
  if (step.call == nullptr || !step.call->arguments.is_list()) return false;
  const Tree& keywords = step.call->arguments[1];
  return keywords.contains("mask") && !keywords["mask"].flatten().empty();
}

/// Adds to `into` the ways of `from`, each longer by `ops`.
void extend(MaskDetours& into, const MaskDetours& from, int ops) {
  for (const auto& [step, count] : from) into[step] = std::max(into[step], count + ops);
}

/// The mask of the first result of `step`, given those of its operands. Empty for none.
MaskDetours output_mask(const Step& step, const Masks& given) {
  const Ref<Layer>& layer = step.call->layer;
  const auto operand = [&](int i, int ops) { return MaskDetours{{step.operands[i].step, ops}}; };
  if (is_one_of(*layer, "Masking")) return operand(0, 2);
  if (const auto embedding = layer.as<Embedding>()) {
    return embedding->options().mask_zero ? operand(0, 1) : MaskDetours();
  }
  MaskDetours mask;
  const int count = static_cast<int>(given.size());
  if (std::ranges::all_of(given, &MaskDetours::empty)) return mask;
  if (is_one_of(*layer, "Concatenate")) {
    // Each mask is spread over its input, or made of ones. Then they are joined and reduced.
    for (int i = 0; i < count; ++i) {
      extend(mask, given[i], 4);
      extend(mask, operand(i, 2), given[i].empty() ? 1 : 2);
    }
  } else if (is_one_of(*layer, "Add Average Maximum Minimum Multiply Subtract")) {
    if (std::ranges::any_of(given, &MaskDetours::empty)) return mask;
    for (int i = 0; i < count; ++i) extend(mask, given[i], count - std::max(i, 1));
  } else if (LayerState::of(*layer).traits.supports_masking &&
             step.call->results.flatten().at(0).rank() >= step.origin->inputs[0].rank()) {
    extend(mask, given[0], is_one_of(*layer, "Attention AdditiveAttention") ? 1 : 0);
  }
  return mask;
}

}  // namespace

std::vector<MaskDetours> mask_detours(const std::vector<Step>& steps) {
  Masks received(steps.size());
  if (std::ranges::any_of(steps, passes_mask)) return received;
  Masks produced(steps.size());
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i];
    if (step.call == nullptr || step.operands.empty()) continue;
    Masks given;
    for (const auto [source, result] : step.operands) {
      given.push_back(source >= 0 && result == 0 ? produced[source] : MaskDetours());
    }
    if (keeps_mask(step)) {
      for (const MaskDetours& mask : given) extend(received[i], mask, 0);
    }
    produced[i] = output_mask(step, given);
    received[i].erase(-1);  // A constant.
  }
  return received;
}

}  // namespace cornu::detail
