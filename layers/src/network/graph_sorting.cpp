#include <algorithm>
#include <map>
#include <utility>

#include "core/layer_state.h"
#include "core/trees.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/layers/network.h"
#include "network/implicit_mask_ops.h"
#include "network/layer_graph.h"

namespace cornu::detail {
namespace {

/// What identifies a symbolic tensor, whichever handle refers to it.
std::pair<const Origin*, int> tensor_key(const Tensor& tensor) {
  const TensorBody& body = TensorBody::of(tensor);
  return {body.origin.get(), body.value};
}

/// The last training flag that persists from a call within `layer`.
std::optional<bool> persistent_training_of(const Layer& layer) {
  const auto* network = dynamic_cast<const Network*>(&layer);
  if (network != nullptr && network->built())
    return graph_of(*network).steps().back().persistent_training;
  std::optional<bool> last;
  for (const Ref<Layer>& held : layer.layers()) {
    if (const std::optional<bool> flag = persistent_training_of(*held)) last = flag;
  }
  return last;
}

}  // namespace

/// Finds the steps between a graph's inputs and outputs, and sorts them exactly as Keras does,
/// since the paths of weights in files depend on that. The deepest step, which is the farthest from
/// the outputs, comes first. Ties follow a depth-first walk from the outputs.
class LayerGraph::Sorter {
 public:
  explicit Sorter(LayerGraph& graph) : graph_(graph) {
    for (const Tensor& input : graph.inputs_.flatten()) add_input(input);
    for (const Tensor& output : graph.outputs_.flatten()) {
      if (!is_symbolic(output)) {
        throw TypeError("expected outputs that are computed from input(), found ", output.spec());
      }
      visit(output);
    }
    measure_depths();
    append_ancillary_nodes();
    lay_out_steps();
    lay_out_entries();
    graph_.plain_layers_ = listed_layers();
    measure_depths_with_mask_ops();
    graph_.layers_ = listed_layers();
  }

 private:
  /// A step while it is being sorted.
  struct Node {
    std::shared_ptr<const Origin> origin = {};
    std::vector<Tensor> operands = {};  ///< The symbolic ones, in Keras's order.
    int depth = -1;
    std::size_t reached = 0;  ///< How many nodes got a depth before it did.
    int step = -1;
  };

  /// What Keras sorts as one: a layer with all its calls, or an op.
  struct Owner {
    int met = -1;  ///< How many owners the walk met before this one.
    int depth = 0;
    Entry entry = {};
  };

  static const void* owner_key(const Origin& origin) {
    const SymbolicCall* call = call_of(origin);
    return call == nullptr ? static_cast<const void*>(&origin) : call->layer.get();
  }

  void add_input(const Tensor& given) {
    if (!is_symbolic(given)) {
      throw TypeError("expected inputs that come from input(), found ", given.spec());
    }
    // A network may begin at an inner tensor of another. A new input then takes its place.
    const Tensor own =
        is_input(*tensor_key(given).first) ? given : input_of(make<InputLayer>(given.spec()));
    if (!inputs_.emplace(tensor_key(given), own).second) {
      throw ValueError("the input \"", producer_of(own)->name(), "\" is listed twice");
    }
  }

  /// `tensor`, or the input that takes its place.
  const Tensor& resolve(const Tensor& tensor) const {
    const auto input = inputs_.find(tensor_key(tensor));
    return input == inputs_.end() ? tensor : input->second;
  }

  Node& node_of(const Tensor& tensor) { return nodes_[tensor_key(resolve(tensor)).first]; }

  /// Fills in and returns the node of `tensor`; null if the walk has met that node before.
  Node* meet(const Tensor& tensor) {
    Node& node = node_of(tensor);
    if (node.origin) return nullptr;
    node.origin = TensorBody::of(resolve(tensor)).origin;
    const Origin& origin = *node.origin;
    const SymbolicCall* call = call_of(origin);
    if (origin.op == nullptr && !inputs_.contains(tensor_key(tensor))) {
      if (call == nullptr) throw ValueError("an output comes from a tensor given to build()");
      if (is_input(origin)) {
        throw ValueError("the graph is disconnected: an output needs the input \"",
                         call->layer->name(), "\", which is not among the network's inputs");
      }
    }
    node.operands = call == nullptr
                        ? origin.inputs
                        : sorted_by_key(call->arguments.with_tensors(origin.inputs)).flatten();
    std::erase_if(node.operands, [](const Tensor& operand) { return !is_symbolic(operand); });
    owners_.try_emplace(owner_key(origin), Owner{.met = static_cast<int>(owners_.size())});
    return &node;
  }

  /// Walks depth first, without recursion since a graph may be very deep.
  void visit(const Tensor& output) {
    std::vector<std::pair<Node*, std::size_t>> path;
    if (Node* first = meet(output)) path.emplace_back(first, 0);
    while (!path.empty()) {
      auto& [node, next] = path.back();
      if (next == node->operands.size()) {
        finished_.push_back(node);
        path.pop_back();
      } else if (Node* operand = meet(node->operands[next++])) {
        path.emplace_back(operand, 0);
      }
    }
  }

  void deepen(Node& node, int depth) {
    if (node.depth < 0) {
      node.reached = ordered_.size();
      ordered_.push_back(&node);
    }
    node.depth = std::max(node.depth, depth);
  }

  void measure_depths() {
    for (auto next = finished_.rbegin(); next != finished_.rend(); ++next) {
      Node& node = **next;
      Owner& owner = owners_[owner_key(*node.origin)];
      deepen(node, owner.depth);
      owner.depth = node.depth;
      for (const Tensor& operand : node.operands) deepen(node_of(operand), node.depth + 1);
    }
    for (const Tensor& input : graph_.inputs_.flatten()) {
      Node* unused = meet(input);
      if (unused == nullptr) continue;
      owners_[owner_key(*unused->origin)].met -= INT32_MAX;  // Unused inputs win all ties.
      deepen(*unused, 0);
    }
    std::ranges::sort(ordered_, {},
                      [](const Node* node) { return std::pair(-node->depth, node->reached); });
  }

