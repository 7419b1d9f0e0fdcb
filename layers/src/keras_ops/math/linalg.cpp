// The functions of `keras.ops.linalg`, and the linear algebra of other modules.

#include "cornu/framework/ops/linalg.h"

#include "cornu/framework/ops.h"
#include "cornu/framework/ops/factorizations.h"
#include "cornu/framework/ops/matrix_functions.h"
#include "keras_ops/math/families.h"

namespace cornu::detail {
namespace {

Tree run_norm(OpArguments& in) {
  const Tensor x = in.tensor();
  const auto order = in.setting<Config>("ord");
  const bool keepdims = in.setting("keepdims", false);
  if (order.is_null()) return norm(x, {}, in.axes(), keepdims);
  // The order of two axes matters, and `Axes` sorts them.
  const Ints axes = in.setting("axis", Ints::range(0, x.rank()));
  if (axes.size() == 1 && !order.is_string()) return norm(x, order.real(), axes, keepdims);
  if (axes.size() != 2) {
    throw ValueError("the `ord` ", order, " needs two axes", order.is_string() ? "" : " or one",
                     ", but they are ", axes);
  }
  const int rows = x.shape().axis(axes[0]);
  const int columns = x.shape().axis(axes[1]);
  if (!order.is_string()) return matrix_norm(x, order.real(), rows, columns, keepdims);
  if (order.string() == "fro") return norm(x, {}, axes, keepdims);
  if (order.string() == "nuc") return nuclear_norm(x, rows, columns, keepdims);
  throw ValueError(R"(`ord` must be a number, "fro" or "nuc", but is )", order);
}

Tree run_svd(OpArguments& in) {
  const bool full_matrices = in.setting("full_matrices", true);
  if (!in.setting("compute_uv", true)) return svdvals(in.tensor());
  const auto [u, s, vh] = svd(in.tensor(), full_matrices);
  return Tree{u, s, vh};
}

Tree run_cross(OpArguments& in) {
  const auto axis_of = [&](std::string_view name) {
    return in.setting("axis", in.setting(name, -1));
  };
  return cross(in.tensor("x1"), in.tensor("x2"), axis_of("axisa"), axis_of("axisb"),
               axis_of("axisc"));
}

Tree run_kron(OpArguments& in) {
  const Operand a = in.operand("x1");
  const Operand b = in.operand("x2");
  return kron(a.as(promote(a, b)), b.as(promote(a, b)));
}

}  // namespace

void add_linalg_ops(OpTable& table) {
  using Cutoff = std::optional<double>;
  table.add_unary(kLinalg, {{"Det", det}, {"Inv", inv}});
  table.add_unary(kMath, {{"Logdet", logdet}});
  table.add({
      {kLinalg, "Cholesky", "cholesky(x, upper)",
       [](OpArguments& in) { return cholesky(in.tensor(), in.setting("upper", false)); }},
      {kLinalg, "CholeskyInverse", "cholesky_inverse(x, upper)",
       [](OpArguments& in) { return cholesky_inverse(in.tensor(), in.setting("upper", false)); }},
      {kLinalg, "Eig", "eig(x)", [](OpArguments& in) { return both(eig(in.tensor())); }},
      {kLinalg, "Eigh", "eigh(x)", [](OpArguments& in) { return both(eigh(in.tensor())); }},
      {kLinalg, "Lstsq", "lstsq(a, b, rcond)",
       [](OpArguments& in) {
         return lstsq(in.tensor("a"), in.tensor("b"), in.setting<Cutoff>("rcond"));
       }},
      {kLinalg, "LuFactor", "lu_factor(x)",
       [](OpArguments& in) { return both(lu_factor(in.tensor())); }},
      {kLinalg, "MatrixPower", "matrix_power(x, n)",
       [](OpArguments& in) { return matrix_power(in.tensor(), in.setting<std::int64_t>("n", 1)); }},
      {kLinalg, "MatrixRank", "matrix_rank(x, tol)",
       [](OpArguments& in) { return matrix_rank(in.tensor(), in.setting<Cutoff>("tol")); }},
      {kLinalg, "Norm", "norm(x, ord, axis, keepdims)", run_norm},
      {kLinalg, "Pinv", "pinv(x, rcond)",
       [](OpArguments& in) { return pinv(in.tensor(), in.setting<Cutoff>("rcond")); }},
      {kLinalg, "Qr", "qr(x, mode)",
       [](OpArguments& in) {
         return both(qr(in.tensor(), in.setting<std::string>("mode", "reduced")));
       }},
      {kLinalg, "Solve", "solve(a, b)",
       [](OpArguments& in) { return solve(in.tensor("a"), in.tensor("b")); }},
      {kLinalg, "SolveTriangular", "solve_triangular(a, b, lower)",
       [](OpArguments& in) {
         return solve_triangular(in.tensor("a"), in.tensor("b"), in.setting("lower", false));
       }},
      {kLinalg, "SVD", "svd(x, full_matrices, compute_uv)", run_svd},
      {kNumpy, "Cross", "cross(x1, x2, axisa, axisb, axisc, axis)", run_cross},
      {kNumpy, "Kron", "kron(x1, x2)", run_kron},
      {kNumpy, "Vander", "vander(x, N, increasing)",
       [](OpArguments& in) {
         return vander(in.tensor(), in.setting<std::optional<std::int64_t>>("N"),
                       in.setting("increasing", false));
       }},
      {kNumpy, "Slogdet", "slogdet(x)", [](OpArguments& in) { return both(slogdet(in.tensor())); }},
  });
}

}  // namespace cornu::detail
