#include "network/layer_graph.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "call/arguments.h"
#include "call/call.h"
#include "call/tracking.h"
#include "core/layer_state.h"
#include "core/trees.h"
#include "cornu/framework/internal/function_call.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/layers/network.h"
#include "network/mask_rules.h"

namespace cornu::detail {
namespace {

/// Repeats a recorded call on `layer` with other operands. `training` applies if the call was
/// recorded without a flag.
std::vector<Tensor> repeat_call(Layer& layer, const SymbolicCall& step, Inputs operands,
                                std::optional<bool> training) {
  const Tree arguments = step.arguments.with_tensors(operands);
  CallOptions options = unpack_options(arguments);
  // On symbolic operands, as for a clone, the call is recorded anew and must not gain a flag.
  const bool is_recorded = std::ranges::any_of(operands, is_symbolic);
  options.training = step.training || is_recorded ? step.training : training;
  return call_layer(layer, arguments[0], options, step.rules, step.site).flatten();
}

/// Takes the masks off all the `results` that are one of `tensors`.
void drop_masks(const std::vector<Tensor>& tensors, std::vector<std::vector<Tensor>>& results) {
  for (const Tensor& tensor : tensors) {
    if (!mask_of(tensor).defined()) continue;
    for (Tensor& result : results | std::views::join) {
      if (TensorBody::id(result) == TensorBody::id(tensor)) result = with_mask(result, {});
    }
  }
}

}  // namespace

Tensor input_of(const Ref<Layer>& layer) {
  const TensorSpec& spec = layer.as<InputLayer>()->spec();
  const SymbolicCall step{.layer = layer, .results = placeholder(spec)};
  return record_symbolic(nullptr, step, {}, {&spec, 1})[0];
}

Ref<Layer> producer_of(const Tensor& tensor) {
  const SymbolicCall* call =
      is_symbolic(tensor) ? call_of(*TensorBody::of(tensor).origin) : nullptr;
  return call == nullptr ? nullptr : call->layer;
}

bool is_one_of(const Layer& layer, std::string_view classes) {
  return concat(' ', classes, ' ').find(concat(' ', layer.class_name(), ' ')) != std::string::npos;
}

std::vector<TrackedChild> children_by_class(const std::vector<Ref<Layer>>& layers) {
  const std::vector<std::string> paths = paths_by_class(layers);
  std::vector<TrackedChild> children;
  for (std::size_t i = 0; i < layers.size(); ++i) children.push_back({paths[i], layers[i].get()});
  return children;
}

LayerGraph::LayerGraph(const Tree& inputs, const Tree& outputs, std::vector<Tensor> ancillary)
    : inputs_(inputs), outputs_(outputs), ancillary_(std::move(ancillary)) {
  if (inputs.flatten().empty() || outputs.flatten().empty()) {
    throw ValueError("expected at least one input and one output");
  }
  sort_steps();
  name_steps();
}

void LayerGraph::name_steps() {
  std::set<std::string> taken;
  std::map<std::string, int> last_suffix;
  const auto free_name = [&](const std::string& base) {
    std::string name = base;
    while (!taken.insert(name).second) name = concat(base, '_', ++last_suffix[base]);
    return name;
  };
  for (const Entry& entry : entries_) {
    if (!entry.layer || LayerState::of(*entry.layer).has_default_name) continue;
    if (taken.insert(entry.layer->name()).second) continue;
    throw ValueError("two layers are named \"", entry.layer->name(), "\". Give each its own name.");
  }
  // A default name may clash with one that a loaded layer has, and then gets a suffix.
  for (const Entry& entry : entries_) {
    if (!entry.layer || !LayerState::of(*entry.layer).has_default_name) continue;
    std::string& name = LayerState::of(*entry.layer).name;
    if (std::string fresh = free_name(name); fresh != name) name = std::move(fresh);
  }
  for (Step& step : steps_) {
    step.name = step.call ? step.call->layer->name()
                          : free_name(std::string(function_call_of(*step.origin).name));
    refuse_variable_operands(*step.origin, step.name);
  }
}

Tree LayerGraph::run(const std::vector<Tensor>& values) const {
  return run(values, [](const Ref<Layer>& layer) { return layer; }).first;
}

std::pair<Tree, std::vector<Tensor>> LayerGraph::run(
    const std::vector<Tensor>& values,
    FunctionRef<Ref<Layer>(const Ref<Layer>&)> substitute) const {
  std::vector<std::vector<Tensor>> results(steps_.size());
  const auto value = [&](Source source) { return results[source.step].at(source.result); };
  for (std::size_t i = 0; i < values.size(); ++i) results[input_sources_[i].step] = {values[i]};

  for (int index = 0; index < std::ssize(steps_); ++index) {
    const Step& step = steps_[index];
    if (is_input(*step.origin)) continue;
    std::vector<Tensor> operands = step.origin->inputs;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (step.operands[i].step >= 0) operands[i] = value(step.operands[i]);
    }
    if (step.call != nullptr) {
      const std::optional<bool> flag =
          index == 0 ? std::nullopt : steps_[index - 1].persistent_training;
      results[index] = call_by_mask_rules(*step.call, operands, [&](const auto& given) {
        return repeat_call(*substitute(step.call->layer), *step.call, given, flag);
      });
      if (step.call->rules.consumes_masks) drop_masks(operands, results);
    } else {
      const Tensors made = apply_all(*step.origin->op, operands, step.origin->attrs);
      results[index].assign(made.begin(), made.end());
    }
    for (const auto& [probabilities, logits, is_softmax] : logits_links_) {
      if (probabilities.step != index) continue;
      remember_logits(value(probabilities), value(logits),
                      is_softmax ? ActivationKind::softmax : ActivationKind::sigmoid);
    }
    for (const Source& operand : step.operands) {
      if (operand.step >= 0 && steps_[operand.step].last_reader == index)
        results[operand.step] = {};
    }
  }
  std::vector<Tensor> outputs;
  for (const Source& source : output_sources_) outputs.push_back(value(source));
  std::vector<Tensor> ancillary;
  for (const Source& source : ancillary_sources_) ancillary.push_back(value(source));
  return {outputs_.with_tensors(outputs), std::move(ancillary)};
}

}  // namespace cornu::detail
