#include "cornu/framework/internal/trace.h"

#include <algorithm>

#include "cornu/framework/internal/variable_body.h"
#include "cornu/framework/operand.h"
#include "graph/graph_tracer.h"

namespace cornu::detail {

bool Trace::still_holds() const {
  const auto is_unchanged = [](const auto& entry) { return entry.first.peek() == entry.second; };
  const auto is_usable = [](const Tensor& capture) {
    return capture.has_values() || Tracer::find(TensorBody::of(capture).trace) != nullptr;
  };
  return std::ranges::all_of(guards, is_unchanged) && std::ranges::all_of(captures, is_usable);
}

std::vector<Tensor> Trace::inputs_for(Inputs arguments) const {
  if (Tracer* const outer = Frame::current().tracer()) {
    for (const auto& [flag, value] : guards) outer->add_guard(flag, value);
  }
  std::vector<Tensor> inputs(arguments.begin(), arguments.end());
  inputs.insert(inputs.end(), captures.begin(), captures.end());
  for (const Variable& variable : reads) inputs.push_back(read(variable));
  return inputs;
}

std::vector<Tensor> Trace::results_from(std::vector<Tensor> outputs) const {
  for (std::size_t i = 0; i < writes.size(); ++i) {
    reads[writes[i]].assign(outputs[result_count() + i]);
  }
  outputs.resize(result_count());
  return outputs;
}

Trace trace(std::span<const TensorSpec> arguments, FlatFunction code, Inputs example_inputs) {
  GraphTracer tracer(arguments, example_inputs);
  return tracer.finish(code(tracer.arguments()));
}

Graph trace_pure(std::span<const TensorSpec> arguments, FlatFunction code) {
  Trace traced = trace(arguments, code);
  if (!traced.reads.empty() || !std::ranges::all_of(traced.captures, &Tensor::has_values)) {
    throw UsageError("a rule of an op may use only its inputs, but this one reached outside.");
  }
  Graph& graph = traced.graph;
  for (std::size_t i = 0; i < traced.captures.size(); ++i) {
    graph.values[graph.inputs[arguments.size() + i]].constant = traced.captures[i];
  }
  graph.inputs.resize(arguments.size());
  return std::move(graph);
}

std::vector<TensorSpec> specs_of(Inputs tensors) {
  std::vector<TensorSpec> specs;
  specs.reserve(tensors.size());
  for (const Tensor& tensor : tensors) specs.push_back(tensor.spec());
  return specs;
}

}  // namespace cornu::detail
