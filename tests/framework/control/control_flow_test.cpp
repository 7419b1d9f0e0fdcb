#include "cornu/framework/control_flow.h"

#include <thread>

#include "core/memory_pool.h"
#include "cornu/framework/assertions.h"
#include "cornu/framework/function.h"
#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/host_function.h"
#include "cornu/framework/infeed_queue.h"
#include "cornu/framework/internal/trace.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/random.h"
#include "cornu/framework/tensor_array.h"
#include "framework/derivatives.h"
#include "support/expect.h"

namespace cornu::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using List = std::vector<Tensor>;

Tensor point() { return tensor({0.3, 0.8, -0.4}, DType::float64); }

TEST(Cond, IsLikeAnIf) {
  expect_like(
      [](const Tensor& x) {
        return cond(sum(x) > 0, [&] { return sqrt(sum(x)) * x; }, [&] { return sin(x); });
      },
      [](const Tensor& x) { return sum(x).item() > 0 ? sqrt(sum(x)) * x : sin(x); }, point());
}

TEST(WhileLoop, IsLikeAWhile) {
  const auto goes_on = [](const Tensor& y) { return sum(square(y)) < 30; };
  const auto formula = [&](const Tensor& x) {
    return while_loop(goes_on, [&](const Tensor& y) { return y * 1.7 + sin(x * y); }, {x})[0];
  };
  const auto plain = [&](const Tensor& x) {
    Tensor y = x;
    while (goes_on(y).item<bool>()) y = y * 1.7 + sin(x * y);
    return y;
  };
  expect_like(formula, plain, point());
  expect_like(formula, plain, point() * 7);  // With no iteration at all.
}

TEST(Repeat, IsLikeAForAndNests) {
  const auto formula = [](const Tensor& x) {
    const auto inner = [&](const Tensor& y) { return tanh(y) * x + 1; };
    return repeat(
        2, [&](const Tensor& a, const Tensor& b) { return Tree{b, repeat(3, inner, {a * b})[0]}; },
        {x, x * 2})[1];
  };
  const auto plain = [](const Tensor& x) {
    Tensor a = x;
    Tensor b = x * 2;
    for (int i = 0; i < 2; ++i) {
      Tensor y = a * b;
      for (int k = 0; k < 3; ++k) y = tanh(y) * x + 1;
      a = std::exchange(b, y);
    }
    return b;
  };
  expect_like(formula, plain, point());
}

TEST(Scan, IsLikeALoopThatStacksInEitherDirection) {
  for (const bool reverse : {false, true}) {
    const auto formula = [&](const Tensor& x) {
      const auto step = [&](const Tensor& h, const Tensor& entry) {
        return ScanResult{sin(h * entry + x), h * entry};
      };
      const ScanResult result = scan(step, x, x, {.reverse = reverse});
      return result.carry * result.outputs;
    };
    const auto plain = [&](const Tensor& x) {
      Tensor h = x;
      List outputs(3);
      for (const int i : reverse ? std::vector{2, 1, 0} : std::vector{0, 1, 2}) {
        outputs[i] = h * x[i];
        h = sin(h * x[i] + x);
      }
      return h * stack(outputs);
    };
    expect_like(formula, plain, point());
  }
}

TEST(Scan, CostsTheSameGraphAtAnyLength) {
  const auto nodes = [](std::int64_t length) {
    const TensorSpec spec{{4}};
    const Formula loop = [&](const Tensor& x) {
      return repeat(length, [](const Tensor& y) { return sin(y); }, {x})[0];
    };
    return detail::trace({&spec, 1},
                         [&](detail::Inputs x) { return List{gradient_of(loop)(x[0])}; })
        .graph.nodes.size();
  };
  EXPECT_EQ(nodes(3), nodes(3'000'000));
}

