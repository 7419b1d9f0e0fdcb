// From Keras's config of a functional model to a `Network`.

#include <algorithm>
#include <map>

#include "call/call.h"
#include "core/layer_state.h"
#include "core/trees.h"
#include "cornu/layers/internal/keras_ops.h"
#include "cornu/layers/network.h"
#include "network/layer_graph.h"
#include "serialization/call_rules_config.h"
#include "serialization/network_config.h"
#include "serialization/operation.h"
#include "serialization/problems.h"

namespace cornu::detail {
namespace {

bool is_object(const Config& config, std::string_view class_name) {
  return config.get("class_name") == Config(class_name);
}

/// Appends the "keras_history" of each symbolic tensor in `config`, in the order in which Keras
/// flattens them. A history names a tensor as [layer name, call number, output number].
void find_histories(const Config& config, std::vector<Config>& found) {
  if (is_object(config, "__keras_tensor__")) {
    found.push_back(config["config"]["keras_history"]);
  } else if (config.is_list()) {
    for (const Config& item : config.items()) find_histories(item, found);
  } else if (config.is_dict()) {
    std::map<std::string_view, const Config*> sorted;
    for (const auto& [key, value] : config.entries()) sorted[key] = &value;
    for (const auto& [key, value] : sorted) find_histories(*value, found);
  }
}

std::vector<Config> histories_in(const Config& node) {
  std::vector<Config> found;
  find_histories(node.get("args"), found);
  find_histories(node.get("kwargs"), found);
  return found;
}

/// Makes the layers of a config, and repeats their calls on symbolic tensors.
class GraphReader {
 public:
  GraphReader(const Config& entries, Problems& problems) {
    for (const Config& entry : entries.items()) problems.attempt([&] { add(entry); });
    problems.report();
    // A later call of a shared layer may need layers that are listed after it, so go round again.
    for (bool progress = true; progress;) {
      progress = false;
      for (Entry* entry : order_) {
        while (call_next(*entry)) progress = true;
      }
    }
    for (const Entry* entry : order_) {
      if (entry->results.size() >= entry->nodes.size()) continue;
      throw ValueError("the inputs of the layer \"", entry->layer->name(),
                       "\" are missing or depend on its own output");
    }
  }

  /// The tensors that "input_layers" or "output_layers" lists.
  Tree listed_tensors(const Config& listed) const {
    if (listed.is_list() && listed.items().size() == 3 && listed[0].is_string()) {
      const Tensor tensor = find(listed, first_listed_call(entry_named(listed[0].string()).layer));
      if (!tensor.defined()) throw ValueError("no layer gives the tensor ", listed);
      return tensor;
    }
    return container(listed, [&](const Config& item) { return listed_tensors(item); });
  }

  /// The results of Keras 2's `add_loss` and `add_metric`.
  std::vector<Tensor> ancillary_tensors() const {
    std::vector<Tensor> tensors;
    for (const Entry* entry : order_) {
      const Ref<Operation> operation = entry->layer.as<Operation>();
      if (operation && operation->is_ancillary()) tensors.push_back(entry->results[0][0]);
    }
    return tensors;
  }

 private:
  struct Entry {
    Ref<Layer> layer = {};
    std::vector<Config> nodes = {};
    std::vector<CallRules> rules = {};              ///< For each node.
    std::vector<std::vector<Tensor>> results = {};  ///< Of each call so far.
  };

  void add(const Config& config) {
    Entry entry;
    if (config.get("inbound_nodes").is_list()) entry.nodes = config["inbound_nodes"].items();
    for (std::size_t i = 0; i < entry.nodes.size(); ++i)
      entry.rules.push_back(read_call_rules(config, i));
    if (Operation::describes(config)) {
      entry.layer = make<Operation>(
          config, entry.nodes.size() == 1 ? histories_in(entry.nodes[0]) : std::vector<Config>());
    } else {
      entry.layer = deserialize_layer(config);
    }
    if (entry.layer.as<InputLayer>()) entry.results = {{input_of(entry.layer)}};
    const std::string name =
        config.contains("name") ? config["name"].string() : entry.layer->name();
    const auto [place, is_new] = entries_.emplace(name, std::move(entry));
    if (!is_new) throw ValueError("two layers are named \"", name, '"');
    order_.push_back(&place->second);
  }

  const Entry& entry_named(const std::string& name) const {
    const auto found = entries_.find(name);
    if (found == entries_.end()) throw NotFoundError("there is no layer named \"", name, '"');
    return found->second;
  }

