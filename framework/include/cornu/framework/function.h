#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "cornu/framework/support/tree_function.h"
#include "cornu/framework/tree.h"

namespace cornu {
namespace detail {
struct BatchedCall;
}

/// Options of `function`.
struct FunctionOptions {
  /// What each tensor among the arguments must be, depth first; sizes may be unknown.
  /// Empty accepts anything.
  std::vector<TensorSpec> input_signature = {};
  std::string name = "function";  ///< Names it in messages.
};

/// A function that is traced into a graph, compiled, and replayed. Get one from `function`.
///
/// It traces once for each combination of argument structure, shapes, dtypes and plain values, and
/// again if something that the trace depended on changes, such as which layers are frozen. The C++
/// body runs only then. Copies share one cache, and threads may call it at once if it writes no
/// variable. A replay allocates nothing.
class Function {
 public:
  /// An empty function, which throws when called.
  Function() = default;
  /// Wraps a body that takes its arguments as trees.
  explicit Function(detail::TreeFunction body, FunctionOptions options = {});

  /// Calls it with tensors, trees, numbers, bools or strings.
  template <typename... Arguments>
  Tree operator()(const Arguments&... arguments) const {
    const std::array<Tree, sizeof...(Arguments)> trees{Tree(arguments)...};
    return call(trees);
  }

  /// Calls it with arguments whose number is known only at run time.
  Tree call(std::span<const Tree> arguments) const;

  /// Whether this wraps a body.
  explicit operator bool() const { return cache_ != nullptr; }

  /// How many times the body has been traced.
  int trace_count() const;

 private:
  friend struct detail::BatchedCall;

  class Cache;
  std::shared_ptr<Cache> cache_;
};

/// Wraps `body` as a graph function.
///
///     Function step = function([&](const Tensor& x, const Tensor& y) { ...; return loss; });
///     Tensor loss = step(x, y);
///
/// Parameters can be `Tensor`, `Tree`, `std::vector<Tensor>`, `IndexedSlices`, numbers, `bool` or
/// `std::string`. The result can be any of these, or void.
template <typename Body>
Function function(Body body, FunctionOptions options = {}) {
  return Function(detail::tree_function(std::move(body)), std::move(options));
}

/// Makes every graph function in the process run its body op by op, for debugging.
void run_functions_eagerly(bool eagerly);

/// Whether `run_functions_eagerly` is on.
bool functions_run_eagerly();

}  // namespace cornu
