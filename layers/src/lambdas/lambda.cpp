#include "core/layer_state.h"
#include "cornu/framework/internal/registry.h"
#include "cornu/layers/basic.h"
#include "cornu/layers/network.h"
#include "lambdas/bytecode.h"
#include "lambdas/expression.h"
#include "serialization/builtin_layers.h"
#include "serialization/shared_id.h"

namespace cornu {
namespace {

using LambdaFunction = decltype(LambdaOptions::function);

detail::Registry<LambdaFunction>& lambda_functions() {
  static detail::Registry<LambdaFunction> functions("Lambda");
  return functions;
}

std::optional<LambdaFunction> registered_lambda(const std::string& layer, const Config& python) {
  if (std::optional<LambdaFunction> found = lambda_functions().find(layer)) return found;
  // Else by the Python function's name, unless the layer gives that function arguments of its own.
  const Config& function = python.get("function");
  const Config& name = function.is_dict() ? function.get("config") : function;
  const Config& arguments = python.get("arguments");
  if (!name.is_string() || (arguments.is_dict() && !arguments.entries().empty())) return {};
  return lambda_functions().find(name.string());
}

Ref<Layer> read_lambda(ConfigReader& config, const LayerOptions& common) {
  Config python = config.unread();
  for (const auto& entry : python.entries()) {
    if (entry.first != "mask") config.ignore({entry.first});
  }
  std::optional<std::string> expression;
  if (python.contains("expression")) {
    expression = python["expression"].string();
  } else if (const std::optional<LambdaFunction> function =
                 registered_lambda(common.name, python)) {
    return make<Lambda>(LambdaOptions{*function}, common, detail::PythonCode{std::move(python)});
  } else {
    expression = detail::decompile_lambda(python);
  }
  if (!expression) {
    const std::string name = detail::concat('"', common.name, '"');
    throw UnsupportedError(
        "it holds Python code, which cornu never runs and cannot read as arithmetic. Say what it ",
        "computes, with --lambda ", name, "='x / 255' or LoadOptions::lambdas; or write it in C++ ",
        "and call register_lambda(", name, ", function) first; or record it with ",
        "`python -m cornu export IN OUT`.");
  }
  const auto evaluate = [text = *expression](const Tree& x) -> Tree {
    return detail::evaluate_expression(text, x);
  };
  return make<Lambda>(LambdaOptions{evaluate}, common,
                      detail::PythonCode{Config::dict({{"expression", *expression}})});
}

/// A model of ops that computes `function`, for inputs of any sizes in the ranks of `built_for`.
Config as_network(const LambdaFunction& function, const Tree& built_for, const std::string& name) {
  int count = 0;
  const Tree inputs = built_for.map([&](const Tensor& like) {
    if (like.rank() == 0) throw UnsupportedError("a file cannot hold an expression of a scalar");
    return input(Shape(Ints::repeat(Shape::unknown, like.rank() - 1)),
                 {.dtype = like.dtype(), .name = detail::concat(name, "_input_", count++)});
  });
  Config network = serialize_layer(*make<Network>(inputs, function(inputs), {.name = name}));
  // These layers are gone now, and the next lambda's may get their addresses, and so their ids.
  network.erase(detail::kSharedId);
  for (Config& layer : network.find("config")->find("layers")->items())
    layer.erase(detail::kSharedId);
  return network;
}

}  // namespace

Lambda::Lambda(const Options& options, const LayerOptions& common, detail::PythonCode python)
    : Layer(common), options_(options), python_(std::move(python.config)) {
  if (!options.function) throw ValueError("expected a `function`");
}

Config Lambda::get_config() const {
  if (!python_.is_dict()) {
    throw UnsupportedError("a file cannot hold a C++ function. Make it the call() of a registered ",
                           "layer, or save the weights alone with save_weights().");
  }
  Config config = Layer::get_config().update(python_);
  // Bytecode suits only the Python that compiled it, so Keras gets this model in its place.
  if (python_.contains("expression") && built()) {
    config.set("network",
               as_network(options_.function, detail::LayerState::of(*this).build_inputs, name()));
  }
  return config;
}

Tree Lambda::call(const Tree& inputs) { return options_.function(inputs); }

void register_lambda(std::string_view name, std::function<Tree(const Tree& inputs)> function) {
  lambda_functions().add(name, std::move(function));
}

void detail::add_lambda_layer(BuiltinLayers& layers) { layers.add<Lambda>("Lambda", read_lambda); }

}  // namespace cornu
