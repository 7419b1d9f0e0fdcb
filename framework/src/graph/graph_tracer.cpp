#include "graph/graph_tracer.h"

#include <algorithm>

#include "cornu/framework/internal/op.h"
#include "cornu/framework/internal/variable_body.h"
#include "cornu/framework/scope.h"

namespace cornu::detail {

GraphTracer::GraphTracer(std::span<const TensorSpec> arguments, Inputs example_inputs)
    : frame_(this), example_inputs_(example_inputs) {
  for (const TensorSpec& spec : arguments) arguments_.push_back(new_tensor(spec));
}

Tensor GraphTracer::new_tensor(const TensorSpec& spec) {
  byte_size(spec);  // Refuses sizes that are unknown or too large.
  Tensor tensor = TensorBody::make(TensorBody::Kind::traced, spec);
  TensorBody::of(tensor).value = trace_.graph.add_value(spec);
  return tensor;
}

ValueId GraphTracer::value_of(const Tensor& tensor) {
  const TensorBody& body = TensorBody::of(tensor);
  if (body.kind == TensorBody::Kind::symbolic) data_of(tensor);  // Throws.
  if (body.kind == TensorBody::Kind::traced) {
    if (body.trace == id()) return body.value;
    if (find(body.trace) == nullptr) refuse_escaped(body);
  }
  const auto [entry, is_new] = outside_values_.try_emplace(&body);
  if (!is_new) return entry->second;
  // A tape outside may be watching any tensor that is older than this trace.
  const bool is_constant = body.trace == id();
  entry->second = trace_.graph.add_value(body.spec, is_constant ? tensor : Tensor());
  if (!is_constant) {
    trace_.captures.push_back(tensor);
    captured_values_.push_back(entry->second);
  }
  return entry->second;
}

Tensors GraphTracer::record(const Op& op, Inputs inputs, const Specs& outputs, const Attrs& attrs) {
  Node node{.op = &op, .attrs = attrs, .scope = VariableScope::current()};
  for (const Tensor& input : inputs) node.inputs.push_back(value_of(input));
  Tensors results;
  for (const TensorSpec& spec : outputs) {
    results.push_back(new_tensor(spec));
    node.outputs.push_back(TensorBody::of(results.back()).value);
  }
  trace_.graph.nodes.push_back(std::move(node));
  return results;
}

GraphTracer::VariableUse& GraphTracer::use_of(const Variable& variable) {
  const auto [entry, is_new] =
      variable_positions_.try_emplace(&VariableBody::of(variable), variable_uses_.size());
  if (is_new) {
    const Tensor value = new_tensor(variable.spec());
    variable_uses_.push_back({TensorBody::of(value).value, value});
    trace_.reads.push_back(variable);
  }
  return variable_uses_[entry->second];
}

Tensor GraphTracer::read(const Variable& variable) { return use_of(variable).current; }

void GraphTracer::write(const Variable& variable, const Tensor& value) {
  Tensor& current = use_of(variable).current;
  const Tensor inputs[] = {value, current};
  current = record(kAssigned, inputs, {variable.spec()}, {})[0];
}

void GraphTracer::add_guard(const TracedFlag& flag, bool value) {
  const auto is_this_flag = [&](const auto& guard) { return guard.first == flag; };
  if (std::ranges::none_of(trace_.guards, is_this_flag)) {
    trace_.guards.emplace_back(flag, value);
  }
}

std::vector<ValueId> GraphTracer::input_values() const {
  std::vector<ValueId> inputs;
  inputs.reserve(arguments_.size() + captured_values_.size() + variable_uses_.size());
  for (const Tensor& argument : arguments_) inputs.push_back(TensorBody::of(argument).value);
  inputs.insert(inputs.end(), captured_values_.begin(), captured_values_.end());
  for (const VariableUse& use : variable_uses_) inputs.push_back(use.input);
  return inputs;
}

Trace GraphTracer::finish(Inputs results) {
  std::vector<ValueId>& outputs = trace_.graph.outputs;
  for (const Tensor& result : results) outputs.push_back(value_of(result));
  for (int position = 0; const VariableUse& use : variable_uses_) {
    if (const ValueId last = value_of(use.current); last != use.input) {
      trace_.writes.push_back(position);
      outputs.push_back(last);
    }
    ++position;
  }
  trace_.graph.inputs = input_values();
  remove_dead_nodes(trace_.graph);
  return std::move(trace_);
}

Tensor GraphTracer::evaluate_value(ValueId value) const {
  Graph ancestors = trace_.graph;
  ancestors.outputs = {value};
  for (Node& node : ancestors.nodes) {
    if (node.op->has(kEffect)) node.op = nullptr;
  }
  remove_dead_nodes(ancestors);
  const Uses uses(ancestors);
  const auto is_needed = [&](ValueId id) {
    return uses.is_output[id] || !uses.readers[id].empty();
  };

  std::vector<Tensor> sources(example_inputs_.begin(), example_inputs_.end());
  sources.resize(arguments_.size());
  sources.insert(sources.end(), trace_.captures.begin(), trace_.captures.end());
  for (const Variable& variable : trace_.reads) {
    // An enclosing trace may have written the variable already.
    Tensor source = VariableBody::of(variable).peek();
    for (const Frame* frame = frame_.outer(); frame->tracer() != nullptr; frame = frame->outer()) {
      const auto& outer = static_cast<const GraphTracer&>(*frame->tracer());
      const auto found = outer.variable_positions_.find(&VariableBody::of(variable));
      if (found == outer.variable_positions_.end()) continue;
      source = outer.variable_uses_[found->second].current;
      break;
    }
    sources.push_back(source);
  }

  const std::vector<ValueId> inputs = input_values();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (is_needed(inputs[i]) && sources[i].defined()) {
      ancestors.values[inputs[i]].constant = evaluate(sources[i]);
    }
  }
  for (ValueId id = 0; id < std::ssize(ancestors.values); ++id) {
    if (is_needed(id) && uses.producer[id] < 0 && !ancestors.values[id].constant.defined()) {
      throw UsageError("its initial value is not known until the graph runs. Start it from zeros, ",
                       "and assign the value afterwards.");
    }
  }
  const Frame outside_any_trace;
  return interpret(ancestors, {})[0];
}

}  // namespace cornu::detail
