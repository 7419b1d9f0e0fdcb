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

// How `make` tells Layer's constructor what C++ does not: the final class, and the options of a
// subclass that has no constructor to pass them on.

namespace cornu {
class Layer;
}

namespace cornu::detail {

/// While it lives, gives the next layer that this thread makes the common options that it lacks.
class LayerPreset {
 public:
  explicit LayerPreset(LayerOptions common);
  ~LayerPreset();
  LayerPreset(const LayerPreset&) = delete;
  LayerPreset& operator=(const LayerPreset&) = delete;

 private:
  LayerOptions common_;
};

/// What is remembered of how a layer was made.
struct LayerRecipe {
  const std::type_info* type = nullptr;    ///< The final class.
  bool has_shape_function = false;         ///< Whether that overrides `compute_output_shape`.
  std::function<Ref<Layer>()> again = {};  ///< Empty if the arguments cannot be copied.
  bool has_only_options = true;            ///< Whether its options say all that it was given.
};

/// Runs `construct`, which makes one layer, with `recipe` waiting for Layer's constructor.
std::shared_ptr<Layer> construct_layer(LayerRecipe recipe,
                                       FunctionRef<std::shared_ptr<Layer>()> construct);

/// The copy that is kept of an argument. A view of text would dangle.
template <typename Argument>
using Kept = std::conditional_t<std::same_as<std::decay_t<Argument>, std::string_view>, std::string,
                                std::decay_t<Argument>>;

template <typename T, typename... Arguments>
Ref<T> make_layer(Arguments&&... arguments);

/// Makes a `T` whose constructor does not take the common options.
template <typename T>
Ref<T> make_with_preset(const typename T::Options& options, const LayerOptions& common) {
  const LayerPreset preset(common);
  if constexpr (std::is_empty_v<typename T::Options>) {
    return make_layer<T>();
  } else {
    return make_layer<T>(options);
  }
}

/// Makes a layer and remembers how.
template <typename T, typename... Arguments>
Ref<T> make_layer(Arguments&&... arguments) {
  if constexpr (!std::constructible_from<T, Arguments...> &&
                std::same_as<void(std::decay_t<Arguments>...),
                             void(typename T::Options, LayerOptions)>) {
    return make_with_preset<T>(arguments...);
  } else {
    LayerRecipe recipe{.type = &typeid(T)};
    recipe.has_shape_function = !requires {
      { &T::compute_output_shape } -> std::same_as<Shape (Layer::*)(const Shape&)>;
    };
    recipe.has_only_options = ((std::same_as<std::decay_t<Arguments>, typename T::Options> ||
                                std::same_as<std::decay_t<Arguments>, LayerOptions>) &&
                               ...);
    if constexpr ((std::copy_constructible<Kept<Arguments>> && ...) &&
                  std::constructible_from<T, const Kept<Arguments>&...>) {
      recipe.again = [... kept = Kept<Arguments>(arguments)] { return make_layer<T>(kept...); };
    }
    return Ref<T>(std::static_pointer_cast<T>(construct_layer(std::move(recipe), [&] {
      return std::make_shared<T>(std::forward<Arguments>(arguments)...);
    })));
  }
}

}  // namespace cornu::detail
