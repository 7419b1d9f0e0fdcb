#pragma once

#include <array>
#include <span>
#include <utility>

#include "cornu/framework/support/tree_function.h"
#include "cornu/framework/tree.h"

namespace cornu {

/// A function whose activations are computed again for its gradient. Get one from `recompute_grad`.
class Recomputed {
 public:
  /// Wraps a body that takes its arguments as trees.
  explicit Recomputed(detail::TreeFunction body) : body_(std::move(body)) {}

  /// Calls it with what a graph function takes.
  template <typename... Arguments>
  Tree operator()(const Arguments&... arguments) const {
    return call(std::array<Tree, sizeof...(Arguments)>{Tree(arguments)...});
  }

  /// Calls it with arguments whose number is known only at run time.
  Tree call(std::span<const Tree> arguments) const;

  /// The same function, which recomputes only if `recompute` is true: `block.only_if(deep)(x)`.
  Recomputed only_if(bool recompute) const;

 private:
  detail::TreeFunction body_;
  bool recompute_ = true;
};

/// Wraps `body` so that a tape keeps only its inputs, and trades time for memory.
///
///     auto block = recompute_grad([&](const Tensor& x) { return second(first(x)); });
///     Tensor y = block(x);
///
/// The second run makes the same random draws, and neither writes a variable nor repeats a
/// `host_function`. `body` is traced at each call, eagerly too, so it cannot read values on the
/// host, and only what it returns may leave it.
template <typename Body>
Recomputed recompute_grad(Body body) {
  return Recomputed(detail::tree_function(std::move(body)));
}

}  // namespace cornu
