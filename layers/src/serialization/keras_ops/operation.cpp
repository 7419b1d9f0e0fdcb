#include "network/operation.h"

#include <algorithm>

#include "cornu/framework/internal/registry.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/numbers.h"

namespace cornu::detail {
namespace {

bool is_symbolic_argument(const Config& value) {
  return value.get("class_name") == Config("__keras_tensor__");
}

std::size_t position_among(const std::vector<Config>& histories, const Config& tensor) {
  return std::ranges::find(histories, tensor["config"]["keras_history"]) - histories.begin();
}

/// The dtype that NumPy would give to nested lists.
DType natural_dtype(const Config& values) {
  if (!values.is_list()) {
    if (values.kind() == Config::Kind::boolean) return DType::boolean;
    return values.kind() == Config::Kind::integer ? DType::int32 : DType::float32;
  }
  DType dtype = DType::boolean;
  for (const Config& item : values.items()) dtype = promote(dtype, natural_dtype(item));
  return dtype;
}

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

const OpClass& class_of(const Config& entry) {
  const std::string& name = entry["class_name"].string();
  const auto found = std::ranges::find(op_classes(), name, &OpClass::name);
  if (found != op_classes().end()) return *found;
  throw UnsupportedError("the op ", entry["module"].string(), '.', name, " is not supported. ",
                         "In Keras, move it into a layer of your own; then register that in C++.");
}

std::string name_of(const Config& entry) {
  return (entry.contains("name") ? entry : entry["config"])["name"].string();
}

}  // namespace

Tensor constant_of(const Config& config) {
  Numbers numbers;
  from_config(config, numbers);
  if (!config.is_dict()) return numbers.as(natural_dtype(config));
  // Keras's back ends take NumPy's default of 64 bits for 32.
  const DType dtype = dtype_named(config["config"]["dtype"].string());
  const bool narrows = dtype == DType::float64 && config["class_name"] == Config("__numpy__");
  return numbers.as(narrows ? DType::float32 : dtype);
}

OpArguments::OpArguments(const Config& entry, const std::vector<Config>& histories,
                         std::vector<Tensor> tensors)
    : node_(entry["inbound_nodes"][0]),
      histories_(histories),
      tensors_(std::move(tensors)),
      settings_(entry["config"]),
      keywords_(node_.get("kwargs").is_dict() ? node_["kwargs"] : Config::dict()) {
  settings_.ignore({"name"});
}

const Config& OpArguments::raw(std::size_t position, std::string_view keyword) {
  const std::vector<Config>& positional = node_["args"].items();
  if (position < positional.size()) return positional[position];
  keywords_.ignore({keyword});
  return node_.get("kwargs").get(keyword);
}

Tensor OpArguments::tensor_of(const Config& value) const {
  if (value.is_null()) throw ValueError("an argument is missing");
  return is_symbolic_argument(value) ? tensors_.at(position_among(histories_, value))
                                     : constant_of(value);
}

Operand OpArguments::operand(std::size_t position, std::string_view keyword) {
  const Config& value = raw(position, keyword);
  if (value.kind() == Config::Kind::boolean) return value.boolean();
  if (value.kind() == Config::Kind::integer) return value.integer();
  if (value.kind() == Config::Kind::real) return value.real();
  return tensor_of(value);
}

Tensor OpArguments::tensor(std::size_t position, std::string_view keyword) {
  return tensor_of(raw(position, keyword));
}

std::vector<Tensor> OpArguments::tensors() {
  std::vector<Tensor> all;
  const Config& first = raw(0, "xs");
  for (const Config& item : (first.is_list() ? first : node_["args"]).items()) {
    all.push_back(tensor_of(item));
  }
  return all;
}

Axes OpArguments::axes(std::string_view name, std::optional<Ints> fallback) {
  const auto listed = settings_.take(name, std::move(fallback));
  return listed ? Axes(*listed) : Axes();
}

void OpArguments::finish() {
  // The first ops of Keras 3 were saved with a dtype that they did not use.
  if (settings_.unread().get("dtype").is_dict()) settings_.ignore({"dtype"});
  settings_.finish();
  keywords_.finish();
}

bool Operation::describes(const Config& entry) {
  const Config& module = entry.get("module");
  // A legacy file names no modules. The layer Add can be frozen, and the op Add cannot.
  if (!entry.contains("module") && !entry.get("config").contains("trainable")) {
    const std::string& name = entry["class_name"].string();
    return std::ranges::find(op_classes(), name, &OpClass::name) != op_classes().end();
  }
  return module.is_string() && (module.string().starts_with("keras.src.ops") ||
                                module.string().starts_with("keras.ops") ||
                                module.string().starts_with("keras.src.activations"));
}

Operation::Operation(const Config& entry, std::vector<Config> histories)
    : Layer({.name = name_of(entry)}, {.autocast = false}),
      entry_(without_tuples(entry)),
      histories_(std::move(histories)),
      class_(&class_of(entry)) {
  if (histories_.empty()) throw UnsupportedError("expected one call, on a symbolic tensor");
  if (Config* settings = entry_.find("config")) settings->erase(class_->dropped_setting);
}

Config Operation::entry(const std::vector<Config>& operands) const {
  Config written = entry_;
  replace_tensors(*written.find("inbound_nodes"), [&](const Config& tensor) {
    return operands.at(position_among(histories_, tensor));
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
