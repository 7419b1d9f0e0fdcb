// The registry of layer classes, and the config of one layer.

#include "network/serialization.h"

#include <algorithm>
#include <map>

#include "core/families.h"
#include "core/layer_state.h"
#include "core/override.h"
#include "core/trees.h"
#include "cornu/framework/internal/checks.h"
#include "cornu/framework/internal/registry.h"
#include "cornu/layers/rnn.h"
#include "cornu/layers/sequential.h"
#include "network/activation_layers.h"
#include "network/graph_config.h"

namespace cornu {
namespace detail {
namespace {

Ref<Layer> read_input_layer(ConfigReader& config, const LayerOptions& common) {
  // A sparse input gives the same results when it is dense, and so does an optional one if given.
  config.ignore({"sparse", "optional"});
  config.expect("ragged", false);
  const auto shape = config.take<std::optional<Shape>>("batch_shape");
  if (!shape) throw ValueError("expected a `batch_shape`");
  return make<InputLayer>(
      TensorSpec{*shape, common.dtype.value_or(DType::float32).variable_dtype()}, common);
}

class LayerRegistry {
 public:
  static LayerRegistry& instance() {
    static LayerRegistry registry;
    return registry;
  }

  void add(LayerClass entry) {
    by_type_.add(entry.type->name(), entry);
    by_name_.add(entry.name, entry);
  }

  std::optional<LayerClass> find(const std::type_info& type) const {
    // Classes in the unnamed namespaces of two files can have one name.
    std::optional<LayerClass> entry = by_type_.find(type.name());
    return entry && *entry->type == type ? entry : std::nullopt;
  }

  const Registry<LayerClass>& by_name() const { return by_name_; }

 private:
  LayerRegistry() {
    for (LayerClass& entry : keras_layers()) add(std::move(entry));
    add({"InputLayer", &typeid(InputLayer), read_input_layer, options_of<Layer>, "keras.layers"});
    add({"Sequential", &typeid(Sequential), read_sequential, options_of<Layer>, "keras"});
    add({"Functional", &typeid(Network), read_network, options_of<Layer>,
         "keras.src.models.functional"});
  }

