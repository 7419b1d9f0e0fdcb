// Cells in general, stacks of them, and the loop that runs them.

#include "sequence/cells.h"

#include <algorithm>

#include "core/layer_state.h"
#include "cornu/framework/control_flow.h"
#include "cornu/framework/ops.h"

namespace cornu {
namespace detail {

Tensor mask_like(Tensor mask, const Tensor& x) {
  while (mask.rank() < x.rank()) mask = expand_dims(mask, -1);
  return mask;
}

Tree conform_states(const Tree& given, const Tree& expected) {
  std::vector<Tensor> states = given.flatten();
  const std::vector<Tensor> models = expected.flatten();
  if (!std::ranges::equal(states, models, {}, &Tensor::shape, &Tensor::shape)) {
    throw ShapeError("expected states of ", describe(expected), ", but got ", describe(given), ".");
  }
  for (std::size_t i = 0; i < states.size(); ++i) states[i] = cast(states[i], models[i].dtype());
  return expected.with_tensors(states);
}

namespace {

/// `fresh` for the samples whose step is not masked, and `old` for the others.
Tree where_unmasked(const Tensor& mask, const Tree& fresh, const Tree& old) {
  const std::vector<Tensor> kept = old.flatten();
  std::size_t next = 0;
  return fresh.map([&](const Tensor& x) { return where(mask_like(mask, x), x, kept[next++]); });
}

/// The time-major `outputs`, with each masked step replaced by the previous output.
Tensor repeat_where_masked(const Tensor& outputs, const Tensor& mask, bool reverse) {
  const auto body = [](const Tree& last, const Tree& x) {
    const Tree output = where_unmasked(x[1], x[0], last);
    return ScanResult{output, output};
  };
  return scan(body, zeros(outputs.shape().without(0), outputs.dtype()), {outputs, mask},
              {.reverse = reverse})
      .outputs;
}

}  // namespace

CellResult scan_steps(FunctionRef<CellResult(const Tensor&, const Tree&)> step,
                      const Tensor& sequences, const Tree& states, const CellRun& how) {
  const Tensor mask = how.mask.defined() ? transpose(how.mask) : Tensor();
  const auto body = [&](const Tree& carry, const Tree& x) {
    const CellResult next = step(x[0], carry);
    return ScanResult{mask.defined() ? where_unmasked(x[1], next.states, carry) : next.states,
                      next.output};
  };
  const ScanResult scanned =
      scan(body, states, {swapaxes(sequences, 0, 1), mask}, {.reverse = how.reverse});
  Tensor outputs = scanned.outputs;
  if (mask.defined()) outputs = repeat_where_masked(outputs, mask, how.reverse);
  return {how.return_sequences ? swapaxes(outputs, 0, 1) : outputs[how.reverse ? 0 : -1],
          scanned.carry};
}

}  // namespace detail

RNNCell::RNNCell(const LayerOptions& common) : Layer(common) {}

Tree RNNCell::call(const Tree& inputs) {
  if (!inputs.is_list() || inputs.size() != 2 || !inputs[0].is_tensor()) {
    throw TypeError("a cell takes {input, states}, but got ", describe(inputs),
                    ". To run it over a sequence, use RNN or dynamic_rnn.");
  }
  const Tree states =
      detail::conform_states(inputs[1], get_initial_state(inputs[0].tensor().shape()));
  const CellResult result = step(inputs[0], states);
  return {result.output, detail::conform_states(result.states, states)};
}

CellResult RNNCell::run(const Tensor& sequences, const Tree& states, const detail::CellRun& how) {
  const auto call_self = [this](const Tensor& input, const Tree& current) {
    const Tree result = (*this)({input, current});
    return CellResult{result[0], result[1]};
  };
  return detail::scan_steps(call_self, sequences, states, how);
}

StackedRNNCells::StackedRNNCells(const Options& options, const LayerOptions& common)
    : RNNCell(common) {
  if (options.cells.empty()) throw ValueError("`cells` is empty: give it at least one cell.");
  const std::vector<std::string> paths =
      detail::paths_by_class({options.cells.begin(), options.cells.end()}, "cells");
  for (const Ref<RNNCell>& cell : options.cells) {
    options_.cells.push_back(add(paths[options_.cells.size()], cell));
  }
}

Tree StackedRNNCells::get_initial_state(const Shape& input) const {
  std::vector<Tree> states;
  Shape shape = input;
  for (const Ref<RNNCell>& cell : options_.cells) {
    const std::vector<Tensor> own = states.emplace_back(cell->get_initial_state(shape)).flatten();
    if (!own.empty()) shape = own[0].shape();
  }
  return states;
}

CellResult StackedRNNCells::step(const Tensor& input, const Tree& states) {
  Tensor x = input;
  std::vector<Tree> next;
  for (const Ref<RNNCell>& cell : options_.cells) {
    const Tree result = cell({x, states[next.size()]});
    x = result[0];
    next.push_back(result[1]);
  }
  return {x, next};
}

// No cell depends on a later one, so each runs over the whole sequence in turn, fused if it can be.
CellResult StackedRNNCells::run(const Tensor& sequences, const Tree& states,
                                const detail::CellRun& how) {
  Tensor x = sequences;
  std::vector<Tree> next;
  for (const Ref<RNNCell>& cell : options_.cells) {
    const bool is_last = next.size() + 1 == options_.cells.size();
    const CellResult result = detail::CellAccess::run(
        *cell, x, states[next.size()], {how.mask, how.reverse, how.return_sequences || !is_last});
    x = result.output;
    next.push_back(result.states);
  }
  return {x, next};
}

}  // namespace cornu
