// From a `Network` to Keras's config of a functional model.

#include <algorithm>

#include "core/layer_state.h"
#include "core/trees.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/numbers.h"
#include "cornu/layers/internal/string_inputs.h"
#include "cornu/layers/network.h"
#include "network/layer_graph.h"
#include "serialization/call_rules_config.h"
#include "serialization/network_config.h"
#include "serialization/op_writing.h"
#include "serialization/operation.h"
#include "serialization/problems.h"

namespace cornu {
namespace detail {
namespace {

Config scalar_config(Scalar value) {
  if (value.dtype() == DType::boolean) return value.whole() != 0;
  return is_floating(value.dtype()) ? Config(value.real()) : Config(value.whole());
}

/// `tree` as JSON. Each of its tensors becomes the config that `tensors` points to, which advances.
Config tree_config(const Tree& tree, const Config*& tensors) {
  if (tree.is_none()) return {};
  if (tree.is_tensor()) return *tensors++;
  if (tree.kind() == Tree::Kind::scalar) return scalar_config(tree.scalar());
  if (tree.kind() == Tree::Kind::string) return tree.string();
  Config config = tree.is_dict() ? Config::dict() : Config::list();
  for (std::size_t i = 0; i < tree.size(); ++i) {
    Config item = tree_config(tree[i], tensors);
    if (tree.is_dict()) {
      config.set(tree.keys()[i], std::move(item));
    } else {
      config.items().push_back(std::move(item));
    }
  }
  return config;
}

/// A constant operand. With `may_be_plain` a scalar is written as a bare number: Keras gives that
/// the dtype of the other operand, just as cornu did when it made the constant.
Config constant_config(const Tensor& constant, bool may_be_plain) {
  if (may_be_plain && constant.rank() == 0) {
    if (constant.dtype() == DType::boolean) return constant.item<bool>();
    if (is_floating(constant.dtype())) return constant.item<double>();
    return constant.item<std::int64_t>();
  }
  const Config array = Config::dict(
      {{"value", to_config(Numbers(constant))}, {"dtype", to_string(constant.dtype())}});
  return Config::dict({{"class_name", "__tensor__"}, {"config", array}});
}

/// Writes the "layers", "input_layers" and "output_layers" of a functional model.
class GraphWriter {
  using Source = LayerGraph::Source;
  using Step = LayerGraph::Step;

 public:
  explicit GraphWriter(const LayerGraph& graph) : graph_(graph), call_(graph.steps().size()) {
    for (const LayerGraph::Entry& entry : graph.entries()) {
      for (std::size_t i = 0; i < entry.steps.size(); ++i) call_[entry.steps[i]] = i;
    }
  }

  Config write() const {
    Config entries = Config::list();
    Problems problems;
    for (const LayerGraph::Entry& entry : graph_.entries()) {
      problems.attempt([&] { entries.items().push_back(entry_config(entry)); });
    }
    problems.report();
    return Config::dict(
        {{"layers", std::move(entries)},
         {"input_layers", listed_tensors(graph_.inputs(), graph_.input_sources())},
         {"output_layers", listed_tensors(graph_.outputs(), graph_.output_sources())}});
  }

 private:
  /// Keras's name for a tensor: its layer, which call of that, and which result of the call.
  Config history(Source source, bool is_listed) const {
    const Step& step = graph_.steps()[source.step];
    if (step.call == nullptr) return Config::list({step.name, 0, source.result});
    const TensorBody* result = TensorBody::id(step.call->results.flatten()[source.result]);
    const std::vector<Tensor> sorted = sorted_by_key(step.call->results).flatten();
    return Config::list({step.name,
                         call_[source.step] + (is_listed ? first_listed_call(step.call->layer) : 0),
                         std::ranges::find(sorted, result, TensorBody::id) - sorted.begin()});
  }

  Config listed_tensors(const Tree& tree, const std::vector<Source>& sources) const {
    std::vector<Config> histories;
    for (const Source source : sources) histories.push_back(history(source, true));
    const Config* next = histories.data();
    return tree_config(tree, next);
  }

  std::vector<Config> operands(const Step& step) const {
    std::vector<Config> configs;
    for (std::size_t i = 0; i < step.operands.size(); ++i) {
      const Tensor& operand = step.origin->inputs[i];
      if (step.operands[i].step < 0) {
        configs.push_back(constant_config(operand, step.call == nullptr));
        continue;
      }
      const Config tensor = Config::dict({{"shape", to_config(keras_shape(operand.spec()))},
                                          {"dtype", keras_dtype(operand.spec())},
                                          {"keras_history", history(step.operands[i], false)}});
      configs.push_back(Config::dict({{"class_name", "__keras_tensor__"}, {"config", tensor}}));
    }
    return configs;
  }

  Config node_config(const Step& step) const {
    const SymbolicCall& call = *step.call;
    const std::vector<Config> tensors = operands(step);
    const Config* next = tensors.data();
    Config packed = tree_config(call.arguments, next);
    Config& inputs = packed.items()[0];
    Config& keywords = packed.items()[1];
    if (call.training) keywords.set("training", *call.training);
    const bool spread = inputs.is_list() && !LayerState::of(*call.layer).traits.input_names.empty();
    return Config::dict({{"args", spread ? inputs : Config::list({inputs})}, {"kwargs", keywords}});
  }

  Config entry_config(const LayerGraph::Entry& entry) const {
    const Step& first = graph_.steps()[entry.steps[0]];
    if (!entry.layer) return op_entry(*first.origin, first.name, operands(first));
    if (const Ref<Operation> operation = entry.layer.as<Operation>()) {
      return operation->entry(operands(first));
    }
    Config nodes = Config::list();
    std::vector<CallRules> rules;
    for (const int index : entry.steps) {
      if (entry.layer.as<InputLayer>()) break;
      const Step& step = graph_.steps()[index];
      nodes.items().push_back(node_config(step));
      rules.push_back(step.call->rules);
    }
    Config config = serialize_layer(*entry.layer);
    write_call_rules(config, rules);
    return config.set("name", first.name).set("inbound_nodes", std::move(nodes));
  }

  const LayerGraph& graph_;
  std::vector<std::size_t> call_;  ///< For each step, which call of its layer it is.
};

}  // namespace
}  // namespace detail

Config Network::get_config() const {
  Config config = Config::dict({{"name", name()}, {"trainable", trainable()}});
  return config.update(detail::GraphWriter(graph()).write());
}

}  // namespace cornu
