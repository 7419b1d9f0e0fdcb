// Lowers the options that only cornu has to equivalents that Keras can load. A rewritten object
// keeps its original under a key that Keras ignores, so cornu reads back exactly what it saved. An
// equivalent takes the position of its original and has no weights, so the layers keep their order.

#include "keras/dialects/dialects.h"
#include "keras/dialects/editing.h"

namespace cornu::detail::saving {
namespace {

constexpr std::string_view kOriginalKey = "cornu_object";

// Gives `object` the class and config of `other`. It keeps its name and connections in the network.
void replace_definition(Config& object, const Config& other) {
  for (const char* key : {"module", "class_name", "config", "registered_name"}) {
    object.erase(key);
    if (other.contains(key)) object.set(key, other[key]);
  }
}

Config keras_layer(std::string_view class_name, Config config) {
  return object_config(class_name, std::move(config)).set("module", "keras.layers");
}

Config pipeline(const Config& name, std::vector<Config> layers) {
  return keras_layer("Pipeline",
                     Config::dict({{"name", name}, {"layers", Config::list(std::move(layers))}}));
}

// A `Pipeline` tells its layers that they are training unless it was told otherwise, and in Keras
// 3.16 that flag reaches all later layers. An `Activation` takes no flag, and so passes none on.
Config without_flag(Config layer, const Config& dtype) {
  return keras_layer("Activation",
                     Config::dict({{"activation", std::move(layer)}, {"dtype", dtype}}));
}

// clip(0.2 x + 0.5, 0, 1). Keras 3 takes a layer wherever it takes an activation.
Config old_hard_sigmoid(const Config& dtype) {
  return pipeline(
      {},
      {keras_layer("Rescaling", Config::dict({{"scale", 0.2}, {"offset", 0.5}, {"dtype", dtype}})),
       keras_layer("ReLU", Config::dict({{"max_value", 1.0}, {"dtype", dtype}}))});
}

// A model that mirrors the end of each axis of a batch of images. No layer does that.
Config mirrored_ends(const Config& widths, const Config& dtype) {
  Config model = Config::from_json(R"({
    "module": "keras.src.models.functional", "class_name": "Functional", "registered_name": "Functional",
    "config": {"name": "mirror", "trainable": true, "input_layers": ["images", 0, 0], "output_layers": ["pad", 0, 0], "layers": [
      {"module": "keras.layers", "class_name": "InputLayer", "name": "images", "inbound_nodes": [],
       "config": {"name": "images", "batch_shape": [null, null, null, null]}},
      {"module": "keras.src.ops.numpy", "class_name": "Pad", "registered_name": "Pad", "name": "pad",
       "config": {"name": "pad", "mode": "symmetric"},
       "inbound_nodes": [{"kwargs": {}, "args": [{"class_name": "__keras_tensor__",
         "config": {"shape": [null, null, null, null], "dtype": "float32", "keras_history": ["images", 0, 0]}}]}]}]}})");
  std::vector<Config>& layers = entry(entry(model, "config"), "layers").items();
  if (dtype.get("config").get("name") == Config("float64"))
    entry(layers[0], "config").set("dtype", "float64");
  entry(layers[1], "config").set("pad_width", widths);
  return model;
}

// Bilinear upsampling without half-pixel centres: repeats each pixel n times, then averages each
// pixel with the n - 1 after it.
Config asymmetric_upsampling(const Config& config) {
  const Config& size = config["size"];
  std::vector<Config> widths(4, Config::list({0, 0}));
  const std::size_t rows = config["data_format"] == Config("channels_first") ? 2 : 1;
  for (const std::size_t i : {0, 1}) widths[rows + i] = Config::list({0, size[i].integer() - 1});
  const auto with_format = [&](Config own) {
    return own.set("data_format", config["data_format"]).set("dtype", config["dtype"]);
  };
  return pipeline(
      config["name"],
      {keras_layer("UpSampling2D", with_format(Config::dict({{"size", size}}))),
       without_flag(mirrored_ends(Config::list(widths), config["dtype"]), config["dtype"]),
       keras_layer("AveragePooling2D",
                   with_format(Config::dict({{"pool_size", size}, {"strides", 1}})))});
}

// A `RandomCrop` that resizes at inference, as a crop followed by a resizing. Keras 3's crop does
// nothing at inference, and in training the resizing has nothing left to do.
Config crop_that_resizes(const Config& config) {
  Config resizing = Config::dict({{"crop_to_aspect_ratio", true}});
  for_each_word("height width data_format dtype",
                [&](auto key) { resizing.set(key, config[key]); });
  return pipeline(config["name"],
                  {without_flag(keras_layer("RandomCrop", config), config["dtype"]),
                   without_flag(keras_layer("Resizing", resizing), config["dtype"])});
}

// Drops the options that choose between two releases' formulas, since no Keras has them. Each
// reader then uses its own formula, and `warn_of_incompatibilities` reports where that differs.
void drop_formula_options(Config& config) {
  for_each_word(kFormulaOptions, [&](std::string_view key) { config.erase(key); });
  for (const char* key : kActivationKeys) {
    if (config.get(key) == Config(kOldSparsemax)) config.set(key, "sparsemax");
  }
}

// Keras 3 finds the weights of a model by its place among those of its class, so there the
// `network` of ops must stay within a `Lambda`. That takes it as its function, even in safe mode.
void lower_lambda(Config& lambda, const Config& network, const Release& reader) {
  if (!reader.is_keras3()) return replace_definition(lambda, network);
  entry(lambda, "config").set("function", network).erase("expression");
}

void rewrite_for_keras3(Config& object, Problems& problems) {
  if (is_tensorflow_operation(object)) {
    problems.push_back(describe_layer(object) + ": an operation that only Keras 2 has");
  }
  Config& config = entry(object, "config");
  for (const char* key : kActivationKeys) {
    if (config.get(key) == Config(kOldHardSigmoid))
      config.set(key, old_hard_sigmoid(config.get("dtype")));
  }
  if (config.get("interpolation") == Config("asymmetric_bilinear")) {
    replace_definition(object, asymmetric_upsampling(config));
  } else if (class_of(object) == "RandomCrop" && object.get("module").is_string() &&
             config.erase("resize_at_inference").is_null()) {
    replace_definition(object, crop_that_resizes(config));
  }
}

void rewrite_for_keras2(Config& object, Problems& problems) {
  Config& config = entry(object, "config");
  for (const char* key : kActivationKeys) {
    if (config.get(key) == Config("hard_sigmoid")) {
      problems.push_back(concat(describe_layer(object), ": Keras 3's ", key, " \"hard_sigmoid\""));
    }
    if (config.get(key) == Config(kOldHardSigmoid)) config.set(key, "hard_sigmoid");
  }
  if (config.get("mask_mode") == Config("replace") &&
      is_among(class_of(object), "Softmax MultiHeadAttention")) {
    config.set(robust_masking_key(class_of(object)), true);
  }
  if (class_of(object) == "AUC" && config.get("curve") == Config("PRGAIN"))
    config.set("curve", "PR_GAIN");
  if (config.get("interpolation") == Config("asymmetric_bilinear")) {
    problems.push_back(describe_layer(object) + ": the interpolation \"asymmetric_bilinear\"");
  }
}

// Handles the call rules that change every result: writes them as options if `reader` has those,
// and reports a problem if not.
void check_calls(Config& architecture, const Release& reader, Problems& problems) {
  for_each_call(architecture, [&](Config& layer, Config& node, Config& rules) {
    if (!is_among(class_of(layer), kRecurrentLayers)) return;
    const auto refuse = [&](const char* what) { problems.push_back(describe_layer(layer) + what); };
    const bool resumes = rules.get("resumes_state") == Config(true);
    const bool is_time_major = rules.get("time_major") == Config(true);
    if (reader.is_keras3()) {
      if (resumes) refuse(": it is stateful, and takes its initial state only for the first batch");
      if (is_time_major) refuse(": time_major");
      return;
    }
    for_each_object(layer, [&](Config& part) {
      if (!part["config"].contains("stateful")) return;
      if (is_time_major) entry(part, "config").set("time_major", true);
      if (!resumes && part["config"]["stateful"] == Config(true) &&
          node.get("kwargs").contains("initial_state")) {
        refuse(": it is stateful, and takes its initial state for every batch");
      }
    });
  });
}

}  // namespace

