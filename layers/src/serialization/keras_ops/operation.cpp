#include "serialization/keras_ops/operation.h"

#include <algorithm>

#include "core/layer_state.h"
#include "cornu/framework/internal/tensor_body.h"
#include "serialization/keras_ops/op_registry.h"

namespace cornu::detail {
namespace {

void replace_tensors(Config& value, FunctionRef<Config(const Config&)> replacement) {
  if (is_symbolic_argument(value)) {
    value = replacement(value);
  } else if (value.is_list()) {
    for (Config& item : value.items()) replace_tensors(item, replacement);
  } else if (value.is_dict()) {
    for (const auto& entry : value.entries())
      replace_tensors(*value.find(entry.first), replacement);
  }
}

/// Tuples and lists mean the same to an op.
Config without_tuples(Config value) {
  if (value.get("class_name") == Config("__tuple__"))
    return without_tuples(value["config"]["value"]);
  if (value.is_list()) {
    for (Config& item : value.items()) item = without_tuples(std::move(item));
  } else if (value.is_dict()) {
    for (const auto& entry : value.entries())
      *value.find(entry.first) = without_tuples(entry.second);
  }
  return value;
}

const OpClass& op_class_of(const Config& entry) {
  const std::string& name = entry["class_name"].string();
  const auto found = std::ranges::find(op_classes(), name, &OpClass::name);
  if (found != op_classes().end()) return *found;
  throw UnsupportedError("the op ", entry["module"].string(), '.', name, " is not supported. ",
                         "In Keras, move it into a layer of your own; then register that in C++.");
}

std::string op_name_of(const Config& entry) {
  return (entry.contains("name") ? entry : entry["config"])["name"].string();
}

}  // namespace

bool Operation::describes(const Config& entry) {
  const Config& module = entry.get("module");
  // A legacy file names no modules. There, only "trainable" tells the layer Add from the op Add.
  if (!entry.contains("module") && !entry.get("config").contains("trainable")) {
    const std::string& name = entry["class_name"].string();
    return std::ranges::find(op_classes(), name, &OpClass::name) != op_classes().end();
  }
  return module.is_string() && (module.string().starts_with("keras.src.ops") ||
                                module.string().starts_with("keras.ops") ||
                                module.string().starts_with("keras.src.activations"));
}

Operation::Operation(const Config& entry, std::vector<Config> histories)
    : Layer({.name = op_name_of(entry)}, {.autocast = false}),
      entry_(without_tuples(entry)),
      histories_(std::move(histories)),
      class_(&op_class_of(entry)) {
  LayerState::of(*this).is_op = true;
  if (histories_.empty()) throw UnsupportedError("expected one call, on a symbolic tensor");
  if (Config* settings = entry_.find("config")) settings->erase(class_->dropped_setting);
}

Config Operation::entry(const std::vector<Config>& operands) const {
  Config written = entry_;
  replace_tensors(*written.find("inbound_nodes"), [&](const Config& tensor) {
    return operands.at(history_index(histories_, tensor));
  });
  written.set("module", class_->module);
  return written.set("registered_name", class_->name).set("name", name());
}

Tree Operation::call(const Tree& inputs) {
  OpArguments arguments(entry_, histories_, inputs.flatten());
  const Tree results = class_->run(arguments);
  arguments.finish();
  // An op that changes nothing may give back its input, but only a conversion keeps the mask.
  if (class_->name == "Cast" || class_->name == "ConvertToTensor") return results;
  return results.map([](const Tensor& result) { return with_mask(result, {}); });
}

}  // namespace cornu::detail
