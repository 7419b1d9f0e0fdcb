#include "network/layer_graph.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "core/layer_state.h"
#include "core/strays.h"
#include "core/trees.h"
#include "cornu/framework/internal/function_call.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/layers/network.h"
#include "network/mask_detours.h"
#include "network/mask_rules.h"
#include "network/operation.h"

namespace cornu::detail {
namespace {

const LayerStep* call_of(const Origin& origin) {
  return origin.op == nullptr ? origin.attrs.get_if<LayerStep>() : nullptr;
}

bool is_input(const Origin& origin) {
  const LayerStep* call = call_of(origin);
  return call != nullptr && call->arguments.is_none();
}

/// What identifies a symbolic tensor, whichever handle refers to it.
std::pair<const Origin*, int> identity(const Tensor& tensor) {
  const TensorBody& body = TensorBody::of(tensor);
  return {body.origin.get(), body.value};
}

/// `training` is for a step without a flag of its own.
std::vector<Tensor> call_again(Layer& layer, const LayerStep& step, Inputs operands,
                               std::optional<bool> training) {
  const Tree arguments = step.arguments.with_tensors(operands);
  CallOptions options = unbundle_options(arguments);
  // A step that is being recorded once more, as for a clone, must not gain a flag.
  const bool is_recorded = std::ranges::any_of(operands, is_symbolic);
  options.training = step.training || is_recorded ? step.training : training;
  return LayerState::of(layer).call(arguments[0], options, step.rules, step.site).flatten();
}

/// The last training flag that persists from a call within `layer`.
std::optional<bool> flag_left_by(const Layer& layer) {
  const auto* network = dynamic_cast<const Network*>(&layer);
  if (network != nullptr && network->built()) return graph_of(*network).steps().back().flag_left;
  std::optional<bool> last;
  for (const Ref<Layer>& held : layer.layers()) {
    if (const std::optional<bool> flag = flag_left_by(*held)) last = flag;
  }
  return last;
}

/// Takes the masks off all the `results` that are one of `tensors`.
void drop_masks(const std::vector<Tensor>& tensors, std::vector<std::vector<Tensor>>& results) {
  for (const Tensor& tensor : tensors) {
    if (!mask_of(tensor).defined()) continue;
    for (Tensor& result : results | std::views::join) {
      if (TensorBody::id(result) == TensorBody::id(tensor)) result = with_mask(result, {});
    }
  }
}

}  // namespace

Tree bundle(const Tree& inputs, const CallOptions& options) {
  std::vector<std::pair<std::string, Tree>> keywords = options.arguments;
  if (!options.mask.is_none()) keywords.emplace_back("mask", options.mask);
  return {inputs, Tree::dict(keywords)};
}

CallOptions unbundle_options(const Tree& bundled) {
  CallOptions options;
  const Tree& keywords = bundled[1];
  for (const std::string& key : keywords.keys()) {
    if (key == "mask") {
      options.mask = keywords[key];
    } else {
      options.arguments.emplace_back(key, keywords[key]);
    }
  }
  return options;
}

Tensor input_of(const Ref<Layer>& layer) {
  const TensorSpec& spec = layer.as<InputLayer>()->spec();
  const LayerStep step{.layer = layer, .results = placeholder(spec)};
  return record_symbolic(nullptr, step, {}, {&spec, 1})[0];
}

Ref<Layer> layer_behind(const Tensor& tensor) {
  const LayerStep* call = is_symbolic(tensor) ? call_of(*identity(tensor).first) : nullptr;
  return call == nullptr ? nullptr : call->layer;
}

bool is_one_of(const Layer& layer, std::string_view classes) {
  return concat(' ', classes, ' ').find(concat(' ', layer.class_name(), ' ')) != std::string::npos;
}

std::vector<TrackedChild> children_by_class(const std::vector<Ref<Layer>>& layers) {
  const std::vector<std::string> paths = paths_by_class(layers);
  std::vector<TrackedChild> children;
  for (std::size_t i = 0; i < layers.size(); ++i) children.push_back({paths[i], layers[i].get()});
  return children;
}

/// Finds the steps and puts them in Keras's order, on which the paths of weights in files depend:
/// by falling distance from the outputs, and then as a depth-first walk from there meets them.
class LayerGraph::Walk {
 public:
  explicit Walk(LayerGraph& graph) : graph_(graph) {
    for (const Tensor& input : graph.inputs_.flatten()) add_input(input);
    for (const Tensor& output : graph.outputs_.flatten()) {
      if (!is_symbolic(output)) {
        throw TypeError("expected outputs that are computed from input(), found ", output.spec());
      }
      visit(output);
    }
    measure_depths();
    lay_out_steps();
    lay_out_entries();
    graph_.plain_layers_ = listed_layers();
    follow_masks();
    graph_.layers_ = listed_layers();
  }

