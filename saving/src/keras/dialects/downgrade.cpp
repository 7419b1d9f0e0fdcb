#include <algorithm>
#include <set>

#include "keras/dialects/dialects.h"
#include "keras/dialects/editing.h"

namespace cornu::detail::saving {
namespace {

constexpr std::string_view kNewClasses =
    "RMSNormalization GroupQueryAttention GroupedQueryAttention AdaptiveAveragePooling1D "
    "AdaptiveAveragePooling2D AdaptiveAveragePooling3D AdaptiveMaxPooling1D AdaptiveMaxPooling2D "
    "AdaptiveMaxPooling3D TernaryDense AutoContrast "
    "Solarization RandomColorDegeneration RandomColorJitter RandomErasing RandomGrayscale "
    "RandomHue Pipeline "
    "RandomInvert RandomPosterization RandomSaturation RandomSharpness RandomShear "
    "AugMix CutMix MixUp Mosaic RandAugment RandomElasticTransform RandomGaussianBlur "
    "RandomPerspective Equalization ContrastLimitedAdaptiveHistogramEqualization "
    "MaxNumBoundingBoxes MelSpectrogram STFTSpectrogram STFT ReversibleEmbedding";

constexpr std::string_view kNewActivations =
    "celu glu hard_shrink hard_silu hard_swish hard_tanh log_sigmoid soft_shrink "
    "sparse_plus sparse_sigmoid sparsemax squareplus tanh_shrink threshold";

constexpr const char* kAttentionShapes[] = {"query_shape", "value_shape", "key_shape"};

// An option that Keras 2 lacks, and the value for which that makes no difference.
struct NewOption {
  std::string_view classes;  // Empty for all.
  std::string_view option;
  std::string_view neutral = "null";  // As JSON; empty if any value is.
};

constexpr std::string_view kUnseeded =
    "SimpleRNN LSTM GRU SimpleRNNCell LSTMCell GRUCell ConvLSTM1D ConvLSTM2D ConvLSTM3D Attention "
    "AdditiveAttention MultiHeadAttention";
constexpr std::string_view kChannelsLastOnly =
    "ZeroPadding1D Resizing CenterCrop RandomCrop RandomFlip RandomRotation RandomTranslation "
    "RandomZoom RandomContrast RandomBrightness Rescaling";

constexpr NewOption kNewOptions[] = {
    {"", "quantization_config"},
    {"", "lora_rank"},
    {"", "lora_alpha"},
    {"", "input_axes"},
    {"", "output_axes"},
    {"InputLayer", "optional", "false"},
    {kUnseeded, "seed", ""},
    {"LSTM GRU", "use_cudnn", ""},
    {"BatchNormalization", "renorm", "false"},
    {"BatchNormalization", "renorm_clipping"},
    {"BatchNormalization", "renorm_momentum", ""},
    {"BatchNormalization", "synchronized", "false"},
    {"LayerNormalization", "rms_scaling", "false"},
    {"MultiHeadAttention", "use_gate", "false"},
    {"MultiHeadAttention", "sliding_window"},
    {"MultiHeadAttention", "flash_attention", ""},
    {"AdditiveAttention", "score_mode", "\"dot\""},
    {kChannelsLastOnly, "data_format", "\"channels_last\""},
    {"Resizing", "pad_to_aspect_ratio", "false"},
    {"Resizing", "antialias", "false"},
    {"Resizing", "fill_mode", ""},
    {"Resizing", "fill_value", ""},
    {"RandomCrop", "resize_at_inference", "true"},
    {"RandomContrast", "value_range", "[0, 255]"},
    {"IntegerLookup", "oov_method", "\"floormod\""},
    {"IntegerLookup StringLookup", "salt"},
};

void downgrade_options(Config& layer, Problems& problems) {
  const std::string name = class_of(layer);
  Config& config = entry(layer, "config");
  for (const auto& [classes, option, neutral] : kNewOptions) {
    if (!config.contains(option) || (!classes.empty() && !is_among(name, classes))) continue;
    if (!erase_if_equal(config, option,
                        neutral.empty() ? config[option] : Config::from_json(neutral))) {
      problems.push_back(concat(describe_layer(layer), ": ", option, " = ", config[option]));
    }
  }
  for (const char* key : kActivationKeys) {
    Config* activation = config.find(key);
    if (activation == nullptr || !activation->is_string()) continue;
    if (is_among(activation->string(), kNewActivations)) {
      problems.push_back(concat(describe_layer(layer), ": Keras 3's ", key, ' ', *activation));
    }
    if (*activation == Config("silu")) *activation = "swish";
  }
  if (is_among(
          name,
          "IntegerLookup StringLookup TextVectorization Discretization Hashing HashedCrossing"))
    config.erase("dtype");  // Their output's.
  if (!config.get("idf_weights").is_null())
    problems.push_back(concat(describe_layer(layer), ": idf weights that are no variable"));
  if (config.get("ngrams").is_list())
    config.set("ngrams", Config::dict({{"class_name", "__tuple__"}, {"items", config["ngrams"]}}));
  if (name == "LeakyReLU") rename(config, "negative_slope", "alpha");
  if (name == "InputLayer") rename(config, "batch_shape", "batch_input_shape");
  if (name == "MultiHeadAttention") {
    for (const char* key : kAttentionShapes) config.set(key, {});
  }
}

// Keras 2 builds an attention layer from shapes in its config, and warns without them.
void note_attention_shapes(Config& layer) {
  const Config node = layer["inbound_nodes"][0];
  const Config& keywords = node["kwargs"];
  const Config inputs[] = {node["args"][0], keywords.get("value"),
                           keywords.get(keywords.get("key").is_null() ? "value" : "key")};
  for (std::size_t i = 0; i < std::size(inputs); ++i) {
    entry(layer, "config").set(kAttentionShapes[i], inputs[i].get("config").get("shape"));
  }
}

// Keras 2's files pass only the first argument by position.
void name_attention_arguments(Config& node) {
  std::vector<Config>& arguments = entry(node, "args").items();
  Config& keywords = entry(node, "kwargs");
  if (arguments.empty()) arguments.push_back(keywords.erase("query"));
  for (const char* key : {"value", "key"}) {
    if (arguments.size() < 2) break;
    keywords.set(key, arguments[1]);
    arguments.erase(arguments.begin() + 1);
  }
}

// The layers of a graph whose calls Keras 2 counts from 1.
using InnerModels = std::set<std::string>;

void downgrade_tensors(Config& value, const InnerModels& inner_models) {
  const std::string name = class_of(value);
  if (name == "__keras_tensor__") {
    value = value["config"]["keras_history"];
    if (inner_models.contains(value[0].string())) value.items()[1] = value[1].integer() + 1;
    return;
  }
  for_each_child(value, [&](Config& child) { downgrade_tensors(child, inner_models); });
}

// Each tensor and each constant in a call's first argument carries all the other arguments.
void attach_keywords(Config& value, const Config& keywords) {
  if (!value.is_list() && !value.is_dict()) value = Config::list({"_CONSTANT_VALUE", -1, value});
  if (is_reference(value)) return value.items().push_back(keywords);
  for_each_child(value, [&](Config& child) { attach_keywords(child, keywords); });
}

Config downgrade_node(const Config& layer, Config node, Problems& problems) {
  std::vector<Config>& arguments = entry(node, "args").items();
  Config keywords = Config::dict();
  // The order of keywords decides that of the layers. Only some releases of Keras 2 sort them.
  std::vector<Config::Entry> sorted = node["kwargs"].entries();
  std::ranges::sort(sorted, {}, &Config::Entry::first);
  for (const auto& [key, value] : sorted) {
    if (!value.is_null()) keywords.set(key, value);
  }
  for (const char* key : {"query_mask", "value_mask", "key_mask"}) {
    if (keywords.contains(key))
      problems.push_back(concat(describe_layer(layer), ": the argument ", key));
  }
  if (arguments.size() != 1) {
    problems.push_back(describe_layer(layer) + ": a call with several positional arguments");
    return node;
  }
  Config first = arguments[0];
  if (!any_within(first, &is_reference))
    return Config::list({"_CONSTANT_VALUE", -1, first, keywords});
  attach_keywords(first, keywords);
  return is_reference(first) && !wraps_function(layer) ? Config::list({first}) : first;
}

void downgrade_graph(Config& graph, Problems& problems) {
  InnerModels inner_models;
  InnerModels sequentials;
  for (const Config& layer : graph["layers"].items()) {
    if (is_among(class_of(layer), "Functional Sequential"))
      inner_models.insert(layer["name"].string());
    if (class_of(layer) == "Sequential" || is_lowered_lambda(layer))
      sequentials.insert(layer["name"].string());
  }
  for (Config& layer : entry(graph, "layers").items()) {
    if (class_of(layer) == "MultiHeadAttention") note_attention_shapes(layer);
    for (Config& node : entry(layer, "inbound_nodes").items()) {
      downgrade_tensors(node, inner_models);
      node = downgrade_node(layer, node, problems);
    }
  }
  for_each_reference(entry(graph, "output_layers"), [&](Config& reference) {
    if (sequentials.contains(reference[0].string()))
      reference.items()[1] = reference[1].integer() + 1;
  });
  for (const char* key : {"input_layers", "output_layers"}) {
    if (is_reference(graph[key])) graph.set(key, Config::list({graph[key]}));
  }
}

void downgrade_object(Config& object, Problems& problems) {
  const std::string name = class_of(object);
  if (name.ends_with("DTypePolicy")) {
    object = object["config"]["name"];
    return;
  }
  if (name == "function") {
    if (object.get("module") == Config("keras.ops"))
      problems.push_back(concat("the activation ", object["config"], " of keras.ops"));
    object = object["config"];
    return;
  }
  if (is_operation(object) ? !downgrade_operation(object) : is_among(name, kNewClasses)) {
    problems.push_back(describe_layer(object) + ": a class that Keras 2 lacks");
  } else if (object["config"].is_dict() && !is_operation(object)) {
    downgrade_options(object, problems);
  }
  if (name == "Functional") downgrade_graph(entry(object, "config"), problems);
  if (name == "Sequential")
    for_each_word("dtype trainable", [&](auto key) { entry(object, "config").erase(key); });
  if (name == "OrthogonalInitializer") object.set("class_name", "Orthogonal");

  // A legacy file knows a user's class by its registered name.
  const Config registered_name = object.erase("registered_name");
  if (registered_name.is_string() && registered_name.string().find('>') != std::string::npos) {
    object.set("class_name", registered_name);
  }
  for_each_word("module build_config compile_config", [&](auto key) { object.erase(key); });
}

}  // namespace

Config with_keras2_calls(Config architecture) {
  for_each_object(architecture, [](Config& object) {
    Config* nodes = object.find("inbound_nodes");
    if (nodes != nullptr && class_of(object) == "MultiHeadAttention") {
      for_each_child(*nodes, &name_attention_arguments);
    }
  });
  return architecture;
}

void downgrade(Config& architecture, Problems& problems) {
  architecture = with_keras2_calls(architecture);
  for_each_object(architecture, [&](Config& object) { downgrade_object(object, problems); });
}

}  // namespace cornu::detail::saving
