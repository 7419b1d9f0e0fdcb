#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include "cornu/framework/config.h"
#include "cornu/framework/tensor.h"

namespace cornu {
namespace detail {

/// What an `OptionFunction` is for. Each role has its own registry of names.
enum class FunctionRole : std::uint8_t { activation, initializer, regularizer, constraint };

}  // namespace detail

/// The value of an option that is a function: an activation, initializer, regularizer or
/// constraint. It converts from Keras's name, from one of Keras's objects, or from any callable.
///
///     .kernel_initializer = "he_normal"
///     .kernel_initializer = initializers::RandomNormal{.stddev = 0.01}
///     .kernel_initializer = [](const Shape& shape, DType dtype) { return ones(shape, dtype) / 8; }
///
/// A file can name a function but not hold one. So to save a layer's config, register the callable
/// (see registry.h) and give the layer its name.
template <detail::FunctionRole Role, typename... Arguments>
class OptionFunction {
 public:
  /// What it computes.
  using Body = std::function<Tensor(Arguments...)>;

  /// None.
  OptionFunction() = default;
  /// None.
  OptionFunction(std::nullptr_t) {}
  /// The one with this name. Throws `UnsupportedError` if there is none.
  OptionFunction(const std::string& name);
  /// The one with this name. Throws `UnsupportedError` if there is none.
  OptionFunction(const char* name) : OptionFunction(std::string(name)) {}
  /// A function, which may be overloaded.
  OptionFunction(Tensor (*function)(Arguments...)) { hold(function); }
  /// Any other callable.
  template <typename Callable>
    requires(!std::is_same_v<Callable, OptionFunction> &&
             std::is_invocable_r_v<Tensor, const Callable&, Arguments...>)
  OptionFunction(Callable callable) {
    hold(std::move(callable));
  }

  /// The one that a name, a serialized Keras object or null describes.
  static OptionFunction from_config(const Config& config);
  /// How Keras serializes it. Throws `UnsupportedError` for a bare callable.
  Config get_config() const;

  /// The object of class `T` that this holds, or null.
  template <typename T>
  const T* get_if() const {
    return held_ ? body().template target<T>() : nullptr;
  }

  /// Whether this is not none.
  explicit operator bool() const { return held_ != nullptr; }
  /// Applies it. No activation is the identity; none of another role throws `UsageError`.
  Tensor operator()(Arguments... arguments) const;

 private:
  struct Held;
  void hold(Body body);
  const Body& body() const;

  std::shared_ptr<const Held> held_;
};

/// What a layer applies to its output: any function of Keras's `activations`, by name.
using ActivationFunction = OptionFunction<detail::FunctionRole::activation, const Tensor&>;
/// Gives a weight its first value. See initializers.h.
using Initializer = OptionFunction<detail::FunctionRole::initializer, const Shape&, DType>;
/// Gives the scalar penalty for a weight or an output. See regularizers.h.
using Regularizer = OptionFunction<detail::FunctionRole::regularizer, const Tensor&>;
/// Projects a weight after each step of the optimizer. See constraints.h.
using Constraint = OptionFunction<detail::FunctionRole::constraint, const Tensor&>;

/// Lets such a function be a field in `CORNU_FIELDS`.
template <detail::FunctionRole Role, typename... Arguments>
Config to_config(const OptionFunction<Role, Arguments...>& function) {
  return function.get_config();
}

/// Lets such a function be a field in `CORNU_FIELDS`.
template <detail::FunctionRole Role, typename... Arguments>
void from_config(const Config& config, OptionFunction<Role, Arguments...>& function) {
  function = function.from_config(config);
}

}  // namespace cornu
