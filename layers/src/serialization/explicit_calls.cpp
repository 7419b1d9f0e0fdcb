#include "cornu/layers/internal/explicit_calls.h"

#include <algorithm>
#include <map>

#include "call/arguments.h"
#include "call/call.h"
#include "core/layer_state.h"
#include "core/trees.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/basic.h"
#include "cornu/layers/embedding.h"
#include "cornu/layers/merging.h"
#include "cornu/layers/network.h"
#include "cornu/layers/registry.h"
#include "cornu/layers/reversible_embedding.h"
#include "cornu/layers/rnn.h"
#include "network/layer_graph.h"
#include "sequence/attention_inputs.h"

namespace cornu::detail {
namespace {

bool has_heads(const Layer& layer) {
  return is_one_of(layer, "MultiHeadAttention GroupQueryAttention");
}
bool is_attention(const Layer& layer) {
  return has_heads(layer) || is_one_of(layer, "Attention AdditiveAttention");
}
bool is_merge(const Layer& layer) {
  return is_one_of(layer, "Add Average Concatenate Maximum Minimum Multiply Subtract");
}

bool iterates_over_steps(const Layer& layer) {
  return dynamic_cast<const RNN*>(&layer) != nullptr ||
         is_one_of(layer, "Bidirectional TimeDistributed");
}

/// Whether Keras's class has a `mask` argument.
bool takes_mask(const Layer& layer) {
  return iterates_over_steps(layer) ||
         is_one_of(layer,
                   "AdditiveAttention Attention BatchNormalization Functional "
                   "GlobalAveragePooling1D Sequential Softmax");
}

bool makes_masks(Layer& layer) {
  bool found = false;
  LayerState::of(layer).for_each_layer([&](const LayerState& state) {
    const auto* embedding = dynamic_cast<const Embedding*>(&state.layer);
    const auto* reversible = dynamic_cast<const ReversibleEmbedding*>(&state.layer);
    found |= (embedding != nullptr && embedding->options().mask_zero) ||
             (reversible != nullptr && reversible->options().mask_zero) ||
             is_one_of(state.layer, "Masking");
  });
  return found;
}

/// The logical and of two masks, of which either may be undefined.
Tensor and_masks(const Tensor& a, const Tensor& b) {
  if (!a.defined() || !b.defined()) return a.defined() ? a : b;
  return TensorBody::id(a) == TensorBody::id(b) ? a : logical_and(a, b);
}

/// Rebuilds a graph with explicit masks: repeats its steps on new symbolic tensors, computes their
/// masks with ops, and passes those as arguments.
class CallRewriter {
 public:
  CallRewriter(const LayerGraph& graph, const std::vector<std::string>& disputed) {
    std::vector<std::vector<Tensor>> results;
    const auto value = [&](LayerGraph::Source source) {
      return results[source.step][source.result];
    };
    std::size_t found = 0;
    for (const LayerGraph::Step& step : graph.steps()) {
      std::vector<Tensor> operands = step.origin->inputs;
      for (std::size_t i = 0; i < operands.size(); ++i) {
        if (step.operands[i].step >= 0) operands[i] = value(step.operands[i]);
      }
      if (step.call == nullptr) {
        const Tensors made = apply_all(*step.origin->op, operands, step.origin->attrs);
        results.emplace_back(made.begin(), made.end());
      } else if (step.call->layer.as<InputLayer>()) {
        results.push_back({input_of(step.call->layer)});
      } else {
        const bool is_disputed = std::ranges::count(disputed, step.name) > 0;
        const Tree arguments = step.call->arguments.with_tensors(operands);
        const bool needs_mask =
            found > 0 || (is_disputed && arguments[1].contains("initial_state"));
        results.push_back(call(*step.call, arguments, needs_mask));
        found += is_disputed ? 1 : 0;
      }
    }
    for (const auto source : graph.input_sources()) inputs.push_back(value(source));
    for (const auto source : graph.output_sources()) outputs.push_back(value(source));
    // Disputed layers that were not found are within nested models, which are not rewritten.
    is_complete &= found >= disputed.size();
    for (const Tensor& output : outputs) is_complete &= !mask_for(output).defined();
  }

  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  bool has_changes = false;
  bool is_complete = true;

