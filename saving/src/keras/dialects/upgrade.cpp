#include <algorithm>

#include "keras/dialects/dialects.h"
#include "keras/dialects/editing.h"

namespace cornu::detail::saving {
namespace {

// Options of Keras 2 that change no result, and that Keras 3 has dropped.
struct DroppedOptions {
  std::string_view classes;
  std::string_view options;
};

constexpr DroppedOptions kDroppedOptions[] = {
    {"SimpleRNN LSTM GRU RNN SimpleRNNCell LSTMCell GRUCell",
     "implementation input_dim input_length enable_caching_device"},
    {"DepthwiseConv1D DepthwiseConv2D SeparableConv1D SeparableConv2D",
     "groups kernel_initializer kernel_regularizer kernel_constraint"},
    {"Conv1DTranspose Conv2DTranspose Conv3DTranspose", "groups"},
    {"Embedding", "input_length sparse"},
    {"MultiHeadAttention", "query_shape key_shape value_shape"},
    {"BatchNormalization", "fused"},
    {"RandomBrightness RandomContrast RandomCrop RandomFlip RandomRotation RandomTranslation "
     "RandomZoom "
     "Dropout AlphaDropout GaussianDropout GaussianNoise SpatialDropout1D SpatialDropout2D "
     "SpatialDropout3D "
     "SimpleRNN LSTM GRU SimpleRNNCell LSTMCell GRUCell",
     "rng_type"},
};

// Legacy JSON wraps Python's tuples and TensorFlow's shapes.
void unwrap_sequences(Config& value) {
  for_each_child(value, &unwrap_sequences);
  if (is_among(class_of(value), "__tuple__ TensorShape") && value.contains("items")) {
    value = value.erase("items");
  }
}

// Keras 3 allows no slash in a name.
void upgrade_name(Config& holder) {
  Config* name = holder.find("name");
  if (name == nullptr || !name->is_string()) return;
  std::string text = name->string();
  std::ranges::replace(text, '/', '_');
  *name = text;
}

void upgrade_activation(Config& activation) {
  if (class_of(activation) == "function") activation = activation.erase("config");
  if (activation == Config("swish")) activation = "silu";
}

// Either Keras saves `tf.nn.softmax` under the name of its Python function.
void rename_tensorflow_activation(Config& object) {
  Config* activation = entry(object, "config").find("activation");
  if (activation == nullptr) return;
  const Config name = class_of(*activation) == "function" ? (*activation)["config"] : *activation;
  if (name == Config("softmax_v2")) *activation = "softmax";
  if (name == Config("log_softmax_v2")) *activation = "log_softmax";
}

// Early releases of Keras 2 had other names for two output modes. cornu 0.1.0 saved them too.
void rename_output_mode(Config& object) {
  if (!is_among(class_of(object), "CategoryEncoding IntegerLookup StringLookup TextVectorization"))
    return;
  Config* mode = entry(object, "config").find("output_mode");
  if (mode == nullptr) return;
  if (*mode == Config("binary")) *mode = "multi_hot";
  if (*mode == Config("tf-idf")) *mode = "tf_idf";
}

// A vocabulary that was given as a tensor is a list of Python's bytes.
void unwrap_tokens(Config& object) {
  Config* vocabulary = entry(object, "config").find("vocabulary");
  if (vocabulary == nullptr || !is_among(class_of(object), "StringLookup TextVectorization"))
    return;
  for_each_child(*vocabulary, [](Config& token) {
    if (token.get("class_name") != Config("__bytes__")) return;
    token = token.contains("value") ? token["value"] : token["config"]["value"];
  });
}

// A FeatureSpace leaves two private classes in the graph that it makes.
void rename_feature_space_class(Config& object) {
  const std::string name = class_of(object);
  if (!is_among(name, "TFDConcat TFDIdentity")) return;
  object.set("class_name", name == "TFDConcat" ? "Concatenate" : "Identity");
  for (const char* key : {"module", "registered_name"}) object.erase(key);
}

void upgrade_class(Config& layer) {
  const std::string name = class_of(layer);
  Config& config = entry(layer, "config");
  std::string_view successor = name;
  if (is_among(name, "BatchNormalizationV1 BatchNormalizationV2 SyncBatchNormalization")) {
    successor = "BatchNormalization";
  } else if (name == "ThresholdedReLU") {
    successor = "ReLU";
    rename(config, "theta", "threshold");
  } else if (name == "CuDNNLSTM" || name == "CuDNNGRU") {
    successor = name == "CuDNNLSTM" ? "LSTM" : "GRU";
    if (successor == "GRU") config.set("reset_after", true);
  } else if (name == "Model" && config.contains("output_layers")) {
    successor = "Functional";
  }
  layer.set("class_name", successor);
}

void upgrade_options(const std::string& name, Config& config) {
  for (const auto& [classes, options] : kDroppedOptions) {
    if (is_among(name, classes)) for_each_word(options, [&](auto key) { config.erase(key); });
  }
  for (const char* key : {"time_major", "dynamic"}) erase_if_equal(config, key, false);
  for (const char* key : kActivationKeys) {
    if (Config* activation = config.find(key)) upgrade_activation(*activation);
  }
  if (is_among(name, "GRU GRUCell") && !config.contains("reset_after")) {
    config.set("reset_after", false);
  }
  if (name == "LeakyReLU") rename(config, "alpha", "negative_slope");
  if (is_among(name, "BatchNormalization GroupNormalization")) {
    Config* axis = config.find("axis");
    if (axis != nullptr && axis->is_list() && axis->items().size() == 1) *axis = (*axis)[0];
  }
  if (name == "RandomContrast" && config.get("factor").is_number()) {
    config.set("factor", Config::list({config["factor"], config["factor"]}));
  }
  if (name == "InputLayer") {
    rename(config, "batch_input_shape", "batch_shape");
    rename(config, "input_dtype", "dtype");
    config.erase("trainable");
  }
}

// Any layer of Keras 2 can describe the model's input. Returns that input's config, or null.
Config take_input(Config& layer) {
  Config& config = entry(layer, "config");
  if (!config.is_dict() || class_of(layer) == "InputLayer" || is_operation(layer)) return {};
  const Config shape = config.erase("batch_input_shape");
  Config dtype = config.erase("input_dtype");
  if (const Config* own = config.find("dtype"); own != nullptr && own->is_string()) {
    const bool is_policy = own->string().starts_with("mixed");
    if (dtype.is_null() && !is_policy) dtype = *own;
    if (own->string().find("float") == std::string::npos) config.erase("dtype");
  }
  if (shape.is_null()) return {};
  const Config& name = config.get("name");
  return Config::dict({{"batch_shape", shape},
                       {"dtype", dtype.is_null() ? "float32" : dtype},
                       {"name", (name.is_string() ? name.string() : "layer") + "_input"}});
}

void upgrade_sequential(Config& model) {
  Config& config = entry(model, "config");
  if (config.is_list()) config = Config::dict({{"name", "sequential"}, {"layers", config}});
  std::vector<Config>& layers = entry(config, "layers").items();
  if (const Config input = layers.empty() ? Config() : take_input(layers[0]); !input.is_null()) {
    layers.insert(layers.begin(), object_config("InputLayer", input));
  }
  const Config* built_for = model.get("build_config").find("input_shape");
  if (built_for != nullptr && !config.contains("build_input_shape")) {
    config.set("build_input_shape", *built_for);
  }
}

void upgrade_object(Config& object, ModelFile& file) {
  if (class_of(object) == "Sequential") upgrade_sequential(object);
  Config& config = entry(object, "config");
  if (!config.is_dict()) return;
  if (is_among(class_of(object), "Policy PolicyV1")) {
    object = config["name"];
    return;
  }
  if (config.contains("name")) {
    upgrade_keras1_layer(object, file);
    upgrade_name(config);
    upgrade_name(object);
  } else {
    config.erase("dtype");  // An initializer's.
  }
  upgrade_class(object);
  const std::string name = class_of(object);
  upgrade_options(name, entry(object, "config"));

  // Keras 2's modules and shapes are not always Keras 3's. A layer is built by its first call.
  object.erase("module");
  if (object.contains("inbound_nodes")) object.erase("build_config");
  if (name == "Functional") upgrade_graph(entry(object, "config"));
}

// Turns Keras 2's option `time_major` into a rule of the layer's calls.
void move_time_major(Config& architecture) {
  for_each_call(architecture, [](Config& layer, Config&, Config& rules) {
    const Config& config = layer["config"];
    const bool is_set = config.get("time_major") == Config(true) ||
                        config.get("layer").get("config").get("time_major") == Config(true);
    if (is_set && is_among(class_of(layer), kRecurrentLayers)) rules.set("time_major", true);
  });
  for_each_call(architecture, [](Config& layer, Config&, Config& rules) {
    if (!rules.contains("time_major")) return;
    for_each_object(layer, [](Config& part) {
      if (part["config"].is_dict()) entry(part, "config").erase("time_major");
    });
  });
}

// cornu's format version 1 was written as Keras 3.15.1, with keys in the nodes where it computed
// something else. This turns those keys into call rules.
void migrate_format1(Config& architecture) {
  for_each_call(architecture, [](Config&, Config& node, Config& rules) {
    if (node.contains("fixed_training")) rules.set("default_training", {});
    if (!node.contains("mask_rules")) return;
    rules.set("intersects_masks", node["mask_rules"] == Config("keras2"));
    rules.set("ignores_mask", false).set("consumes_masks", false);
  });
}

void warn_if_untested(const std::string& file, const Release& writer) {
  const Release& newest = writer.is_keras3() ? kNewestKeras3 : kNewestKeras2;
  if (writer.version <= newest.version) return;
  warn(concat('"', file, "\" comes from ", to_string(writer), ", which is newer than any that ",
              "this cornu was tested with. It is computed as ", to_string(newest), " would."));
}

// Applies the table in versions.cpp. Warns if the writer is in doubt and the candidates would
// compute different things.
void follow_writer(ModelFile& file, const Writer& writer) {
  warn_if_untested(file.name, writer.assumed);
  if (writer.other == writer.assumed) return make_explicit(file.configs, writer.assumed);
  ModelConfigs otherwise = file.configs;
  make_explicit(otherwise, writer.other);
  make_explicit(file.configs, writer.assumed);
  const std::string layers = layers_that_differ(file.configs.architecture, otherwise.architecture);
  if (layers.empty()) return;
  warn(concat('"', file.name, "\" does not say whether ", to_string(writer.assumed), " or ",
              to_string(writer.other), " wrote it, and the two differ at ", layers,
              ". It is computed as the former would."));
}

}  // namespace

void upgrade(ModelFile& file, const std::string& version) {
  Config& architecture = file.configs.architecture;
  Config& compile = file.configs.compile;
  unwrap_sequences(architecture);
  unwrap_sequences(compile);
  for_each_object(architecture, &unwrap_tokens);
  const Writer writer = identify_writer(version, architecture);
  const bool before_keras3 = !writer.assumed.is_keras3();
  if (before_keras3) {
    for_each_object(architecture, [&](Config& object) { upgrade_object(object, file); });
    for_each_object(architecture, [](Config& object) { take_input(object); });
    move_time_major(architecture);
  }
  for_each_object(architecture, &rename_tensorflow_activation);
  for_each_object(architecture, &rename_output_mode);
  for_each_object(architecture, &rename_feature_space_class);
  if (compile == Config::dict()) compile = {};
  if (!compile.is_null()) upgrade_compile_config(compile, architecture, before_keras3);

  if (architecture.get("written_by") == Config("cornu")) {
    undo_lowering(architecture);
    undo_lowering(compile);
  } else {
    migrate_format1(architecture);
    follow_writer(file, writer);
  }
}

}  // namespace cornu::detail::saving