  Registry<LayerClass> by_name_{"layer"};
  Registry<LayerClass> by_type_{"layer"};
};

/// The class that a serialized layer names. A user's may be registered with or without a package.
LayerClass class_for(const Config& config) {
  const std::string& name = config["class_name"].string();
  const Config& registered = config.get("registered_name");
  const Registry<LayerClass>& catalog = LayerRegistry::instance().by_name();
  const std::string& full_name = registered.is_string() ? registered.string() : name;
  if (std::optional<LayerClass> entry = catalog.find(full_name)) return *std::move(entry);

  const Config& module = config.get("module");
  const bool is_users = full_name != name || name != without_package(name) ||
                        (module.is_string() && module.string().find("keras") == std::string::npos);
  for (const std::string& known : catalog.names()) {
    if (without_package(known) != without_package(name)) continue;
    LayerClass entry = catalog.at(known);
    if (!is_users || entry.module.empty()) return entry;
  }
  if (name == "GroupedQueryAttention" && !is_users) return catalog.at("GroupQueryAttention");
  if (name == "StringLookup" || name == "TextVectorization") {
    throw UnsupportedError("layers on strings are not supported. Turn the text into integer ids ",
                           "first, and save the model that takes those.");
  }
  if (name == "TFOpLambda" || name == "SlicingOpLambda" || name == "TensorFlowOpLayer") {
    const Config& options = config.get("config");
    const Config& function =
        options.contains("function") ? options["function"] : options.get("node_def").get("op");
    throw UnsupportedError("the TensorFlow op ", function, " is not supported");
  }
  throw UnsupportedError("this class is unknown.", suggestion(name, catalog.names()),
                         " Write it in C++ and call register_layer<YourClass>(\"", full_name,
                         "\") first.");
}

Config policy_config(const DTypePolicy& policy) {
  return keras_object("keras", "DTypePolicy", Config::dict({{"name", to_string(policy)}}));
}

LayerOptions take_common_options(ConfigReader& config) {
  LayerOptions common;
  common.name = config.take<std::optional<std::string>>("name").value_or("");
  common.trainable = config.take<std::optional<bool>>("trainable").value_or(true);
  const Config dtype = config.take("dtype");
  if (const Config& mode = dtype.get("config").get("mode"); !mode.is_null()) {
    throw UnsupportedError("it is quantized to ", mode, ", which is not supported. In Keras, save ",
                           "the model before calling quantize().");
  }
  if (!dtype.is_null()) common.dtype = (dtype.is_dict() ? dtype["config"]["name"] : dtype).string();
  common.activity_regularizer = config.take<Regularizer>("activity_regularizer");
  config.expect("autocast", true);
  return common;
}

/// Symbolic inputs for a shape, or for a list or dictionary of shapes.
Tree inputs_for(const Config& shapes, DType dtype) {
  if (shapes.is_null()) return {};
  if (shapes.is_dict()) {
    std::vector<std::pair<std::string, Tree>> entries;
    for (const auto& [key, shape] : shapes.entries())
      entries.emplace_back(key, inputs_for(shape, dtype));
    return Tree::dict(entries);
  }
  if (std::ranges::none_of(shapes.items(), &Config::is_list)) {
    Shape shape;
    from_config(shapes, shape);
    return placeholder({shape, dtype});
  }
  std::vector<Tree> items;
  for (const Config& shape : shapes.items()) items.push_back(inputs_for(shape, dtype));
  return items;
}

Config shapes_config(const Tree& inputs) {
  if (inputs.is_tensor()) return to_config(inputs.tensor().shape());
  if (!inputs.is_list() && !inputs.is_dict()) return {};
  Config shapes = inputs.is_dict() ? Config::dict() : Config::list();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs.is_dict()) {
      shapes.set(inputs.keys()[i], shapes_config(inputs[i]));
    } else {
      shapes.items().push_back(shapes_config(inputs[i]));
    }
  }
  return shapes;
}

/// The shapes for which a layer was built. Within a model, the model's own calls build it.
Config build_config(const LayerState& state) {
  const std::vector<std::string>& names = state.traits.input_names;
  const Config shapes = shapes_config(state.build_inputs);
  // Keras builds a cell from the shape of its input alone, without those of the states.
  const bool is_cell =
      dynamic_cast<const RNNCell*>(&state.layer) != nullptr && state.build_inputs.is_list();
  if (names.empty()) return Config::dict({{"input_shape", is_cell ? shapes[0] : shapes}});
  Config named = Config::dict();
  for (std::size_t i = 0; i < std::min(names.size(), shapes.items().size()); ++i) {
    named.set(names[i] + "_shape", shapes[i]);
  }
  return Config::dict({{"shapes_dict", named}});
}

void build_from_config(Layer& layer, const Config& config) {
  Config shapes = config.get("input_shape");
  if (const Config* named = config.find("shapes_dict")) {
    shapes = Config::list();
    for (const std::string& name : LayerState::of(layer).traits.input_names) {
      if (const Config* shape = named->find(name + "_shape")) shapes.items().push_back(*shape);
    }
    if (shapes.items().empty()) return;
  }
  if (!shapes.is_null()) build_from_shapes(layer, shapes);
}

/// The layers that the outermost `serialize_layer` has met, each with an id and how often it came.
struct Written {
  std::map<const Layer*, std::int64_t> ids;
  std::vector<int> counts;

  std::int64_t note(const Layer& layer) {
    const auto [place, is_new] = ids.emplace(&layer, std::ssize(counts));
    if (is_new) counts.push_back(0);
    ++counts[place->second];
    return -1 - place->second;  // Python's ids, which may linger in a config, are positive.
  }

  /// Keeps only the ids of the layers that came more than once.
  void drop_single_ids(Config& config) const {
    if (config.is_list()) {
      for (Config& item : config.items()) drop_single_ids(item);
    }
    if (!config.is_dict()) return;
    if (const Config* id = config.find(kSharedId); id != nullptr && id->is_number()) {
      const std::int64_t index = -1 - id->integer();
      if (index >= 0 && index < std::ssize(counts) && counts[index] == 1) config.erase(kSharedId);
    }
    for (const auto& entry : config.entries()) drop_single_ids(*config.find(entry.first));
  }
};

thread_local Written* written = nullptr;

Config write_layer(const Layer& layer) {
  const std::string label = concat(layer.class_name(), " \"", layer.name(), '"');
  const std::optional<LayerClass> entry = LayerRegistry::instance().find(typeid(layer));
  if (!entry) {
    throw UnsupportedError(label, ": a file can hold only registered classes. Call register_layer<",
                           layer.class_name(), ">(\"", layer.class_name(),
                           "\") first, or save the weights alone with save_weights().");
  }
  if (entry->reads_only_options && !LayerState::of(layer).recipe.has_only_options) {
    throw UnsupportedError(label, ": a file would lose the arguments that it was made with. Make ",
                           "them its Options, or give register_layer a function that reads them.");
  }
  try {
    Config config = keras_object(entry->module, without_package(entry->name), layer.get_config());
    if (entry->module.empty()) config.set("module", nullptr);
    if (entry->module.empty() || entry->name == "Functional")
      config.set("registered_name", entry->name);
    // Keras 3.16 builds a sequential model from this alone.
    if (const Config* shape = config["config"].find("build_input_shape")) {
      config.set("build_config", Config::dict({{"input_shape", *shape}}));
    }
    return config.set(kSharedId, written->note(layer));
  } catch (const ProblemList&) {
    throw;
  } catch (Error& error) {
    error.add_context(label);
    throw;
  }
}

Ref<Layer> read_new_layer(const Config& config) {
  const Config& name = config.get("config").get("name");
  const std::string label = concat(without_package(config["class_name"].string()), " \"",
                                   name.is_string() ? name.string() : "", '"');
  try {
    const LayerClass entry = class_for(config);
    return read_with_activation_layers(config, [&](Config options) {
      ConfigReader reader(std::move(options));
      const LayerOptions common = take_common_options(reader);
      Ref<Layer> layer = entry.read(reader, common);
      reader.finish();
      if (!common.trainable) LayerState::of(*layer).set_own_trainable(false);
      return layer;
    });
  } catch (const ProblemList&) {
    throw;
  } catch (Error& error) {
    if (!std::string_view(error.what()).starts_with(label)) error.add_context(label);
    throw;
  }
}

/// The layers that the outermost `deserialize_layer` has read, so that each is made once.
class SharedLayers {
 public:
  Ref<Layer> read(const Config& config) {
    const Config& id = config.get(kSharedId);
    const std::string key = config["class_name"].string() + config["config"].get("name").to_json();
    if (id.is_null()) return unmarked_[key] = read_new_layer(config);
    Ref<Layer>& shared = by_id_[id.integer()];
    // Keras loses the id of a first appearance that lies within a nested model.
    if (!shared && id.integer() > 0) shared = unmarked_[key];
    if (!shared) shared = read_new_layer(config);
    return shared;
  }

