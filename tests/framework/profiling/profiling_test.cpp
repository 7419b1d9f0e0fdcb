#include <cmath>

#include "cornu/framework/config.h"
#include "cornu/framework/control_flow.h"
#include "cornu/framework/function.h"
#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/profiler.h"
#include "cornu/framework/scope.h"
#include "cornu/framework/tensor_tracer.h"
#include "cornu/layers/dense.h"
#include "support/expect.h"

namespace cornu::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Field;
using ::testing::Ge;
using ::testing::Gt;
using ::testing::HasSubstr;

using Tools = EagerAndCompiled;
RUN_BOTH_WAYS(Tools);

TEST_P(Tools, TheProfilerGivesTimeFlopsAndBytesByOpAndScope) {
  const Tensor x = ones({8, 20});
  const Profiler profiler;
  run(
      [](const Tensor& a) {
        const VariableScope scope("gram");
        return matmul(a, a, {.transpose_b = true});
      },
      x);
  const auto product =
      AllOf(Field(&ProfileRow::flops, 2 * 8 * 8 * 20), Field(&ProfileRow::seconds, Gt(0)),
            Field(&ProfileRow::bytes, 4 * (2 * 8 * 20 + 8 * 8)), Field(&ProfileRow::calls, 1));
  EXPECT_THAT(profiler.by_op(), Contains(product));
  EXPECT_THAT(profiler.by_scope(), Contains(AllOf(product, Field(&ProfileRow::name, "gram"))));
  EXPECT_THAT(profiler.table(), AllOf(HasSubstr("GFLOP/s"), HasSubstr("\ngram ")));
  const Config event = Config::from_json(profiler.chrome_trace())["traceEvents"].items().back();
  EXPECT_THAT(event["name"].string(), HasSubstr("gram/"));
  EXPECT_GT(event["dur"].real(), 0);
}

TEST(Profiler, CountsEachParameterOnceAndAGradientWithItsLayer) {
  const auto dense = make<Dense>({.units = 5}, {.name = "head"});
  const Function step = function([&](const Tensor& x) {
    GradientTape tape;
    const Tensor y = square(dense(x));
    return tape.gradient(y, dense->trainable_variables()[0]);
  });
  step(ones({4, 3}));
  const Profiler profiler;
  for (const int rows : {4, 4, 2}) step(ones({rows, 3}));
  EXPECT_THAT(profiler.by_scope(),
              Contains(AllOf(Field(&ProfileRow::name, "head"), Field(&ProfileRow::parameters, 20),
                             Field(&ProfileRow::flops, Ge(2 * 2 * 10 * 3 * 5)))));
}

TEST(Profiler, TellsConvolutionsAndMatrixProductsApart) {
  const Function network = function([](const Tensor& images) {
    Tensor x = conv(images, ones({5, 5, 3, 32}));
    x = conv(conv(x, ones({3, 3, 32, 32})), ones({1, 1, 32, 16}));
    return matmul(depthwise_conv(x, ones({3, 3, 16, 1})), ones({16, 8}));
  });
  const Profiler profiler;
  network(ones({1, 40, 40, 3}));
  for (const char* name : {"conv", "winograd_conv", "pointwise_conv", "depthwise_conv", "matmul"})
    EXPECT_THAT(profiler.by_op(), Contains(Field(&ProfileRow::name, name)));
}

TEST_P(Tools, TheTensorTracerGivesNormsAndNamesTheFirstNan) {
  const auto body = [](const Tensor& x) {
    const VariableScope scope("net");
    const Tensor doubled = x * 2;
    return repeat(2, [](const Tensor& y) { return sqrt(y) - 3; }, {doubled})[0] + 1;
  };
  const Tensor x = tensor({3.0, 4.0});
  const TensorTracer tracer;
  run(body, x);
  EXPECT_THAT(tracer.values(), Contains(AllOf(Field(&TracedValue::op, "net/multiply"),
                                              Field(&TracedValue::norm, 10))));
  EXPECT_EQ(tracer.first_nan(), "net/sqrt");
  EXPECT_THAT(tracer.table(), HasSubstr("float32 (2,)"));
}

TEST(TensorTracer, SeesInsideAStepThatWasAlreadyCompiled) {
  const Function step = function([](const Tensor& x) { return exp(x) * 0 + 1; });
  step(tensor({1000.0}));
  const TensorTracer tracer;
  step(tensor({1000.0}));
  EXPECT_EQ(tracer.first_non_finite(), "exp");
  EXPECT_EQ(tracer.first_nan(), "multiply");
}

}  // namespace
}  // namespace cornu::testing
