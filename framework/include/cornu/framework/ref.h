#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

#include "cornu/framework/error.h"

namespace cornu {

/// Shares a layer, optimizer, loss or metric, and is callable if that is. Get one from `make`.
template <typename T>
class Ref {
 public:
  /// Refers to nothing.
  Ref() = default;
  /// Refers to nothing.
  Ref(std::nullptr_t) {}
  /// Shares `object`.
  explicit Ref(std::shared_ptr<T> object) : object_(std::move(object)) {}
  /// Shares an object of a derived class.
  template <typename Derived>
    requires std::convertible_to<Derived*, T*>
  Ref(const Ref<Derived>& other) : object_(other.shared()) {}

  /// Whether this refers to an object.
  explicit operator bool() const { return object_ != nullptr; }
  /// The object, or null.
  T* get() const { return object_.get(); }
  /// The object. Throws `UsageError` if there is none.
  T& operator*() const {
    if (!object_) throw UsageError("this Ref is empty: give it an object from make<>() or add<>()");
    return *object_;
  }
  /// The object. Throws `UsageError` if there is none.
  T* operator->() const { return &**this; }
  /// The underlying shared pointer.
  const std::shared_ptr<T>& shared() const { return object_; }

  /// The same object as a `Derived`, or an empty reference if it is not one.
  template <typename Derived>
  Ref<Derived> as() const {
    return Ref<Derived>(std::dynamic_pointer_cast<Derived>(object_));
  }

  /// Calls a layer. Both arguments may be written in braces.
  template <typename U = T>
  auto operator()(const typename U::CallInputs& inputs, const typename U::CallOptions& options = {},
                  const typename U::CallSite& site = {}) const {
    return (**this)(inputs, options, site);
  }

  /// Calls any other object, such as a loss or an initializer.
  template <typename... Arguments, typename U = T>
    requires(!requires { typename U::CallOptions; })
  auto operator()(Arguments&&... arguments) const {
    return (**this)(std::forward<Arguments>(arguments)...);
  }

  /// Whether both refer to the same object.
  bool operator==(const Ref&) const = default;

 private:
  std::shared_ptr<T> object_;
};

namespace detail {

/// Implements `make`. Layers specialize it, to keep the arguments for `clone`.
template <typename T>
struct Maker {
  template <typename... Arguments>
  static constexpr bool kAccepts = std::is_constructible_v<T, Arguments...>;

  template <typename... Arguments>
  static Ref<T> make(Arguments&&... arguments) {
    return Ref<T>(std::make_shared<T>(std::forward<Arguments>(arguments)...));
  }
};

/// Always false. It depends on `T` to delay the assertion below, whose error shows this name.
template <typename T>
inline constexpr bool kHasSuchConstructor = false;

/// Takes the place of a construction that cannot compile, so that the compiler prints one error
/// that says what to write, and none from inside the standard library.
template <typename T>
Ref<T> cannot_make() {
  if constexpr (std::is_abstract_v<T>) {
    static_assert(
        !std::is_abstract_v<T>,
        "the class is abstract: make a subclass that overrides its pure virtual functions");
  } else {
    static_assert(kHasSuchConstructor<T>,
                  "no public constructor takes these arguments. Name the options in braces: "
                  "make<Dense>({.units = 8}), make<Adam>({.learning_rate = 0.01}). "
                  "In a class of your own, make the constructor public");
  }
  return nullptr;
}

}  // namespace detail

/// Makes a `T` from its constructor's arguments.
template <typename T, typename... Arguments>
Ref<T> make(Arguments&&... arguments) {
  if constexpr (detail::Maker<T>::template kAccepts<Arguments...>) {
    return detail::Maker<T>::make(std::forward<Arguments>(arguments)...);
  } else {
    return detail::cannot_make<T>();
  }
}

/// Makes a `T` from its options in braces: `make<Dense>({.units = 8})`.
template <typename T>
Ref<T> make(typename T::Options&& options) {
  return make<T, const typename T::Options&>(options);
}

/// Makes a `T` from its own options and those that all layers, optimizers or metrics share:
/// `make<Dense>({.units = 8}, {.name = "head"})`.
template <typename T>
Ref<T> make(typename T::Options&& options, typename T::CommonOptions&& common) {
  return make<T, const typename T::Options&, const typename T::CommonOptions&>(options, common);
}

}  // namespace cornu
