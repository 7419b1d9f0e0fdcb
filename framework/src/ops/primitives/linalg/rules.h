#pragma once

#include <algorithm>
#include <vector>

#include "cornu/framework/internal/tape.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/linalg.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/reduce.h"
#include "ops/primitives/linalg/linalg.h"
#include "ops/vmap_rule.h"

// What the rules of the solvers and factorizations share.

namespace cornu::detail {

inline Tensor matrix_transpose(const Tensor& x) { return swapaxes(x, -1, -2); }

/// a' b.
inline Tensor matmul_tn(const Tensor& a, const Tensor& b) {
  return matmul(a, b, {.transpose_a = true});
}

/// a b'.
inline Tensor matmul_nt(const Tensor& a, const Tensor& b) {
  return matmul(a, b, {.transpose_b = true});
}

inline Tensor symmetrized(const Tensor& x) { return (x + matrix_transpose(x)) * 0.5; }

inline Tensor main_diagonal(const Tensor& x) { return diagonal(x, 0, -2, -1); }

/// The inverse of `a`, times `b`.
inline Tensor left_divide(const Tensor& a, const Tensor& b, Structure structure) {
  return detail::apply(kSolve, {a, b}, structure);
}

/// `b` times the inverse of an upper triangular matrix.
inline Tensor right_divide(const Tensor& b, const Tensor& upper) {
  return matrix_transpose(
      left_divide(matrix_transpose(upper), matrix_transpose(b), Structure::lower));
}

/// The vmap rule of an op that takes any batch axes.
template <const Op& kOp>
Tensors matrix_vmap(Inputs inputs, const Flags& batched, const Attrs& attrs) {
  return apply_all(kOp, all_batched(inputs, batched), attrs);
}

/// The tangents of a factorization's outputs, given that of its input. If `first_only`, it may
/// stop after the first: eigenvalues have derivatives where their vectors have none.
using Differential = std::vector<Tensor>(const Call& call, const Tensor& dx, bool first_only);

template <Differential kDifferential>
Tensors jvp_from(const Call& call, Inputs tangents) {
  std::vector<Tensor> results = kDifferential(call, tangents[0], false);
  results.resize(call.outputs.size());
  return {results.begin(), results.end()};
}

/// The vjp as the transpose of the differential, which is linear in the tangent. The first
/// `kLeading` outputs are those that `first_only` keeps.
template <Differential kDifferential, int kLeading = 1>
Tensors vjp_from(const Call& call, Inputs cotangents, const Flags& wanted) {
  const bool first_only = std::ranges::none_of(cotangents.subspan(kLeading), &Tensor::defined);
  const Inputs used = first_only ? cotangents.first(kLeading) : cotangents;
  const auto linear = [&](Inputs dx) {
    std::vector<Tensor> results = kDifferential(call, dx[0], first_only);
    results.resize(used.size());
    return results;
  };
  const Tensor origin = zeros_like(call.inputs[0]);
  return {vector_jacobian_product(linear, {&origin, 1}, used, wanted)[0]};
}

}  // namespace cornu::detail
