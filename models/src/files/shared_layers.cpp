#include "files/shared_layers.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "cornu/framework/internal/registry.h"
#include "cornu/framework/internal/variable_body.h"
#include "cornu/layers/network.h"
#include "files/keras_view.h"

// Most releases of Keras write a layer that two models share into an .h5 file twice, with nothing
// to link the copies. They agree in name, class, config and every bit of their weights. But so can
// two separate layers that were made alike, so such duplicates are merged only on further evidence.

namespace cornu::detail::saving {
namespace {

// One mention of a layer in the architecture.
struct Entry {
  Config* object = nullptr;  // With the keys "class_name" and "config".
  const Layer* layer = nullptr;
  std::size_t holder = 0;  // The entry of the model or wrapper around it. The root's is 0.

  const Config& config() const { return (*object)["config"]; }
};

// Two entries that may be one layer.
struct Pair {
  std::size_t first = 0;
  std::size_t second = 0;
};

using Entries = std::vector<Entry>;
using Pairs = std::vector<Pair>;

bool is_model(const Entry& entry) { return dynamic_cast<const Network*>(entry.layer) != nullptr; }

std::vector<Config*> held_objects(Config& object) {
  Config& config = *object.find("config");
  std::vector<Config*> held;
  if (Config* layers = config.find("layers"); layers != nullptr && layers->is_list()) {
    for (Config& layer : layers->items()) held.push_back(&layer);
  }
  if (object["class_name"] == Config("Bidirectional")) return held;  // It copies its layer.
  for (const char* key : {"layer", "cell"}) {
    if (Config* wrapped = config.find(key)) held.push_back(wrapped);
  }
  return held;
}

// The root, and every layer within it that has weights. A holder comes before what it holds.
Entries list_entries(Config& architecture, const Layer& root) {
  Entries entries = {{&architecture, &root}};
  for (std::size_t i = 0; i < entries.size(); ++i) {
    std::map<std::string, const Layer*> by_name;
    for (const Ref<Layer>& layer : entries[i].layer->layers()) by_name[layer->name()] = layer.get();
    for (Config* object : held_objects(*entries[i].object)) {
      const Config& name = object->get("config").get("name");
      const auto found = name.is_string() ? by_name.find(name.string()) : by_name.end();
      if (found == by_name.end() || found->second->weights().empty()) continue;
      entries.push_back({object, found->second, i});
    }
  }
  return entries;
}

// Pairs each layer with the first other of the same name, class and config that `accepts`.
Pairs find_duplicates(const Entries& entries, FunctionRef<bool(Pair)> accepts) {
  Pairs pairs;
  std::map<std::string, std::vector<std::size_t>> by_name;
  for (std::size_t i = 1; i < entries.size(); ++i) {
    const Layer& layer = *entries[i].layer;
    if (is_model(entries[i])) continue;  // Its layers stand for it.
    std::vector<std::size_t>& earlier = by_name[layer.name()];
    if (std::ranges::any_of(earlier, [&](auto j) { return entries[j].layer == &layer; })) continue;
    const auto first = std::ranges::find_if(earlier, [&](std::size_t j) {
      return entries[j].layer->class_name() == layer.class_name() &&
             entries[j].config() == entries[i].config() &&
             std::ranges::equal(entries[j].layer->weights(), layer.weights(), {}, &Variable::shape,
                                &Variable::shape) &&
             accepts({j, i});
    });
    if (first != earlier.end()) pairs.push_back({*first, i});
    earlier.push_back(i);
  }
  return pairs;
}

void record_as_shared(const Entries& entries, const Pairs& pairs) {
  std::map<const Layer*, std::int64_t> ids;  // Negative, like cornu's own and unlike Python's.
  for (const auto& [first, second] : pairs) {
    const auto id = ids.try_emplace(entries[first].layer, -1 - static_cast<std::int64_t>(first));
    ids[entries[second].layer] = id.first->second;
  }
  // Inner entries first, since setting a key can move all that an object holds.
  for (const Entry& entry : entries | std::views::reverse) {
    const auto id = ids.find(entry.layer);
    if (id != ids.end()) entry.object->set("shared_object_id", id->second);
  }
}

// For a file with fewer arrays than the model has weights: the duplicates whose weights it may hold
// only once. A legacy file deduplicates within each of the root's layers, and any other file
// throughout.
Pairs stored_once(const Entries& entries, const SavedWeights& saved) {
  const auto outermost = [&](std::size_t i) {
    while (entries[i].holder != 0) i = entries[i].holder;
    return entries[i].layer;
  };
  return find_duplicates(entries, [&](Pair pair) {
    if (!saved.is_legacy) return true;
    const Layer* const model = outermost(pair.first);
    const auto listed = std::ranges::find(saved.layers, model->name(), &SavedLayer::name);
    return model == outermost(pair.second) && listed != saved.layers.end() &&
           listed->arrays.size() < model->weights().size();
  });
}

// Whether `name` is `stem` with at most a number after it.
bool is_numbered(const std::string& name, const std::string& stem) {
  return name.starts_with(stem) &&
         name.find_first_not_of("_0123456789", stem.size()) == std::string::npos;
}

// Keras 3's `clone_model` names an input layer after the original's tensor.
bool is_clone(const Entry& model) {
  const Config& layers = model.config().get("layers");
  return layers.is_list() && std::ranges::any_of(layers.items(), [](const Config& layer) {
           const Config& name = layer.get("config").get("name");
           return name.is_string() && is_numbered(name.string(), "keras_tensor");
         });
}

bool has_seed(const Config& value) {
  if (value.is_list()) return std::ranges::any_of(value.items(), has_seed);
  return value.is_dict() &&
         (!value.get("seed").is_null() ||
          std::ranges::any_of(value.entries(), has_seed, &Config::Entry::second));
}

std::vector<std::string> weighted_layer_names(const Layer& holder) {
  std::vector<std::string> names;
  for (const Ref<Layer>& layer : holder.layers()) {
    if (!layer->weights().empty()) names.push_back(layer->name());
  }
  return names;
}

// Decides which duplicates in a legacy file are one shared layer.
class SharingDetector {
 public:
  SharingDetector(const Entries& entries, const SavedWeights& saved, Config optimizer,
                  std::vector<Assignment> weights)
      : entries_(entries),
        saved_(saved),
        optimizer_(std::move(optimizer)),
        weights_(std::move(weights)) {}

