#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>
#include <vector>

#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/ops.h"

namespace cornu {
namespace {

using testing::HasSubstr;
using testing::NanSensitiveDoubleNear;
using testing::Pointwise;
using testing::ThrowsMessage;
using Doubles = std::vector<double>;

constexpr double kInf = std::numeric_limits<double>::infinity();

MATCHER(IsClose, "") {
  const auto [actual, expected] = arg;
  const double tolerance = std::isfinite(expected) ? 2e-6 * (1 + std::abs(expected)) : 0;
  return testing::Value(actual, NanSensitiveDoubleNear(expected, tolerance));
}

Doubles numbers(const Tensor& x) { return x.to_vector<double>(); }

Tensor grad_of(const std::function<Tensor(const Tensor&)>& f, const Tensor& x) {
  GradientTape tape;
  tape.watch(x);
  return tape.gradient(sum(f(x)), x);
}

double logistic(double x) { return 1 / (1 + std::exp(-x)); }
double smooth_relu(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

struct Activation {
  const char* name;
  Tensor (*op)(const Tensor&);
  double (*formula)(double);
};

#define ROW(op, formula) \
  {#op, [](const Tensor& x) { return op; }, [](double x) -> double { return formula; }}

const Activation kActivations[] = {
    ROW(relu(x), std::max(x, 0.0)),
    ROW(relu6(x), std::clamp(x, 0.0, 6.0)),
    ROW(leaky_relu(x, 0.3), x < 0 ? 0.3 * x : x),
    ROW(elu(x, 2), x > 0 ? x : 2 * std::expm1(x)),
    ROW(celu(x, 2), x > 0 ? x : 2 * std::expm1(x / 2)),
    ROW(selu(x), 1.05070098 * (x > 0 ? x : 1.67326324 * std::expm1(x))),
    ROW(sigmoid(x), logistic(x)),
    ROW(log_sigmoid(x), -smooth_relu(-x)),
    ROW(silu(x), logistic(x) * x),
    ROW(softplus(x), smooth_relu(x)),
    ROW(softsign(x), x / (1 + std::abs(x))),
    ROW(mish(x), std::tanh(smooth_relu(x)) * x),
    ROW(gelu(x, false), (1 + std::erf(x / std::numbers::sqrt2)) * x / 2),
    ROW(gelu(x, true), (1 + std::tanh(0.79788456 * (x + 0.044715 * x * x * x))) * x / 2),
    ROW(hard_sigmoid(x), std::clamp(x / 6 + 0.5, 0.0, 1.0)),
    ROW(hard_silu(x), std::clamp(x / 6 + 0.5, 0.0, 1.0) * x),
    ROW(hard_tanh(x), std::clamp(x, -1.0, 1.0)),
    ROW(hard_shrink(x, 0.5), std::abs(x) <= 0.5 ? 0 : x),
    ROW(soft_shrink(x, 0.5), x - std::clamp(x, -0.5, 0.5)),
    ROW(tanh_shrink(x), x - std::tanh(x)),
    ROW(threshold(x, 1, 9), x <= 1 ? 9 : x),
    ROW(sparse_plus(x), x >= 1 ? x : std::pow(std::max(x + 1, 0.0), 2) / 4),
    ROW(sparse_sigmoid(x), std::clamp((x + 1) / 2, 0.0, 1.0)),
};

#undef ROW

TEST(Activations, FollowTheirFormulasWithFiniteGradientsEvenWhenSaturated) {
  const Tensor x = tensor({-200.0, -7.0, -2.5, -0.75, -0.25, 0.25, 0.75, 2.5, 7.0, 200.0});
  for (const auto& [name, op, formula] : kActivations) {
    Doubles values;
    Doubles grads;
    for (const double at : numbers(x)) {
      values.push_back(formula(at));
      grads.push_back((formula(at + 1e-5) - formula(at - 1e-5)) / 2e-5);
    }
    EXPECT_THAT(numbers(op(x)), Pointwise(IsClose(), values)) << name;
    EXPECT_THAT(numbers(grad_of(op, x)), Pointwise(IsClose(), grads)) << name;
    EXPECT_TRUE(std::isnan(op(tensor(NAN)).item())) << name;
  }
}

TEST(Math, KnownValuesAndTypes) {
  struct Case {
    Tensor result;
    DType dtype;
    Doubles values;
  };
  const Tensor whole = tensor({-7, 2});
  const Tensor truths = tensor({true, false});
  const Case cases[] = {
      {whole / 2, DType::float32, {-3.5, 1}},
      {floor_divide(whole, 2), DType::int32, {-4, 1}},
      {mod(whole, 3), DType::int32, {2, 2}},
      {power(whole, 3), DType::int32, {-343, 8}},
      {power(2.0, whole), DType::float32, {0x1p-7, 4}},
      {whole * 0.5, DType::float32, {-3.5, 1}},
      {cast(whole, DType::float16) + 1.0, DType::float16, {-6, 3}},
      {sqrt(tensor({4, 9})), DType::float32, {2, 3}},
      {truths + truths, DType::boolean, {1, 0}},
      {logical_xor(truths, true), DType::boolean, {0, 1}},
      {where(truths, whole, 0.5), DType::float32, {-7, 0.5}},
      {clip(whole, -1, 1), DType::int32, {-1, 1}},
      {divide_no_nan(whole, tensor({0, 4})), DType::float32, {0, 0.5}},
      {log2(tensor({8, 1})), DType::float32, {3, 0}},
      {logaddexp(tensor({-kInf, kInf, 1000.0}), tensor({-kInf, kInf, 1000.0})),
       DType::float32,
       {-kInf, kInf, 1000 + std::numbers::ln2}},
      {glu(tensor({3.0, 0.0})), DType::float32, {1.5}},
      {squareplus(tensor({-1.5, 1.5}), 4), DType::float32, {0.5, 2}},
      {sparsemax(tensor({1.0, 0.5, -2.0})), DType::float32, {0.75, 0.25, 0}},
  };
  for (const Case& expected : cases) {
    SCOPED_TRACE(&expected - cases);
    EXPECT_EQ(expected.result.dtype(), expected.dtype);
    EXPECT_THAT(numbers(expected.result), Pointwise(IsClose(), expected.values));
  }
}

TEST(Math, GradientsAtKinksAndPoles) {
  const std::pair<Tensor (*)(const Tensor&), double> at_zero[] = {
      {[](const Tensor& x) { return relu(x); }, 0},
      {[](const Tensor& x) { return relu6(x + 6); }, 0},
      {[](const Tensor& x) { return abs(x); }, 0},
      {[](const Tensor& x) { return maximum(x, 0); }, 0.5},
      {[](const Tensor& x) { return minimum(x, x); }, 1},
      {[](const Tensor& x) { return clip(x, 0, 1); }, 1},
      {[](const Tensor& x) { return power(x, 0); }, 0},
      {[](const Tensor& x) { return power(0, x + 1); }, 0},
      {[](const Tensor& x) { return divide_no_nan(1, x); }, 0},
      {[](const Tensor& x) { return logaddexp(x, 0); }, 0.5},
  };
  for (const auto& row : at_zero) {
    EXPECT_EQ(grad_of(row.first, tensor(0.0)).item(), row.second) << &row - at_zero;
  }
}

TEST(Math, MistakesNameTheOpAndWhatCame) {
  EXPECT_THAT([] { return ones({2, 3}) + ones({4}); },
              ThrowsMessage<ShapeError>(
                  testing::AllOf(HasSubstr("add"), HasSubstr("(2, 3)"), HasSubstr("(4,)"))));
  EXPECT_THAT([] { return -tensor(true); },
              ThrowsMessage<TypeError>(testing::AllOf(HasSubstr("negative"), HasSubstr("bool"))));
  EXPECT_THAT([] { return glu(ones({3})); }, ThrowsMessage<ShapeError>(HasSubstr("even")));
}

}  // namespace
}  // namespace cornu