 private:
  Tensor mask_for(const Tensor& x) const {
    const auto found = masks_.find(TensorBody::id(x));
    return found == masks_.end() ? Tensor() : found->second;
  }

  std::vector<Tensor> call(const SymbolicCall& step, const Tree& arguments, bool needs_mask) {
    Layer& layer = *step.layer;
    CallOptions options = unpack_options(arguments);
    options.training = step.training;
    const Tree given = has_heads(layer) ? query_value_and_key(arguments) : arguments[0];
    const Tree masks = options.mask.is_none()
                           ? given.map([&](const Tensor& x) { return mask_for(x); })
                           : options.mask;
    const bool is_masked = !masks.flatten().empty();
    if (needs_mask && is_masked && options.mask.is_none() && !step.rules.ignores_mask) {
      pass_masks(layer, given, masks, options);
    }
    const std::vector<Tensor> results =
        step.rules.time_major ? call_batch_major(step, given, masks, options)
                              : call_layer(layer, arguments[0], options, step.rules).flatten();

    if (step.rules.consumes_masks) {
      given.for_each([&](const Tensor& x) { masks_.erase(TensorBody::id(x)); });
    }
    if (step.rules.drops_mask || (!is_masked && !makes_masks(layer))) return results;
    const std::vector<Tensor> passed_on = flatten_with_gaps(output_masks(step, given, masks));
    for (std::size_t i = 0; i < std::min(results.size(), passed_on.size()); ++i) {
      if (passed_on[i].defined()) masks_[TensorBody::id(results[i])] = passed_on[i];
    }
    return results;
  }

  std::vector<Tensor> call_batch_major(const SymbolicCall& step, const Tree& sequences,
                                       const Tree& mask, CallOptions options) {
    const auto swapped = [](const Tensor& x) { return swapaxes(x, 0, 1); };
    CallRules rules = step.rules;
    rules.time_major = false;
    options.mask = mask.map(swapped);
    std::vector<Tensor> results =
        call_layer(*step.layer, sequences.map(swapped), options, rules).flatten();
    for (Tensor& result : results) {
      if (result.rank() == sequences.tensor().rank()) result = swapped(result);
    }
    has_changes = true;
    return results;
  }

  static Tree query_value_and_key(const Tree& arguments) {
    std::vector<Tensor> all = arguments[0].flatten();
    for (const char* name : {"query", "value", "key"}) {
      if (arguments[1].contains(name)) all.push_back(arguments[1][name]);
    }
    return all;
  }

  void pass_masks(const Layer& layer, const Tree& given, const Tree& masks, CallOptions& options) {
    if (takes_mask(layer)) {
      options.mask = masks;
      has_changes = true;
    } else if (has_heads(layer) && given[0].tensor().rank() == 3) {
      pass_attention_mask(flatten_with_gaps(masks), options);
    } else if (has_heads(layer)) {
      is_complete = false;
    }
  }

  /// Joins all masks into "attention_mask", since Keras overwrites a "query_mask" that it is given.
  void pass_attention_mask(const std::vector<Tensor>& masks, CallOptions& options) {
    Tensor keys;
    for (const Tensor& mask : std::span(masks).subspan(1)) keys = and_masks(keys, mask);
    Tensor pairs = and_masks(masks[0].defined() ? expand_dims(masks[0], 2) : Tensor(),
                             keys.defined() ? expand_dims(keys, 1) : Tensor());
    auto& arguments = options.arguments;
    const auto earlier =
        std::ranges::find(arguments, "attention_mask", &std::pair<std::string, Tree>::first);
    if (earlier != arguments.end()) {
      const Tensor allowed = cast(earlier->second, DType::boolean);
      pairs = and_masks(allowed.rank() == 4 ? expand_dims(pairs, 1) : pairs, allowed);
      arguments.erase(earlier);
    }
    arguments.emplace_back("attention_mask", pairs);
    has_changes = true;
  }

