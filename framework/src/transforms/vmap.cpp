// Runs a graph on a batch, by each op's vmap rule or a fallback.

#include <algorithm>

#include "cornu/framework/internal/transforms.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/scope.h"
#include "ops/vmap_rule.h"

namespace cornu::detail {
namespace {

std::vector<TensorSpec> entry_specs(Inputs inputs, const Flags& batched) {
  std::vector<TensorSpec> specs = specs_of(inputs);
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (batched[i]) specs[i].shape = specs[i].shape.slice(1);
  }
  return specs;
}

/// Gives each batched input the full rank, so that broadcasting cannot align its batch axis with
/// another axis.
Tensors elementwise_vmap(const Op& op, Inputs inputs, const Flags& batched, const Attrs& attrs) {
  int rank = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    rank = std::max(rank, inputs[i].rank() + (batched[i] ? 0 : 1));
  }
  Tensors aligned;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    Shape shape = inputs[i].shape();
    while (batched[i] && shape.rank() < rank) shape = shape.inserting(1, 1);
    aligned.push_back(reshape(inputs[i], shape));
  }
  return apply_all(op, aligned, attrs);
}

Tensors decomposition_vmap(const Op& op, Inputs inputs, const Flags& batched, const Attrs& attrs) {
  const Graph graph = trace_pure(entry_specs(inputs, batched), [&](Inputs entries) {
    const Tensors outputs = op.decompose(entries, attrs);
    return std::vector<Tensor>(outputs.begin(), outputs.end());
  });
  const Batched results = interpret_batched(graph, inputs, batched);
  Tensors outputs;
  for (std::size_t i = 0; i < results.values.size(); ++i) {
    outputs.push_back(results.stacked(i, batch_size(inputs, batched)));
  }
  return outputs;
}

}  // namespace

Tensors apply_to_each(const Op& op, Inputs inputs, const Flags& batched, const Attrs& attrs) {
  const std::int64_t count = batch_size(inputs, batched);
  std::vector<std::vector<Tensor>> columns;
  for (std::int64_t entry = 0; entry < count; ++entry) {
    Tensors operands;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      operands.push_back(batched[i] ? inputs[i][entry] : inputs[i]);
    }
    const Tensors results = apply_all(op, operands, attrs);
    columns.resize(results.size());
    for (std::size_t i = 0; i < results.size(); ++i) columns[i].push_back(results[i]);
  }
  Tensors outputs;
  for (const std::vector<Tensor>& column : columns) outputs.push_back(stack(column));
  if (count > 0) return outputs;
  for (const auto& [shape, dtype] : entry_output_specs(op, inputs, batched, attrs)) {
    outputs.push_back(zeros(shape.inserting(0, 0), dtype));
  }
  return outputs;
}

Specs entry_output_specs(const Op& op, Inputs inputs, const Flags& batched, const Attrs& attrs) {
  Specs specs;
  trace(entry_specs(inputs, batched), [&](Inputs entries) {
    specs = op.infer(entries, attrs);
    return std::vector<Tensor>();
  });
  return specs;
}

Tensors apply_vmap(const Op& op, Inputs inputs, const Flags& batched, const Attrs& attrs) {
  if (op.vmap != nullptr) return op.vmap(inputs, batched, attrs);
  if (op.has(kElementwise)) return elementwise_vmap(op, inputs, batched, attrs);
  if (op.decompose != nullptr) return decomposition_vmap(op, inputs, batched, attrs);
  return apply_to_each(op, inputs, batched, attrs);
}

Tensor Batched::stacked(std::size_t index, std::int64_t count) const {
  const Tensor& value = values[index];
  return batched[index] ? value : broadcast_to(value, value.shape().inserting(0, count));
}

Batched interpret_batched(const Graph& graph, Inputs inputs, const Flags& batched) {
  Batched all{{}, Flags(graph.values.size(), false)};
  for (const Value& value : graph.values) all.values.push_back(value.constant);
  for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
    all.values[graph.inputs[i]] = inputs[i];
    all.batched[graph.inputs[i]] = batched[i];
  }
  const auto select = [&](std::span<const ValueId> ids) {
    Batched some;
    for (const ValueId id : ids) {
      some.values.push_back(all.values[id]);
      some.batched.push_back(all.batched[id]);
    }
    return some;
  };
  const Uses uses(graph);
  for (int position = 0; const Node& node : graph.nodes) {
    const VariableScope scope =
        VariableScope::at(node.scope.empty() ? VariableScope::current() : node.scope);
    const Batched operands = select(node.inputs);
    const bool varies = std::ranges::count(operands.batched, true) > 0;
    const Tensors results =
        varies ? apply_vmap(*node.op, operands.values, operands.batched, node.attrs)
               : apply_all(*node.op, operands.values, node.attrs);
    for (std::size_t i = 0; i < results.size(); ++i) {
      all.values[node.outputs[i]] = results[i];
      all.batched[node.outputs[i]] = varies;
    }
    for (const ValueId input : node.inputs) {
      if (uses.readers[input].back() == position && !uses.is_output[input]) all.values[input] = {};
    }
    ++position;
  }
  return select(graph.outputs);
}

}  // namespace cornu::detail
