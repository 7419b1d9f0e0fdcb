// The parts of the framework, used together.

#include <memory>
#include <thread>

#include "cornu/framework/assertions.h"
#include "cornu/framework/control_flow.h"
#include "cornu/framework/custom_gradient.h"
#include "cornu/framework/function.h"
#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/host_function.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/internal/trace.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/recompute.h"
#include "cornu/framework/scope.h"
#include "cornu/framework/tensor_tracer.h"
#include "cornu/framework/transforms.h"
#include "cornu/layers/dense.h"
#include "framework/derivatives.h"
#include "support/expect.h"

namespace cornu::testing {
namespace {

using detail::mask_of;
using detail::with_mask;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using List = std::vector<Tensor>;

/// A way to run a formula once, from inside a construct that traces it.
struct Wrapper {
  const char* name;
  Tensor (*call)(const Formula& body, const Tensor& x);
};

const Wrapper kWrappers[] = {
    {"function", [](const Formula& body, const Tensor& x) -> Tensor { return function(body)(x); }},
    {"recompute_grad",
     [](const Formula& body, const Tensor& x) -> Tensor { return recompute_grad(body)(x); }},
    {"repeat",
     [](const Formula& body, const Tensor& x) -> Tensor { return repeat(1, body, {x})[0]; }},
    {"cond",
     [](const Formula& body, const Tensor& x) -> Tensor {
       return cond(any(isnan(x)), [&] { return x; }, [&] { return body(x); });
     }},
    {"while_loop",
     [](const Formula& body, const Tensor& x) -> Tensor {
       return while_loop([](const Tensor& i, const Tensor&) { return i < 1; },
                         [&](const Tensor& i, const Tensor& y) { return Tree{i + 1, body(y)}; },
                         {0, x})[1];
     }},
    {"scan",
     [](const Formula& body, const Tensor& x) -> Tensor {
       const auto step = [&](const Tensor& y, const Tree&) { return ScanResult{body(y)}; };
       return scan(step, x, {}, {.length = 1}).carry;
     }},
};

class Combined : public EagerAndCompiled {
 protected:
  static void for_each_wrapper(const std::function<void(const Wrapper&)>& check) {
    for (const Wrapper& wrapper : kWrappers) {
      SCOPED_TRACE(wrapper.name);
      check(wrapper);
    }
  }
};
RUN_BOTH_WAYS(Combined);

/// Zeros what is masked, and masks what is negative too.
Tensor masking(const Tensor& x) {
  const Tensor mask = mask_of(x);
  return mask.defined() ? with_mask(where(mask, x, 0), logical_and(mask, x >= 0))
                        : with_mask(x, x >= 0);
}

TEST_P(Combined, MasksGoIntoAndComeOutOfEveryConstruct) {
  const Tensor x = tensor({1.0, -2.0, 3.0});
  for_each_wrapper([&](const Wrapper& wrapper) {
    const Formula body = [&](const Tensor& in) { return wrapper.call(masking, in); };
    const Tensor kept = run(body, with_mask(x, tensor({false, true, true})));
    EXPECT_TRUE(near(Tree{kept, mask_of(kept)}, Tree{tensor({0, -2, 3}), tensor({0, 0, 1})}));
    const Tensor gained = run(body, x);
    EXPECT_TRUE(near(Tree{gained, mask_of(gained)}, Tree{x, tensor({1, 0, 1})}));
    EXPECT_TRUE(near(run(gradient_of(body), x), ones({3})));
  });
}

TEST_P(Combined, AMaskThatABodyDropsHidesNothingAfterwards) {
  for_each_wrapper([&](const Wrapper& wrapper) {
    const Tensor y = run(
        [&](const Tensor& x) {
          return masking(wrapper.call([](const Tensor& h) { return h * 2; }, x));
        },
        with_mask(ones({2}), tensor({false, true})));
    EXPECT_THAT(y.to_vector(), ElementsAre(2, 2));
  });
}

TEST_P(Combined, ALayerCanBeBuiltAndTrainedInsideEveryConstruct) {
  for_each_wrapper([&](const Wrapper& wrapper) {
    const auto dense = make<Dense>({.units = 2, .kernel_initializer = "ones"});
    const Tree result = run(
        [&](const Tensor& x) {
          GradientTape tape;
          const Tensor y = wrapper.call([&](const Tensor& h) -> Tensor { return dense(h); }, x);
          return Tree{y, tape.gradient(y, dense->variables()[0])};
        },
        tensor({{1.0, 2.0}}));
    EXPECT_TRUE(near(result, Tree{tensor({{3, 3}}), tensor({{1, 1}, {2, 2}})}));
  });
}

TEST_P(Combined, GatheredRowsGetTheirGradientsThroughEveryConstruct) {
  const Variable table(tensor({1.0, 2.0, 3.0}));
  const auto look_up = [&](const Tensor& x) { return x * gather(table, tensor({2, 2})); };
  for_each_wrapper([&](const Wrapper& wrapper) {
    const Tree gradient = run(
        [&](const Tensor& x) {
          GradientTape tape;
          return tape.gradient(wrapper.call(look_up, x) + gather(table, tensor({0, 2})), table);
        },
        tensor({10.0, 20.0}));
    EXPECT_THAT(gradient.tensor().to_vector(), ElementsAre(1, 0, 31));
  });
}

TEST_P(Combined, EveryConstructTakesEmptyAndSixteenBitTensors) {
  const Formula formula = [](const Tensor& x) { return x * x + sum(x); };
  for (const Tensor& x :
       {zeros({0, 2}), tensor({0.5, 2.0}, DType::float16), tensor({0.5, 2.0}, DType::bfloat16)}) {
    for_each_wrapper([&](const Wrapper& wrapper) {
      const Formula body = [&](const Tensor& in) { return wrapper.call(formula, in); };
      const Tensor grad = run(gradient_of(body), x);
      EXPECT_EQ(grad.spec(), x.spec());
      EXPECT_TRUE(near(Tree{run(body, x), grad}, Tree{formula(x), gradient_of(formula)(x)}));
    });
  }
}

TEST_P(Combined, AnExceptionInsideAnyConstructLeavesEverythingUsable) {
  const Formula fails = [](const Tensor&) -> Tensor {
    const VariableScope scope("inside");
    const GradientTape tape;
    throw std::runtime_error("mine");
  };
  for_each_wrapper([&](const Wrapper& wrapper) {
    const Formula recovers = [&](const Tensor& x) {
      EXPECT_THROW(wrapper.call(fails, x), std::runtime_error);
      EXPECT_EQ(VariableScope::current(), "");
      return wrapper.call([](const Tensor& y) { return y * y; }, x);
    };
    EXPECT_EQ(run(gradient_of(recovers), tensor(3.0)).tensor().item(), 6);
  });
}

TEST_P(Combined, AVariableThatIsPassedAndWrittenKeepsItsValueAsTheArgument) {
  for_each_wrapper([&](const Wrapper& wrapper) {
    const Variable state(ones({64}));
    const Formula body = [&](const Tensor& x) {
      state.assign(state * 3);
      return x + state;
    };
    const Tree y = run([&](const Tensor& x) { return wrapper.call(body, x) + x; }, state);
    EXPECT_TRUE(near(Tree{y, state}, Tree{full({64}, 5), full({64}, 3)}));
  });
}

TEST_P(Combined, AFailedAssertionPreventsTheWritesAfterIt) {
  const auto check = [&](const Wrapper& wrapper) {
    const Variable weight(ones({64}));
    const Formula guarded = [&](const Tensor& step) {
      const Tensor next = weight - step;
      assert_all(next > 0, "too far");
      weight.assign(next);
      return step;
    };
    const Formula body = [&](const Tensor& x) { return wrapper.call(guarded, x); };
    run(body, tensor(0.25));
    EXPECT_THAT(error_of([&] { run(body, tensor(2.0)); }), HasSubstr("too far"));
    EXPECT_TRUE(near(weight, full({64}, 0.75)));
  };
  for_each_wrapper(check);
}

TEST_P(Combined, AHessianVectorProductGoesThroughACustomGradient) {
  // The custom gradient is that of x^4 / 4, whatever the value is.
  const CustomGradient custom = custom_gradient([](const Tensor& x) {
    return WithGradient(x * 0, [x](const Tensor& dy) { return dy * x * x * x; });
  });
  const Tree product =
      run([&](const Tensor& x) { return jvp(gradient_of(custom), x, tensor({1.0, 10.0})).tangent; },
          tensor({1.0, 2.0}));
  EXPECT_THAT(product.tensor().to_vector(), ElementsAre(3, 120));
}

TEST(VectorizedMap, ChecksAnAssertionOnceForTheWholeBatch) {
  const auto checked = [](const Tensor& x) {
    assert_all(x > 0, "not positive");
    return x;
  };
  const auto node_count = [&](std::int64_t count) {
    const std::vector<TensorSpec> specs = {{{count}}};
    const auto code = [&](detail::Inputs in) { return vectorized_map(checked, in[0]).flatten(); };
    return detail::trace(specs, code).graph.nodes.size();
  };
  EXPECT_EQ(node_count(30), node_count(3));
  EXPECT_TRUE(near(vectorized_map(checked, ones({3})), ones({3})));
  EXPECT_THAT(error_of([&] { vectorized_map(checked, tensor({1, 0, 1})); }),
              HasSubstr("not positive"));
}

TEST(HostCode, CannotUseAVariableBehindTheBackOfItsGraph) {
  const Variable written(tensor(1.0), {.name = "written"});
  const Variable read(tensor(1.0), {.name = "read"});
  const Variable other(tensor(0.0));
  const auto call = [&](const std::function<void()>& action) {
    function([&] {
      written.assign_add(read);
      host_function([&](const List&) { return action(), List(); }, {});
    })();
  };
  call([&] { other.assign(read); });
  EXPECT_EQ(other.value().item(), 1);
  EXPECT_THAT(error_of([&] { call([&] { written.value(); }); }), HasSubstr("\"written\""));
  EXPECT_THAT(error_of([&] { call([&] { read.assign(2); }); }), HasSubstr("\"read\""));
  EXPECT_NO_THROW(read.assign(written));
}

TEST(Function, ThatCallsItselfWithoutEndIsRefused) {
  Function factorial;
  factorial = function([&](const Tensor& n) {
    return cond(n > 1, [&] { return n * factorial(n - 1); }, [&] { return n; });
  });
  EXPECT_THAT(error_of([&] { factorial(tensor(3)); }), HasSubstr("while_loop"));
  Function power;
  power = function([&](const Tensor& x, int n) { return n == 1 ? x : x * power(x, n - 1); });
  EXPECT_EQ(power(tensor(2), 3).tensor().item(), 8);
}

TEST(GradientTape, MayOutliveItsTraceAndItsThread) {
  std::unique_ptr<GradientTape> tape;
  function([&] { tape = std::make_unique<GradientTape>(); })();
  function([&] { tape.reset(); })();

  const Variable weight(tensor(3.0));
  Tensor loss;
  std::thread([&] {
    tape = std::make_unique<GradientTape>();
    loss = square(weight);
  }).join();
  // This one is likely to be given the memory of the first.
  std::thread([] { ones({}) + 1; }).join();
  EXPECT_EQ(tape->gradient(loss, weight).item(), 6);
}

TEST(GradientTape, ThatCannotSeeIntoATraceSaysSo) {
  const Variable weight(tensor(3.0));
  GradientTape outside;
  const Function grad = function([&] { return outside.gradient(square(weight), weight); });
  EXPECT_THAT(error_of([&] { grad(); }), HasSubstr("Make the tape inside"));
}

TEST(TensorTracer, SeesEachOpOfAFunctionUnderATape) {
  const Function step = function([](const Tensor& x) { return exp(x) * 0 + 1; });
  const Tensor x = tensor({1000.0});
  GradientTape tape;
  tape.watch(x);
  step(x);
  const TensorTracer tracer;
  step(x);
  EXPECT_EQ(tracer.first_non_finite(), "exp");
  EXPECT_EQ(tracer.first_nan(), "multiply");
}

TEST(TensorTracer, SeesEachOpOfAStepThatWouldRunInBatchTiles) {
  const Variable kernel(ones({3, 3, 8, 8}));
  const Function step =
      function([&](const Tensor& x) { return conv(log(conv(x, kernel) - 100), kernel); });
  const Tensor images = ones({16, 32, 32, 8});
  step(images);
  const TensorTracer tracer;
  step(images);
  EXPECT_EQ(tracer.first_nan(), "log");
}

}  // namespace
}  // namespace cornu::testing
