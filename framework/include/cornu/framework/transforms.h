#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "cornu/framework/tree.h"
#include "cornu/framework/variable.h"

// Forward-mode derivatives, and loops that run as one batch. A body that takes a `Tree` may also
// be written to take, and to give, a `Tensor`.

namespace cornu {

/// Options of `jvp`.
struct JvpOptions {
  /// The tangents have an extra first axis, of directions, and so has the result's tangent.
  bool batched = false;
};

/// What `jvp` gives.
struct JvpResult {
  Tree value;    ///< What the body returned.
  Tree tangent;  ///< Its derivative along the tangents, in the same structure.
};

/// `body(primals)` and its derivative in the direction `tangents`, in one forward pass.
///
///     auto [y, tangent] = jvp([](const Tensor& x) { return sin(x); }, x, ones_like(x));
///
/// A body that takes a gradient with a tape gives a Hessian-vector product. Tangents have the
/// structure, shapes and dtypes of the primals; those of integers and bools are not used.
JvpResult jvp(FunctionRef<Tree(const Tree&)> body, const Tree& primals, const Tree& tangents,
              const JvpOptions& options = {});

/// The same for a body that reads `variables`, with one tangent for each.
JvpResult jvp(FunctionRef<Tree()> body, const std::vector<Variable>& variables,
              const std::vector<Tensor>& tangents, const JvpOptions& options = {});

/// Options of `vectorized_map` and `pfor`.
struct VectorizeOptions {
  /// How many iterations run at once, which bounds memory; at least 2. By default all do.
  std::optional<std::int64_t> parallel_iterations = {};
};

/// What calling `body` on each entry along the first axis of `elements` and stacking the results
/// would give. The body is traced once, and each of its ops then runs on the whole batch.
///
/// The body may draw random numbers, add to a variable or overwrite one. Any other way for an
/// iteration to depend on the one before it throws `UsageError`.
Tree vectorized_map(FunctionRef<Tree(const Tree&)> body, const Tree& elements,
                    const VectorizeOptions& options = {});

/// `vectorized_map` over the int32 numbers from 0 to `count` - 1.
Tree pfor(FunctionRef<Tree(const Tensor&)> body, std::int64_t count,
          const VectorizeOptions& options = {});

/// The derivative of each element of `body(x)` by each element of `x`, with the axes of the result
/// and then those of `x`.
Tensor jacobian(FunctionRef<Tensor(const Tensor&)> body, const Tensor& x,
                const VectorizeOptions& options = {});

/// The same for a body that reads `variables`: one tensor for each.
std::vector<Tensor> jacobian(FunctionRef<Tensor()> body, const std::vector<Variable>& variables,
                             const VectorizeOptions& options = {});

}  // namespace cornu
