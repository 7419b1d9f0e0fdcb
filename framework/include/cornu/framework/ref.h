#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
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

/// The work of `make`. Layers have their own, which keeps the arguments for `clone`.
template <typename T>
struct Maker {
  template <typename... Arguments>
  static Ref<T> make(Arguments&&... arguments) {
    return Ref<T>(std::make_shared<T>(std::forward<Arguments>(arguments)...));
  }
};

}  // namespace detail

/// Makes a `T` from its constructor's arguments.
template <typename T, typename... Arguments>
Ref<T> make(Arguments&&... arguments) {
  return detail::Maker<T>::make(std::forward<Arguments>(arguments)...);
}

/// Makes a `T` from its options in braces: `make<Dense>({.units = 8})`.
template <typename T>
Ref<T> make(typename T::Options&& options) {
  return make<T, const typename T::Options&>(options);
}

/// Makes a `T` from its own options and those that its family shares:
/// `make<Dense>({.units = 8}, {.name = "head"})`.
template <typename T>
Ref<T> make(typename T::Options&& options, typename T::CommonOptions&& common) {
  return make<T, const typename T::Options&, const typename T::CommonOptions&>(options, common);
}

}  // namespace cornu