  /// Puts the nodes that no output needs, and their owners, last and in the order of their making.
  void append_ancillary_nodes() {
    const std::vector<Node*> sorted = std::exchange(finished_, {});
    const auto sorted_owners = static_cast<int>(owners_.size());
    for (const Tensor& tensor : graph_.ancillary_) {
      if (!is_symbolic(tensor))
        throw TypeError("expected a symbolic tensor, found ", tensor.spec());
      visit(tensor);
    }
    std::ranges::sort(finished_, {}, [](const Node* node) { return node->origin->serial; });
    for (Node* node : std::exchange(finished_, sorted)) {
      Owner& owner = owners_[owner_key(*node->origin)];
      if (owner.met >= sorted_owners) owner.met = sorted_owners + static_cast<int>(ordered_.size());
      ordered_.push_back(node);
    }
  }

  Source source_of(const Tensor& tensor) {
    if (!is_symbolic(tensor)) return {};
    const auto [origin, result] = tensor_key(resolve(tensor));
    const auto node = nodes_.find(origin);
    return {node == nodes_.end() ? -1 : node->second.step, result};
  }

  /// The source of `tensor`, whose step must keep its results until the step `reader` has run.
  Source read(const Tensor& tensor, int reader) {
    const Source source = source_of(tensor);
    if (source.step < 0) return source;
    Step& step = graph_.steps_[source.step];
    step.last_reader = std::max(step.last_reader, reader);
    const TensorBody& body = TensorBody::of(resolve(tensor));
    if (step.call == nullptr && body.logits.defined()) {
      const Source logits = read(body.logits, source.step);
      if (logits.step >= 0) {
        graph_.logits_links_.push_back(
            {source, logits, body.activation == ActivationKind::softmax});
      }
    }
    return source;
  }

  void lay_out_steps() {
    std::vector<Step>& steps = graph_.steps_;
    for (Node* node : ordered_) {
      node->step = static_cast<int>(steps.size());
      Step step{.origin = node->origin, .call = call_of(*node->origin), .last_reader = node->step};
      for (const Tensor& operand : node->origin->inputs) {
        step.operands.push_back(read(operand, node->step));
      }
      if (step.call != nullptr && step.call->rules.training_persists) {
        const std::optional<bool> within = persistent_training_of(*step.call->layer);
        step.persistent_training = within ? within : step.call->training;
      }
      if (!step.persistent_training && !steps.empty())
        step.persistent_training = steps.back().persistent_training;
      steps.push_back(std::move(step));
      owners_[owner_key(*node->origin)].entry.steps.push_back(node->step);
    }
    for (const Tensor& input : graph_.inputs_.flatten()) {
      graph_.input_sources_.push_back(source_of(input));
    }
    for (const Tensor& output : graph_.outputs_.flatten()) {
      graph_.output_sources_.push_back(read(output, INT32_MAX));
    }
    for (const Tensor& tensor : graph_.ancillary_) {
      graph_.ancillary_sources_.push_back(read(tensor, INT32_MAX));
    }
  }

  void lay_out_entries() {
    std::map<std::pair<int, int>, Entry*> ordered;
    for (auto& [key, owner] : owners_) ordered[{-owner.depth, owner.met}] = &owner.entry;
    for (const auto& [place, entry] : ordered) {
      std::ranges::sort(entry->steps, {}, [&](int i) { return graph_.steps_[i].origin->serial; });
      if (const SymbolicCall* call = graph_.steps_[entry->steps[0]].call)
        entry->layer = call->layer;
      graph_.entries_.push_back(*entry);
    }
  }

  std::vector<Ref<Layer>> listed_layers() const {
    std::map<std::pair<int, int>, Ref<Layer>> ordered;
    for (const auto& [key, owner] : owners_) {
      const Ref<Layer>& layer = owner.entry.layer;
      if (layer && !LayerState::of(*layer).is_op) ordered[{-owner.depth, owner.met}] = layer;
    }
    std::vector<Ref<Layer>> layers;
    layers.reserve(ordered.size());
    for (const auto& [place, layer] : ordered) layers.push_back(layer);
    return layers;
  }

  /// Measures the depths again, with the ops that Keras 3 adds for masks.
  void measure_depths_with_mask_ops() {
    const std::vector<MaskPaths> mask_paths = implicit_mask_paths(graph_.steps_);
    if (std::ranges::all_of(mask_paths, &MaskPaths::empty)) return;
    std::vector<int> depths(mask_paths.size());
    for (auto& [key, owner] : owners_) owner.depth = 0;
    for (auto next = finished_.rbegin(); next != finished_.rend(); ++next) {
      const Node& node = **next;
      int& depth = owners_[owner_key(*node.origin)].depth;
      depth = std::max(depth, depths[node.step]);
      MaskPaths paths = mask_paths[node.step];
      for (const Tensor& operand : node.operands) paths.try_emplace(node_of(operand).step, 0);
      for (const auto& [step, ops] : paths) depths[step] = std::max(depths[step], depth + ops + 1);
    }
  }

  LayerGraph& graph_;
  std::map<std::pair<const Origin*, int>, Tensor> inputs_;
  std::map<const Origin*, Node> nodes_;
  std::map<const void*, Owner> owners_;
  std::vector<Node*> finished_;  ///< Each after its operands.
  std::vector<Node*> ordered_;
};

void LayerGraph::sort_steps() { const Sorter sorter(*this); }

}  // namespace cornu::detail