 private:
  std::map<std::int64_t, Ref<Layer>> by_id_;
  std::map<std::string, Ref<Layer>> unmarked_;  ///< By class and name.
};

thread_local SharedLayers* shared_layers = nullptr;

std::string listing(const std::vector<std::string>& lines) {
  if (lines.size() == 1) return lines[0];
  std::string text = concat("there are ", lines.size(), " problems:");
  for (const std::string& line : lines) text += "\n  - " + line;
  return text;
}

}  // namespace

ProblemList::ProblemList(std::vector<std::string> lines)
    : UnsupportedError(listing(lines)), lines_(std::move(lines)) {}

void Problems::attempt(FunctionRef<void()> action) {
  try {
    action();
  } catch (const ProblemList& inner) {
    lines_.insert(lines_.end(), inner.lines().begin(), inner.lines().end());
  } catch (const Error& error) {
    lines_.emplace_back(error.what());
  }
}

void Problems::report() const {
  if (!lines_.empty()) throw ProblemList(lines_);
}

void build_from_shapes(Layer& layer, const Config& shapes) {
  LayerState::of(layer).build_all_for(inputs_for(shapes, layer.dtype()));
}

void register_layer_class(LayerClass entry) { LayerRegistry::instance().add(std::move(entry)); }

std::string layer_class_name(const std::type_info& type) {
  const std::optional<LayerClass> entry = LayerRegistry::instance().find(type);
  return entry ? entry->name : class_name_of(type);
}

}  // namespace detail

Config Layer::get_config() const {
  Config config = Config::dict({{"name", name()},
                                {"trainable", trainable()},
                                {"dtype", detail::policy_config(dtype_policy())}});
  if (state_->activity_regularizer) {
    config.set("activity_regularizer", state_->activity_regularizer.get_config());
  }
  const auto entry = detail::LayerRegistry::instance().find(typeid(*this));
  if (entry) config.update(entry->options(*this));
  detail::write_activation_layers(*this, config);
  return config;
}

std::vector<std::string> registered_layers() {
  return detail::LayerRegistry::instance().by_name().names();
}

Config serialize_layer(const Layer& layer) {
  if (detail::written != nullptr) return detail::write_layer(layer);
  detail::Written written;
  const detail::Override outermost(detail::written, &written);
  Config config = detail::write_layer(layer);
  written.drop_single_ids(config);
  const detail::LayerState& state = detail::LayerState::of(layer);
  if (!state.build_inputs.is_none() && dynamic_cast<const Network*>(&layer) == nullptr) {
    config.set("build_config", detail::build_config(state));
  }
  // Tells the reader of a file that all is explicit, so that no release of Keras has a say.
  return config.set("written_by", "cornu");
}

Ref<Layer> deserialize_layer(const Config& config) {
  if (detail::shared_layers == nullptr) {
    detail::SharedLayers shared;
    const detail::Override outermost(detail::shared_layers, &shared);
    Ref<Layer> layer = deserialize_layer(config);
    if (!layer->built()) detail::build_from_config(*layer, config.get("build_config"));
    return layer;
  }
  return detail::shared_layers->read(config);
}

}  // namespace cornu
