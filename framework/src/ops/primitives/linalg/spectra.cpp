// Eigenvalues and singular values. Where two are equal their vectors are not unique, and the
// vectors' derivatives are not finite.

#include "ops/primitives/linalg/rules.h"

namespace cornu::detail {
namespace {

/// values[j] - values[i], at row i and column j.
Tensor gaps_of(const Tensor& values) { return expand_dims(values, -2) - expand_dims(values, -1); }

/// 1 / x, but zero on the diagonal.
Tensor off_diagonal_reciprocal(const Tensor& x) {
  const Tensor on_diagonal = eye(x.dim(-1), DType::boolean);
  return where(on_diagonal, 0, reciprocal(where(on_diagonal, 1, x)));
}

std::vector<Tensor> eigh_differential(const Call& call, const Tensor& dx, bool first_only) {
  const Tensor& v = call.outputs[1];
  const Tensor projected = matmul_tn(v, matmul(symmetrized(dx), v));
  if (first_only) return {main_diagonal(projected)};
  return {main_diagonal(projected),
          matmul(v, projected * off_diagonal_reciprocal(gaps_of(call.outputs[0])))};
}

std::vector<Tensor> eig_differential(const Call& call, const Tensor& dx, bool first_only) {
  const Tensor& v_real = call.outputs[2];
  const Tensor& v_imag = call.outputs[3];
  // V as a real matrix, which acts on a real part stacked above an imaginary one.
  const Tensor v =
      concatenate({concatenate({v_real, -v_imag}, -1), concatenate({v_imag, v_real}, -1)}, -2);
  const Tensor moved = concatenate({matmul(dx, v_real), matmul(dx, v_imag)}, -2);
  const std::vector<Tensor> m = split(left_divide(v, moved, Structure::general), 2, -2);
  if (first_only) return {main_diagonal(m[0]), main_diagonal(m[1])};

  const Tensor gap_real = gaps_of(call.outputs[0]);
  const Tensor gap_imag = gaps_of(call.outputs[1]);
  const Tensor scale = off_diagonal_reciprocal(square(gap_real) + square(gap_imag));
  const Tensor mixing = concatenate(
      {(m[0] * gap_real + m[1] * gap_imag) * scale, (m[1] * gap_real - m[0] * gap_imag) * scale},
      -2);
  const std::vector<Tensor> dv = split(matmul(v, mixing), 2, -2);
  // Each vector keeps its length, and its largest element stays real.
  const Tensor largest = argmax(square(v_real) + square(v_imag), -2, true);
  const Tensor stretch = sum(v_real * dv[0] + v_imag * dv[1], -2, true);
  const Tensor turn = take_along_axis(dv[1], largest, -2) / take_along_axis(v_real, largest, -2);
  return {main_diagonal(m[0]), main_diagonal(m[1]), dv[0] - v_real * stretch + v_imag * turn,
          dv[1] - v_imag * stretch - v_real * turn};
}

Specs infer_svd(Inputs inputs, const Attrs& attrs) {
  const Tensor& x = inputs[0];
  require_matrices(x);
  const std::int64_t count = std::min(x.dim(-2), x.dim(-1));
  const TensorSpec values{x.shape().without(-1).with(-1, count), x.dtype()};
  if (attrs.as<Basis>() == Basis::none) return {values};
  const bool complete = attrs.as<Basis>() == Basis::complete;
  return {values,
          {x.shape().with(-1, complete ? x.dim(-2) : count), x.dtype()},
          {x.shape().with(-2, complete ? x.dim(-1) : count), x.dtype()}};
}

std::vector<Tensor> svd_differential(const Call& call, const Tensor& dx, bool first_only) {
  const auto basis = call.attrs.as<Basis>();
  const Tensors factors = basis == Basis::none ? apply_all(kSvd, call.inputs, Basis::reduced)
                                               : Tensors(call.outputs.begin(), call.outputs.end());
  const Slice paired{.stop = factors[0].dim(-1)};
  const Tensor u = slice_axis(factors[1], -1, paired);
  const Tensor vh = slice_axis(factors[2], -2, paired);
  const Tensor dx_v = matmul_nt(dx, vh);
  const Tensor projected = matmul_tn(u, dx_v);
  if (first_only || basis == Basis::none) return {main_diagonal(projected)};
  if (basis == Basis::complete && dx.dim(-1) != dx.dim(-2)) {
    throw UnsupportedError("svd: the full matrices have no derivative unless the input is square, ",
                           "since the further vectors are not unique. Turn full_matrices off.");
  }

  const Tensor by_column = expand_dims(factors[0], -2);
  const Tensor by_row = expand_dims(factors[0], -1);
  const Tensor scale = off_diagonal_reciprocal((by_column - by_row) * (by_column + by_row));
  Tensor du = matmul(u, symmetrized(projected * by_column) * (2 * scale));
  Tensor dvh = matmul_tn(symmetrized(projected * by_row) * (2 * scale), vh);
  if (dx.dim(-2) > dx.dim(-1)) du += (dx_v - matmul(u, projected)) / by_column;
  if (dx.dim(-2) < dx.dim(-1)) dvh += (matmul_tn(u, dx) - matmul(projected, vh)) / by_row;
  return {main_diagonal(projected), du, dvh};
}

}  // namespace

const Op kEigh = {
    .name = "eigh",
    .infer = [](Inputs inputs, const Attrs&) -> Specs {
      const Tensor& x = inputs[0];
      require_square(x);
      return {{x.shape().without(-1), x.dtype()}, x.spec()};
    },
    .vjp = vjp_from<eigh_differential>,
    .jvp = jvp_from<eigh_differential>,
    .vmap = matrix_vmap<kEigh>,
    .samples = []() -> std::vector<Sample> { return {{{{.shape = {2, 3, 3}}}}}; },
};

const Op kEig = {
    .name = "eig",
    .infer = [](Inputs inputs, const Attrs&) -> Specs {
      const Specs specs = kEigh.infer(inputs, {});
      return {specs[0], specs[0], specs[1], specs[1]};
    },
    .vjp = vjp_from<eig_differential, 2>,
    .jvp = jvp_from<eig_differential>,
    .vmap = matrix_vmap<kEig>,
    .samples = []() -> std::vector<Sample> { return {{{{.shape = {3, 3, 3}}}}}; },
};

const Op kSvd = {
    .name = "svd",
    .infer = infer_svd,
    .vjp = vjp_from<svd_differential>,
    .jvp = jvp_from<svd_differential>,
    .vmap = matrix_vmap<kSvd>,
    .samples = []() -> std::vector<Sample> {
      return {{{{.shape = {2, 4, 3}}}, Basis::reduced},
              {{{.shape = {2, 4}}}, Basis::reduced},
              {{{.shape = {3, 3}}}, Basis::complete},
              {{{.shape = {3, 4}}}, Basis::none}};
    },
};

}  // namespace cornu::detail
