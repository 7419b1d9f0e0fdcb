// The less common elementwise functions, reductions and ranges. Expected values are NumPy's.

#include <cmath>
#include <numbers>

#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/linalg.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/reduce.h"
#include "support/op_checks.h"

namespace cornu {
namespace {

using namespace checks;

TEST(NumpyMath, GivesKnownValues) {
  const Tensor holed = tensor({1.0, NAN, NAN});
  const Tensor other = tensor({2.0, 3.0, NAN});
  const Tensor wild = tensor({-HUGE_VAL, NAN, 1.0, HUGE_VAL});
  expect_examples({
      EXAMPLE(fmod(tensor({7, -7, 7, -6, INT32_MIN}), tensor({3, 3, -3, 3, 7})),
              tensor({1, -1, 1, 0, -2})),
      EXAMPLE(fmod(tensor({-5.5, 5.5, -1e-10}), -2), tensor({-1.5, 1.5, -1e-10})),
      EXAMPLE(fmax(holed, other), other),
      EXAMPLE(fmin(holed, other), tensor({1.0, 3.0, NAN})),
      EXAMPLE(gcd(tensor({12, -12, 0, 0, 1134903170}), tensor({18, -18, -5, 0, 1836311903})),
              tensor({6, 6, 5, 0, 1})),
      EXAMPLE(lcm(tensor({4, -4, 0}), tensor({6, 6, 0})), tensor({12, 12, 0})),
      EXAMPLE(copysign(2, tensor({-0.0, 0.0, -3.0})), tensor({-2.0, 2.0, -2.0})),
      EXAMPLE(heaviside(tensor({-2.0, 0.0, 3.0, NAN}), 0.5), tensor({0.0, 0.5, 1.0, NAN})),
      EXAMPLE(cbrt(tensor({27, -1000, 0})), tensor({3.0, -10.0, 0.0})),
      EXAMPLE(hypot(tensor({0x3p100, 0.0, NAN}), tensor({0x4p100, 0.0, HUGE_VAL})),
              tensor({0x5p100, 0.0, HUGE_VAL})),
      EXAMPLE(ldexp(tensor({3.0, 0x1p-100, 0.0}), tensor({-1, 200, 99999})),
              tensor({1.5, 0x1p100, 0.0})),
      EXAMPLE(round(tensor({1234, 1250}), -2), tensor({1200, 1200})),
      EXAMPLE(round(tensor({0.25, 1e38}), 5), tensor({0.25, 1e38})),
      EXAMPLE(round(tensor({1.5}), -999), tensor({0.0})),
      EXAMPLE(isposinf(wild), tensor({false, false, false, true})),
      EXAMPLE(isneginf(wild), tensor({true, false, false, false})),
      EXAMPLE(select({wild < 0, wild < 2}, {1, 2}, 3), tensor({1, 3, 2, 3})),
      EXAMPLE(saturate_cast(tensor({-3, 7, 300}), DType::uint8), tensor({0, 7, 255}, DType::uint8)),
      EXAMPLE(saturate_cast(tensor({-1e9, HUGE_VAL}, DType::bfloat16), DType::float16),
              tensor({-65504, 65504}, DType::float16)),
  });
  expect_examples(
      {
          EXAMPLE(logaddexp2(tensor({1.0, 500.0}), tensor({1.0, -HUGE_VAL})), tensor({2.0, 500.0})),
          EXAMPLE(deg2rad(tensor(180)), tensor(std::numbers::pi)),
          EXAMPLE(rad2deg(tensor(std::numbers::pi)), tensor(180.0)),
          EXAMPLE(round(tensor(1.2345), 2), tensor(1.23)),
      },
      2e-7);
}

TEST(NumpyMath, ReductionsPassOverNan) {
  const Tensor x = tensor({{NAN, 2.0, 4.0}, {NAN, NAN, NAN}});
  expect_examples({
      EXAMPLE(nansum(x, 1), tensor({6.0, 0.0})),
      EXAMPLE(nanprod(x, 1), tensor({8.0, 1.0})),
      EXAMPLE(nanmax(x, 1), tensor({4.0, NAN})),
      EXAMPLE(nanmin(x), tensor(2.0)),
      EXAMPLE(nanmean(x, 1, true), tensor({{3.0}, {NAN}})),
      EXAMPLE(nanvar(x * 2, 1), tensor({4.0, NAN})),
      EXAMPLE(nanstd(x * 2), tensor(2.0)),
      EXAMPLE(nanargmax(x, 1), tensor({2, -1})),
      EXAMPLE(nanargmin(tensor({NAN, HUGE_VAL}), 0), tensor(1)),
      EXAMPLE(nancumsum(x[0], 0), tensor({0.0, 2.0, 6.0})),
      EXAMPLE(nancumprod(x[0], 0), tensor({1.0, 2.0, 8.0})),
  });
  GradientTape tape;
  tape.watch(x);
  EXPECT_TRUE(agree(tape.gradient(nanvar(x), x), tensor({{0.0, -1.0, 1.0}, {0.0, 0.0, 0.0}})));
}

TEST(NumpyMath, WeighsAndMultiplies) {
  const Tensor x = counting({2, 3});
  expect_examples({
      EXAMPLE(ptp(x, 0), tensor({3, 3, 3})),
      EXAMPLE(average(x, tensor({1, 3}), 0), tensor({2.25, 3.25, 4.25})),
      EXAMPLE(average(x, x > 3), tensor(4.5)),
      EXAMPLE(inner(x, x), tensor({{5, 14}, {14, 50}})),
      EXAMPLE(vdot(x, counting({3, 2})), tensor(55)),
  });
}

TEST(NumpyMath, MakesBandsAndRanges) {
  const Tensor ends = tensor({4, 8});
  expect_examples({
      EXAMPLE(eye(2, 3, 1, DType::int32), tensor({{0, 1, 0}, {0, 0, 1}})),
      EXAMPLE(tri(2, 3, ends[0] - 5), tensor({{0.0, 0.0, 0.0}, {1.0, 0.0, 0.0}})),
      EXAMPLE(linspace(tensor(0), ends, {.num = 3}), tensor({{0.0, 0.0}, {2.0, 4.0}, {4.0, 8.0}})),
      EXAMPLE(linspace(tensor(0), ends, {2, false, -1}), tensor({{0.0, 2.0}, {0.0, 4.0}})),
      EXAMPLE(logspace(tensor(0), tensor(2), {3}), tensor({1.0, 10.0, 100.0})),
      EXAMPLE(geomspace(tensor(-1), tensor(-1000), {4}), tensor({-1.0, -10.0, -100.0, -1000.0})),
  });
}

TEST(NumpyMath, HasDerivatives) {
  const Tensor a = tensor({{0.7, -1.9, 2.3}, {-0.4, 1.1, 3.2}}, DType::float64);
  const Tensor b = tensor({1.3, 0.6, -1.7}, DType::float64);
  const Code code = [](detail::Inputs in) -> List {
    const Tensor& x = in[0];
    const Tensor& y = in[1];
    return {fmod(x, y),
            fmax(x, y),
            fmin(x, y),
            copysign(x, y),
            cbrt(x),
            hypot(x, y),
            ldexp(x, 3),
            logaddexp2(x, y),
            nanstd(x, 1),
            nanmax(x),
            nanprod(x),
            average(x, abs(y), 1),
            linspace(x, y, {3}),
            geomspace(abs(x), abs(y), {3})};
  };
  EXPECT_TRUE(derivatives_hold(code, {a, b}));
  EXPECT_TRUE(agree(compiled(code, {a, b}), code(List{a, b}), 1e-12));
}

TEST(NumpyMath, RefusesBadArguments) {
  const Tensor x = ones({2, 3});
  EXPECT_FAILS(gcd(x, 2), "gcd: expected integers");
  EXPECT_FAILS(ldexp(x, 0.5), "must be an integer");
  EXPECT_FAILS(select({x}, {}), "a choice for each");
  EXPECT_FAILS(average(x, ones({3})), "expected weights of shape (2, 3)");
  EXPECT_FAILS(tri(2, -1), "at least 0");
  EXPECT_FAILS(logspace(x, x, {-1}), "logspace: num must be at least 0");
}

}  // namespace
}  // namespace cornu
