#include "compiler/rewrites/editor.h"

#include <algorithm>
#include <numeric>

#include "cornu/framework/internal/tensor_body.h"
#include "ops/array.h"
#include "ops/elementwise.h"

namespace cornu::detail {

Specs infer_outputs(const Graph& graph, const Op& op, const ValueIds& inputs, const Attrs& attrs) {
  Tensors stand_ins;
  for (const ValueId input : inputs) {
    stand_ins.push_back(TensorBody::make(TensorBody::Kind::symbolic, graph.spec(input)));
  }
  return op.infer(stand_ins, attrs);
}

Editor::Editor(Graph& graph)
    : graph_(graph),
      makers_(graph.values.size(), -1),
      reads_(graph.values.size()),
      replacements_(graph.values.size()) {
  std::iota(replacements_.begin(), replacements_.end(), 0);
  for (const Node& node : graph.nodes) {
    for (const ValueId input : node.inputs) ++reads_[input];
  }
  for (const ValueId output : graph.outputs) ++reads_[output];
}

void Editor::sweep(Graph& graph, Rule rule) {
  Editor editor(graph);
  for (Node& node : graph.nodes) {
    for (ValueId& input : node.inputs) input = editor.replacements_[input];
    editor.current_ = &node;
    rule(editor, node);
    editor.append(std::move(node));
    editor.drop_if_unread(static_cast<int>(editor.done_.size()) - 1);
  }
  for (ValueId& output : graph.outputs) output = editor.replacements_[output];
  graph.nodes.assign(std::make_move_iterator(editor.done_.begin()),
                     std::make_move_iterator(editor.done_.end()));
  remove_dead_nodes(graph);
}

const Node* Editor::maker(ValueId value, const Op& op) const {
  const int position = makers_[value];
  return position >= 0 && done_[position].op == &op ? &done_[position] : nullptr;
}

const Node* Editor::maker(ValueId value, kernels::Function function) const {
  return maker(value, elementwise_op(function));
}

const Node* Editor::sole_maker(ValueId value) const {
  return makers_[value] >= 0 && reads_[value] == 1 ? &done_[makers_[value]] : nullptr;
}

const Node* Editor::find(const Op& op, const ValueIds& inputs) const {
  const auto found = std::find_if(done_.rbegin(), done_.rend(), [&](const Node& node) {
    return node.op == &op && node.inputs == inputs;
  });
  return found == done_.rend() ? nullptr : &*found;
}

std::optional<float> Editor::number(ValueId value) const {
  const Tensor& constant = graph_.values[value].constant;
  if (!constant.defined() || constant.dtype() != DType::float32 || constant.size() != 1) return {};
  return constant.values<float>()[0];
}

const Node& Editor::add_node(const Op& op, ValueIds inputs, Attrs attrs, const Node* like) {
  Node node{.op = &op,
            .attrs = std::move(attrs),
            .inputs = std::move(inputs),
            .scope = (like != nullptr ? like : current_)->scope};
  bool steady = true;
  for (const ValueId input : node.inputs) {
    ++reads_[input];
    steady = steady && graph_.values[input].steady;
  }
  for (TensorSpec& spec : infer_outputs(graph_, op, node.inputs, node.attrs)) {
    node.outputs.push_back(graph_.add_value(std::move(spec)));
    graph_.values.back().steady = steady;
  }
  makers_.resize(graph_.values.size());
  reads_.resize(graph_.values.size());
  return append(std::move(node));
}

ValueId Editor::add(kernels::Function function, ValueIds inputs) {
  return add(elementwise_op(function), std::move(inputs));
}

ValueId Editor::reshaped(ValueId value, const Shape& shape) {
  if (this->shape(value) == shape) return value;
  if (const Node* earlier = maker(value, kReshape)) return reshaped(earlier->inputs[0], shape);
  return add(kReshape, {value}, shape);
}

void Editor::replace(ValueId output, ValueId replacement) {
  replacements_[output] = replacement;
  reads_[replacement] += std::exchange(reads_[output], 0);
}

const Node& Editor::append(Node node) {
  for (const ValueId output : node.outputs) makers_[output] = static_cast<int>(done_.size());
  return done_.emplace_back(std::move(node));
}

void Editor::drop_if_unread(int position) {
  for (std::vector<int> waiting{position}; !waiting.empty();) {
    Node& node = done_[waiting.back()];
    waiting.pop_back();
    if (node.op == nullptr || node.op->has(kEffect)) continue;
    if (std::ranges::any_of(node.outputs, [&](ValueId id) { return reads_[id] > 0; })) continue;
    node.op = nullptr;
    for (const ValueId input : node.inputs) {
      if (--reads_[input] == 0 && makers_[input] >= 0) waiting.push_back(makers_[input]);
    }
  }
}

}  // namespace cornu::detail
