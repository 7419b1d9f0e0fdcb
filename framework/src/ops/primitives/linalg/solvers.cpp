// Linear systems: exact solutions, and those of least squares.

#include "ops/primitives/linalg/rules.h"

namespace cornu::detail {
namespace {

Tensor part_of(const Tensor& a, Structure structure) {
  if (structure == Structure::general) return a;
  return structure == Structure::lower ? tril(a) : triu(a);
}

Structure transposed(Structure structure) {
  if (structure == Structure::general) return structure;
  return structure == Structure::lower ? Structure::upper : Structure::lower;
}

Specs infer_solve(Inputs inputs, const Attrs&) {
  const Tensor& a = inputs[0];
  const Tensor& b = inputs[1];
  require_square(a);
  if (b.rank() != a.rank() || b.shape().without(-1) != a.shape().without(-1)) {
    throw ShapeError("expected ", a.dim(-1), " rows on the right of matrices of shape ", a.shape(),
                     ", but the shape is ", b.shape(), ".");
  }
  return {b.spec()};
}

Tensors solve_vjp(const Call& call, Inputs cotangents, const Flags& wanted) {
  const auto structure = call.attrs.as<Structure>();
  const Tensor grad_b =
      left_divide(matrix_transpose(call.inputs[0]), cotangents[0], transposed(structure));
  return {wanted[0] ? part_of(-matmul_nt(grad_b, call.outputs[0]), structure) : Tensor(), grad_b};
}

Tensors solve_jvp(const Call& call, Inputs tangents) {
  const auto structure = call.attrs.as<Structure>();
  Tensor right = tangents[1];
  if (tangents[0].defined()) {
    const Tensor moved = matmul(part_of(tangents[0], structure), call.outputs[0]);
    right = right.defined() ? right - moved : -moved;
  }
  return {left_divide(call.inputs[0], right, structure)};
}

/// Golub and Pereyra's formula, for a change that keeps the rank. The products are so ordered that
/// none is larger than the matrix.
Tensor tall_pinv_differential(const Tensor& a, const Tensor& p, const Tensor& da) {
  const Tensor off_range = matrix_transpose(da) - matmul(matmul_tn(da, a), p);
  const Tensor carried = matmul(matrix_transpose(matmul(p, da)), p);
  return matmul(matmul_nt(p, p), off_range) - matmul(matmul(p, da), p) + carried -
         matmul(matmul(p, a), carried);
}

std::vector<Tensor> pinv_differential(const Call& call, const Tensor& dx, bool /*first_only*/) {
  const Tensor& x = call.inputs[0];
  if (x.dim(-2) >= x.dim(-1)) return {tall_pinv_differential(x, call.outputs[0], dx)};
  return {matrix_transpose(tall_pinv_differential(
      matrix_transpose(x), matrix_transpose(call.outputs[0]), matrix_transpose(dx)))};
}

Tensors decompose_pinv(Inputs inputs, const Attrs& attrs) {
  const Tensors svd = apply_all(kSvd, inputs, Basis::reduced);
  const Tensor& s = svd[0];
  const Tensor cutoff = slice_axis(s, -1, {.stop = 1}) * attrs.as<double>();
  const Tensor inverses = where(s <= cutoff, 0, reciprocal(s));
  return {matmul(svd[2] * expand_dims(inverses, -1), svd[1],
                 {.transpose_a = true, .transpose_b = true})};
}

}  // namespace

void require_matrices(const Tensor& x) {
  if (x.rank() < 2) throw ShapeError("expected matrices, but the shape is ", x.shape(), ".");
  if (is_complex(x.dtype())) throw UnsupportedError("complex matrices are not supported.");
}

void require_square(const Tensor& x) {
  require_matrices(x);
  if (x.dim(-1) != x.dim(-2)) {
    throw ShapeError("expected square matrices, but the shape is ", x.shape(), ".");
  }
}

const Op kSolve = {
    .name = "solve",
    .infer = infer_solve,
    .vjp = solve_vjp,
    .jvp = solve_jvp,
    .vmap = matrix_vmap<kSolve>,
    .samples = []() -> std::vector<Sample> {
      const std::vector<Sample::Input> system = {{.shape = {2, 3, 3}, .low = 1, .high = 2},
                                                 {.shape = {2, 3, 2}}};
      return {{system, Structure::lower},
              {system, Structure::upper},
              {{{.shape = {2, 2}}, {.shape = {2, 3}}}, Structure::general}};
    },
};

const Op kPinv = {
    .name = "pinv",
    .infer = [](Inputs inputs, const Attrs&) -> Specs {
      const Tensor& x = inputs[0];
      require_matrices(x);
      return {{x.shape().with(-2, x.dim(-1)).with(-1, x.dim(-2)), x.dtype()}};
    },
    .vjp = vjp_from<pinv_differential>,
    .jvp = jvp_from<pinv_differential>,
    .vmap = matrix_vmap<kPinv>,
    .decompose = decompose_pinv,
    .samples = []() -> std::vector<Sample> {
      return {{{{.shape = {2, 5, 2}}}, 1e-6}, {{{.shape = {2, 4}}}, 1e-6}};
    },
};

}  // namespace cornu::detail
