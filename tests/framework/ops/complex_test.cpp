#include "cornu/framework/ops/complex.h"

#include <complex>

#include "cornu/framework/control_flow.h"
#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/transforms.h"
#include "support/op_checks.h"

namespace cornu::checks {
namespace {

using Number = std::complex<double>;

/// One function of complex numbers, on tensors and in the standard library.
struct ComplexFunction {
  const char* name;
  Tensor (*op)(const Tensor& z);
  Number (*reference)(Number z);
};

#define COMPLEX_FUNCTION(ours, theirs)                                   \
  ComplexFunction {                                                      \
    #ours, [](const Tensor& z) { return cast(ours, DType::complex64); }, \
        [](Number z) -> Number { return theirs; }                        \
  }

std::vector<ComplexFunction> complex_functions() {
  return {COMPLEX_FUNCTION(2 - z * z, 2.0 - z * z),
          COMPLEX_FUNCTION(conjugate(z) / (z + 3), conj(z) / (z + 3.0)),
          COMPLEX_FUNCTION(power(z, complex(0.5, 1)), pow(z, Number(0.5, 1))),
          COMPLEX_FUNCTION(abs(z), abs(z)),
          COMPLEX_FUNCTION(angle(z), arg(z)),
          COMPLEX_FUNCTION(sign(z), z / abs(z)),
          COMPLEX_FUNCTION(sqrt(z), sqrt(z)),
          COMPLEX_FUNCTION(rsqrt(z), 1.0 / sqrt(z)),
          COMPLEX_FUNCTION(reciprocal(-z), -1.0 / z),
          COMPLEX_FUNCTION(exp(z), exp(z)),
          COMPLEX_FUNCTION(expm1(z), exp(z) - 1.0),
          COMPLEX_FUNCTION(log(z), log(z)),
          COMPLEX_FUNCTION(log1p(z), log(z + 1.0)),
          COMPLEX_FUNCTION(sin(z), sin(z)),
          COMPLEX_FUNCTION(cos(z), cos(z)),
          COMPLEX_FUNCTION(tan(z), tan(z)),
          COMPLEX_FUNCTION(sinh(z), sinh(z)),
          COMPLEX_FUNCTION(cosh(z), cosh(z)),
          COMPLEX_FUNCTION(tanh(z), tanh(z))};
}

Tensor pair_of(Number z) { return tensor({z.real(), z.imag()}); }

TEST(Complex, FunctionsAndTheirDerivativesAgreeWithTheStandardLibrary) {
  constexpr double kStep = 1e-6;
  for (const auto& [name, op, reference] : complex_functions()) {
    const auto on_pairs = [op](const Tree& x) { return view_as_real(op(view_as_complex(x))); };
    const Code code = [&](detail::Inputs in) { return List{on_pairs(in[0])}; };
    for (const Number z : {Number(0.5, -1.25), Number(-1.5, 0.75), Number(0, 2), Number(1, 0)}) {
      SCOPED_TRACE(testing::Message() << name << " at " << z);
      const Tensor x = pair_of(z);
      EXPECT_TRUE(agree(on_pairs(x), pair_of(reference(z)), 1e-6));
      EXPECT_TRUE(agree(compiled(code, {x})[0], pair_of(reference(z)), 1e-6));

      const auto along = [&](Number way) {
        return pair_of((reference(z + kStep * way) - reference(z - kStep * way)) / (2 * kStep));
      };
      const Tensor weights = tensor({2.0, -3.0});
      GradientTape tape;
      tape.watch(x);
      EXPECT_TRUE(agree(tape.gradient(sum(weights * on_pairs(x)), x),
                        matmul(stack({along(1), along({0, 1})}), weights), 1e-5));
      EXPECT_TRUE(agree(jvp(on_pairs, x, weights).tangent.tensor(), along({2, -3}), 1e-5));
    }
  }
}

TEST(Complex, KnownValues) {
  const Tensor z = complex(tensor({3, 0}), tensor({4, -1}));
  const auto parts = view_as_real;
  expect_examples(
      {
          EXAMPLE(parts(z), tensor({{3.0, 4.0}, {0.0, -1.0}})),
          EXAMPLE(parts(tensor({1, 2}, DType::complex64)), tensor({{1.0, 0.0}, {2.0, 0.0}})),
          EXAMPLE(parts(polar(2, angle(z[0]))), tensor({1.2, 1.6})),
          EXAMPLE(parts(sum(z)), tensor({3.0, 3.0})),
          EXAMPLE(parts(mean(z)), tensor({1.5, 1.5})),
          EXAMPLE(parts(matmul(z, z)), tensor({-8.0, 24.0})),
          EXAMPLE(imag(cumsum(concatenate({flip(z), ones({1})}), 0)), tensor({-1.0, 3.0, 3.0})),
          EXAMPLE(imag(gather(z, tensor({1, 1, 0}))), tensor({-1.0, -1.0, 4.0})),
          EXAMPLE(imag(where(tensor({false, true}), z, 7)), tensor({0.0, -1.0})),
          EXAMPLE(parts(sqrt(complex(-4, -0.0))), tensor({0.0, -2.0})),
          EXAMPLE(parts(power(z * 0, 0.5)), zeros({2, 2})),
          EXAMPLE(abs(z * 1e30) * 1e-30, tensor({5.0, 1.0})),
          EXAMPLE(var(z), tensor(8.5)),
          EXAMPLE(square(norm(z)), tensor(26.0)),
          EXAMPLE(equal(z, complex(3, 4)), tensor({true, false})),
          EXAMPLE(isreal(z * z), tensor({false, true})),
          EXAMPLE(cast(z, DType::boolean), tensor({true, true})),
          EXAMPLE(astype(z, DType::int32), tensor({3, 0})),
          EXAMPLE(imag(tensor({1, 2})), tensor({0, 0})),
      },
      1e-6);
  EXPECT_EQ(to_string(z), "[3.+4.j 0.-1.j]");
}

TEST(Complex, GradientsPassThroughArraysBranchesAndLoops) {
  const Code code = [](detail::Inputs in) {
    const Tensor turn = polar(1, in[1]);
    const auto step = [&](const Tensor& z) { return z * turn; };
    Tensor z = repeat(2, step, {complex(in[0], 0)})[0];
    z = cond(sum(in[0]) < 99, [&] { return step(z); }, [&] { return z; });
    z = scan([](const Tensor& total, const Tensor& x) { return ScanResult{total + x, x}; },
             zeros({}, DType::complex64), gather(z, tensor({2, 0, 1})))
            .carry;
    return List{imag(z)};
  };
  const Code on_reals = [](detail::Inputs in) { return List{sum(in[0] * sin(3 * in[1]))}; };
  const List inputs = {drawn({{3}}, 0), drawn({{3}}, 1)};
  const List expected = gradients_of(on_reals)(inputs);
  EXPECT_TRUE(agree(gradients_of(code)(inputs), expected, 1e-5));
  EXPECT_TRUE(agree(compiled(gradients_of(code), inputs), expected, 1e-5));
  const Code traced_inside = [&](detail::Inputs in) {
    return compiled(code, {in.begin(), in.end()});
  };
  EXPECT_TRUE(agree(gradients_of(traced_inside)(inputs), expected, 1e-5));
}

TEST(Complex, TheGradientOfTheModulusIsZeroAtZero) {
  const Code code = [](detail::Inputs in) { return List{abs(view_as_complex(in[0]))}; };
  EXPECT_TRUE(agree(gradients_of(code)(List{zeros({2})})[0], zeros({2})));
}

TEST(Complex, WhatNeedsRealsRefusesThem) {
  const Tensor z = complex(ones({2, 2}), 1);
  EXPECT_FAILS(max(z), "max: expected real numbers");
  EXPECT_FAILS(z < 1, "less: expected real numbers");
  EXPECT_FAILS(sort(z), "expected real numbers");
  EXPECT_FAILS(softmax(z), "expected real numbers");
  EXPECT_FAILS(cast(z, DType::float32), "imaginary part");
  EXPECT_FAILS(z.to_vector(), "Use real()");
  EXPECT_FAILS(view_as_complex(ones({3})), "last axis of size 2");
  EXPECT_FAILS(GradientTape().watch(z), "must be floating-point");
}

}  // namespace
}  // namespace cornu::checks
