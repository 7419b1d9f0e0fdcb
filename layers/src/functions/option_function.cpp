#include "cornu/layers/option_function.h"

#include "core/layer_state.h"
#include "core/skip_initializers.h"
#include "cornu/framework/internal/registry.h"
#include "cornu/layers/internal/registry.h"
#include "functions/activations.h"
#include "functions/keras_functions.h"

namespace cornu {
namespace detail {
namespace {

constexpr const char* kRoleNames[] = {"activation", "initializer", "regularizer", "constraint"};

template <FunctionRole Role, typename... Arguments>
constexpr const char* role_name(const OptionFunction<Role, Arguments...>* /*function*/) {
  return kRoleNames[static_cast<int>(Role)];
}

/// The functions of one role, such as all initializers, by name.
template <typename Function>
class FunctionRegistry : public Registry<FunctionClass<Function>> {
 public:
  static FunctionRegistry& instance() {
    static FunctionRegistry functions;
    return functions;
  }

  /// The entry for `name`. A user's function is found with or without its package.
  FunctionClass<Function> named(std::string_view name) const {
    if (auto entry = this->find(name)) return *std::move(entry);
    const std::vector<std::string> names = this->names();
    for (const std::string& known : names) {
      FunctionClass<Function> entry = this->at(known);
      if (entry.module.empty() && without_package(known) == without_package(name)) return entry;
    }
    throw UnsupportedError("the ", kRole, " \"", name, "\" is unknown.", suggestion(name, names),
                           " For one of your own, call register_", kRole, " first.");
  }

 private:
  static constexpr const char* kRole = role_name(static_cast<Function*>(nullptr));

