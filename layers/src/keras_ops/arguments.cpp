#include <algorithm>
#include <utility>

#include "cornu/framework/numbers.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/complex.h"
#include "cornu/framework/ops/math.h"
#include "cornu/layers/internal/keras_ops.h"
#include "keras_ops/table.h"

namespace cornu::detail {
namespace {

/// The dtype that Keras would give to nested lists, or int64 for integers that need it.
DType natural_dtype(const Config& values) {
  if (values.kind() == Config::Kind::boolean) return DType::boolean;
  if (values.kind() == Config::Kind::integer) {
    return std::in_range<std::int32_t>(values.integer()) ? DType::int32 : DType::int64;
  }
  if (!values.is_list() || values.items().empty()) return DType::float32;
  DType dtype = DType::boolean;
  for (const Config& item : values.items()) dtype = promote(dtype, natural_dtype(item));
  return dtype;
}

}  // namespace

Tensor constant_of(const Config& config) {
  Numbers numbers;
  from_config(config, numbers);
  if (!config.is_dict()) return numbers.as(natural_dtype(config));
  // Keras's back ends convert NumPy's float64 to float32.
  const DType dtype = dtype_named(config["config"]["dtype"].string());
  const bool narrows = dtype == DType::float64 && config["class_name"] == Config("__numpy__");
  return numbers.as(narrows ? DType::float32 : dtype);
}

Tensor tensor_of(const Tree& argument) {
  if (argument.is_tensor()) return argument.tensor();
  if (argument.is_none()) throw ValueError("expected a tensor, but got None");
  if (!argument.is_list() || argument.flatten().empty()) return constant_of(config_of(argument));
  std::vector<Tensor> rows;
  for (const Tree& item : argument.items()) rows.push_back(tensor_of(item));
  return stack(rows);
}

Config config_of(const Tree& argument) {
  switch (argument.kind()) {
    case Tree::Kind::scalar: {
      const Scalar number = argument.scalar();
      if (number.dtype() == DType::boolean) return number.whole() != 0;
      return is_integer(number.dtype()) ? Config(number.whole()) : Config(number.real());
    }
    case Tree::Kind::string:
      return argument.string();
    case Tree::Kind::tensor:
      return to_config(Numbers(argument.tensor()));
    case Tree::Kind::list: {
      Config list = Config::list();
      for (const Tree& item : argument.items()) list.items().push_back(config_of(item));
      return list;
    }
    case Tree::Kind::dict: {
      Config dict = Config::dict();
      for (const std::string& key : argument.keys()) dict.set(key, config_of(argument[key]));
      return dict;
    }
    default:
      return {};
  }
}

bool is_ellipsis(const Tree& argument) {
  return argument.kind() == Tree::Kind::string && argument.string() == "...";
}

OpArguments::OpArguments(const OpClass& op, std::span<const Tree> positional, Keywords keywords,
                         DType floatx)
    : op_(op), arguments_(std::move(keywords)), floatx_(floatx) {
  for (const std::string& parameter : op.parameters) {
    if (positional.empty()) break;
    if (parameter.starts_with('*')) {
      arguments_.emplace_back(parameter.substr(1), Tree::list(std::exchange(positional, {})));
    } else if (std::ranges::count(arguments_, parameter, &Keywords::value_type::first) == 0) {
      arguments_.emplace_back(parameter, positional.front());
      positional = positional.subspan(1);
    }
  }
  if (!positional.empty()) {
    throw TypeError(op.function, " got ", positional.size(), " more arguments than it takes");
  }
  was_read_.resize(arguments_.size());
}

Tree OpArguments::run() {
  Tree results = op_.run(*this);
  Config unread = Config::dict();
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    const auto& [name, value] = arguments_[i];
    if (!was_read_[i]) unread.set(name, value.is_tensor() ? describe(value) : config_of(value));
  }
  ConfigReader(std::move(unread)).finish();
  return results;
}

const Tree& OpArguments::operator[](std::string_view name) {
  static const Tree kNone;
  const auto found = std::ranges::find(arguments_, name, &Keywords::value_type::first);
  if (found == arguments_.end()) return kNone;
  was_read_[found - arguments_.begin()] = true;
  return found->second;
}

Operand OpArguments::operand(std::string_view name) {
  const Tree& value = (*this)[name];
  return value.kind() == Tree::Kind::scalar ? Operand(value.scalar()) : Operand(tensor(name));
}

Tensor OpArguments::tensor(std::string_view name) {
  const Tree& value = (*this)[name];
  if (value.is_none()) throw ValueError("the argument `", name, "` is missing");
  const Tensor given = tensor_of(value);
  const bool is_weak =
      given.dtype() == DType::float32 && floatx_ != DType::float32 && value.flatten().empty();
  if (!is_weak) return given;
  return setting<Numbers>(name).as(floatx_);
}

Tensor OpArguments::optional_tensor(std::string_view name) {
  return (*this)[name].is_none() ? Tensor() : tensor(name);
}

std::vector<Tensor> OpArguments::tensors(std::string_view name) {
  const Tree& value = (*this)[name];
  if (!value.is_list()) return unstack_few(tensor(name));
  std::vector<Tensor> all;
  for (const Tree& item : value.items()) all.push_back(tensor_of(item));
  return all;
}

Axes OpArguments::axes(std::string_view name, const std::optional<Ints>& fallback) {
  if (!(*this)[name].is_none()) return setting<Ints>(name);
  const bool is_absent = std::ranges::count(arguments_, name, &Keywords::value_type::first) == 0;
  return is_absent && fallback ? Axes(*fallback) : Axes();
}

Tensor OpArguments::in_dtype(const Tensor& x) { return astype(x, setting("dtype", x.dtype())); }

void OpArguments::ignore(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) (*this)[name];
}

void OpArguments::read_setting(std::string_view name, const Field& field) {
  const Tree& value = (*this)[name];
  if (value.is_none()) return;
  try {
    field.read(config_of(value), field.address);
  } catch (Error& error) {
    error.add_context(concat('`', name, '`'));
    throw;
  }
}

}  // namespace cornu::detail