TEST(Repeat, KeepsNoHistoryUnlessAGradientNeedsIt) {
  const Function f = function([](const Tensor& x) {
    return repeat(20'000, [](const Tensor& y) { return y + 1; }, {x})[0];
  });
  detail::take_pool_peak();
  EXPECT_EQ(max(f(zeros({1000}))).item(), 20'000);
  EXPECT_LT(detail::take_pool_peak(), 100'000);
}

using ControlFlow = EagerAndCompiled;
RUN_BOTH_WAYS(ControlFlow);

TEST_P(ControlFlow, OnlyTheChosenBranchHasEffects) {
  const Variable a(tensor(0));
  const Variable b(tensor(0));
  int host_calls = 0;
  const auto body = [&](const Tensor& flag) {
    return cond(
        flag, [&] { a.assign_add(1); },
        [&] {
          b.assign_add(a + 10);
          host_function([&](const List&) { return ++host_calls, List(); }, {});
        });
  };
  for (const bool flag : {true, true, false}) run(body, tensor(flag));
  EXPECT_TRUE(near(Tree{a, b}, Tree{tensor(2), tensor(12)}));
  EXPECT_EQ(host_calls, 1);
}

TEST_P(ControlFlow, LoopsWorkWithoutCarriedValues) {
  const Variable count(tensor(0));
  run([&](const Tree&) {
    repeat(5, [&] { count.assign_add(1); });
    repeat(0, [&] { count.assign(-1); });
    while_loop([&] { return count < 100; }, [&] { count.assign(count * 2); });
    return Tree();
  });
  EXPECT_EQ(count.value().item(), 160);
}

TEST_P(ControlFlow, GradientsReachAVariableThatALoopReadsAndWrites) {
  const Variable weight(tensor(2.0));
  const auto step = [&](const Tensor& i, const Tensor& y) {
    const Tensor next = y * weight;
    weight.assign_add(1);
    return Tree{i + 1, next};
  };
  const Tree result = run([&](const Tree&) {
    GradientTape tape;
    const Tensor y = repeat(2, step, {0, 1.0})[1];
    const Tensor z =
        while_loop([](const Tensor& i, const Tensor&) { return i < 1; }, step, {0, y})[1];
    return Tree{z, tape.gradient(z, weight), weight};
  });
  EXPECT_TRUE(near(result, Tree{tensor(24.0), tensor(12.0 + 8 + 6), tensor(5.0)}));
}

TEST_P(ControlFlow, EachIterationDrawsAfreshAndItsGradientSeesTheSameDraws) {
  const Tree result = run(
      [](const Tensor& x) {
        GradientTape tape;
        tape.watch(x);
        const auto step = [&](const Tree&, const Tree&) {
          return ScanResult{{}, x * random::uniform({})};
        };
        const Tensor draws = scan(step, {}, {}, {.length = 4}).outputs;
        return Tree{draws, tape.gradient(draws, x)};
      },
      tensor(1.0));
  EXPECT_GT(var(result[0]).item(), 0);
  EXPECT_TRUE(near(result[1], sum(result[0])));
}

TEST_P(ControlFlow, ScanOverNothingStillKnowsItsShapes) {
  const Tree outputs = run(
      [](const Tensor& xs) {
        return scan([](const Tensor& h, const Tensor& x) { return ScanResult{h, x * h}; },
                    ones({2, 1}), xs)
            .outputs;
      },
      zeros({0, 3}));
  EXPECT_EQ(outputs.tensor().shape(), Shape({0, 2, 3}));
}

TEST_P(ControlFlow, ALoopWhoseCarriedTypesChangeIsRefused) {
  const auto widen = [](const Tensor& x) {
    return Tree(repeat(2, [](const Tensor& y) { return concatenate({y, y}); }, {x}));
  };
  EXPECT_THAT(error_of([&] { run(widen, ones({1})); }),
              AllOf(HasSubstr("[float32 (1,)]"), HasSubstr("[float32 (2,)]")));
  const auto halve = [](const Tree&) {
    return Tree(while_loop([](const Tensor& i) { return i > 1; },
                           [](const Tensor& i) { return i / 2; }, {8}));
  };
  EXPECT_THAT(error_of([&] { run(halve); }),
              AllOf(HasSubstr("int32"), HasSubstr("float32"), HasSubstr("cast")));
  EXPECT_THAT(
      error_of([] { run([](const Tensor& x) { return cond(x, [] {}, [] {}); }, ones({2})); }),
      HasSubstr("one bool"));
}

TEST(Cond, BranchesOfAGraphMustAgree) {
  const Function f = function(
      [](const Tensor& p) { return cond(p, [] { return ones({2}); }, [] { return ones({3}); }); });
  EXPECT_THAT(error_of([&] { f(tensor(true)); }), AllOf(HasSubstr("(2,)"), HasSubstr("(3,)")));
}

std::jthread feeding(const InfeedQueue& infeed, int count) {
  return std::jthread([=] {
    for (int i = 1; i <= count; ++i) infeed.enqueue({tensor(1.0 * i)});
    infeed.close();
  });
}

TEST_P(ControlFlow, AnInfeedFeedsEachIterationWhetherOrNotItIsUsed) {
  const InfeedQueue infeed({TensorSpec()});
  const std::jthread producer = feeding(infeed, 7);
  const Tree total = run([&](const Tree&) {
    repeat(2, [](const Tensor&) {}, {}, infeed);
    return while_loop([](const Tensor& sum) { return sum < 10; },
                      [](const Tensor& sum, const Tensor& x) { return sum + x; }, {0.0}, infeed)[0];
  });
  EXPECT_EQ(total.tensor().item(), 3 + 4 + 5);
  EXPECT_EQ(infeed.dequeue()[0].item(), 6);
  EXPECT_THAT(error_of([&] {
                run([&](const Tree&) { return Tree(repeat(2, [](const Tensor&) {}, {}, infeed)); });
              }),
              HasSubstr("closed"));
}

TEST_P(ControlFlow, AGradientTakesNoBatchASecondTime) {
  const InfeedQueue infeed({TensorSpec()});
  const std::jthread producer = feeding(infeed, 4);
  const Formula product = [&](const Tensor& x) {
    return repeat(
        3, [](const Tensor& y, const Tensor& factor) { return y * factor; }, {x}, infeed)[0];
  };
  EXPECT_EQ(run(gradient_of(product), tensor(5.0)).tensor().item(), 6);
  EXPECT_EQ(infeed.dequeue()[0].item(), 4);
}

TEST_P(ControlFlow, AnInfeedThatDoesNotFitShowsBothSides) {
  const InfeedQueue infeed({{{2}}, {{}, DType::int32}});
  EXPECT_THAT(error_of([&] { infeed.enqueue({ones({2})}); }),
              HasSubstr("[float32 (2,), int32 ()], but this one is [float32 (2,)]"));
  EXPECT_THAT(error_of([&] { infeed.enqueue({ones({3}), tensor(1.0)}); }),
              HasSubstr("[float32 (3,), float32 ()]"));
  infeed.enqueue({ones({2}), tensor(1)});
  const auto body = [&](const Tree&) {
    return Tree(repeat(1, [](const Tensor& x) { return x; }, {0}, infeed));
  };
  EXPECT_THAT(error_of([&] { run(body); }),
              AllOf(HasSubstr("takes 1 arguments"), HasSubstr("then 2 from the infeed")));
}

TEST_P(ControlFlow, AssertionsCheckTypesShapesAndValues) {
  const auto body = [](const Tensor& x) {
    assert_type(x, DType::float32, "the signal");
    assert_rank(x, 1);
    assert_shape(x, {2});
    assert_all(x > 0, "the signal must be positive");
    return Tree();
  };
  run(body, ones({2}));
  EXPECT_THAT(error_of([&] { run(body, ones({2}, DType::int32)); }),
              HasSubstr("the signal must be float32"));
  EXPECT_THAT(error_of([&] { run(body, ones({2, 1})); }), HasSubstr("1 axes"));
  EXPECT_THAT(error_of([&] { run(body, ones({3})); }), HasSubstr("(2,), but has (3,)"));
  EXPECT_THAT(error_of([&] { run(body, tensor({1.0, 0.0})); }), HasSubstr("must be positive"));
}

using TensorArrays = EagerAndCompiled;
RUN_BOTH_WAYS(TensorArrays);

TEST_P(TensorArrays, ReadWriteStackGatherScatterSplitAndConcat) {
  const Tensor rows = tensor({{1.0, 2.0}, {3.0, 4.0}});
  const Tree result = run(
      [](const Tensor& x) {
        const TensorArray array = TensorArray({.size = 3}).unstack(x).write(2, x[0] * 10);
        return Tree{array.read(1),
                    array.gather(tensor({2, 0})),
                    array.size(),
                    array.concat(),
                    TensorArray({.size = 3}).scatter(tensor({2, 0}), x).stack(),
                    TensorArray({.size = 2}).split(reshape(x, {4}), 2).stack()};
      },
      rows);
  EXPECT_TRUE(near(result, Tree{rows[1], tensor({{10.0, 20.0}, {1.0, 2.0}}), tensor(3),
                                tensor({1.0, 2.0, 3.0, 4.0, 10.0, 20.0}),
                                tensor({{3.0, 4.0}, {0.0, 0.0}, {1.0, 2.0}}), rows}));
}

TEST_P(TensorArrays, GrowOnlyIfDynamic) {
  const Tree grown = run(
      [](const Tensor& x) {
        return TensorArray({.dynamic_size = true}).write(0, x).write(2, x).stack();
      },
      tensor(7.0));
  EXPECT_THAT(grown.tensor().to_vector(), ElementsAre(7, 0, 7));
  EXPECT_THROW(run([](const Tensor& x) { return TensorArray({.size = 2}).write(2, x).stack(); },
                   tensor(7.0)),
               ValueError);
}

TEST_P(TensorArrays, GrowInALoopOfUnknownLength) {
  const Tree array = run(
      [](const Tensor& count) {
        return while_loop(
            [&](const Tensor& i, const TensorArray&) { return i < count; },
            [](const Tensor& i, const TensorArray& a) { return Tree{i + 1, a.write(i, i * i)}; },
            {0, TensorArray({.dynamic_size = true, .dtype = DType::int32, .capacity = 10})})[1];
      },
      tensor(4));
  EXPECT_THAT(TensorArray::from_tree(array).stack().to_vector(), ElementsAre(0, 1, 4, 9));
}

TEST_P(TensorArrays, InferAndCheckTheElementShape) {
  const auto body = [](const Tensor& x) {
    return TensorArray({.size = 2}).write(0, x).write(1, ones({3})).stack();
  };
  EXPECT_THAT(error_of([&] { run(body, ones({2})); }), AllOf(HasSubstr("(2,)"), HasSubstr("(3,)")));
  EXPECT_THAT(error_of([&] { run(body, ones({3}, DType::int32)); }), HasSubstr("must be float32"));
  EXPECT_THAT(error_of([] { TensorArray({.size = 2}).stack(); }), HasSubstr("element_shape"));
}

TEST(TensorArray, IsDifferentiableInLoops) {
  const auto formula = [](const Tensor& x) {
    const TensorArray inputs = TensorArray({.size = 3, .dtype = x.dtype()}).unstack(x);
    const auto step = [&](const Tensor& i, const TensorArray& out) {
      return Tree{i + 1, out.write(i, sin(x * inputs.read(i)))};
    };
    const auto last = while_loop([](const Tensor& i, const TensorArray&) { return i < 3; }, step,
                                 {0, TensorArray({.size = 3, .dtype = x.dtype()})});
    return TensorArray::from_tree(last[1]).stack();
  };
  expect_like(formula, [](const Tensor& x) { return sin(x * expand_dims(x, 1)); }, point());
}

}  // namespace
}  // namespace cornu::testing