 private:
  struct Node {
    std::shared_ptr<const Origin> origin = {};
    std::vector<Tensor> operands = {};  ///< The symbolic ones, in Keras's order.
    int depth = -1;
    std::size_t reached = 0;  ///< How many nodes got a depth before it did.
    int step = -1;
  };

  /// A layer with all its calls, or an op.
  struct Owner {
    int met = -1;
    int depth = 0;
    Entry entry = {};
  };

  static const void* owner_key(const Origin& origin) {
    const LayerStep* call = call_of(origin);
    return call == nullptr ? static_cast<const void*>(&origin) : call->layer.get();
  }

  void add_input(const Tensor& given) {
    if (!is_symbolic(given)) {
      throw TypeError("expected inputs that come from input(), found ", given.spec());
    }
    // A network may begin in the middle of another.
    const Tensor own =
        is_input(*identity(given).first) ? given : input_of(make<InputLayer>(given.spec()));
    if (!inputs_.emplace(identity(given), own).second) {
      throw ValueError("the input \"", layer_behind(own)->name(), "\" is listed twice");
    }
  }

  /// `tensor`, or the input that takes its place.
  const Tensor& resolve(const Tensor& tensor) const {
    const auto input = inputs_.find(identity(tensor));
    return input == inputs_.end() ? tensor : input->second;
  }

  Node& node_of(const Tensor& tensor) { return nodes_[identity(resolve(tensor)).first]; }

  /// Gives the node of `tensor` if this is the first time that it is met, and else null.
  Node* meet(const Tensor& tensor) {
    Node& node = node_of(tensor);
    if (node.origin) return nullptr;
    node.origin = TensorBody::of(resolve(tensor)).origin;
    const Origin& origin = *node.origin;
    const LayerStep* call = call_of(origin);
    if (origin.op == nullptr && !inputs_.contains(identity(tensor))) {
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
      owners_[owner_key(*unused->origin)].met -= INT32_MAX;
      deepen(*unused, 0);
    }
    std::ranges::sort(ordered_, {},
                      [](const Node* node) { return std::pair(-node->depth, node->reached); });
  }

  Source source_of(const Tensor& tensor) {
    if (!is_symbolic(tensor)) return {};
    const auto [origin, result] = identity(resolve(tensor));
    const auto node = nodes_.find(origin);
    return {node == nodes_.end() ? -1 : node->second.step, result};
  }

  /// Notes that `tensor` is needed until the step `reader`.
  Source read(const Tensor& tensor, int reader) {
    const Source source = source_of(tensor);
    if (source.step < 0) return source;
    Step& step = graph_.steps_[source.step];
    step.last_reader = std::max(step.last_reader, reader);
    const TensorBody& body = TensorBody::of(resolve(tensor));
    if (step.call == nullptr && body.logits.defined()) {
      const Source logits = read(body.logits, source.step);
      if (logits.step >= 0) {
        graph_.squashed_.push_back({source, logits, body.squash == ActivationKind::softmax});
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
        const std::optional<bool> within = flag_left_by(*step.call->layer);
        step.flag_left = within ? within : step.call->training;
      }
      if (!step.flag_left && !steps.empty()) step.flag_left = steps.back().flag_left;
      steps.push_back(std::move(step));
      owners_[owner_key(*node->origin)].entry.steps.push_back(node->step);
    }
    for (const Tensor& input : graph_.inputs_.flatten()) {
      graph_.input_sources_.push_back(source_of(input));
    }
    for (const Tensor& output : graph_.outputs_.flatten()) {
      graph_.output_sources_.push_back(read(output, INT32_MAX));
    }
  }

  void lay_out_entries() {
    std::map<std::pair<int, int>, Entry*> ordered;
    for (auto& [key, owner] : owners_) ordered[{-owner.depth, owner.met}] = &owner.entry;
    for (const auto& [place, entry] : ordered) {
      std::ranges::sort(entry->steps, {}, [&](int i) { return graph_.steps_[i].origin->serial; });
      if (const LayerStep* call = graph_.steps_[entry->steps[0]].call) entry->layer = call->layer;
      graph_.entries_.push_back(*entry);
    }
  }

  std::vector<Ref<Layer>> listed_layers() const {
    std::map<std::pair<int, int>, Ref<Layer>> ordered;
    for (const auto& [key, owner] : owners_) {
      const Ref<Layer>& layer = owner.entry.layer;
      if (layer && !layer.as<Operation>()) ordered[{-owner.depth, owner.met}] = layer;
    }
    std::vector<Ref<Layer>> layers;
    layers.reserve(ordered.size());
    for (const auto& [place, layer] : ordered) layers.push_back(layer);
    return layers;
  }

