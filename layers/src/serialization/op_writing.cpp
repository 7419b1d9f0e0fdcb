#include "serialization/op_writing.h"

#include <algorithm>
#include <map>

#include "cornu/framework/internal/function_call.h"
#include "cornu/framework/internal/registry.h"
#include "cornu/layers/internal/keras_ops.h"

namespace cornu::detail {
namespace {

/// One call of one of Keras's ops.
struct KerasCall {
  std::string name;  ///< The class, in snake case.
  std::vector<Config> arguments;
  Config settings = Config::dict();
};

/// For each of cornu's functions, the keys in Keras's config for its settings, in order.
const std::map<std::string_view, std::vector<std::string_view>>& setting_names() {
  static const std::map<std::string_view, std::vector<std::string_view>> kNames = {
      {"any", {"axis", "keepdims"}},
      {"argmax", {"axis", "keepdims"}},
      {"argmin", {"axis", "keepdims"}},
      {"argpartition", {"kth", "axis"}},
      {"argsort", {"axis"}},
      {"array_split", {"indices_or_sections", "axis"}},
      {"average", {"axis"}},
      {"broadcast_to", {"shape"}},
      {"cast", {"dtype"}},
      {"concatenate", {"axis"}},
      {"cumprod", {"axis"}},
      {"cumsum", {"axis"}},
      {"diag", {"k"}},
      {"diagonal", {"offset", "axis1", "axis2"}},
      {"einsum", {"subscripts"}},
      {"expand_dims", {"axis"}},
      {"flip", {"axis"}},
      {"gather", {"axis"}},
      {"logsumexp", {"axis", "keepdims"}},
      {"max", {"axis", "keepdims"}},
      {"mean", {"axis", "keepdims"}},
      {"median", {"axis", "keepdims"}},
      {"meshgrid", {"indexing"}},
      {"min", {"axis", "keepdims"}},
      {"moveaxis", {"source", "destination"}},
      {"pad", {"pad_width", "mode"}},
      {"prod", {"axis", "keepdims"}},
      {"quantile", {"axis", "keepdims"}},
      {"repeat", {"repeats", "axis"}},
      {"reshape", {"newshape"}},
      {"roll", {"shift", "axis"}},
      {"sort", {"axis"}},
      {"split", {"indices_or_sections", "axis"}},
      {"split_at", {"indices_or_sections", "axis"}},
      {"squeeze", {"axis"}},
      {"stack", {"axis"}},
      {"sum", {"axis", "keepdims"}},
      {"swapaxes", {"axis1", "axis2"}},
      {"take", {"axis"}},
      {"take_along_axis", {"axis"}},
      {"tile", {"repeats"}},
      {"top_k", {"k"}},
      {"transpose", {"axes"}},
      {"tril", {"k"}},
      {"triu", {"k"}},
      {"unstack", {"axis"}},
      {"view", {"dtype"}},
  };
  return kNames;
}

Config python_slice(Config bounds = Config::dict({{"start", {}}, {"stop", {}}, {"step", {}}})) {
  return Config::dict({{"class_name", "__slice__"}, {"config", std::move(bounds)}});
}

/// `x[:, :, part]`, with `part` at `axis`.
KerasCall item_along(const Origin& origin, const Config& x, const Config& axis, Config part) {
  std::vector<Config> key(origin.inputs[0].shape().axis(axis.integer()), python_slice());
  key.push_back(std::move(part));
  return {"get_item", {x, Config::list(std::move(key))}};
}

/// Keras's `matmul` transposes nothing, but its `einsum` can.
KerasCall matmul_call(const Origin& origin, const FunctionCall& call,
                      std::vector<Config> operands) {
  const bool left = call.settings[0].boolean();
  const bool right = call.settings[1].boolean();
  if (!left && !right) return {"matmul", std::move(operands)};
  const auto letters = [&](int factor, const char* last_two) {
    return concat(origin.inputs[factor].rank() > 2 ? "..." : "", last_two);
  };
  const bool has_batch = origin.inputs[0].rank() > 2 || origin.inputs[1].rank() > 2;
  const std::string equation =
      concat(letters(0, left ? "ki" : "ik"), ',', letters(1, right ? "jk" : "kj"),
             has_batch ? "->...ij" : "->ij");
  return {"einsum", std::move(operands), Config::dict({{"subscripts", equation}})};
}

/// The call in Keras that computes the same as the op of `origin`; without a name if there is none.
KerasCall to_keras_call(const Origin& origin, std::vector<Config> operands) {
  const FunctionCall call = function_call_of(origin);
  const std::string_view name = call.name;
  const std::vector<Config>& settings = call.settings;
  if (name == "matmul") return matmul_call(origin, call, std::move(operands));
  if (name == "slice_axis")
    return item_along(origin, operands[0], settings[0], python_slice(settings[1]));
  if (name == "take" && operands.size() == 1)
    return item_along(origin, operands[0], settings[1], settings[0]);
  if (name == "slice") {
    Config key = Config::list();
    for (const Config& bounds : settings[0].items()) key.items().push_back(python_slice(bounds));
    return {"get_item", {operands[0], key}};
  }
  if (name == "clip") {
    if (!operands[1].is_number() || !operands[2].is_number()) return {};
    return {"clip", {operands[0]}, Config::dict({{"x_min", operands[1]}, {"x_max", operands[2]}})};
  }

  KerasCall keras{std::string(name), std::move(operands)};
  const auto names = setting_names().find(name);
  if (names == setting_names().end()) {
    // Keras's op of that name would compute something else without the settings.
    if (!settings.empty() && name != "full_like") return {};
  } else {
    if (settings.size() < names->second.size()) return {};
    for (std::size_t i = 0; i < names->second.size(); ++i) {
      const Config& value = settings.at(i);
      const bool is_one_axis =
          names->second[i] == "axis" && value.is_list() && value.items().size() == 1;
      keras.settings.set(names->second[i], is_one_axis ? value[0] : value);
    }
  }
  if (name == "abs") keras.name = "absolute";
  // Keras turns integers into floats where it rounds them up or down, and int8 sums into int32.
  if ((name == "floor" || name == "ceil") && !is_floating(origin.inputs[0].dtype())) {
    keras.name = "trunc";
  }
  if (name == "einsum" && origin.inputs[0].dtype() == DType::int8) return {};
  if (name == "gather") keras.name = "take";
  if (name == "split_at") keras.name = "split";
  if (name == "gelu") keras.settings.set("approximate", false);
  if (name == "concatenate" || name == "stack") keras.arguments = {Config::list(keras.arguments)};
  if (name == "full_like" || name == "quantile") keras.arguments.push_back(settings.back());
  if (name == "pad" && settings[2].real() != 0) keras.arguments.push_back(settings[2]);
  // The recorded call lacks their window parameters, so they cannot be written.
  if (name == "max_pool" || name == "average_pool") return {};
  return keras;
}

}  // namespace

Config op_entry(const Origin& origin, const std::string& name, std::vector<Config> operands) {
  KerasCall call = to_keras_call(origin, std::move(operands));
  const auto found = std::ranges::find_if(op_classes(), [&](const OpClass& op) {
    return snake_case(op.name) == snake_case(call.name);
  });
  if (found == op_classes().end()) {
    throw UnsupportedError("cornu cannot write the op \"", name, "\" to a Keras file. Use a layer ",
                           "for it, or save the weights alone with save_weights().");
  }
  const Config node =
      Config::dict({{"args", Config::list(std::move(call.arguments))}, {"kwargs", Config::dict()}});
  Config entry = keras_object(found->module, found->name, call.settings.set("name", name));
  entry.set("registered_name", found->name).set("name", name);
  return entry.set("inbound_nodes", Config::list({node}));
}

}  // namespace cornu::detail
