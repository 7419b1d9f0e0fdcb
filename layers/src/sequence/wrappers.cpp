#include "cornu/layers/wrappers.h"

#include <algorithm>
#include <typeinfo>

#include "call/build.h"
#include "call/call.h"
#include "core/checks.h"
#include "core/layer_state.h"
#include "core/trees.h"
#include "cornu/framework/control_flow.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/recurrent.h"
#include "sequence/cells.h"
#include "serialization/builtin_layers.h"

namespace cornu {

CORNU_FIELDS(BidirectionalOptions, layer, merge_mode, backward_layer)
CORNU_FIELDS(TimeDistributedOptions, layer)

namespace {

template <typename T>
Ref<RNN> backward_copy_as(const RNN& layer, const LayerOptions& common) {
  if (typeid(layer) != typeid(T)) return nullptr;
  typename T::Options options = static_cast<const T&>(layer).options();
  options.go_backwards = true;
  if constexpr (std::same_as<T, RNN>) options.cell = options.cell->clone().template as<RNNCell>();
  return make<T>(options, common);
}

/// A layer like `layer`, with weights of its own, that goes backwards.
Ref<RNN> backward_copy(const RNN& layer) {
  constexpr std::string_view kForward = "forward_";
  LayerOptions common = detail::LayerState::of(layer).clone_options();
  common.trainable = layer.trainable();
  if (common.name.starts_with(kForward)) common.name.erase(0, kForward.size());
  common.name.insert(0, "backward_");
  for (const auto attempt :
       {backward_copy_as<LSTM>, backward_copy_as<GRU>, backward_copy_as<SimpleRNN>,
        backward_copy_as<RNN>, backward_copy_as<ConvLSTM1D>, backward_copy_as<ConvLSTM2D>,
        backward_copy_as<ConvLSTM3D>}) {
    if (Ref<RNN> made = attempt(layer, common)) return made;
  }
  throw UnsupportedError("cannot make the backward copy of a ", layer.class_name(),
                         ". Give one as `backward_layer`.");
}

Tensor merge_directions(std::string_view mode, const Tensor& forward, const Tensor& backward) {
  if (mode == "concat") return concatenate({forward, backward}, -1);
  if (mode == "mul") return forward * backward;
  return mode == "sum" ? forward + backward : (forward + backward) / 2;
}

/// The forward and the backward half of the initial states; nothing for each if there are none.
std::pair<Tree, Tree> split_states(const std::vector<Tensor>& states) {
  if (states.empty()) return {};
  if (states.size() % 2 != 0) {
    throw ValueError("expected as many initial states for each direction, but got ", states.size(),
                     " in all.");
  }
  const auto middle = states.begin() + std::ssize(states) / 2;
  return {std::vector<Tensor>(states.begin(), middle), std::vector<Tensor>(middle, states.end())};
}

/// Whether the steps must go through `layer` one by one, since each call updates it: the moving
/// statistics of a normalization in training, or the states of a stateful layer.
bool updates_state(const Layer& layer, bool training) {
  if (const auto* rnn = dynamic_cast<const RNN*>(&layer); rnn && rnn->options().stateful)
    return true;
  const auto is_statistic = [](const TrackedVariable& own) {
    return own.in_keras_files && !own.variable.trainable();
  };
  return (training && layer.trainable() &&
          std::ranges::any_of(layer.tracked_variables(), is_statistic)) ||
         std::ranges::any_of(layer.layers(), [&](const Ref<Layer>& inner) {
           return updates_state(*inner, training);
         });
}

}  // namespace

Bidirectional::Bidirectional(const Options& options, const LayerOptions& common)
    : Layer(common, {.supports_masking = true, .argument_names = {"initial_state"}}),
      options_(options) {
  if (!options.layer) throw ValueError("`layer` is required, such as make<LSTM>({.units = 8}).");
  if (options.merge_mode) {
    detail::require_one_of("merge_mode", *options.merge_mode, {"concat", "sum", "mul", "ave"});
  }
  options_.layer = add("forward_layer", options.layer);
  options_.backward_layer =
      add("backward_layer",
          options.backward_layer ? options.backward_layer : backward_copy(*options.layer));
  const RNNOptions& forward = options_.layer->options();
  const RNNOptions& backward = options_.backward_layer->options();
  if (forward.go_backwards == backward.go_backwards) {
    throw ValueError("`layer` and `backward_layer` must differ in `go_backwards`.");
  }
  if (forward.return_sequences != backward.return_sequences ||
      forward.return_state != backward.return_state || forward.stateful != backward.stateful) {
    throw ValueError(
        "`layer` and `backward_layer` must agree in `return_sequences`, `return_state` and "
        "`stateful`.");
  }
}

void Bidirectional::reset_state() {
  options_.layer->reset_state();
  options_.backward_layer->reset_state();
}

// A stateful layer needs the real batch size, which it would not see if a traced call built it.
void Bidirectional::build(const Tree& inputs) {
  const Tensor sequences = detail::swap_if_time_major(*this, detail::first_of(inputs));
  for (const Ref<RNN>& layer : {options_.layer, options_.backward_layer}) {
    detail::build_layer(*layer, sequences);
  }
}

Tree Bidirectional::call(const Tree& inputs) {
  const Tensor sequences = detail::first_of(inputs);
  const auto [forward_states, backward_states] =
      split_states(detail::given_states(inputs, argument("initial_state")).flatten());
  const detail::CallRules& rules = detail::current_call_rules(*this);
  const auto run = [&](Layer& layer, const Tree& states) {
    const Tree result = detail::call_layer(
        layer, sequences,
        {.mask = mask_of(sequences),
         .arguments = {{"initial_state", states}, {detail::kAsOneDirection, true}}},
        rules);
    return result.is_list() ? result : Tree(std::vector<Tree>{result});
  };
  const Tree forward = run(*options_.layer, forward_states);
  const Tree backward = run(*options_.backward_layer, backward_states);

  std::vector<Tree> results = {forward[0], backward[0]};
  if (options_.layer->options().go_backwards && options_.layer->options().return_sequences) {
    // Keras leaves the outputs in the order in which `layer` gives them.
    for (Tree& result : results) result = flip(result, rules.time_major ? 0 : 1);
  }
  if (options_.merge_mode)
    results = {merge_directions(*options_.merge_mode, results[0], results[1])};
  for (const Tree& side : {forward, backward}) {
    results.insert(results.end(), side.items().begin() + 1, side.items().end());
  }
  return results.size() == 1 ? results[0] : Tree(results);
}

Tree Bidirectional::compute_mask(const Tree& /*inputs*/, const Tree& mask) {
  const RNNOptions& forward = options_.layer->options();
  const Tree own = forward.return_sequences ? detail::first_of(mask) : Tree();
  if (!options_.merge_mode) return {own, own};
  return forward.return_state ? Tree{own} : own;
}

TimeDistributed::TimeDistributed(const Options& options, const LayerOptions& common)
    : Layer(common, {.supports_masking = true, .autocast = false}) {
  if (!options.layer) throw ValueError("`layer` is required, such as make<Dense>({.units = 8}).");
  options_.layer = add("layer", options.layer);
  set_input_spec({.min_ndim = 3});
}

void TimeDistributed::build(const Tree& inputs) {
  const Tensor& sequences = inputs.tensor();
  detail::build_with_sublayers(
      *options_.layer, detail::placeholder({sequences.shape().without(1), sequences.dtype()}));
}

Tensor TimeDistributed::call(const Tensor& sequences) {
  Layer& layer = *options_.layer;
  // A (batch, steps) mask is of use to the layer only if each step is a vector of features.
  Tensor mask = mask_of(sequences);
  if (mask.defined() && mask.rank() <= 2 && mask.rank() != sequences.rank() - 1) mask = {};
  const Tree both = {sequences, mask};
  if (updates_state(layer, training())) {
    const auto body = [&](const Tree& carry, const Tree& x) {
      return ScanResult{carry, layer(x[0], {.mask = x[1]})};
    };
    const Tree steps = both.map([](const Tensor& x) { return swapaxes(x, 0, 1); });
    return swapaxes(scan(body, Tree(), steps).outputs, 0, 1);
  }
  const Tree rows = both.map(
      [](const Tensor& x) { return reshape(x, x.shape().slice(1).with(0, x.dim(0) * x.dim(1))); });
  const Tensor output = layer(rows[0], {.mask = rows[1]});
  return reshape(output, sequences.shape().slice(0, 2) + output.shape().slice(1));
}

void detail::add_wrapper_layers(BuiltinLayers& layers) {
  layers.add<Bidirectional>("Bidirectional");
  layers.add<TimeDistributed>("TimeDistributed");
}

}  // namespace cornu
