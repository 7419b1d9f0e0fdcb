#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "cornu/framework/support/tree_function.h"
#include "cornu/framework/tree.h"

// Branches and loops that depend on tensors. Eagerly they are plain C++. In a graph function each
// body is traced once and stays a branch or a loop, so a long loop costs no compile time. All of
// them are differentiable, and their bodies may read and write variables.

namespace cornu {

class InfeedQueue;

/// What the body of a `scan` returns, and what the whole `scan` does.
struct ScanResult {
  Tree carry = {};  ///< The state for the next step; in the end, the last state.
  Tree outputs =
      {};  ///< The step's outputs; in the end, those of all steps along a new first axis.
};

/// Options of `scan`.
struct ScanOptions {
  std::optional<std::int64_t> length = {};  ///< The number of steps; needed if `xs` is nothing.
  bool reverse = false;  ///< Goes from the last entry to the first. Outputs keep the order of `xs`.
};

/// Calls `body(carry, x)` for each entry `x` along the first axis of the tensors in `xs`.
///
///     ScanResult sums = scan([](const Tensor& sum, const Tensor& x) {
///       return ScanResult{sum + x, sum + x};
///     }, zeros({}), values);
ScanResult scan(FunctionRef<ScanResult(const Tree& carry, const Tree& x)> body, const Tree& initial,
                const Tree& xs, const ScanOptions& options = {});

namespace detail {

/// `cond` on adapted functions.
Tree cond(const Tensor& predicate, const TreeFunction& if_true, const TreeFunction& if_false);

/// `while_loop` on adapted functions. `infeed` may be null.
std::vector<Tree> while_loop(const TreeFunction& condition, const TreeFunction& body,
                             const std::vector<Tree>& values, const InfeedQueue* infeed);

/// `repeat` on an adapted function. `infeed` may be null.
std::vector<Tree> repeat(std::int64_t count, const TreeFunction& body,
                         const std::vector<Tree>& values, const InfeedQueue* infeed);

}  // namespace detail

/// `if_true()` or `if_false()`, as the one bool in `predicate` says. Only that branch runs. Both
/// must return the same structure, shapes and dtypes.
template <typename IfTrue, typename IfFalse>
Tree cond(const Tensor& predicate, IfTrue if_true, IfFalse if_false) {
  return detail::cond(predicate, detail::tree_function(std::move(if_true)),
                      detail::tree_function(std::move(if_false)));
}

/// Replaces `values` by `body(values...)` while `condition(values...)` holds, and returns them.
///
///     std::vector<Tree> last = while_loop(
///         [](const Tensor& i, const Tensor&) { return i < 10; },
///         [](const Tensor& i, const Tensor& x) { return Tree{i + 1, x * 2}; }, {0, x});
///
/// The body returns a list of the values, or the only one, with unchanged shapes and dtypes. A
/// plain number among `values` becomes a tensor.
template <typename Condition, typename Body>
std::vector<Tree> while_loop(Condition condition, Body body, const std::vector<Tree>& values = {}) {
  return detail::while_loop(detail::tree_function(std::move(condition)),
                            detail::tree_function(std::move(body)), values, nullptr);
}

/// The same, with each iteration taking a batch from `infeed`. The body gets the batch's tensors
/// after the values; the condition does not.
template <typename Condition, typename Body>
std::vector<Tree> while_loop(Condition condition, Body body, const std::vector<Tree>& values,
                             const InfeedQueue& infeed) {
  return detail::while_loop(detail::tree_function(std::move(condition)),
                            detail::tree_function(std::move(body)), values, &infeed);
}

/// Like `while_loop`, for `count` iterations.
template <typename Body>
  requires(!std::is_arithmetic_v<Body>)
std::vector<Tree> repeat(std::int64_t count, Body body, const std::vector<Tree>& values = {}) {
  return detail::repeat(count, detail::tree_function(std::move(body)), values, nullptr);
}

/// The same, with each iteration taking a batch from `infeed`.
template <typename Body>
std::vector<Tree> repeat(std::int64_t count, Body body, const std::vector<Tree>& values,
                         const InfeedQueue& infeed) {
  return detail::repeat(count, detail::tree_function(std::move(body)), values, &infeed);
}

}  // namespace cornu