  Tree output_masks(const SymbolicCall& step, const Tree& given, const Tree& masks) {
    Layer& layer = *step.layer;
    if (const auto masking = step.layer.as<Masking>()) {
      return any(not_equal(given, masking->options().mask_value), -1);
    }
    // Its `compute_mask` reads an argument, which it can do only within a call.
    if (const auto tokens = step.layer.as<ReversibleEmbedding>()) {
      const bool reverses =
          step.arguments[1].contains("reverse") && is_set(step.arguments[1]["reverse"]);
      return tokens->options().mask_zero && !reverses ? not_equal(given, 0) : Tensor();
    }
    if (is_attention(layer)) return flatten_with_gaps(masks)[0];
    if (is_merge(layer)) return merged_mask(step, given, flatten_with_gaps(masks));
    if (iterates_over_steps(layer) || layer.layers().empty())
      return LayerState::of(layer).compute_mask(given, masks);
    is_complete = false;  // The ops of an outer model cannot reach a mask within an inner one.
    return {};
  }

  Tensor merged_mask(const SymbolicCall& step, const Tree& given,
                     const std::vector<Tensor>& masks) {
    // These compute with the propagated masks, and have no argument for them.
    if (is_one_of(*step.layer, "Maximum Minimum Multiply")) is_complete = false;
    const bool all_masked = std::ranges::all_of(masks, &Tensor::defined);
    const Shape& shape = given[0].tensor().shape();
    if (const auto joining = step.layer.as<Concatenate>();
        joining && shape.axis(joining->options().axis) < shape.rank() - 1) {
      is_complete &= all_masked;
      return all_masked ? concatenate(masks, shape.axis(joining->options().axis)) : Tensor();
    }
    if (!all_masked && !step.rules.intersects_masks) return {};
    Tensor merged = masks[0];
    for (const Tensor& mask : std::span(masks).subspan(1)) {
      const bool is_new = TensorBody::id(mask) != TensorBody::id(merged);
      if (is_new)
        merged = step.rules.intersects_masks ? and_masks(merged, mask) : logical_or(merged, mask);
    }
    return merged;
  }

  std::map<const TensorBody*, Tensor> masks_;  ///< Of the tensors that have one.
};

std::vector<Ref<Layer>> weighted_layers(const Layer& model) {
  std::vector<Ref<Layer>> layers = layers_of(model, LayerOrder::plain);
  std::erase_if(layers, [](const Ref<Layer>& layer) { return layer->weights().empty(); });
  return layers;
}

ExplicitCalls with_explicit_calls(const Network& network,
                                  const std::vector<std::string>& disputed) {
  const CallRewriter rewriter(graph_of(network), disputed);
  if (!rewriter.has_changes) return {.is_complete = rewriter.is_complete};
  const Ref<Network> rewritten =
      make<Network>(network.inputs().with_tensors(rewriter.inputs),
                    network.outputs().with_tensors(rewriter.outputs), {.name = network.name()});
  // The new ops can change the layers' distances from the outputs, and so the order of the weights.
  if (weighted_layers(*rewritten) != weighted_layers(network)) return {};
  LayerState::of(*rewritten).set_own_trainable(network.trainable());
  return {serialize_layer(*rewritten), rewriter.is_complete};
}

}  // namespace

ExplicitCalls make_calls_explicit(const Layer& model, const std::vector<std::string>& disputed) {
  const auto* network = dynamic_cast<const Network*>(&model);
  if (disputed.empty() || network == nullptr || !network->built()) return {};
  try {
    return with_explicit_calls(*network, disputed);
  } catch (const Error&) {
    // A user's `compute_mask` may fail on symbolic tensors, or use ops that a file cannot hold.
    return {};
  }
}

}  // namespace cornu::detail
