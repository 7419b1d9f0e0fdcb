#include <algorithm>

#include "cornu/io/ascii.h"
#include "keras/dialects/dialects.h"
#include "keras/dialects/editing.h"

// Keras 2 saved `x + y` as a layer that names a TensorFlow function. Keras 3 has a class for each
// operation, with tensors as arguments and everything else in its config.

namespace cornu::detail::saving {
namespace {

// An argument of a TensorFlow function that is an option in the config of Keras 3's operation.
struct ArgumentMapping {
  std::string_view argument = {};  // Empty if the function has no such argument.
  std::string_view option = {};
  std::string_view fallback = "null";  // As JSON.
};

// TensorFlow functions, and the equivalent operation of Keras 3.
struct OpMapping {
  std::string_view functions;      // The first is the one to write.
  std::string_view operation;      // Its module within keras.src.ops, and its class.
  std::string_view operands = {};  // The names of those after the first.
  ArgumentMapping arguments[3] = {};
};

// cornu's name for the operations that Keras 3 lacks. No file holds it.
constexpr std::string_view kTensorFlowModule = "keras.src.ops.tensorflow";

constexpr ArgumentMapping kAxis = {"axis", "axis"};
constexpr ArgumentMapping kKeepdims = {"keepdims", "keepdims", "false"};

// Capitalized names are those of graph nodes, which TensorFlow saved before 2.4.
constexpr OpMapping kOpMappings[] = {
    {"math.add __operators__.add Add AddV2", "numpy.Add", "y"},
    {"nn.bias_add BiasAdd", "numpy.Add", "bias"},
    {"math.subtract Sub", "numpy.Subtract", "y"},
    {"math.multiply Mul", "numpy.Multiply", "y"},
    {"math.truediv math.divide realdiv RealDiv", "numpy.TrueDivide", "y"},
    {"math.divide", "numpy.Divide", "y"},
    {"math.pow Pow", "numpy.Power", "y"},
    {"math.maximum Maximum", "numpy.Maximum", "y"},
    {"math.minimum Minimum", "numpy.Minimum", "y"},
    {"compat.v1.floor_div math.floordiv FloorDiv", "numpy.FloorDivide", "y"},
    {"math.floormod FloorMod", "numpy.Mod", "y"},
    {"math.divide_no_nan", "numpy.DivideNoNan", "y"},
    {"math.equal __operators__.eq", "numpy.Equal", "y"},
    {"math.not_equal __operators__.ne", "numpy.NotEqual", "y"},
    {"math.greater Greater", "numpy.Greater", "y"},
    {"math.greater_equal GreaterEqual", "numpy.GreaterEqual", "y"},
    {"math.less Less", "numpy.Less", "y"},
    {"math.less_equal LessEqual", "numpy.LessEqual", "y"},
    {"math.logical_and", "numpy.LogicalAnd", "y"},
    {"math.logical_or", "numpy.LogicalOr", "y"},
    {"math.logical_not", "numpy.LogicalNot"},
    {"linalg.matmul MatMul", "numpy.Matmul", "b"},
    {"where SelectV2", "numpy.Where", "x y"},
    {"math.negative Neg", "numpy.Negative"},
    {"math.abs Abs", "numpy.Absolute"},
    {"math.sign", "numpy.Sign"},
    {"math.floor", "numpy.Floor"},
    {"math.ceil", "numpy.Ceil"},
    {"math.reciprocal", "numpy.Reciprocal"},
    {"math.exp Exp", "numpy.Exp"},
    {"math.log Log", "numpy.Log"},
    {"math.log1p Log1p", "numpy.Log1p"},
    {"math.sqrt Sqrt", "numpy.Sqrt"},
    {"math.rsqrt Rsqrt", "math.Rsqrt"},
    {"math.square Square", "numpy.Square"},
    {"math.sin Sin", "numpy.Sin"},
    {"math.cos Cos", "numpy.Cos"},
    {"math.erf", "math.Erf"},
    {"math.tanh nn.tanh Tanh", "numpy.Tanh"},
    {"math.sigmoid nn.sigmoid Sigmoid", "nn.Sigmoid"},
    {"math.softplus nn.softplus Softplus", "nn.Softplus"},
    {"nn.relu Relu", "nn.Relu"},
    {"nn.relu6 Relu6", "nn.Relu6"},
    {"nn.silu nn.swish", "nn.Silu"},
    {"nn.selu", "nn.Selu"},
    {"nn.elu", "nn.Elu", "", {{"", "alpha", "1.0"}}},
    {"nn.gelu", "nn.Gelu", "", {{"approximate", "approximate", "false"}}},
    {"nn.leaky_relu", "nn.LeakyRelu", "", {{"alpha", "negative_slope", "0.2"}}},
    {"nn.softmax", "nn.Softmax", "", {{"axis", "axis", "-1"}}},
    {"nn.log_softmax", "nn.LogSoftmax", "", {{"axis", "axis", "-1"}}},
    {"math.l2_normalize", "nn.Normalize", "", {kAxis, {"", "order", "2"}, {"", "epsilon", "1e-6"}}},
    {"math.reduce_sum", "numpy.Sum", "", {kAxis, kKeepdims}},
    {"math.reduce_mean", "numpy.Mean", "", {kAxis, kKeepdims}},
    {"math.reduce_max", "numpy.Max", "", {kAxis, kKeepdims}},
    {"math.reduce_min", "numpy.Min", "", {kAxis, kKeepdims}},
    {"math.reduce_prod", "numpy.Prod", "", {kAxis, kKeepdims}},
    {"math.reduce_any", "numpy.Any", "", {kAxis, kKeepdims}},
    {"math.reduce_all", "numpy.All", "", {kAxis, kKeepdims}},
    {"math.reduce_std", "numpy.Std", "", {kAxis, kKeepdims}},
    {"math.reduce_variance", "numpy.Var", "", {kAxis, kKeepdims}},
    {"math.reduce_logsumexp", "math.Logsumexp", "", {kAxis, kKeepdims}},
    {"math.argmax", "numpy.Argmax", "", {{"axis", "axis", "0"}}},
    {"math.argmin", "numpy.Argmin", "", {{"axis", "axis", "0"}}},
    {"math.cumsum", "numpy.Cumsum", "", {{"axis", "axis", "0"}}},
    {"clip_by_value", "numpy.Clip", "", {{"clip_value_min", "x_min"}, {"clip_value_max", "x_max"}}},
    {"cast Cast", "core.Cast", "", {{"dtype", "dtype"}}},
    {"stop_gradient", "core.StopGradient"},
    {"identity", "numpy.Copy"},
    {"convert_to_tensor", "core.ConvertToTensor", "", {{"dtype", "dtype"}}},
    {"ones_like", "numpy.OnesLike", "", {{"dtype", "dtype"}}},
    {"zeros_like ZerosLike", "numpy.ZerosLike", "", {{"dtype", "dtype"}}},
    {"reverse", "numpy.Flip", "", {kAxis}},
    {"unstack", "core.Unstack", "", {{"num", "num"}, {"axis", "axis", "0"}}},
    {"pad compat.v1.pad",
     "numpy.Pad",
     "constant_values",
     {{"paddings", "pad_width"}, {"mode", "mode", R"("constant")"}}},
    {"image.resize",
     "image.Resize",
     "",
     {{"size", "size"},
      {"method", "interpolation", R"("bilinear")"},
      {"antialias", "antialias", "false"}}},
    {"nn.depth_to_space", "nn.DepthToSpace", "", {{"block_size", "block_size"}}},
    {"nn.space_to_depth", "nn.SpaceToDepth", "", {{"block_size", "block_size"}}},
    {"reshape", "numpy.Reshape", "", {{"shape", "newshape"}}},
    {"expand_dims", "numpy.ExpandDims", "", {kAxis}},
    {"compat.v1.squeeze squeeze", "numpy.Squeeze", "", {kAxis}},
    {"compat.v1.transpose transpose", "numpy.Transpose", "", {{"perm", "axes"}}},
    {"tile", "numpy.Tile", "", {{"multiples", "repeats"}}},
    {"concat", "numpy.Concatenate", "", {{"axis", "axis", "0"}}},
    {"stack", "numpy.Stack", "", {{"axis", "axis", "0"}}},
    {"split",
     "numpy.Split",
     "",
     {{"num_or_size_splits", "indices_or_sections"}, {"axis", "axis", "0"}}},
    {"__operators__.getitem", "numpy.GetItem", "slice_spec"},
    {"broadcast_to", "numpy.BroadcastTo", "", {{"shape", "shape"}}},
    {"keras.backend.binary_crossentropy",
     "nn.BinaryCrossentropy",
     "output",
     {{"from_logits", "from_logits", "false"}}},
    {"keras.backend.categorical_crossentropy",
     "nn.CategoricalCrossentropy",
     "output",
     {{"from_logits", "from_logits", "false"}, {"axis", "axis", "-1"}}},
    // Keras 3 has no class for the rest, so they keep TensorFlow's arguments.
    {"compat.v1.shape shape Shape", "tensorflow.Shape"},
    {"compat.v1.size size Size", "tensorflow.Size"},
    {"zeros", "tensorflow.Zeros"},
    {"ones", "tensorflow.Ones"},
    {"fill", "tensorflow.Fill"},
    {"range", "tensorflow.Range"},
    {"random.normal RandomStandardNormal", "tensorflow.RandomNormal"},
    {"random.truncated_normal TruncatedNormal", "tensorflow.TruncatedNormal"},
    {"random.uniform RandomUniform", "tensorflow.RandomUniform"},
    {"strided_slice", "tensorflow.StridedSlice"},
    {"compat.v1.where", "tensorflow.Select"},
    {"math.squared_difference", "tensorflow.SquaredDifference"},
};

std::string_view class_in(std::string_view operation) {
  return operation.substr(operation.find('.') + 1);
}

void upgrade_index(Config& index) {
  if (index.contains("start")) {
    index = object_config("__slice__", index);
  } else if (class_of(index) == "__ellipsis__") {
    index.set("config", Config::dict());
  } else if (index.is_list()) {
    for_each_child(index, &upgrade_index);
  }
}

void downgrade_operand(Config& operand) {
  const std::string name = class_of(operand);
  if (name == "__slice__") {
    operand = operand.erase("config");
  } else if (name == "__ellipsis__") {
    operand.erase("config");
  } else if (is_among(name, "__tensor__ __numpy__")) {
    operand = operand["config"]["value"];
  }
  if (operand.is_list()) for_each_child(operand, &downgrade_operand);
}

bool is_tensor_argument(const Config& value) { return class_of(value) == "__keras_tensor__"; }

bool is_numbers(const Config& value) {
  return value.is_number() || (value.is_list() && std::ranges::all_of(value.items(), is_numbers));
}

void upgrade_constant(Config& operand) {
  if (!operand.is_list() || !is_numbers(operand)) return;
  operand = object_config("__tensor__", Config::dict({{"value", operand}, {"dtype", "float32"}}));
}

// For a split, TensorFlow takes the sizes of the parts and Keras 3 the indices between them. Both
// conversions return false for what the other form cannot express.
bool sizes_to_indices(Config& sizes) {
  if (!sizes.is_list() || sizes.items().empty()) return true;
  sizes.items().pop_back();
  std::int64_t index = 0;
  for (Config& size : sizes.items()) {
    if (size.integer() < 0 || size.integer() > INT32_MAX) return false;
    index += size.integer();
    size = index;
  }
  return true;
}

bool indices_to_sizes(Config& indices) {
  if (!indices.is_list()) return true;
  std::int64_t previous = 0;
  for (Config& index : indices.items()) {
    if (index.integer() < previous) return false;
    const std::int64_t size = index.integer() - previous;
    previous += size;
    index = size;
  }
  indices.items().emplace_back(-1);  // The rest.
  return true;
}

// Moves the keyword arguments of `node` to its operands and to `options`. What has no place in
// either goes to `options` as it is, where it will be refused by name.
void distribute_arguments(const OpMapping& mapping, Config& node, Config& options) {
  if (mapping.operation.starts_with("tensorflow.")) {
    entry(node, "kwargs").erase("name");
    return;
  }
  Config keywords = Config::dict();
  std::swap(keywords, entry(node, "kwargs"));
  std::vector<Config>& operands = entry(node, "args").items();
  for_each_word(mapping.operands, [&](std::string_view name) {
    if (keywords.contains(name)) operands.push_back(keywords.erase(name));
  });
  for (Config& operand : operands) {
    mapping.operation == "numpy.GetItem" ? upgrade_index(operand) : upgrade_constant(operand);
  }
  for (const auto& [argument, option, fallback] : mapping.arguments) {
    if (option.empty()) continue;
    // TensorFlow takes None for its default, which may not be what None means to Keras 3.
    const Config given = keywords.erase(argument);
    // Tensors, such as sizes that are computed, belong to the call.
    Config& holder = any_within(given, &is_tensor_argument) ? entry(node, "kwargs") : options;
    holder.set(option, given.is_null() ? Config::from_json(fallback) : given);
  }
  for (const auto& [key, value] : keywords.entries()) {
    const bool is_neutral = key == "name" || value == Config(false) || value == Config("NHWC");
    if (!is_neutral) options.set(key, value);
  }
}

// `model.add_loss` and `model.add_metric` each made a layer that passes its input on.
bool is_ancillary(const Config& layer) { return is_among(class_of(layer), "AddLoss AddMetric"); }

// Keras 3's product transposes nothing, so one that does becomes an einsum. Says whether it did.
bool spell_out_transposes(Config& options) {
  const bool left = options.erase("transpose_a") == Config(true);
  const bool right = options.erase("transpose_b") == Config(true);
  if (!left && !right) return false;
  options.set("subscripts",
              concat(left ? "...ki," : "...ik,", right ? "...jk" : "...kj", "->...ij"));
  return true;
}

}  // namespace

bool wraps_function(const Config& layer) {
  return is_among(class_of(layer), "TFOpLambda SlicingOpLambda TensorFlowOpLayer");
}

bool is_tensorflow_operation(const Config& layer) {
  return layer.get("module") == Config(kTensorFlowModule);
}

void upgrade_operation(Config& layer) {
  if (is_ancillary(layer)) {
    layer.set("module", kTensorFlowModule);
    return;
  }
  const Config config = layer["config"];
  std::vector<Config>& nodes = entry(layer, "inbound_nodes").items();
  if (nodes.size() != 1) return;
  const std::string function = config.contains("node_def")
                                   ? graph_node_to_function(config, nodes[0])
                                   : config["function"].string();
  const auto* mapping = std::ranges::find_if(
      kOpMappings, [&](const OpMapping& each) { return is_among(function, each.functions); });
  if (mapping == std::end(kOpMappings)) return;

  Config options = Config::dict({{"name", config["name"]}});
  distribute_arguments(*mapping, nodes[0], options);
  if (Config* sizes = options.find("indices_or_sections"); function == "split") {
    if (sizes == nullptr || !sizes_to_indices(*sizes)) return;
  }
  if (mapping->operation == "numpy.Pad")
    options.set("mode", io::lower_case(options["mode"].string()));
  const bool is_einsum = mapping->operation == "numpy.Matmul" && spell_out_transposes(options);
  layer.set("config", options);
  layer.set("class_name", is_einsum ? "Einsum" : class_in(mapping->operation));
  layer.set("module",
            concat("keras.src.ops.", mapping->operation.substr(0, mapping->operation.find('.'))));
}

bool downgrade_operation(Config& layer) {
  if (is_ancillary(layer)) {
    layer.erase("module");
    return true;
  }
  const std::string name = class_of(layer);
  const auto* mapping = std::ranges::find_if(
      kOpMappings, [&](const OpMapping& each) { return class_in(each.operation) == name; });
  std::vector<Config>& nodes = entry(layer, "inbound_nodes").items();
  if (mapping == std::end(kOpMappings) || nodes.size() != 1) return false;

  Config options = layer["config"];
  const Config layer_name = options.erase("name");
  Config& keywords = entry(nodes[0], "kwargs");
  std::vector<Config>& operands = entry(nodes[0], "args").items();
  std::ranges::for_each(operands, downgrade_operand);
  for_each_word(mapping->operands, [&](std::string_view operand) {
    if (operands.size() < 2) return;
    keywords.set(operand, operands[1]);
    operands.erase(operands.begin() + 1);
  });
  erase_if_equal(options, "data_format", "channels_last");
  if (name == "Split" && !indices_to_sizes(entry(options, "indices_or_sections"))) return false;
  for (const auto& [argument, option, fallback] : mapping->arguments) {
    if (argument.empty() && options.get(option) != Config::from_json(fallback)) return false;
    // A function with a default axis takes neither several nor all.
    if (option == "axis" && fallback != "null" && options.contains(option) &&
        !options[option].is_number())
      return false;
    const Config value = (keywords.contains(option) ? keywords : options).erase(option);
    if (!argument.empty() && !value.is_null()) keywords.set(argument, value);
  }
  for (const auto& [key, value] : options.entries()) {
    if (!value.is_null()) return false;
  }
  const std::string_view function = mapping->functions.substr(0, mapping->functions.find(' '));
  layer.set("class_name", name == "GetItem" ? "SlicingOpLambda" : "TFOpLambda");
  layer.set("config", Config::dict({{"name", layer_name}, {"function", function}}));
  return true;
}

}  // namespace cornu::detail::saving
