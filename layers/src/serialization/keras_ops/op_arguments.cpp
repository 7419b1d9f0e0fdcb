#include "serialization/keras_ops/op_arguments.h"

#include <algorithm>

#include "cornu/framework/numbers.h"

namespace cornu::detail {
namespace {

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

}  // namespace

bool is_symbolic_argument(const Config& value) {
  return value.get("class_name") == Config("__keras_tensor__");
}

std::size_t history_index(const std::vector<Config>& histories, const Config& argument) {
  return std::ranges::find(histories, argument["config"]["keras_history"]) - histories.begin();
}

Tensor constant_of(const Config& config) {
  Numbers numbers;
  from_config(config, numbers);
  if (!config.is_dict()) return numbers.as(natural_dtype(config));
  // Keras's back ends convert NumPy's float64 to float32.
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
  return is_symbolic_argument(value) ? tensors_.at(history_index(histories_, value))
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
  // Early releases of Keras 3 saved a dtype policy with each op, which had no effect.
  if (settings_.unread().get("dtype").is_dict()) settings_.ignore({"dtype"});
  settings_.finish();
  keywords_.finish();
}

}  // namespace cornu::detail
