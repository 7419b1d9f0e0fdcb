// Factorizations, solvers and the functions on them.

#include "cornu/framework/ops/factorizations.h"

#include <cmath>

#include "cornu/framework/ops/complex.h"
#include "cornu/framework/ops/linalg.h"
#include "cornu/framework/ops/matrix_functions.h"
#include "support/op_checks.h"

namespace cornu {
namespace {

using namespace checks;

Tensor matrices(const Shape& shape, int seed = 0) { return drawn({shape, DType::float64}, seed); }
Tensor gram(const Tensor& x) { return matmul(x, x, {.transpose_a = true}); }
Tensor definite(const Tensor& x) { return gram(x) + eye(x.dim(-1), x.dtype()); }

AssertionResult is_orthonormal(const Tensor& columns) {
  return agree(gram(columns), eye(columns.dim(-1), columns.dtype()), 1e-12);
}

#define CODE(...) [](detail::Inputs x) { return List{__VA_ARGS__}; }

TEST(MatrixFunctions, GiveWhatNumpyGives) {
  const Tensor a = tensor({{1.0, 2.0}, {3.0, 4.0}});
  const Tensor flat = tensor({{1.0, 2.0}, {2.0, 4.0}});
  const Tensor b = tensor({5.0, 6.0});
  expect_examples(
      {
          EXAMPLE(det(a), tensor(-2.0)),
          EXAMPLE(det(tensor({{1, 2}, {2, 4}})), tensor(0.0)),
          EXAMPLE(det(zeros({0, 0})), tensor(1.0)),
          EXAMPLE(slogdet(a).sign, tensor(-1.0)),
          EXAMPLE(logdet(eye(100) * 1e3), tensor(100 * std::log(1e3))),
          EXAMPLE(inv(a), tensor({{-2.0, 1.0}, {1.5, -0.5}})),
          EXAMPLE(solve(a, b), tensor({-4.0, 4.5})),
          EXAMPLE(solve(stack({a, a * 2}), b), tensor({{-4.0, 4.5}, {-2.0, 2.25}})),
          EXAMPLE(solve(a, stack({a, a * 2})), stack({eye(2), eye(2) * 2})),
          EXAMPLE(solve_triangular(a, b), tensor({2.0, 1.5})),
          EXAMPLE(solve_triangular(a, b, true), tensor({5.0, -2.25})),
          EXAMPLE(pinv(flat), flat / 25),
          EXAMPLE(lstsq(flat, b), tensor({0.68, 1.36})),
          EXAMPLE(matrix_rank(stack({a, flat, a * 0})), tensor({2, 1, 0})),
          EXAMPLE(matrix_power(a, -2), tensor({{5.5, -2.5}, {-3.75, 1.75}})),
          EXAMPLE(matrix_power(tensor({{1, 1}, {1, 0}}), 5), tensor({{8, 5}, {5, 3}})),
          EXAMPLE(cholesky(tensor({{4.0, 2.0}, {2.0, 10.0}})), tensor({{2.0, 0.0}, {1.0, 3.0}})),
          EXAMPLE(cholesky_inverse(cholesky(gram(a), true), true),
                  tensor({{5.0, -3.5}, {-3.5, 2.5}})),
          EXAMPLE(lu_factor(a).lu, tensor({{3.0, 4.0}, {1.0 / 3, 2.0 / 3}})),
          EXAMPLE(lu_factor(a).pivots, tensor({1, 1})),
          EXAMPLE(qr(tensor({{3.0}, {4.0}})).q, tensor({{-0.6}, {-0.8}})),
          EXAMPLE(qr(zeros({2, 0}), "complete").q, eye(2)),
          EXAMPLE(eigh(flat).values, tensor({0.0, 5.0})),
          EXAMPLE(imag(eig(tensor({{0.0, -2.0}, {2.0, 0.0}})).values), tensor({2.0, -2.0})),
          EXAMPLE(norm(a, 1), tensor(6.0)),
          EXAMPLE(norm(a, -HUGE_VAL, {}, true), tensor({{3.0}})),
          EXAMPLE(norm(flat, 2), tensor(5.0)),
          EXAMPLE(nuclear_norm(a), tensor(std::sqrt(34.0))),
          EXAMPLE(cross(tensor({1, 2, 3}), tensor({4, 5})), tensor({-15, 12, -3})),
          EXAMPLE(cross(b, tensor({1.0, 2.0})), tensor(4.0)),
          EXAMPLE(kron(tensor({1, 10}), tensor({{1}, {2}})), tensor({{1, 10}, {2, 20}})),
          EXAMPLE(vander(tensor({2, 3}), 3), tensor({{4, 2, 1}, {9, 3, 1}})),
          EXAMPLE(cdist(a, tensor({{3.0, 2.0}})), tensor({{2.0}, {2.0}})),
      },
      1e-5);
}

/// Matrices of low rank or with repeated singular values, and some of neither.
List hard_matrices() {
  const Tensor index = arange(70, DType::float64);
  const Tensor block = tensor({{0, 1, 0, 0}, {-1, -1, -1, -1}, {-1, -1, -1, 0}, {0, -1, 1, 1}});
  List all = {matrices({40, 23}),  matrices({23, 40}), matrices({1, 1}),
              zeros({5, 5}),       ones({60, 60}),     block,
              kron(eye(12), block)};
  for (const int period : {2, 3, 5, 8}) all.push_back(mod(expand_dims(index, 1) + index, period));
  for (int seed = 0; seed < 8; ++seed) {
    all.push_back(eye(40) + diag(drawn({{39}, DType::int32, 0, 2}, seed), 1));
  }
  for (Tensor& x : all) x = cast(x, DType::float64);
  return all;
}

TEST(Factorizations, MultiplyBackToTheirInput) {
  for (int number = 0; const Tensor& x : hard_matrices()) {
    SCOPED_TRACE(number++);
    for (const bool complete : {false, true}) {
      const auto [q, r] = qr(x, complete ? "complete" : "reduced");
      EXPECT_TRUE(is_orthonormal(q));
      EXPECT_TRUE(agree(matmul(q, triu(r)), x, 1e-12));
      const auto [u, s, vh] = svd(x, complete);
      const Slice paired{.stop = s.size()};
      EXPECT_TRUE(is_orthonormal(u));
      EXPECT_TRUE(is_orthonormal(transpose(vh)));
      EXPECT_TRUE(agree(matmul(slice_axis(u, 1, paired) * s, slice(vh, {paired})), x, 1e-12));
      EXPECT_TRUE(agree(svdvals(x), flip(sort(abs(s)))));
    }
    if (x.dim(0) != x.dim(1)) continue;
    const auto [w, v] = eigh(x);
    EXPECT_TRUE(agree(matmul(v * w, transpose(v)), (x + transpose(x)) / 2, 1e-12));
    const auto [values, vectors] = eig(x);
    EXPECT_TRUE(agree(view_as_real(matmul(cast(x, DType::float32), vectors)),
                      view_as_real(vectors * values), 1e-5));
  }
}

TEST(Factorizations, GiveNanForInputThatIsNotFinite) {
  const Tensor x = tensor({{1.0, HUGE_VAL}, {0.0, 1.0}});
  for (const Tensor& y : {svd(x).u, svdvals(x), eigh(x).values, real(eig(x).values), pinv(x)}) {
    EXPECT_TRUE(all(isnan(y)).item<bool>());
  }
}

TEST(MatrixFunctions, HaveTheDerivativesThatDifferencesGive) {
  const Code codes[] = {
      CODE(cholesky(definite(x[0])), cholesky_inverse(definite(x[0]), true)),
      CODE(det(x[0]), logdet(x[0]), inv(definite(x[0])), matrix_power(x[0], 3)),
      CODE(solve(definite(x[0]), x[1]), solve(definite(x[0])[0], x[1])),
      CODE(lstsq(x[1], x[0]), norm(x[1], 2, {1, 2}), nuclear_norm(x[1])),
      CODE(cdist(x[0], x[0]), vander(x[0][0][0]), kron(x[0], x[1])),
  };
  const List inputs = {matrices({2, 4, 4}), matrices({2, 4, 3}, 1)};
  for (const Code& code : codes) {
    SCOPED_TRACE(&code - codes);
    EXPECT_TRUE(derivatives_hold(code, inputs));
    EXPECT_TRUE(derivatives_hold(gradients_of(code), inputs));
    EXPECT_TRUE(agree(compiled(gradients_of(code), inputs), gradients_of(code)(inputs), 1e-10));
  }
}

TEST(MatrixFunctions, HaveGradientsAtSingularMatricesAndRepeatedValues) {
  EXPECT_TRUE(derivatives_hold(CODE(det(x[0])), {tensor({{1, 2}, {2, 4}}, DType::float64)}));
  const List identity = {eye(3, DType::float64)};
  EXPECT_TRUE(derivatives_hold(CODE(pinv(x[0]), nuclear_norm(x[0])), identity));
  const Code traces[] = {CODE(sum(eigh(x[0]).values)), CODE(sum(real(eig(x[0]).values)))};
  for (const Code& code : traces) {
    EXPECT_TRUE(agree(sign(abs(gradients_of(code)(identity)[0])), identity[0]));
  }
}

TEST(Factorizations, RefuseTheDerivativesOfVectorsThatAreNotUnique) {
  const List tall = {matrices({4, 2})};
  EXPECT_FAILS(gradients_of(CODE(qr(x[0], "complete").q))(tall), "no derivative");
  EXPECT_FAILS(gradients_of(CODE(svd(x[0]).u))(tall), "no derivative");
  EXPECT_TRUE(
      agree(gradients_of(CODE(svd(x[0]).s))(tall), gradients_of(CODE(svdvals(x[0])))(tall), 1e-12));
}

TEST(MatrixFunctions, RefuseBadInput) {
  EXPECT_FAILS(det(ones({2, 3})), "det: expected square matrices");
  EXPECT_FAILS(svd(ones({3})), "expected matrices");
  EXPECT_FAILS(inv(complex(eye(2), 1)), "complex");
  EXPECT_FAILS(cholesky(-eye(2)), "positive definite");
  EXPECT_FAILS(compiled(CODE(cholesky(x[0])), {-eye(2)}), "positive definite");
  EXPECT_FAILS(qr(eye(2), "raw"), "'raw'");
  EXPECT_FAILS(solve(eye(2), ones({3})), "need 2 rows");
  EXPECT_FAILS(pinv(eye(2), -1), "rcond");
  EXPECT_FAILS(norm(eye(2), 3), "ord must be");
  EXPECT_FAILS(matrix_norm(eye(2), 1, 0, 0), "matrix_norm");
  EXPECT_FAILS(cross(ones({4}), ones({3})), "2 or 3");
  EXPECT_FAILS(vander(ones({2}), -1), "at least 0");
}

}  // namespace
}  // namespace cornu