  /// Measures the depths again, with the ops that Keras 3 adds for masks.
  void follow_masks() {
    const std::vector<MaskDetours> detours = mask_detours(graph_.steps_);
    if (std::ranges::all_of(detours, &MaskDetours::empty)) return;
    std::vector<int> depths(detours.size());
    for (auto& [key, owner] : owners_) owner.depth = 0;
    for (auto next = finished_.rbegin(); next != finished_.rend(); ++next) {
      const Node& node = **next;
      int& depth = owners_[owner_key(*node.origin)].depth;
      depth = std::max(depth, depths[node.step]);
      MaskDetours ways = detours[node.step];
      for (const Tensor& operand : node.operands) ways.try_emplace(node_of(operand).step, 0);
      for (const auto& [step, ops] : ways) depths[step] = std::max(depths[step], depth + ops + 1);
    }
  }

  LayerGraph& graph_;
  std::map<std::pair<const Origin*, int>, Tensor> inputs_;
  std::map<const Origin*, Node> nodes_;
  std::map<const void*, Owner> owners_;
  std::vector<Node*> finished_;
  std::vector<Node*> ordered_;
};

LayerGraph::LayerGraph(const Tree& inputs, const Tree& outputs)
    : inputs_(inputs), outputs_(outputs) {
  if (inputs.flatten().empty() || outputs.flatten().empty()) {
    throw ValueError("expected at least one input and one output");
  }
  const Walk walk(*this);
  name_steps();
}

void LayerGraph::name_steps() {
  std::set<std::string> taken;
  std::map<std::string, int> last_suffix;
  const auto free_name = [&](const std::string& base) {
    std::string name = base;
    while (!taken.insert(name).second) name = concat(base, '_', ++last_suffix[base]);
    return name;
  };
  for (const Entry& entry : entries_) {
    if (!entry.layer || LayerState::of(*entry.layer).has_default_name) continue;
    if (taken.insert(entry.layer->name()).second) continue;
    throw ValueError("two layers are named \"", entry.layer->name(), "\". Give each its own name.");
  }
  // A default name may meet the same one from a file, and then gives way.
  for (const Entry& entry : entries_) {
    if (!entry.layer || !LayerState::of(*entry.layer).has_default_name) continue;
    std::string& name = LayerState::of(*entry.layer).name;
    if (std::string fresh = free_name(name); fresh != name) name = std::move(fresh);
  }
  for (Step& step : steps_) {
    step.name = step.call ? step.call->layer->name()
                          : free_name(std::string(function_call_of(*step.origin).name));
    refuse_variable_operands(*step.origin, step.name);
  }
}

Tree LayerGraph::run(const std::vector<Tensor>& values) const {
  return run(values, [](const Ref<Layer>& layer) { return layer; });
}

Tree LayerGraph::run(const std::vector<Tensor>& values,
                     FunctionRef<Ref<Layer>(const Ref<Layer>&)> substitute) const {
  std::vector<std::vector<Tensor>> results(steps_.size());
  const auto value = [&](Source source) { return results[source.step].at(source.result); };
  for (std::size_t i = 0; i < values.size(); ++i) results[input_sources_[i].step] = {values[i]};

  for (int index = 0; index < std::ssize(steps_); ++index) {
    const Step& step = steps_[index];
    if (is_input(*step.origin)) continue;
    std::vector<Tensor> operands = step.origin->inputs;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (step.operands[i].step >= 0) operands[i] = value(step.operands[i]);
    }
    if (step.call != nullptr) {
      const std::optional<bool> flag = index == 0 ? std::nullopt : steps_[index - 1].flag_left;
      results[index] = call_by_mask_rules(*step.call, operands, [&](const auto& given) {
        return call_again(*substitute(step.call->layer), *step.call, given, flag);
      });
      if (step.call->rules.consumes_masks) drop_masks(operands, results);
    } else {
      const Tensors made = apply_all(*step.origin->op, operands, step.origin->attrs);
      results[index].assign(made.begin(), made.end());
    }
    for (const auto& [probabilities, logits, is_softmax] : squashed_) {
      if (probabilities.step != index) continue;
      remember_logits(value(probabilities), value(logits),
                      is_softmax ? ActivationKind::softmax : ActivationKind::sigmoid);
    }
    for (const Source& operand : step.operands) {
      if (operand.step >= 0 && steps_[operand.step].last_reader == index)
        results[operand.step] = {};
    }
  }
  std::vector<Tensor> outputs;
  for (const Source& source : output_sources_) outputs.push_back(value(source));
  return outputs_.with_tensors(outputs);
}

}  // namespace cornu::detail
