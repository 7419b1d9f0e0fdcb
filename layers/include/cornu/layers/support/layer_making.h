#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>

#include "cornu/framework/ref.h"
#include "cornu/layers/layer_options.h"

// Implements `make` and `Layer::add` for layers. These templates are instantiated for each class of
// layers, so they leave all that they can to `construct_layer`.

namespace cornu {
class Layer;
}

namespace cornu::detail {

/// What a layer remembers of its construction, for `clone` and for saving.
struct ConstructionInfo {
  const std::type_info* type = nullptr;  ///< The most derived class.
  bool has_shape_function = false;       ///< Whether that overrides `compute_output_shape`.
  bool has_only_options = true;          ///< Whether all the arguments were options structs.
  /// Runs the constructor on copies of the same arguments. Empty if they cannot be copied.
  std::function<std::shared_ptr<Layer>()> reconstruct = {};
};

/// Runs `construct`, which constructs one layer. That layer keeps `info`, and takes from `defaults`
/// the common options that its constructor does not set.
std::shared_ptr<Layer> construct_layer(ConstructionInfo info, const LayerOptions& defaults,
                                       FunctionRef<std::shared_ptr<Layer>()> construct);

/// `options`, with the fields that it leaves unset taken from `defaults`.
LayerOptions with_defaults(LayerOptions options, const LayerOptions& defaults);

/// The type in which an argument is kept for `clone`. A view of text would dangle.
template <typename Argument>
using StoredArgument = std::conditional_t<std::is_same_v<std::decay_t<Argument>, std::string_view>,
                                          std::string, std::decay_t<Argument>>;

/// Whether the arguments are the options of `T` and the common ones, and a constructor takes the
/// former alone. A class without options needs only a default constructor.
template <typename T, typename... Arguments>
concept TakesOwnOptionsOnly =
    std::is_same_v<void(std::decay_t<Arguments>...), void(typename T::Options, LayerOptions)> &&
    (std::is_empty_v<typename T::Options> ? std::is_constructible_v<T>
                                          : std::is_constructible_v<T, const typename T::Options&>);

/// Runs the constructor of `T`. This compiles faster with `new` than with `std::make_shared`.
template <typename T, typename... Arguments>
std::shared_ptr<Layer> new_layer(Arguments&&... arguments) {
  return std::shared_ptr<Layer>(new T(std::forward<Arguments>(arguments)...));
}

/// Binds `construct` to copies of `arguments`. Classes with the same options share this code.
template <typename... Stored, typename... Arguments>
std::function<std::shared_ptr<Layer>()> bind_arguments(
    std::shared_ptr<Layer> (*construct)(const Stored&...), Arguments&... arguments) {
  return [construct, ... stored = Stored(arguments)] { return construct(stored...); };
}

/// Makes a `T` from the arguments of its constructor.
template <typename T, typename... Arguments>
  requires std::is_constructible_v<T, Arguments...>
std::shared_ptr<Layer> make_layer(const LayerOptions& defaults, Arguments&&... arguments) {
  ConstructionInfo info{.type = &typeid(T)};
  info.has_shape_function = !requires {
    { &T::compute_output_shape } -> std::same_as<Shape (Layer::*)(const Shape&)>;
  };
  info.has_only_options = ((std::is_same_v<std::decay_t<Arguments>, typename T::Options> ||
                            std::is_same_v<std::decay_t<Arguments>, LayerOptions>) &&
                           ...);
  if constexpr ((std::is_copy_constructible_v<StoredArgument<Arguments>> && ...) &&
                std::is_constructible_v<T, const StoredArgument<Arguments>&...>) {
    info.reconstruct =
        bind_arguments(&new_layer<T, const StoredArgument<Arguments>&...>, arguments...);
  }
  return construct_layer(std::move(info), defaults,
                         [&] { return new_layer<T>(std::forward<Arguments>(arguments)...); });
}

/// Makes a `T` whose constructor does not take the common options. They reach it as defaults.
template <typename T, typename Options, typename Common>
  requires(!std::is_constructible_v<T, Options, Common> && TakesOwnOptionsOnly<T, Options, Common>)
std::shared_ptr<Layer> make_layer(const LayerOptions& defaults, [[maybe_unused]] Options&& options,
                                  Common&& common) {
  if constexpr (std::is_empty_v<typename T::Options>) {
    return make_layer<T>(with_defaults(common, defaults));
  } else {
    return make_layer<T>(with_defaults(common, defaults), std::as_const(options));
  }
}

}  // namespace cornu::detail
