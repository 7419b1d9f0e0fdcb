#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "cornu/framework/tree.h"

namespace cornu::detail {

/// Any user function, with its parameters and result as trees.
using TreeFunction = std::function<Tree(std::span<const Tree>)>;

/// Throws unless a function of `expected` parameters was given that many arguments.
void check_argument_count(std::size_t expected, std::size_t given);

/// The number in `tree`. Throws if it has a fraction or is a bool where that is not wanted.
Scalar scalar_argument(const Tree& tree, DType kind);

/// `tree` as a parameter of type `T`.
template <typename T>
T argument_as(const Tree& tree) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(scalar_argument(tree, DType::float32).real());
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(scalar_argument(tree, Scalar(T()).dtype()).whole());
  } else if constexpr (std::is_same_v<T, std::string>) {
    return tree.string();
  } else if constexpr (std::is_same_v<T, IndexedSlices>) {
    return tree.slices();
  } else if constexpr (std::is_same_v<T, std::vector<Tensor>>) {
    return T(tree.items().begin(), tree.items().end());
  } else if constexpr (requires { T::from_tree(tree); }) {
    return T::from_tree(tree);
  } else {
    static_assert(std::is_same_v<T, Tensor> || std::is_same_v<T, Tree>,
                  "parameters can be Tensor, Tree, std::vector<Tensor>, IndexedSlices, numbers, "
                  "bool or std::string; capture variables and layers instead of passing them");
    return tree;
  }
}

/// Adapts a function whose signature is known.
template <typename Result, typename... Parameters>
TreeFunction tree_function_of(std::function<Result(Parameters...)> body) {
  return [body = std::move(body)](std::span<const Tree> arguments) -> Tree {
    check_argument_count(sizeof...(Parameters), arguments.size());
    return [&]<std::size_t... Index>(std::index_sequence<Index...>) -> Tree {
      if constexpr (std::is_void_v<Result>) {
        body(argument_as<std::remove_cvref_t<Parameters>>(arguments[Index])...);
        return Tree();
      } else {
        return Tree(body(argument_as<std::remove_cvref_t<Parameters>>(arguments[Index])...));
      }
    }(std::index_sequence_for<Parameters...>());
  };
}

/// `body` as a `std::function`. A generic lambda has no signature, and gets one readable error.
template <typename Result, typename Callable>
auto with_signature(Callable body) {
  constexpr bool kHasSignature = requires { std::function(std::move(body)); };
  static_assert(kHasSignature,
                "write each parameter's type, such as const Tensor&, in place of auto");
  if constexpr (kHasSignature) {
    return std::function(std::move(body));
  } else {
    return std::function<Result()>();
  }
}

/// Adapts a function or a lambda whose parameters are not `auto`.
template <typename Callable>
TreeFunction tree_function(Callable body) {
  if constexpr (std::is_same_v<Callable, TreeFunction>) {
    return body;
  } else {
    return tree_function_of(with_signature<Tree>(std::move(body)));
  }
}

}  // namespace cornu::detail
