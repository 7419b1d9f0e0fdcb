#include "cornu/layers/rnn.h"

#include "call/build.h"
#include "call/call.h"
#include "core/layer_state.h"
#include "core/trees.h"
#include "cornu/framework/internal/symbolic.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops.h"
#include "sequence/cells.h"
#include "serialization/builtin_layers.h"

namespace cornu {

CORNU_FIELDS(StackedRNNCellsOptions, cells)
CORNU_FIELDS(RNNOptions, cell, return_sequences, return_state, go_backwards, stateful, unroll,
             zero_output_for_mask)

namespace {

using detail::first_of;

/// The shape of one step's input.
Shape step_shape(const Tensor& sequences) {
  if (!sequences.shape().has_rank() || sequences.rank() < 3) {
    throw ShapeError(
        "expected sequences of (batch, steps, features...), with ndim>=3, but the "
        "input has shape ",
        sequences.shape(), ". For one feature, add an axis of size 1.");
  }
  if (sequences.dim(1) == 0) {
    throw ShapeError("expected at least one step, but the input has shape ", sequences.shape(),
                     ".");
  }
  return sequences.shape().without(1);
}

/// Builds `cell` ahead of a run, since a fused run bypasses the cell's `operator()`.
void build_cell(RNNCell& cell, const Shape& step, DType dtype) {
  detail::LayerState& state = detail::LayerState::of(cell);
  if (state.activity_regularizer) {
    throw UnsupportedError("a cell cannot have an `activity_regularizer`. Give it to the RNN.");
  }
  if (state.is_fully_built()) return;
  const Shape known = step[0] == Shape::unknown ? step.with(0, 1) : step;
  if (!known.is_known()) {
    throw ShapeError("all sizes of a step but the batch must be known, but its shape is ", step,
                     ".");
  }
  detail::build_with_sublayers(cell, {detail::placeholder({known, dtype}),
                                      detail::placeholders(cell.get_initial_state(known))});
}

/// `mask` as boolean (batch, steps). If it has more axes, a step is masked only if all of it is.
Tensor steps_mask(const Tensor& mask, const Tensor& sequences) {
  if (!mask.defined()) return mask;
  if (mask.rank() < 2 || mask.shape().slice(0, 2) != sequences.shape().slice(0, 2)) {
    throw ShapeError("expected a mask of (batch, steps) for the input of shape ", sequences.shape(),
                     ", but its shape is ", mask.shape(), ".");
  }
  return mask.rank() == 2 ? cast(mask, DType::boolean) : any(mask, Ints::range(2, mask.rank()));
}

Tensor zero_where_masked(const Tensor& x, const Tensor& mask) {
  return where(detail::mask_like(mask, x), x, 0);
}

/// True from the first unmasked step on, in the direction of the run.
Tensor steps_begun(const Tensor& mask, bool reverse) {
  return reverse ? flip(steps_begun(flip(mask, 1), false), 1)
                 : cumsum(cast(mask, DType::int32), 1) > 0;
}

/// The `given` states while a stateful layer's `own` are all zero, and else its own.
Tree resumed_states(const std::vector<Variable>& own, const Tree& given) {
  Tensor has_run = tensor(false);
  for (const Variable& state : own) has_run = logical_or(has_run, any(not_equal(state, 0)));
  auto next = own.begin();
  return given.map([&](const Tensor& state) { return where(has_run, *next++, state); });
}

}  // namespace

Tensor detail::swap_if_time_major(const Layer& layer, const Tensor& sequences) {
  if (!current_call_rules(layer).time_major) return sequences;
  const Tensor mask = mask_of(sequences);
  const Tensor swapped = swapaxes(sequences, 0, 1);
  return mask.defined() ? with_mask(swapped, swapaxes(mask, 0, 1)) : swapped;
}

Tree detail::first_of(const Tree& inputs) {
  return inputs.is_list() && inputs.size() > 0 ? inputs[0] : inputs;
}

Tree detail::given_states(const Tree& inputs, const Tree& argument) {
  if (!inputs.is_list() || inputs.size() < 2) return argument;
  if (!argument.is_none())
    throw ValueError("got initial states both as inputs and as an argument.");
  return Tree::list(inputs.items().subspan(1));
}

RecurrentCallOptions::operator CallOptions() const {
  CallOptions options{training, mask};
  if (!initial_state.is_none()) options.arguments.emplace_back("initial_state", initial_state);
  return options;
}

RNN::RNN(const LayerOptions& common)
    : Layer(common, {.supports_masking = true,
                     .argument_names = {"initial_state", detail::kAsOneDirection}}) {}

RNN::RNN(const Options& options, const LayerOptions& common) : RNN(common) {
  if (!options.cell) throw ValueError("`cell` is required, such as make<LSTMCell>({.units = 8}).");
  options_ = options;
  options_.cell = add("cell", options.cell);
}

void RNN::reset_state() {
  for (const Variable& state : states_) state.assign(zeros(state.shape(), state.dtype()));
}

void RNN::build(const Tree& inputs) {
  const Tensor sequences = detail::swap_if_time_major(*this, first_of(inputs));
  const Shape step = step_shape(sequences);
  build_cell(*cell(), step, sequences.dtype());
  if (!options_.stateful) return;
  if (step[0] == Shape::unknown) {
    throw ShapeError(
        "a stateful layer keeps states for each row of the batch, so the batch size "
        "must be known. Give the input a `batch_size`.");
  }
  states_.clear();
  cell()->get_initial_state(step).for_each([&](const Tensor& state) {
    states_.push_back(add_state(detail::concat("state_", states_.size()), state));
  });
}

Tree RNN::first_states(const Tree& inputs, const Shape& step) const {
  if (!states_.empty() && states_[0].shape()[0] != step[0]) {
    throw ShapeError("this stateful layer keeps states for batches of ", states_[0].shape()[0],
                     ", but got a batch of ", step[0], ". Use that batch size throughout.");
  }
  Tree fresh = cell()->get_initial_state(step);
  Tree given = detail::given_states(inputs, argument("initial_state"));
  if (!options_.stateful) return given.is_none() ? fresh : detail::conform_states(given, fresh);
  if (given.is_none()) given = std::vector<Tensor>(states_.begin(), states_.end());
  given = detail::conform_states(given, fresh);
  return detail::current_call_rules(*this).resumes_state ? resumed_states(states_, given) : given;
}

Tree RNN::call(const Tree& inputs) {
  const RNNOptions& o = options_;
  const Tensor sequences = detail::swap_if_time_major(*this, first_of(inputs));
  const Tree initial = first_states(inputs, step_shape(sequences));
  const Tensor mask = steps_mask(mask_of(sequences), sequences);
  auto [output, states] = detail::CellAccess::run(*cell(), sequences, initial,
                                                  {mask, o.go_backwards, o.return_sequences});

  const bool one_direction = !argument(detail::kAsOneDirection).is_none();
  const detail::CallRules& rules = detail::current_call_rules(*this);
  const bool zeros_all =
      one_direction ? o.return_sequences && !rules.repeats_masked_output : o.zero_output_for_mask;
  // Before the first unmasked step, the built-in cells output their initial state. Only one that
  // may not be zero needs masking.
  const bool has_initial_state =
      o.stateful || !detail::given_states(inputs, argument("initial_state")).is_none();
  if (mask.defined() && (zeros_all || (has_initial_state && !rules.starts_output_from_state))) {
    const Tensor shown = zeros_all ? mask : steps_begun(mask, o.go_backwards);
    output = zero_where_masked(
        output, o.return_sequences ? shown : take(shown, o.go_backwards ? 0 : -1, 1));
  }
  if (o.go_backwards && o.return_sequences && !one_direction) output = flip(output, 1);
  if (o.return_sequences) output = detail::swap_if_time_major(*this, output);
  const std::vector<Tensor> finals = states.flatten();
  for (std::size_t i = 0; i < states_.size(); ++i) states_[i].assign(finals[i]);

  if (!o.return_state) return output;
  std::vector<Tree> results = {output};
  if (states.is_list()) {
    results.insert(results.end(), states.items().begin(), states.items().end());
  } else {
    results.push_back(states);
  }
  return results;
}

Tree RNN::compute_mask(const Tree& /*inputs*/, const Tree& mask) {
  const Tree own = options_.return_sequences ? first_of(mask) : Tree();
  return options_.return_state ? Tree{own} : own;
}

CellResult dynamic_rnn(const Ref<RNNCell>& cell, const Tensor& inputs,
                       const DynamicRNNOptions& options) {
  try {
    if (detail::is_symbolic(inputs)) {
      throw UsageError("the input is symbolic. In the functional style, use the RNN layer.");
    }
    const Shape step = step_shape(inputs);
    build_cell(*cell, step, inputs.dtype());
    Tree states = cell->get_initial_state(step);
    if (!options.initial_state.is_none()) {
      states = detail::conform_states(options.initial_state, states);
    }
    Tensor mask;
    if (const Tensor& lengths = options.sequence_length; lengths.defined()) {
      if (lengths.shape() != Shape{step[0]} || is_floating(lengths.dtype())) {
        throw ShapeError("expected `sequence_length` to hold an integer for each of ", step[0],
                         " sequences, but it is ", lengths.spec(), ".");
      }
      mask = arange(inputs.dim(1)) < expand_dims(lengths, 1);
    }
    CellResult result =
        detail::CellAccess::run(*cell, inputs, states, {.mask = mask, .return_sequences = true});
    if (mask.defined()) result.output = zero_where_masked(result.output, mask);
    return result;
  } catch (Error& error) {
    error.add_context("dynamic_rnn");
    throw;
  }
}

void detail::add_rnn_layers(BuiltinLayers& layers) {
  layers.add<RNN>("RNN");
  layers.add<StackedRNNCells>("StackedRNNCells");
}

}  // namespace cornu