  Pairs shared_pairs() const {
    Pairs equal = find_duplicates(
        entries_, [&](Pair pair) { return could_be_unrecorded(pair) && are_equal(pair); });
    if (equal.empty() || saved_.sharing == Sharing::named) return equal;

    const auto those = [&](auto holds) {
      Pairs chosen;
      std::ranges::copy_if(equal, std::back_inserter(chosen), holds);
      return chosen;
    };
    const auto is_likely = [&](Pair pair) { return !is_equal_by_construction(pair); };
    Pairs likely = those(is_likely);
    if (!has_slots(saved_) || slots_fit(likely)) return likely;
    // A shared layer has its slots once, which settles the matter for layers that train.
    for (const bool are_shared : {true, false}) {
      Pairs chosen = those([&](Pair pair) { return trains(pair) ? are_shared : is_likely(pair); });
      if (slots_fit(chosen)) return chosen;
    }
    return likely;
  }

 private:
  const SavedArray& array_of(const Variable& weight) const {
    return std::ranges::find(weights_, weight, &Assignment::variable)->source;
  }

  bool trains(Pair pair) const {
    return !entries_[pair.first].layer->trainable_variables().empty();
  }

  // Whether the file would not have recorded this pair as shared even if it were.
  bool could_be_unrecorded(Pair pair) const {
    const auto is_wrapped = [&](std::size_t i) { return !is_model(entries_[entries_[i].holder]); };
    return saved_.sharing != Sharing::recorded_in_models || is_wrapped(pair.first) ||
           is_wrapped(pair.second);
  }

  bool are_equal(Pair pair) const {
    return std::ranges::equal(entries_[pair.first].layer->weights(),
                              entries_[pair.second].layer->weights(),
                              [&](const Variable& a, const Variable& b) {
                                if (array_of(a).name != array_of(b).name) return false;
                                const Tensor values[] = {array_of(a).read(), array_of(b).read()};
                                return std::ranges::equal(values[0].bytes(), values[1].bytes());
                              });
  }

