#include "framework/derivatives.h"

#include "cornu/framework/function.h"
#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/transforms.h"
#include "support/expect.h"

namespace cornu::testing {
namespace {

Formula tangent_of(const Formula& formula) {
  return [formula](const Tensor& x) {
    return jvp(formula, x, stop_gradient(cos(x))).tangent.tensor();
  };
}

Formula compiled(const Formula& formula) { return function(formula); }

Tensor batch_around(const Tensor& x) { return stack({x, x * -0.5, x * 2}); }

Formula vectorized(const Formula& formula) {
  return [formula](const Tensor& x) { return vectorized_map(formula, batch_around(x)).tensor(); };
}

Formula looped(const Formula& formula) {
  return [formula](const Tensor& x) {
    std::vector<Tensor> results;
    for (const Tensor& entry : unstack(batch_around(x))) results.push_back(formula(entry));
    return stack(results);
  };
}

}  // namespace

Formula gradient_of(const Formula& formula) {
  return [formula](const Tensor& x) {
    GradientTape tape;
    tape.watch(x);
    const Tensor gradient = tape.gradient(formula(x), x);
    return gradient.defined() ? gradient : zeros_like(x);
  };
}

void expect_like(const Formula& formula, const Formula& plain, const Tensor& x) {
  const auto check = [&](const char* what, const Formula& actual, const Formula& expected) {
    SCOPED_TRACE(what);
    const Tensor wanted = expected(x);
    EXPECT_TRUE(near(actual(x), wanted, 1e-9)) << "eagerly";
    EXPECT_TRUE(near(compiled(actual)(x), wanted, 1e-9)) << "compiled";
  };
  check("value", formula, plain);
  check("gradient", gradient_of(formula), gradient_of(plain));
  check("gradient of a graph function", gradient_of(compiled(formula)), gradient_of(plain));
  check("second gradient", gradient_of(gradient_of(formula)), gradient_of(gradient_of(plain)));
  check("tangent", tangent_of(formula), tangent_of(plain));
  check("tangent of the gradient", tangent_of(gradient_of(formula)),
        tangent_of(gradient_of(plain)));
  check("gradient of the tangent", gradient_of(tangent_of(formula)),
        gradient_of(tangent_of(plain)));
  check("batch", vectorized(formula), looped(plain));
  check("batch of gradients", vectorized(gradient_of(formula)), looped(gradient_of(plain)));
  check("gradient of a batch", gradient_of(vectorized(formula)), gradient_of(looped(plain)));
}

}  // namespace cornu::testing
