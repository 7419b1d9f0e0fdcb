#pragma once

#include <string>
#include <vector>

#include "cornu/framework/internal/op.h"

// The compiler's intermediate representation: a dataflow graph in which each value is made once.

namespace cornu::detail {

/// A position in `Graph::values`.
using ValueId = int;

/// A tensor in a graph: an input, a constant or the output of a node.
struct Value {
  TensorSpec spec = {};
  Tensor constant = {};  ///< Defined for a constant only.

  /// Whether it is the same from call to call: a constant, a variable that the function does not
  /// write, or computed from such values alone. Nodes that make invariant values run only when a
  /// variable has changed, so a pass can fold or pack weights just by adding nodes.
  bool invariant = false;
};

/// One application of an op in a graph.
struct Node {
  const Op* op = nullptr;
  Attrs attrs = {};
  SmallVector<ValueId, 4> inputs = {};
  SmallVector<ValueId, 2> outputs = {};
  std::string scope = {};  ///< Where it was traced, for errors and profiles.
};

/// A function from tensors to tensors, as nodes in an order in which they can run.
///
/// A graph knows no variables: tracing turns their reads into inputs and their writes into outputs.
/// So passes may reorder anything but nodes with `kEffect`.
struct Graph {
  std::vector<Value> values;
  std::vector<Node> nodes;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;

  ValueId add_value(TensorSpec spec, Tensor constant = {});
  const TensorSpec& spec(ValueId value) const { return values[value].spec; }
  Specs specs(std::span<const ValueId> ids) const;
};

/// A graph's use-def chains: the producer and the readers of each value, as positions in
/// `Graph::nodes`.
struct Uses {
  explicit Uses(const Graph& graph);

  /// The only node that reads `value`, or -1 if there are others or it leaves the graph.
  int only_reader(ValueId value) const;

  std::vector<int> producer;                 ///< -1 for inputs and constants.
  std::vector<SmallVector<int, 2>> readers;  ///< Ascending, each node once.
  std::vector<bool> is_output;
};

/// Dead code elimination. Also removes the nodes whose `op` a pass has set to null.
void remove_dead_nodes(Graph& graph);

/// Sorts the nodes topologically. It is stable: a node moves only to get behind its producers.
void sort_nodes(Graph& graph);

/// Sets `Value::invariant` for constants and the outputs of nodes, given that of the inputs.
void mark_invariant_values(Graph& graph);

/// Applies the graph's nodes to `inputs` one by one, as if its code ran here.
std::vector<Tensor> interpret(const Graph& graph, Inputs inputs);

/// The node's scope and op, such as "dense1/relu".
std::string name_of(const Node& node);

/// One line for each node, for debugging and tests.
std::string to_string(const Graph& graph);

}  // namespace cornu::detail