  /// The tensor that `history` names; undefined if its call has not been made yet.
  Tensor find(const Config& history, int first_call = 0) const {
    const Entry& entry = entry_named(history[0].string());
    const std::int64_t call = std::max<std::int64_t>(history[1].integer(), first_call) - first_call;
    if (call >= std::ssize(entry.results)) return {};
    const std::int64_t index = history[2].integer();
    if (index < 0 || index >= std::ssize(entry.results[call])) {
      throw ValueError("the layer \"", entry.layer->name(), "\" has no output number ", index);
    }
    return entry.results[call][index];
  }

  static Tree container(const Config& config, FunctionRef<Tree(const Config&)> convert) {
    if (config.is_dict()) {
      std::vector<std::pair<std::string, Tree>> entries;
      for (const auto& [key, value] : config.entries()) entries.emplace_back(key, convert(value));
      return Tree::dict(entries);
    }
    std::vector<Tree> items;
    for (const Config& item : config.items()) items.push_back(convert(item));
    return items;
  }

  Tree argument(const Config& config) const {
    if (config.is_null()) return {};
    if (config.is_string()) return config.string();
    if (config.kind() == Config::Kind::boolean) return config.boolean();
    if (config.kind() == Config::Kind::integer) return config.integer();
    if (config.kind() == Config::Kind::real) return config.real();
    if (is_object(config, "__keras_tensor__")) return find(config["config"]["keras_history"]);
    if (is_object(config, "__tuple__")) return argument(config["config"]["value"]);
    if (is_object(config, "__tensor__") || is_object(config, "__numpy__"))
      return constant_of(config);
    return container(config, [&](const Config& item) { return argument(item); });
  }

  Tree call(Layer& layer, const Config& node, const CallRules& rules) const {
    const Tree positional = argument(node["args"]);
    const LayerTraits& traits = LayerState::of(layer).traits;
    const std::size_t input_count =
        std::min(std::max<std::size_t>(traits.input_names.size(), 1), positional.size());
    if (positional.size() > input_count + traits.argument_names.size()) {
      throw UnsupportedError("the layer \"", layer.name(), "\" is called with ", positional.size(),
                             " arguments. Name them in its LayerTraits::input_names.");
    }
    Tree inputs =
        input_count == 1 ? positional[0] : Tree::list(positional.items().first(input_count));

    CallOptions options;
    for (std::size_t i = input_count; i < positional.size(); ++i) {
      options.arguments.emplace_back(traits.argument_names[i - input_count], positional[i]);
    }
    const Config keywords = node.get("kwargs").is_dict() ? node["kwargs"] : Config::dict();
    for (const auto& [key, value] : keywords.entries()) {
      if (value.is_null()) continue;
      if (key == "training") {
        options.training = value.boolean();
      } else if (key == "mask") {
        if (Tree mask = argument(value); !mask.flatten().empty()) options.mask = std::move(mask);
      } else if (input_count == 0 && traits.input_names.empty() && !inputs.is_tensor() &&
                 (key == "inputs" || key == "x" || key == "sequences")) {
        inputs = argument(value);
      } else {
        options.arguments.emplace_back(key, argument(value));
      }
    }
    return call_layer(layer, inputs, options, rules);
  }

  /// Makes the entry's next call, if it has one whose inputs exist.
  bool call_next(Entry& entry) const {
    if (entry.results.size() >= entry.nodes.size()) return false;
    const Config& node = entry.nodes[entry.results.size()];
    std::vector<Tensor> operands;
    for (const Config& history : histories_in(node)) {
      if (!operands.emplace_back(find(history)).defined()) return false;
    }
    if (operands.empty()) throw ValueError("the layer \"", entry.layer->name(), "\" has no input");
    const Tree results = entry.layer.as<Operation>()
                             ? entry.layer(operands)
                             : call(*entry.layer, node, entry.rules[entry.results.size()]);
    entry.results.push_back(sorted_by_key(results).flatten());
    return true;
  }

  std::map<std::string, Entry> entries_;
  std::vector<Entry*> order_;
};

}  // namespace

Ref<Layer> read_network(ConfigReader& config, const LayerOptions& common) {
  const Config entries = config.take("layers");
  const Config inputs = config.take("input_layers");
  const Config outputs = config.take("output_layers");
  Problems problems;
  problems.attempt([&] { config.finish(); });
  const GraphReader reader(entries, problems);
  return make<Network>(reader.listed_tensors(inputs), reader.listed_tensors(outputs),
                       without_freezing(common), reader.ancillary_tensors());
}

}  // namespace cornu::detail
