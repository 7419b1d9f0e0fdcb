#include "compiler/rewriter.h"

#include <algorithm>
#include <numeric>

#include "cornu/framework/internal/tensor_body.h"
#include "ops/primitives/array.h"
#include "ops/primitives/elementwise.h"

namespace cornu::detail {

Specs infer_outputs(const Graph& graph, const Op& op, const ValueIds& inputs, const Attrs& attrs) {
  Tensors placeholders;
  for (const ValueId input : inputs) {
    placeholders.push_back(TensorBody::make(TensorBody::Kind::symbolic, graph.spec(input)));
  }
  return op.infer(placeholders, attrs);
}

Rewriter::Rewriter(Graph& graph)
    : graph_(graph),
      producers_(graph.values.size(), -1),
      reads_(graph.values.size()),
      replacements_(graph.values.size()) {
  std::iota(replacements_.begin(), replacements_.end(), 0);
  for (const Node& node : graph.nodes) {
    for (const ValueId input : node.inputs) ++reads_[input];
  }
  for (const ValueId output : graph.outputs) ++reads_[output];
}

void Rewriter::sweep(Graph& graph, Rule rule) {
  Rewriter rewriter(graph);
  for (Node& node : graph.nodes) {
    for (ValueId& input : node.inputs) input = rewriter.replacements_[input];
    rewriter.current_ = &node;
    rule(rewriter, node);
    rewriter.append(std::move(node));
    rewriter.drop_if_unread(static_cast<int>(rewriter.done_.size()) - 1);
  }
  for (ValueId& output : graph.outputs) output = rewriter.replacements_[output];
  graph.nodes.assign(std::make_move_iterator(rewriter.done_.begin()),
                     std::make_move_iterator(rewriter.done_.end()));
  remove_dead_nodes(graph);
}

const Node* Rewriter::producer(ValueId value, const Op& op) const {
  const int position = producers_[value];
  return position >= 0 && done_[position].op == &op ? &done_[position] : nullptr;
}

const Node* Rewriter::producer(ValueId value, base::Function function) const {
  return producer(value, elementwise_op(function));
}

const Node* Rewriter::sole_producer(ValueId value) const {
  return producers_[value] >= 0 && reads_[value] == 1 ? &done_[producers_[value]] : nullptr;
}

const Node* Rewriter::find(const Op& op, const ValueIds& inputs) const {
  const auto found = std::find_if(done_.rbegin(), done_.rend(), [&](const Node& node) {
    return node.op == &op && node.inputs == inputs;
  });
  return found == done_.rend() ? nullptr : &*found;
}

std::optional<float> Rewriter::number(ValueId value) const {
  const Tensor& constant = graph_.values[value].constant;
  if (!constant.defined() || constant.dtype() != DType::float32 || constant.size() != 1) return {};
  return constant.values<float>()[0];
}

const Node& Rewriter::add_node(const Op& op, ValueIds inputs, Attrs attrs, const Node* like) {
  Node node{.op = &op,
            .attrs = std::move(attrs),
            .inputs = std::move(inputs),
            .scope = (like != nullptr ? like : current_)->scope};
  bool invariant = true;
  for (const ValueId input : node.inputs) {
    ++reads_[input];
    invariant = invariant && graph_.values[input].invariant;
  }
  for (TensorSpec& spec : infer_outputs(graph_, op, node.inputs, node.attrs)) {
    node.outputs.push_back(graph_.add_value(std::move(spec)));
    graph_.values.back().invariant = invariant;
  }
  producers_.resize(graph_.values.size());
  reads_.resize(graph_.values.size());
  return append(std::move(node));
}

ValueId Rewriter::add(base::Function function, ValueIds inputs) {
  return add(elementwise_op(function), std::move(inputs));
}

ValueId Rewriter::reshaped(ValueId value, const Shape& shape) {
  if (this->shape(value) == shape) return value;
  if (const Node* earlier = producer(value, kReshape)) return reshaped(earlier->inputs[0], shape);
  return add(kReshape, {value}, shape);
}

void Rewriter::replace(ValueId output, ValueId replacement) {
  replacements_[output] = replacement;
  reads_[replacement] += std::exchange(reads_[output], 0);
}

const Node& Rewriter::append(Node node) {
  for (const ValueId output : node.outputs) producers_[output] = static_cast<int>(done_.size());
  return done_.emplace_back(std::move(node));
}

void Rewriter::drop_if_unread(int position) {
  for (std::vector<int> waiting{position}; !waiting.empty();) {
    Node& node = done_[waiting.back()];
    waiting.pop_back();
    if (node.op == nullptr || node.op->has(kEffect)) continue;
    if (std::ranges::any_of(node.outputs, [&](ValueId id) { return reads_[id] > 0; })) continue;
    node.op = nullptr;
    for (const ValueId input : node.inputs) {
      if (--reads_[input] == 0 && producers_[input] >= 0) waiting.push_back(producers_[input]);
    }
  }
}

}  // namespace cornu::detail