void lower_for_reader(ModelConfigs& configs, const Release& reader, Problems& problems) {
  if (reader.is_keras3() && !configs.with_explicit_calls.is_null()) {
    Config original = Config::dict();
    replace_definition(original, configs.architecture);
    replace_definition(configs.architecture, configs.with_explicit_calls);
    configs.architecture.set(kOriginalKey, std::move(original));
  }
  for (Config* part : {&configs.architecture, &configs.compile}) {
    for_each_object(*part, [&](Config& object) {
      if (!object["config"].is_dict() || is_among(class_of(object), "Functional Sequential"))
        return;
      const Config network =
          class_of(object) == "Lambda" ? entry(object, "config").erase("network") : Config();
      Config original = Config::dict();
      replace_definition(original, object);
      if (!network.is_null()) {
        lower_lambda(object, network, reader);
      } else if (reader.is_keras3()) {
        rewrite_for_keras3(object, problems);
      } else {
        rewrite_for_keras2(object, problems);
      }
      if (object.get("module").is_string()) drop_formula_options(entry(object, "config"));
      if (object["config"] != original["config"]) object.set(kOriginalKey, std::move(original));
    });
  }
  check_calls(configs.architecture, reader, problems);
}

bool is_lowered_lambda(const Config& layer) {
  return class_of(layer.get(kOriginalKey)) == "Lambda";
}

void undo_lowering(Config& config) {
  if (config.contains(kOriginalKey)) replace_definition(config, config.erase(kOriginalKey));
  for_each_child(config, &undo_lowering);
}

}  // namespace cornu::detail::saving
