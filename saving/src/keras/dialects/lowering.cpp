// Options that only cornu has, as what means the same to Keras. An object that is rewritten keeps
// its true form under a key that Keras passes over, so that cornu reads back exactly what it saved.
// A stand-in takes the place of its object and adds no weights, so the layers keep their order.

#include "keras/dialects/dialects.h"
#include "keras/dialects/editing.h"

namespace cornu::detail::saving {
namespace {

constexpr std::string_view kTrueForm = "cornu_object";

// Makes `object` another, and leaves it its place in the network.
void become(Config& object, const Config& other) {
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

// Repeating each pixel n times, and then taking the mean of the next n, interpolates forwards.
Config asymmetric_upsampling(const Config& config) {
  const Config& size = config["size"];
  std::vector<Config> widths(4, Config::list({0, 0}));
  const std::size_t rows = config["data_format"] == Config("channels_first") ? 2 : 1;
  for (const std::size_t i : {0, 1}) widths[rows + i] = Config::list({0, size[i].integer() - 1});
  const auto alike = [&](Config own) {
    return own.set("data_format", config["data_format"]).set("dtype", config["dtype"]);
  };
  return pipeline(config["name"],
                  {keras_layer("UpSampling2D", alike(Config::dict({{"size", size}}))),
                   mirrored_ends(Config::list(widths), config["dtype"]),
                   keras_layer("AveragePooling2D",
                               alike(Config::dict({{"pool_size", size}, {"strides", 1}})))});
}

// Keras 3's crop leaves images alone outside training, and in training the resizing does.
Config crop_that_resizes(const Config& config) {
  Config resizing = Config::dict({{"crop_to_aspect_ratio", true}});
  for_each_word("height width data_format dtype",
                [&](auto key) { resizing.set(key, config[key]); });
  return pipeline(config["name"],
                  {keras_layer("RandomCrop", config), keras_layer("Resizing", resizing)});
}

// No Keras has a way to say these. The release that wrote them reads them as before, and
// `warn_of_disagreements` speaks for the others.
void leave_formulas_to_the_reader(Config& config) {
  for_each_word(kFormulaOptions, [&](std::string_view key) { config.erase(key); });
  for (const char* key : kActivationKeys) {
    if (config.get(key) == Config(kOldSparsemax)) config.set(key, "sparsemax");
  }
}

void rewrite_for_keras3(Config& object) {
  Config& config = entry(object, "config");
  for (const char* key : kActivationKeys) {
    if (config.get(key) == Config(kOldHardSigmoid))
      config.set(key, old_hard_sigmoid(config.get("dtype")));
  }
  if (config.get("interpolation") == Config("asymmetric_bilinear")) {
    become(object, asymmetric_upsampling(config));
  } else if (class_of(object) == "RandomCrop" && object.get("module").is_string() &&
             config.erase("resize_at_inference").is_null()) {
    become(object, crop_that_resizes(config));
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

// The call rules that change every result, and so cannot be left to the reader's own ways.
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

void insert_stand_ins(ModelConfigs& configs, const Release& reader, Problems& problems) {
  if (reader.is_keras3() && !configs.with_explicit_calls.is_null()) {
    Config true_form = Config::dict();
    become(true_form, configs.architecture);
    become(configs.architecture, configs.with_explicit_calls);
    configs.architecture.set(kTrueForm, std::move(true_form));
  }
  for (Config* part : {&configs.architecture, &configs.compile}) {
    for_each_object(*part, [&](Config& object) {
      if (!object["config"].is_dict() || is_among(class_of(object), "Functional Sequential"))
        return;
      Config true_form = Config::dict();
      become(true_form, object);
      if (reader.is_keras3()) {
        rewrite_for_keras3(object);
      } else {
        rewrite_for_keras2(object, problems);
      }
      if (object.get("module").is_string()) leave_formulas_to_the_reader(entry(object, "config"));
      if (object["config"] != true_form["config"]) object.set(kTrueForm, std::move(true_form));
    });
  }
  check_calls(configs.architecture, reader, problems);
}

void take_back_stand_ins(Config& config) {
  if (config.contains(kTrueForm)) become(config, config.erase(kTrueForm));
  for_each_child(config, &take_back_stand_ins);
}

}  // namespace cornu::detail::saving
