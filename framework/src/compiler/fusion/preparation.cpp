#include "compiler/fusion/preparation.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "compiler/rewriter.h"
#include "ops/primitives/array.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/indexing.h"
#include "ops/primitives/updates.h"

namespace cornu::detail {
namespace {

void add_slice_in_place(Rewriter& rewriter, const Node& node) {
  if (function_of(*node.op) != base::Function::add) return;
  const Shape whole = rewriter.shape(node.outputs[0]);
  if (rewriter.shape(node.inputs[0]) != whole || rewriter.shape(node.inputs[1]) != whole) return;
  for (const int side : {1, 0}) {
    const Node* pad = rewriter.sole_producer(node.inputs[side]);
    const ValueId total = node.inputs[1 - side];
    if (pad == nullptr || pad->op != &kPad || rewriter.sole_producer(total) == nullptr) continue;
    const ValueId part = pad->inputs[0];
    // The part is added to and then copied, so a large one is better served by one pass.
    if (2 * rewriter.shape(part).size() > whole.size()) continue;
    const auto& grid = pad->attrs.as<SliceAttrs>();
    const ValueId old =
        rewriter.add(kSlice, {total}, SliceAttrs{grid.starts, grid.steps, rewriter.shape(part)});
    const ValueId sum = rewriter.add(base::Function::add, {old, part});
    rewriter.replace(node.outputs[0], rewriter.add(kSetSlice, {total, sum}, grid));
    return;
  }
}

/// The node that makes `value` by adding float32 rows to zeros, if nothing else reads that.
const Node* scatter_into_zeros(const Rewriter& rewriter, ValueId value) {
  const Node* scatter = rewriter.sole_producer(value);
  if (scatter == nullptr || scatter->op != &kScatterAdd) return nullptr;
  const Node* table = rewriter.producer(scatter->inputs[0], kBroadcastTo);
  const auto& gather = scatter->attrs.as<GatherAttrs>();
  const bool suits = table != nullptr && rewriter.number(table->inputs[0]) == 0.0F &&
                     gather.axis == 0 && gather.batch_dims == 0 && rewriter.shape(value).size() > 0;
  return suits ? scatter : nullptr;
}

/// `weights - rate * gradient` changes only the gradient's rows.
void sparsify_sgd_step(Rewriter& rewriter, const Node& node) {
  using base::Function;
  const Node* step = rewriter.sole_producer(node.inputs[1]);
  if (step == nullptr || function_of(*step->op) != Function::multiply) return;
  const ValueId weights = node.inputs[0];
  for (const int side : {0, 1}) {
    const Node* scatter = scatter_into_zeros(rewriter, step->inputs[side]);
    const ValueId rate = step->inputs[1 - side];
    if (scatter == nullptr || rewriter.shape(rate).rank() != 0) continue;
    if (rewriter.shape(weights) != rewriter.shape(step->inputs[side])) continue;
    const ValueId rows = rewriter.add(
        Function::multiply, {scatter->inputs[2], rewriter.add(Function::negative, {rate})});
    rewriter.replace(node.outputs[0], rewriter.add(kScatterAdd, {weights, scatter->inputs[1], rows},
                                                   scatter->attrs));
    return;
  }
}

void sparsify_update(Rewriter& rewriter, const Node& node) {
  if (function_of(*node.op) == base::Function::subtract) return sparsify_sgd_step(rewriter, node);
  if (!node.op->has(kOptimizerStep)) return;
  const std::size_t states = node.outputs.size();
  const Node* scatter = scatter_into_zeros(rewriter, node.inputs[states]);
  if (scatter == nullptr) return;
  ValueIds inputs = node.inputs;
  inputs[states] = scatter->inputs[2];
  inputs.push_back(scatter->inputs[1]);
  const RowUpdateAttrs attrs = {node.op, node.attrs, scatter->attrs.as<GatherAttrs>().wraps};
  const Node& update = rewriter.add_node(kUpdateByRows, inputs, attrs);
  for (std::size_t i = 0; i < states; ++i) rewriter.replace(node.outputs[i], update.outputs[i]);
}

class Rematerializer {
 public:
  explicit Rematerializer(Graph& graph)
      : graph_(graph), uses_(graph), depths_(graph.values.size()) {}

  void run() {
    for (const Node& node : graph_.nodes) {
      if (is_cheap(node)) {
        const int depth = depths_[*large_input(node)] + 1;
        depths_[node.outputs[0]] = depth <= kLongestChain ? depth : 0;
      }
    }
    for (const Node& node : graph_.nodes) {
      if (node.outputs.size() != 1 || depths_[node.outputs[0]] == 0) emit(node);
    }
    graph_.nodes = std::move(emitted_);
  }

 private:
  static constexpr int kLongestChain = 3;
  static constexpr std::int64_t kMinElements = 16384;  // Fewer stay in cache anyway.

  std::int64_t size_of_value(ValueId value) const { return graph_.spec(value).shape.size(); }

  /// The one input that is as large as the result.
  std::optional<ValueId> large_input(const Node& node) const {
    std::optional<ValueId> found;
    for (const ValueId input : node.inputs) {
      if (size_of_value(input) < size_of_value(node.outputs[0]) || found == input) continue;
      if (found) return {};
      found = input;
    }
    return found;
  }

  bool is_cheap(const Node& node) const {
    const auto function = function_of(*node.op);
    if (!function || info(*function).cost > 2) return false;
    const ValueId result = node.outputs[0];
    const std::int64_t size = size_of_value(result);
    if (size < kMinElements || uses_.is_output[result] || graph_.values[result].invariant)
      return false;
    const std::optional<ValueId> input = large_input(node);
    if (!input || graph_.spec(*input).dtype != graph_.spec(result).dtype) return false;
    // Reading through a slice would keep the whole tensor alive.
    if (const int producer = uses_.producer[*input]; producer >= 0) {
      if (graph_.nodes[producer].op == &kSlice || graph_.nodes[producer].op == &kSplit)
        return false;
    }
    return std::ranges::all_of(uses_.readers[result], [&](int position) {
      const Node& reader = graph_.nodes[position];
      return function_of(*reader.op) && size_of_value(reader.outputs[0]) == size;
    });
  }

  /// Emits `node` after fresh copies of the cheap values that it reads.
  void emit(Node node) {
    for (ValueId& input : node.inputs) {
      const ValueId cheap = input;
      if (cheap >= std::ssize(depths_) || depths_[cheap] == 0) continue;
      Node copy = graph_.nodes[uses_.producer[cheap]];
      copy.outputs[0] = graph_.add_value(graph_.spec(cheap));
      std::ranges::replace(node.inputs, cheap, copy.outputs[0]);
      emit(std::move(copy));
    }
    emitted_.push_back(std::move(node));
  }

  Graph& graph_;
  const Uses uses_;
  std::vector<int> depths_;  // The nodes in each copy of a value; 0 if it is stored.
  std::vector<Node> emitted_;
};

}  // namespace

void add_slices_in_place(Graph& graph) { Rewriter::sweep(graph, add_slice_in_place); }

void keep_gradients_sparse(Graph& graph) { Rewriter::sweep(graph, sparsify_update); }

void rematerialize_cheap_values(Graph& graph) { Rematerializer(graph).run(); }

}  // namespace cornu::detail
