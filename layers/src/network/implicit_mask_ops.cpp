#include "network/implicit_mask_ops.h"

#include <algorithm>

#include "core/layer_state.h"
#include "cornu/layers/embedding.h"
#include "cornu/layers/rnn.h"

namespace cornu::detail {
namespace {

/// Whether Keras records the mask as an argument of this call. It does only if it need not convert
/// the arguments, which means that they are one tensor of the compute dtype.
bool records_mask(const LayerGraph::Step& step) {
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

bool passes_mask(const LayerGraph::Step& step) {
  if (step.call == nullptr || !step.call->arguments.is_list()) return false;
  const Tree& keywords = step.call->arguments[1];
  return keywords.contains("mask") && !keywords["mask"].flatten().empty();
}

/// Adds the paths of `from` to `into`, each longer by `ops`.
void extend_paths(MaskPaths& into, const MaskPaths& from, int ops) {
  for (const auto& [step, count] : from) into[step] = std::max(into[step], count + ops);
}

/// The paths to the mask of the first result of `step`, given those to the masks of its operands;
/// empty if it has no mask. The numbers are those of the ops in Keras's `compute_mask`.
MaskPaths output_mask_paths(const LayerGraph::Step& step, const std::vector<MaskPaths>& given) {
  const Ref<Layer>& layer = step.call->layer;
  const auto operand = [&](int i, int ops) { return MaskPaths{{step.operands[i].step, ops}}; };
  if (is_one_of(*layer, "Masking")) return operand(0, 2);
  if (const auto embedding = layer.as<Embedding>()) {
    return embedding->options().mask_zero ? operand(0, 1) : MaskPaths();
  }
  MaskPaths mask;
  const int count = static_cast<int>(given.size());
  if (std::ranges::all_of(given, &MaskPaths::empty)) return mask;
  if (is_one_of(*layer, "Concatenate")) {
    // Keras broadcasts each mask, or ones, to its input's shape, then concatenates and reduces.
    for (int i = 0; i < count; ++i) {
      extend_paths(mask, given[i], 4);
      extend_paths(mask, operand(i, 2), given[i].empty() ? 1 : 2);
    }
  } else if (is_one_of(*layer, "Add Average Maximum Minimum Multiply Subtract")) {
    if (std::ranges::any_of(given, &MaskPaths::empty)) return mask;
    for (int i = 0; i < count; ++i) extend_paths(mask, given[i], count - std::max(i, 1));
  } else if (LayerState::of(*layer).traits.supports_masking &&
             step.call->results.flatten().at(0).rank() >= step.origin->inputs[0].rank()) {
    extend_paths(mask, given[0], is_one_of(*layer, "Attention AdditiveAttention") ? 1 : 0);
  }
  return mask;
}

}  // namespace

std::vector<MaskPaths> implicit_mask_paths(const std::vector<LayerGraph::Step>& steps) {
  std::vector<MaskPaths> received(steps.size());
  if (std::ranges::any_of(steps, passes_mask)) return received;
  std::vector<MaskPaths> produced(steps.size());
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const LayerGraph::Step& step = steps[i];
    if (step.call == nullptr || step.operands.empty()) continue;
    std::vector<MaskPaths> given;
    for (const auto [source, result] : step.operands) {
      given.push_back(source >= 0 && result == 0 ? produced[source] : MaskPaths());
    }
    if (records_mask(step)) {
      for (const MaskPaths& mask : given) extend_paths(received[i], mask, 0);
    }
    produced[i] = output_mask_paths(step, given);
    received[i].erase(-1);  // A constant.
  }
  return received;
}

}  // namespace cornu::detail
