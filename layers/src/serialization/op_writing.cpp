#include "serialization/op_writing.h"

#include <algorithm>

#include "cornu/framework/internal/function_call.h"
#include "cornu/framework/internal/registry.h"
#include "cornu/framework/ops/crossentropy.h"
#include "cornu/layers/internal/keras_ops.h"
#include "serialization/writable_functions.h"

namespace cornu::detail {
namespace {

/// One call of one of Keras's ops.
struct KerasCall {
  std::string name;  ///< The class, in camel or snake case.
  std::vector<Config> arguments;
  Config settings = Config::dict();
};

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

/// An elementwise op has Keras's name, and no settings.
KerasCall elementwise_call(const Origin& origin, std::vector<Config> operands) {
  const std::string_view name = origin.op->name;
  // Keras's `identity` makes a matrix.
  if (!origin.op->has(kElementwise) || name == "identity") return {};
  KerasCall keras{std::string(name == "abs" ? "absolute" : name), std::move(operands)};
  // Keras turns integers into floats where it rounds them up or down.
  if ((name == "floor" || name == "ceil") && !is_floating(origin.inputs[0].dtype())) {
    keras.name = "trunc";
  }
  if (name == "gelu") keras.settings.set("approximate", false);
  return keras;
}

/// A setting as Keras takes it. Where a number stands for every axis, a list of one does not, and
/// some back ends take no list that was a tuple.
Config keras_setting(std::string_view key, const Config& value) {
  constexpr std::string_view kPerAxis[] = {"dilation",       "dilation_rate", "kernel_size",
                                           "output_padding", "output_size",   "padding",
                                           "pool_size",      "stride",        "strides"};
  if (!value.is_list()) return value;
  const std::vector<Config>& items = value.items();
  if (key == "axis") return items.size() == 1 ? items[0] : value;
  if (std::ranges::count(kPerAxis, key) == 0) return value;
  if (items.empty()) return {};
  return std::ranges::count(items, items[0]) == std::ssize(items) ? items[0] : value;
}

/// Whether a call of a numerical function uses what Keras's op of that name lacks.
bool exceeds_keras(const Origin& origin, const FunctionCall& call) {
  const std::size_t inputs = origin.inputs.size();
  // Keras takes a window's values as a setting, and its op `Quantile` drops the method.
  if (call.name == "stft") return inputs > 1;
  if (call.name == "istft") return inputs > 2;
  if (call.name == "quantile") return inputs > 1 && call.settings[2] != Config("linear");
  if (call.name == "lstsq") return origin.inputs[0].rank() > 2;
  return call.name.starts_with("ctc_") && call.settings.back().integer() < 0;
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

  const WritableFunction* row = find_writable_function(name);
  if (row == nullptr) return elementwise_call(origin, std::move(operands));
  if (row->keys.size() != settings.size() || exceeds_keras(origin, call)) return {};
  // Keras would give the sums of int8 as int32.
  if (name == "einsum" && origin.inputs[0].dtype() == DType::int8) return {};
  if (name.ends_with("_crossentropy")) {
    // Keras's epsilon is a global, and on TensorFlow the sparse one takes only the last axis.
    if (settings[2].real() != CrossentropyOptions().epsilon) return {};
    if (name.starts_with("sparse") && settings[1].integer() != -1) return {};
  }

  KerasCall keras{std::string(row->keras_class.empty() ? name : row->keras_class),
                  std::move(operands)};
  for (std::size_t i = 0; i < settings.size(); ++i) {
    if (!row->keys[i].empty())
      keras.settings.set(row->keys[i], keras_setting(row->keys[i], settings[i]));
  }
  if (row->layout == Layout::channels_last) keras.settings.set("data_format", "channels_last");
  constexpr std::string_view kTakeOneList[] = {"concatenate", "fft",   "fft2", "ifft2",
                                               "irfft",       "istft", "stack"};
  if (std::ranges::count(kTakeOneList, name) > 0) keras.arguments = {Config::list(keras.arguments)};
  if (name == "full_like" || (name == "quantile" && keras.arguments.size() == 1)) {
    keras.arguments.push_back(settings.back());
  }
  if (name == "pad" && settings[2].real() != 0) keras.arguments.push_back(settings[2]);
  return keras;
}

}  // namespace

Config op_entry(const Origin& origin, const std::string& name, std::vector<Config> operands) {
  KerasCall call = to_keras_call(origin, std::move(operands));
  const auto found = std::ranges::find_if(op_classes(), [&](const OpClass& op) {
    return !op.name.empty() && snake_case(op.name) == snake_case(call.name);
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
