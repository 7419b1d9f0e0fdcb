// LU, Cholesky and QR.

#include "ops/primitives/linalg/rules.h"

namespace cornu::detail {
namespace {

/// `x` with zero columns added, up to `columns`.
Tensor widened(const Tensor& x, std::int64_t columns) {
  PadWidths widths(x.rank());
  widths.back().second = columns - x.dim(-1);
  return pad(x, widths);
}

Specs infer_lu(Inputs inputs, const Attrs&) {
  const Tensor& x = inputs[0];
  require_matrices(x);
  const Shape rows = x.shape().without(-1);
  return {x.spec(),
          {rows.with(-1, std::min(x.dim(-2), x.dim(-1))), DType::int32},
          {rows, DType::int32}};
}

std::vector<Tensor> lu_differential(const Call& call, const Tensor& dx, bool /*first_only*/) {
  const Tensor& lu = call.outputs[0];
  const std::int64_t rows = lu.dim(-2);
  const std::int64_t count = std::min(rows, lu.dim(-1));
  const Slice head{.stop = count};
  const Slice tail{.start = count};
  const Tensor permuted = take_along_axis(dx, expand_dims(call.outputs[2], -1), -2);
  const Tensor top = slice_axis(lu, -2, head);
  const Tensor l = tril(slice_axis(top, -1, head), -1) + eye(count, lu.dtype());
  Tensor u = slice_axis(top, -1, head);
  // No result depends on the last pivot here. Leaving it out gives a singular matrix's
  // determinant its gradient.
  if (rows == count) u = where(equal(arange(count), count - 1), 1, u);

  const Tensor solved = left_divide(l, slice_axis(permuted, -2, head), Structure::lower);
  const Tensor mixing = tril(right_divide(slice_axis(solved, -1, head), u), -1);
  const Tensor du = triu(solved - matmul(mixing, triu(top)));
  const Tensor d_top = widened(matmul(l, mixing), lu.dim(-1)) + du;
  if (rows == count) return {d_top};
  const Tensor rest = slice_axis(permuted, -2, tail) - matmul(slice_axis(lu, -2, tail), du);
  return {concatenate({d_top, right_divide(rest, u)}, -2)};
}

std::vector<Tensor> cholesky_differential(const Call& call, const Tensor& dx, bool /*first_only*/) {
  const Tensor& l = call.outputs[0];
  const Tensor whitened =
      right_divide(left_divide(l, symmetrized(dx), Structure::lower), matrix_transpose(l));
  return {matmul(l, (tril(whitened) + tril(whitened, -1)) * 0.5)};
}

Specs infer_qr(Inputs inputs, const Attrs& attrs) {
  const Tensor& x = inputs[0];
  require_matrices(x);
  const std::int64_t inner =
      attrs.as<Basis>() == Basis::complete ? x.dim(-2) : std::min(x.dim(-2), x.dim(-1));
  return {{x.shape().with(-1, inner), x.dtype()}, {x.shape().with(-2, inner), x.dtype()}};
}

std::vector<Tensor> qr_differential(const Call& call, const Tensor& dx, bool /*first_only*/) {
  const Tensor& q = call.outputs[0];
  const Tensor& r = call.outputs[1];
  if (q.dim(-1) > dx.dim(-1)) {
    throw UnsupportedError(R"(qr: the mode "complete" has no derivative for a tall matrix, since )",
                           R"(the further columns are not unique. Use "reduced".)");
  }
  const Slice square{.stop = q.dim(-1)};
  const Tensor moved = right_divide(slice_axis(dx, -1, square), slice_axis(r, -1, square));
  const Tensor within = matmul_tn(q, moved);
  const Tensor below = tril(within, -1);
  const Tensor rotation = below - matrix_transpose(below);
  return {matmul(q, rotation - within) + moved, triu(matmul_tn(q, dx) - matmul(rotation, r))};
}

}  // namespace

const Op kLu = {
    .name = "lu",
    .infer = infer_lu,
    .vjp = vjp_from<lu_differential>,
    .jvp = jvp_from<lu_differential>,
    .vmap = matrix_vmap<kLu>,
    .samples = []() -> std::vector<Sample> {
      return {{{{.shape = {2, 3, 3}}}}, {{{.shape = {4, 2}}}}, {{{.shape = {2, 4}}}}};
    },
};

const Op kCholesky = {
    .name = "cholesky",
    .infer = [](Inputs inputs, const Attrs&) -> Specs {
      require_square(inputs[0]);
      return {inputs[0].spec()};
    },
    .vjp = vjp_from<cholesky_differential>,
    .jvp = jvp_from<cholesky_differential>,
    .vmap = matrix_vmap<kCholesky>,
    // No larger random matrix is sure to be positive definite.
    .samples = []() -> std::vector<Sample> {
      return {{{{.shape = {3, 1, 1}, .low = 1, .high = 2}}}};
    },
};

const Op kQr = {
    .name = "qr",
    .infer = infer_qr,
    .vjp = vjp_from<qr_differential>,
    .jvp = jvp_from<qr_differential>,
    .vmap = matrix_vmap<kQr>,
    .samples = []() -> std::vector<Sample> {
      return {{{{.shape = {2, 5, 3}}}, Basis::reduced}, {{{.shape = {2, 4}}}, Basis::complete}};
    },
};

}  // namespace cornu::detail
