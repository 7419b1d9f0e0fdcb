#pragma once

#include <concepts>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include "cornu/framework/options.h"
#include "cornu/layers/layer.h"

namespace cornu {

/// Makes a layer from the entries of its config, less the common options.
using LayerFactory = std::function<Ref<Layer>(ConfigReader& config, const LayerOptions& common)>;

namespace detail {

/// How one class of layers is written to a config and read from one.
struct LayerClass {
  std::string name = {};                      ///< As in files: "Dense", "my_package>Gate".
  const std::type_info* type = nullptr;       ///< The C++ class.
  LayerFactory read = {};                     ///< Makes one.
  Config (*options)(const Layer&) = nullptr;  ///< Gives a layer's own options.
  std::string module = {};                    ///< Keras's module; empty for a user's class.
  bool reads_only_options = false;  ///< Whether `read` passes only options to the constructor.
};

/// The config of the options of `layer`, which is a `T`; empty if `T` has no `options()`.
template <typename T>
Config options_of([[maybe_unused]] const Layer& layer) {
  if constexpr (requires(const T& typed) { typed.options(); }) {
    return options_config(static_cast<const T&>(layer).options());
  } else {
    return Config::dict();
  }
}

/// Makes a `T` from the fields of its options.
template <typename T>
Ref<Layer> read_layer(ConfigReader& config, const LayerOptions& common) {
  static_assert(
      std::is_empty_v<typename T::Options> || requires(const T& layer) { layer.options(); },
      "give the layer a public `const Options& options() const`, so that it can be saved");
  using Options = typename T::Options;
  if constexpr (Maker<T>::template kAccepts<const Options&, const LayerOptions&>) {
    const Options options = config.options<Options>();
    return Ref<Layer>(make_layer<T>(LayerOptions(), options, common));
  } else {
    return cannot_make<T>();
  }
}

/// Adds or replaces a class in the registry.
void register_layer_class(LayerClass entry);

/// How one activation, initializer, regularizer or constraint is named in files.
template <typename Function>
struct FunctionClass {
  std::string name = {};                             ///< "relu", "HeNormal".
  std::function<Function(ConfigReader&)> read = {};  ///< Makes one.
  /// Gives the options of a function if it is an object of this class, and else a null config.
  /// Null for an entry that is no class, or only another name for one.
  Config (*options)(const Function&) = nullptr;
  std::string module = {};  ///< Keras's module; empty for a user's.
};

/// The entry of the callable struct `T`, whose fields `CORNU_FIELDS` lists.
template <typename Function, typename T>
FunctionClass<Function> function_class(std::string_view name, std::string_view module = {}) {
  return {std::string(name), [](ConfigReader& config) { return Function(config.options<T>()); },
          [](const Function& function) {
            const T* object = function.template get_if<T>();
            return object == nullptr ? Config() : options_config(*object);
          },
          std::string(module)};
}

/// Adds or replaces a function in the registry of its role.
template <typename Function>
void register_function_class(FunctionClass<Function> entry);

}  // namespace detail

/// Lets files hold layers of the class `T`, under Keras's `name` for it: "Gate", or with a package
/// "my_package>Gate". If `T` has options, `CORNU_FIELDS` lists them and `T::options()` gives them.
template <std::derived_from<Layer> T>
void register_layer(std::string_view name) {
  detail::register_layer_class(
      {std::string(name), &typeid(T), detail::read_layer<T>, detail::options_of<T>, {}, true});
}

/// The same with a custom reader. `T` overrides `get_config` to write what `read` reads.
template <std::derived_from<Layer> T>
void register_layer(std::string_view name, LayerFactory read) {
  detail::register_layer_class(
      {std::string(name), &typeid(T), std::move(read), detail::options_of<T>});
}

/// Lets layers and files name `function`.
void register_activation(std::string_view name, const ActivationFunction& function);

/// Lets files hold the callable struct `T`, whose fields `CORNU_FIELDS` lists.
template <typename T>
void register_initializer(std::string_view name) {
  detail::register_function_class(detail::function_class<Initializer, T>(name));
}

/// The same for a regularizer.
template <typename T>
void register_regularizer(std::string_view name) {
  detail::register_function_class(detail::function_class<Regularizer, T>(name));
}

/// The same for a constraint.
template <typename T>
void register_constraint(std::string_view name) {
  detail::register_function_class(detail::function_class<Constraint, T>(name));
}

/// Makes loading use `function` for each `Lambda` that has this name, or whose Python function has
/// it. The Python code is never run, and is written back as it came.
void register_lambda(std::string_view name, std::function<Tree(const Tree& inputs)> function);

/// The names of all registered classes, the built-in ones included.
std::vector<std::string> registered_layers();

/// `layer` as Keras 3 serializes it: `{module, class_name, config, registered_name, build_config}`.
/// Throws `UnsupportedError` if it, or a layer that its config holds, is not registered.
Config serialize_layer(const Layer& layer);

/// The layer that Keras 3 serialized as `config`, with fresh weights; built if the config says for
/// which shapes. The error for a config that cannot be honoured lists all its problems.
Ref<Layer> deserialize_layer(const Config& config);

/// Lets a layer be a field in `CORNU_FIELDS`.
template <std::derived_from<Layer> T>
Config to_config(const Ref<T>& layer) {
  return layer ? serialize_layer(*layer) : Config();
}

/// Lets a layer be a field in `CORNU_FIELDS`.
template <std::derived_from<Layer> T>
void from_config(const Config& config, Ref<T>& layer) {
  const Ref<Layer> read = config.is_null() ? nullptr : deserialize_layer(config);
  layer = read.as<T>();
  if (read && !layer) throw TypeError("a layer of class ", read->class_name(), " cannot go here");
}

}  // namespace cornu
