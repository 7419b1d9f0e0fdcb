#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "cornu/base/elementwise.h"
#include "cornu/framework/internal/graph.h"

namespace cornu::detail {

using ValueIds = SmallVector<ValueId, 4>;

/// The outputs' specs when `op` is applied to values of `graph`.
Specs infer_outputs(const Graph& graph, const Op& op, const ValueIds& inputs, const Attrs& attrs);

/// The driver of peephole passes. It shows each node to a rule, which matches a pattern among the
/// node's producers, adds nodes, and replaces the node's outputs. Dead nodes are removed as it
/// goes.
class Rewriter {
 public:
  using Rule = void (*)(Rewriter& rewriter, const Node& node);

  /// Applies `rule` to each node. It does not see the nodes that it adds.
  static void sweep(Graph& graph, Rule rule);

  const Value& operator[](ValueId value) const { return graph_.values[value]; }
  Shape shape(ValueId value) const { return graph_.spec(value).shape; }

  /// The node that makes `value`, if that is a use of `op`.
  const Node* producer(ValueId value, const Op& op) const;
  /// The same for an elementwise function.
  const Node* producer(ValueId value, base::Function function) const;
  /// The node that makes `value`, if nothing else reads that.
  const Node* sole_producer(ValueId value) const;
  /// The latest use of `op` so far whose inputs are these.
  const Node* find(const Op& op, const ValueIds& inputs) const;
  /// Whether anything reads `value`.
  bool is_read(ValueId value) const { return reads_[value] > 0; }
  /// Whether `a` is made later than `b`.
  bool is_later(ValueId a, ValueId b) const { return producers_[a] > producers_[b]; }
  /// The number in a constant of one element.
  std::optional<float> number(ValueId value) const;

  /// Adds a node before the current one, in the scope of `like` or else of the current one.
  const Node& add_node(const Op& op, ValueIds inputs, Attrs attrs = {}, const Node* like = nullptr);
  /// The same for an op with one output, which it returns.
  ValueId add(const Op& op, ValueIds inputs, Attrs attrs = {}, const Node* like = nullptr) {
    return add_node(op, std::move(inputs), std::move(attrs), like).outputs[0];
  }
  /// The same for an elementwise function.
  ValueId add(base::Function function, ValueIds inputs);
  /// `value` in another `shape` of the same size.
  ValueId reshaped(ValueId value, const Shape& shape);

  /// Makes all later readers of an output of the current node read `replacement`.
  void replace(ValueId output, ValueId replacement);

 private:
  explicit Rewriter(Graph& graph);

  const Node& append(Node node);
  void drop_if_unread(int position);

  Graph& graph_;
  std::deque<Node> done_;  // Adding to it moves none, so rules may keep pointers.
  const Node* current_ = nullptr;
  std::vector<int> producers_;  // For each value, a position in `done_`, or -1.
  std::vector<int> reads_;
  std::vector<ValueId> replacements_;
};

}  // namespace cornu::detail