  FunctionRegistry() : Registry<FunctionClass<Function>>(kRole) {
    std::vector<FunctionClass<Function>> classes;
    add_keras_functions(classes);
    for (const FunctionClass<Function>& entry : classes) {
      this->add(entry.name, entry);
      if (entry.options == nullptr) continue;
      this->add(snake_case(entry.name), {entry.name, entry.read, nullptr, entry.module});
    }
  }
};

/// The config that names a function: for one of Keras's own, just the name.
Config function_config(const std::string& name, bool is_keras_own) {
  if (is_keras_own) return name;
  return keras_object("builtins", "function", name).set("registered_name", "function");
}

/// Keras accepts a layer, such as `LeakyReLU`, as an activation.
ActivationFunction::Body layer_as_activation(const Config& config) {
  const Ref<Layer> layer = deserialize_layer(config);
  return [layer](const Tensor& x) -> Tensor {
    const Tree result = layer(x);
    if (LayerState::of(*layer).is_held_activation || layer->weights().empty()) return result;
    throw UnsupportedError("the activation ", layer->class_name(),
                           " has weights. Make it a layer of its own.");
  };
}

}  // namespace

template <typename Function>
void register_function_class(FunctionClass<Function> entry) {
  FunctionRegistry<Function>::instance().add(entry.name, entry);
}

std::vector<std::string> registered_activations() {
  return FunctionRegistry<ActivationFunction>::instance().names();
}

}  // namespace detail

template <detail::FunctionRole Role, typename... Arguments>
struct OptionFunction<Role, Arguments...>::Held {
  Body body;
  Config config;  ///< What to save. If null, `get_config` looks `body` up in the registry.
};

template <detail::FunctionRole Role, typename... Arguments>
OptionFunction<Role, Arguments...>::OptionFunction(const std::string& name) {
  const auto entry = detail::FunctionRegistry<OptionFunction>::instance().named(name);
  ConfigReader defaults(Config::dict());
  *this = entry.read(defaults);
  if (Role == detail::FunctionRole::activation && held_) {
    const Config config = detail::function_config(entry.name, !entry.module.empty());
    held_ = std::make_shared<const Held>(Held{held_->body, config});
  }
}

template <detail::FunctionRole Role, typename... Arguments>
void OptionFunction<Role, Arguments...>::hold(Body body) {
  if (body) held_ = std::make_shared<const Held>(Held{std::move(body), Config()});
}

template <detail::FunctionRole Role, typename... Arguments>
auto OptionFunction<Role, Arguments...>::body() const -> const Body& {
  return held_->body;
}

template <detail::FunctionRole Role, typename... Arguments>
auto OptionFunction<Role, Arguments...>::from_config(const Config& config) -> OptionFunction {
  if (config.is_null()) return {};
  OptionFunction function;
  try {
    if (config.is_string()) return config.string();
    if constexpr (Role == detail::FunctionRole::activation) {
      const bool is_op =
          config.get("module") == Config("keras.ops") && config["config"].is_string();
      if (const auto op = is_op ? detail::op_as_activation(config["config"].string()) : nullptr) {
        function.held_ = std::make_shared<const Held>(Held{op, config});
        return function;
      }
    }
    if (config["class_name"] == Config("function")) return config["config"].string();
    if constexpr (Role == detail::FunctionRole::activation) {
      function.held_ =
          std::make_shared<const Held>(Held{detail::layer_as_activation(config), config});
    } else {
      const Config& registered = config.get("registered_name");
      const std::string& name =
          (registered.is_string() ? registered : config["class_name"]).string();
      ConfigReader reader(config.contains("config") ? config["config"] : Config::dict());
      function = detail::FunctionRegistry<OptionFunction>::instance().named(name).read(reader);
      reader.finish();
    }
  } catch (const UnsupportedError& error) {
    // An unknown initializer does no harm while the weights come from a file. It fails if called.
    const bool is_skipped = Role == detail::FunctionRole::initializer &&
                            detail::LayerScope::innermost<detail::SkipInitializers>() != nullptr;
    if (!is_skipped) throw;
    const auto refuse = [message = std::string(error.what())](Arguments...) -> Tensor {
      throw UnsupportedError(message);
    };
    function.held_ = std::make_shared<const Held>(Held{refuse, config});
  }
  return function;
}

template <detail::FunctionRole Role, typename... Arguments>
Config OptionFunction<Role, Arguments...>::get_config() const {
  constexpr bool kIsActivation = Role == detail::FunctionRole::activation;
  if (!held_) return kIsActivation ? Config("linear") : Config();
  if (!held_->config.is_null()) return held_->config;
  using Pointer = Tensor (*)(Arguments...);
  const auto& functions = detail::FunctionRegistry<OptionFunction>::instance();
  for (const std::string& name : functions.names()) {
    const auto entry = functions.at(name);
    if (kIsActivation && get_if<Pointer>() != nullptr) {
      const OptionFunction named(name);
      const Pointer* theirs = named.template get_if<Pointer>();
      if (theirs != nullptr && *theirs == *get_if<Pointer>()) return named.get_config();
    }
    const Config options = entry.options == nullptr ? Config() : entry.options(*this);
    if (options.is_null()) continue;
    Config config = detail::keras_object(entry.module, detail::without_package(name), options);
    if (entry.module.empty()) config.set("module", nullptr).set("registered_name", name);
    return config;
  }
  const char* role = detail::role_name(this);
  throw UnsupportedError("a file can hold only the name of its ", role, ". Call register_", role,
                         " and use what you registered, or save the weights alone.");
}

template <detail::FunctionRole Role, typename... Arguments>
Tensor OptionFunction<Role, Arguments...>::operator()(Arguments... arguments) const {
  if (held_) return held_->body(arguments...);
  if constexpr (Role == detail::FunctionRole::activation) {
    return Tensor(arguments...);
  } else {
    throw UsageError("this ", detail::role_name(this), " is none, so it cannot be called");
  }
}

template class OptionFunction<detail::FunctionRole::activation, const Tensor&>;
template class OptionFunction<detail::FunctionRole::initializer, const Shape&, DType>;
template class OptionFunction<detail::FunctionRole::regularizer, const Tensor&>;
template class OptionFunction<detail::FunctionRole::constraint, const Tensor&>;

template void detail::register_function_class(FunctionClass<ActivationFunction>);
template void detail::register_function_class(FunctionClass<Initializer>);
template void detail::register_function_class(FunctionClass<Regularizer>);
template void detail::register_function_class(FunctionClass<Constraint>);

}  // namespace cornu
