// Before 2.4, TensorFlow saved an operation as a node of its graph, with inputs by position and
// typed attributes. Later releases name the Python function.

#include <algorithm>

#include "cornu/io/ascii.h"
#include "keras/dialects/dialects.h"
#include "keras/dialects/editing.h"

namespace cornu::detail::saving {
namespace {

// A node whose last inputs the function takes by keyword. The other nodes' inputs are all operands.
struct NodeFunction {
  std::string_view op;
  std::string_view function;
  std::vector<std::string_view> keywords = {};
};

const NodeFunction* find_node_function(std::string_view op) {
  static const std::vector<NodeFunction> kFunctions = {
      {"Sum", "math.reduce_sum", {"axis"}},
      {"Mean", "math.reduce_mean", {"axis"}},
      {"Max", "math.reduce_max", {"axis"}},
      {"Min", "math.reduce_min", {"axis"}},
      {"Prod", "math.reduce_prod", {"axis"}},
      {"Reshape", "reshape", {"shape"}},
      {"ExpandDims", "expand_dims", {"axis"}},
      {"Transpose", "transpose", {"perm"}},
      {"Tile", "tile", {"multiples"}},
      {"BroadcastTo", "broadcast_to", {"shape"}},
      {"Pack", "stack"},
      {"Unpack", "unstack"},
      {"ConcatV2", "concat", {"axis"}},
      {"Fill", "fill", {"value"}},
      {"Range", "range", {"limit", "delta"}},
      {"StridedSlice", "strided_slice", {"begin", "end", "strides"}},
      {"Select", "compat.v1.where", {"x", "y"}},
      {"SquaredDifference", "math.squared_difference", {"y"}}};
  const auto found = std::ranges::find(kFunctions, op, &NodeFunction::op);
  return found == kFunctions.end() ? nullptr : &*found;
}

// A node's tensors come as a list, from which its constants are left out.
std::vector<Config> node_inputs(const Config& tensors, const Config& constants) {
  std::vector<Config> inputs = tensors.is_list() ? tensors.items() : std::vector{tensors};
  for (std::size_t i = 0; i <= inputs.size(); ++i) {
    const Config* constant = constants.find(concat(i));
    if (constant == nullptr) continue;
    const bool is_array = class_of(*constant) == "__numpy__";
    inputs.insert(inputs.begin() + i, is_array ? (*constant)["config"]["value"] : *constant);
  }
  return inputs;
}

// An attribute of a kind that no known node has stays as it is, and will be refused.
Config attribute_value(const Config& attribute) {
  if (attribute.contains("b")) return attribute["b"];
  if (attribute.contains("i")) return Config::from_json(attribute["i"].string());
  if (attribute.get("s") == Config("TkhXQw==")) return "NHWC";  // In base 64.
  if (!attribute.contains("type")) return attribute;
  const std::string type = io::lower_case(attribute["type"].string());
  if (type == "dt_half") return "float16";
  if (type == "dt_float") return "float32";
  return type == "dt_double" ? "float64" : type.substr(type.find('_') + 1);
}

// Whether an attribute only repeats what the inputs say, or is a hint to TensorFlow.
bool is_redundant_attribute(std::string_view name) {
  return name.starts_with('_') ||
         is_among(name, "T Tidx Tshape Tdim Tperm Tmultiples Index index_type SrcT N seed seed2");
}

}  // namespace

std::string graph_node_to_function(const Config& config, Config& node) {
  const Config& definition = config["node_def"];
  const std::string& op = definition["op"].string();
  const NodeFunction* known = find_node_function(op);
  std::vector<Config> inputs = node_inputs(node["args"][0], config.get("constants"));
  Config& keywords = entry(node, "kwargs");
  if (known != nullptr) {
    if (inputs.size() <= known->keywords.size()) return op;
    for (auto name = known->keywords.rbegin(); name != known->keywords.rend(); ++name) {
      keywords.set(*name, inputs.back());
      inputs.pop_back();
    }
  }
  if (definition.contains("attr")) {
    for (const auto& [name, attribute] : definition["attr"].entries()) {
      if (!is_redundant_attribute(name)) keywords.set(name, attribute_value(attribute));
    }
  }
  rename(keywords, "keep_dims", "keepdims");
  rename(keywords, "DstT", "dtype");
  const Config operands = Config::list(std::move(inputs));
  node.set("args", is_among(op, "Pack ConcatV2") ? Config::list({operands}) : operands);
  return std::string(known == nullptr ? op : known->function);
}

}  // namespace cornu::detail::saving