  // Whether the pair could be equal without being shared: as clones, or by a seed or a constant
  // initializer.
  bool is_equal_by_construction(Pair pair) const {
    Pair holders = pair;
    do {
      holders = {entries_[holders.first].holder, entries_[holders.second].holder};
    } while (holders.first != holders.second &&
             entries_[holders.first].config() == entries_[holders.second].config());
    const Entry& a = entries_[holders.first];
    const Entry& b = entries_[holders.second];
    const bool are_two = holders.first != holders.second;
    // Models that differ only in their names come from `clone_model`, or from one file.
    const Config& layers = a.config().get("layers");
    if (are_two && layers.is_list() && layers == b.config().get("layers")) return true;

    if (trains(pair) && has_taken_steps()) return false;  // Training sets two layers apart.

    // Whoever wanted to share all of a model would have called that model twice.
    const std::vector<std::string> names = weighted_layer_names(*a.layer);
    if (are_two && names == weighted_layer_names(*b.layer) &&
        (names.size() > 1 || is_clone(a) || is_clone(b))) {
      return true;
    }
    const Entry& entry = entries_[pair.first];
    // Keras gives out a default name only once.
    if (is_numbered(entry.layer->name(), snake_case(entry.layer->class_name()))) return false;
    return has_seed(entry.config()) ||
           std::ranges::all_of(entry.layer->weights(), [&](auto& w) { return is_constant(w); });
  }

  bool is_constant(const Variable& weight) const {
    const std::vector<float> values = array_of(weight).read().to_vector();
    return std::ranges::adjacent_find(values, std::not_equal_to()) == values.end();
  }

  bool has_taken_steps() const {
    try {
      return !saved_.optimizer.empty() && saved_.optimizer[0].spec.shape.rank() == 0 &&
             saved_.optimizer[0].read().item<double>() > 0;
    } catch (const FileError&) {
      return false;
    }
  }

  // Whether the optimizer's state fits the model in which `pairs` are joined.
  bool slots_fit(const Pairs& pairs) const {
    std::map<const VariableBody*, Variable> firsts;
    const auto join = [&](Variable& weight) {
      const auto found = firsts.find(&VariableBody::of(weight));
      if (found != firsts.end()) weight = found->second;
    };
    for (const auto& [first, second] : pairs) {
      std::vector<Variable> kept = entries_[first].layer->weights();
      std::ranges::for_each(kept, join);
      const std::vector<Variable> replaced = entries_[second].layer->weights();
      for (std::size_t i = 0; i < kept.size(); ++i)
        firsts[&VariableBody::of(replaced[i])] = kept[i];
    }
    const Layer& root = *entries_[0].layer;
    ModelVariables variables = variables_like(saved_, root, LayerMatching::by_name);
    for (LayerWeights& layer : variables.layers) std::ranges::for_each(layer.weights, join);
    std::vector<Variable> trained;
    for (Variable weight : root.trainable_variables()) {
      join(weight);
      if (std::ranges::find(trained, weight) == trained.end()) trained.push_back(weight);
    }
    try {
      OptimizerSpec spec;
      from_config(optimizer_, spec);
      const Ref<Optimizer> optimizer = spec.resolve();
      if (!optimizer) return false;
      optimizer->build(trained);
      variables.optimizer = optimizer.get();
      variables.optimizer_config = describe_optimizer(optimizer);
      return match_optimizer(saved_, variables, weights_, SlotCoverage::all).has_value();
    } catch (const Error&) {
      return false;  // An optimizer that cornu lacks tells nothing.
    }
  }

  const Entries& entries_;
  const SavedWeights& saved_;
  Config optimizer_;
  std::vector<Assignment> weights_;
};

}  // namespace

Ref<Layer> make_with_shared_layers(ModelFile& file, const SavedWeights& saved,
                                   FunctionRef<Ref<Layer>()> make) {
  Ref<Layer> root = make();
  // An architecture in JSON records no sharing either, whatever the layout of its weights.
  const bool is_recorded = saved.sharing == Sharing::recorded && (saved.is_legacy || file.weights);
  if (is_recorded || !root->built()) return root;
  Entries entries = list_entries(file.configs.architecture, *root);
  if (find_duplicates(entries, [](Pair) { return true; }).empty()) return root;

  const auto join = [&](const Pairs& pairs) {
    if (pairs.empty()) return;
    record_as_shared(entries, pairs);
    root = nullptr;  // Frees the weights before the next are made.
    root = make();
    entries = list_entries(file.configs.architecture, *root);
  };
  const auto matched = [&] {
    return try_matching(saved, variables_like(saved, *root, LayerMatching::by_name));
  };
  if (!matched()) join(stored_once(entries, saved));
  std::optional<std::vector<Assignment>> weights = matched();
  if (weights && saved.is_legacy) {
    const Config& optimizer = file.configs.compile.get("optimizer");
    const Pairs shared =
        SharingDetector(entries, saved, optimizer, *std::move(weights)).shared_pairs();
    join(shared);
  }
  return root;
}

}  // namespace cornu::detail::saving
