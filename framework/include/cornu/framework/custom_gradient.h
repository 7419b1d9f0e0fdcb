#pragma once

#include <array>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "cornu/framework/support/tree_function.h"
#include "cornu/framework/tree.h"

namespace cornu {

/// A result with the function that differentiates it: what the body of `custom_gradient` returns.
class WithGradient {
 public:
  /// `gradient` takes one gradient for each tensor in `value`. It returns one for each tensor among
  /// the body's arguments and then one for each of `variables`, as a list unless there is only one;
  /// an undefined tensor means none. It runs later, so it must capture by value.
  template <typename Rule>
  WithGradient(Tree value, Rule gradient, std::vector<Variable> variables = {})
      : value_(std::move(value)),
        gradient_(detail::tree_function(std::move(gradient))),
        variables_(std::move(variables)) {}

 private:
  friend class CustomGradient;

  Tree value_;
  detail::TreeFunction gradient_;
  std::vector<Variable> variables_;
};

/// A function with a gradient of its own. Get one from `custom_gradient`.
class CustomGradient {
 public:
  /// Wraps a body whose signature is known.
  template <typename... Parameters>
  explicit CustomGradient(std::function<WithGradient(Parameters...)> body)
      : body_([body = std::move(body)](std::span<const Tree> arguments) {
          std::vector<WithGradient> result;
          detail::tree_function([&](Parameters... typed) { result.push_back(body(typed...)); })(
              arguments);
          return std::move(result.front());
        }) {}

  /// Calls it with what a graph function takes.
  template <typename... Arguments>
  Tree operator()(const Arguments&... arguments) const {
    return call(std::array<Tree, sizeof...(Arguments)>{Tree(arguments)...});
  }

  /// Calls it with arguments whose number is known only at run time.
  Tree call(std::span<const Tree> arguments) const;

 private:
  std::function<WithGradient(std::span<const Tree>)> body_;
};

/// Wraps a `body` that states its own gradient.
///
///     auto log1pexp = custom_gradient([](const Tensor& x) {
///       Tensor e = exp(x);
///       return WithGradient(log(1 + e), [e](const Tensor& dy) { return dy * (1 - 1 / (1 + e)); });
///     });
///
/// Higher derivatives and forward mode follow from that gradient. Every trainable variable that the
/// body reads must be listed in `WithGradient`.
template <typename Body>
CustomGradient custom_gradient(Body body) {
  return CustomGradient(detail::with_signature<WithGradient>(std::move(body)));
}

}  // namespace cornu
