#pragma once

#include <type_traits>
#include <utility>

namespace cornu {

template <typename Signature>
class FunctionRef;

/// A callable parameter that is used during the call and not kept. It never allocates.
template <typename Result, typename... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  /// Refers to `callable`, which must outlive this object.
  template <typename Callable>
    requires(std::is_invocable_r_v<Result, const Callable&, Arguments...> &&
             !std::is_function_v<Callable>)
  FunctionRef(const Callable& callable)
      : callable_(&callable), invoke_([](const void* target, Arguments... arguments) -> Result {
          return static_cast<Result>(
              (*static_cast<const Callable*>(target))(std::forward<Arguments>(arguments)...));
        }) {}

  /// Calls what this refers to.
  Result operator()(Arguments... arguments) const {
    return invoke_(callable_, std::forward<Arguments>(arguments)...);
  }

 private:
  const void* callable_;
  Result (*invoke_)(const void*, Arguments...);
};

}  // namespace cornu
