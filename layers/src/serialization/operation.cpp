#include "serialization/operation.h"

#include <algorithm>

#include "call/call_context.h"
#include "call/losses.h"
#include "core/layer_state.h"
#include "core/trees.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/reduce.h"
#include "cornu/layers/internal/keras_ops.h"
#include "serialization/tensorflow_ops.h"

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

/// The op that a file calls `name`, or null.
const OpClass* find_op_class(std::string_view name,
                             const std::vector<OpClass>& among = op_classes()) {
  const auto found = std::ranges::find(among, name, &OpClass::name);
  return name.empty() || found == among.end() ? nullptr : &*found;
}

const OpClass& op_class_of(const Config& entry) {
  const std::string& name = entry["class_name"].string();
  const bool is_keras2 = entry.get("module") == Config(kTensorFlow);
  if (const OpClass* found =
          find_op_class(name, is_keras2 ? tensorflow_op_classes() : op_classes()))
    return *found;
  throw UnsupportedError("the op ", entry["module"].string(), '.', name, " is not supported. ",
                         "In Keras, move it into a layer of your own; then register that in C++.");
}

bool reads_shape(const OpClass& op) {
  return op.module == kTensorFlow && (op.name == "Shape" || op.name == "Size");
}

bool draws(const OpClass& op) { return op.name.ends_with("Normal") || op.name == "RandomUniform"; }

/// Whether `tensor` is small enough to be computed while a graph is traced.
bool could_be_sizes(const Tensor& tensor) {
  constexpr std::int64_t kMostSizes = 64;
  return tensor.shape().is_known() && tensor.size() <= kMostSizes;
}

std::string op_name_of(const Config& entry) {
  return (entry.contains("name") ? entry : entry["config"])["name"].string();
}

}  // namespace

bool is_symbolic_argument(const Config& value) {
  return value.get("class_name") == Config("__keras_tensor__");
}

std::size_t history_index(const std::vector<Config>& histories, const Config& argument) {
  return std::ranges::find(histories, argument["config"]["keras_history"]) - histories.begin();
}

bool Operation::describes(const Config& entry) {
  const Config& module = entry.get("module");
  // A legacy file names no modules. There, only "trainable" tells the layer Add from the op Add.
  if (!entry.contains("module") && !entry.get("config").contains("trainable")) {
    return find_op_class(entry["class_name"].string()) != nullptr;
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

Tree Operation::argument_of(const Config& value, const std::vector<Tensor>& inputs) const {
  switch (value.kind()) {
    case Config::Kind::null:
      return {};
    case Config::Kind::boolean:
      return value.boolean();
    case Config::Kind::integer:
      return value.integer();
    case Config::Kind::real:
      return value.real();
    case Config::Kind::string:
      return value.string();
    case Config::Kind::list: {
      std::vector<Tree> items;
      for (const Config& item : value.items()) items.push_back(argument_of(item, inputs));
      return items;
    }
    case Config::Kind::dict:
      break;
  }
  if (is_symbolic_argument(value)) return inputs.at(history_index(histories_, value));
  const Config& type = value.get("class_name");
  if (type == Config("__ellipsis__")) return "...";
  if (type == Config("__numpy__") || type == Config("__tensor__")) return constant_of(value);
  Keywords entries;
  for (const auto& [key, item] :
       (type == Config("__slice__") ? value["config"] : value).entries()) {
    entries.emplace_back(key, argument_of(item, inputs));
  }
  return Tree::dict(entries);
}

bool Operation::is_ancillary() const {
  return class_->name == "AddLoss" || class_->name == "AddMetric";
}

Tree Operation::compute_output_spec(const Tree& inputs) {
  const std::vector<Tensor> tensors = inputs.flatten();
  if (!is_ancillary() && std::ranges::any_of(tensors, holds_sizes)) {
    Tree results = spec_from_sizes(tensors);
    if (!gives_sizes_) {
      gives_sizes_ = !draws(*class_) && std::ranges::all_of(tensors, holds_sizes) &&
                     std::ranges::all_of(results.flatten(), could_be_sizes);
    }
    return results;
  }
  if (!gives_sizes_) gives_sizes_ = reads_shape(*class_);

  // These may fix a size that the input leaves open, so that no stand-in for it would fit.
  const bool is_reshape = class_->name == "Reshape";
  if ((is_reshape || class_->name == "BroadcastTo") && tensors.size() == 1 &&
      !tensors[0].shape().is_known()) {
    const Config& sizes = entry_["config"].get(is_reshape ? "newshape" : "shape");
    const auto is_fixed = [](const Config& size) { return size.is_number() && size.real() >= 0; };
    if (sizes.is_list() && std::ranges::all_of(sizes.items(), is_fixed)) {
      Shape shape;
      from_config(sizes, shape);
      return placeholder({shape, tensors[0].dtype()});
    }
  }
  return Layer::compute_output_spec(inputs);
}

OpArguments Operation::arguments_for(const std::vector<Tensor>& inputs) const {
  const Config& node = entry_["inbound_nodes"][0];
  Config named = entry_["config"];
  named.erase("name");
  // Early releases of Keras 3 saved a dtype policy with each op, which had no effect.
  if (named.get("dtype").is_dict()) named.erase("dtype");
  if (node.get("kwargs").is_dict()) named.update(node["kwargs"]);
  Keywords keywords;
  for (const auto& [key, value] : named.entries())
    keywords.emplace_back(key, argument_of(value, inputs));
  const Tree positional = argument_of(node["args"], inputs);
  return {*class_, positional.items(), std::move(keywords)};
}

Tree Operation::run(const std::vector<Tensor>& inputs) const {
  std::optional<Frame> outside_traces;
  if (gives_sizes_ == true && std::ranges::all_of(inputs, &Tensor::has_values))
    outside_traces.emplace();
  return arguments_for(inputs).run();
}

void Operation::add_to_step(const Tensor& value) {
  if (class_->name == "AddMetric") {
    return add_metric(CallContext::of(*this, "add_metric()"),
                      entry_["config"]["metric_name"].string(), value);
  }
  // Of a loss with several elements, Keras 2 reports the mean but minimizes the sum.
  const Tensor total = sum(value);
  add_loss(value.rank() == 0 ? value : total - stop_gradient(total) + stop_gradient(mean(value)));
}

Tree Operation::call(const Tree& inputs) {
  const Tree results = run(inputs.flatten());
  if (is_ancillary()) add_to_step(results.tensor());
  // An op that changes nothing may give back its input, but only a conversion keeps the mask.
  if (class_->name == "Cast" || class_->name == "ConvertToTensor") return results;
  return results.map([](const Tensor& result) { return with_mask(result, {}); });
}

}  // namespace cornu::detail
