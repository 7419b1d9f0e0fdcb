#include <cmath>

#include "core/memory_pool.h"
#include "cornu/framework/control_flow.h"
#include "cornu/framework/custom_gradient.h"
#include "cornu/framework/function.h"
#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/host_function.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/recompute.h"
#include "cornu/framework/scope.h"
#include "cornu/framework/tensor_tracer.h"
#include "cornu/layers/batch_normalization.h"
#include "cornu/layers/dense.h"
#include "cornu/layers/dropout.h"
#include "cornu/layers/rev_block.h"
#include "framework/derivatives.h"
#include "support/expect.h"

namespace cornu::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Field;
using ::testing::HasSubstr;
using List = std::vector<Tensor>;

Tensor point() { return tensor({0.3, 0.8, -0.4}, DType::float64); }

List dense_gradients(GradientTape& tape, const Tensor& loss,
                     const std::vector<Variable>& variables) {
  List gradients;
  for (const Gradient& gradient : tape.gradient(loss, variables))
    gradients.push_back(gradient.dense());
  return gradients;
}

using Derivatives = EagerAndCompiled;
RUN_BOTH_WAYS(Derivatives);

TEST_P(Derivatives, TapesNest) {
  const Formula quartic = [](const Tensor& x) { return square(square(x)); };
  EXPECT_EQ(run(gradient_of(gradient_of(gradient_of(quartic))), tensor(2.0)).tensor().item(), 48);
}

TEST_P(Derivatives, APersistentTapeServesManyTargetsAndIntermediateSources) {
  const Tree result = run(
      [](const Tensor& x) {
        GradientTape tape({.persistent = true});
        tape.watch(x);
        const Tensor y = x * x;
        const Tensor z = y * y;
        const Tensor grad = tape.gradient(z, x);
        return Tree{grad, tape.gradient(z, y), tape.gradient(grad, x),
                    tape.gradient(y, x, tensor(10.0))};
      },
      tensor(3.0));
  EXPECT_TRUE(near(result, Tree{tensor(108.0), tensor(18.0), tensor(108.0), tensor(60.0)}));
}

TEST_P(Derivatives, ATapeUsedTwiceNamesTheRemedy) {
  const auto body = [](const Tensor& x) {
    GradientTape tape;
    tape.watch(x);
    tape.gradient(x, x);
    return tape.gradient(x, x);
  };
  EXPECT_THAT(error_of([&] { run(body, tensor(1.0)); }), HasSubstr(".persistent = true"));
}

TEST_P(Derivatives, APausedTapeRecordsNothing) {
  const Tree gradient = run(
      [](const Tensor& x) {
        GradientTape tape;
        tape.watch(x);
        tape.pause();
        const Tensor hidden = x * x;
        tape.resume();
        return tape.gradient(hidden * x, x);
      },
      tensor(3.0));
  EXPECT_EQ(gradient.tensor().item(), 9);
}

TEST_P(Derivatives, OnlyTrainableOrWatchedVariablesHaveThem) {
  const Tensor shared = tensor(2.0);
  const Variable used(shared);
  const Variable unused(shared);
  const Variable frozen(shared, {.trainable = false});
  const Variable watched(shared, {.trainable = false});
  const Tree result = run([&](const Tree&) {
    GradientTape tape;
    tape.watch(watched);
    return Tree(
        dense_gradients(tape, used * frozen * watched * shared, {used, unused, frozen, watched}));
  });
  EXPECT_TRUE(near(result, Tree{tensor(8.0), Tree(), Tree(), tensor(8.0)}));
}

TEST(GradientTape, AChainOfAMillionEagerOpsIsDifferentiatedAndFreed) {
  const Tensor x = tensor(1.0);
  for (const bool differentiates : {true, false}) {
    GradientTape tape;
    tape.watch(x);
    Tensor y = x;
    for (int i = 0; i < 1'000'000; ++i) y = -y;
    EXPECT_EQ(differentiates ? tape.gradient(y, x).item() : y.item(), 1);
  }
}

TEST(CustomGradient, HasHigherDerivativesInBothModesAndBatches) {
  const CustomGradient log1pexp = custom_gradient([](const Tensor& x) {
    const Tensor e = exp(x);
    return WithGradient(log(1 + e), [e](const Tensor& dy) { return dy * (1 - 1 / (1 + e)); });
  });
  expect_like([&](const Tensor& x) { return log1pexp(x) * x; },
              [](const Tensor& x) { return softplus(x) * x; }, point());
  EXPECT_EQ(gradient_of(log1pexp)(tensor(100.0)).item(), 1);  // The plain gradient is NaN.
}

TEST(CustomGradient, ReplacesThePlainOneInLoopsToo) {
  const CustomGradient straight_through = custom_gradient([](const Tensor& x, double scale) {
    return WithGradient(round(x), [scale](const Tensor& dy) { return dy * scale; });
  });
  const auto step = [&](const Tensor& y) { return sin(straight_through(y * 3, 0.5)); };
  const auto plain_step = [](const Tensor& y) {
    return sin(y * 1.5 + stop_gradient(round(y * 3) - y * 1.5));
  };
  expect_like([&](const Tensor& x) { return repeat(2, step, {x})[0]; },
              [&](const Tensor& x) { return plain_step(plain_step(x)); }, point());
}

TEST_P(Derivatives, ACustomOneServesCapturedVariablesToSecondOrder) {
  const Variable weight(tensor(3.0));
  const CustomGradient scaled = custom_gradient([&](const Tensor& x) {
    const Tensor w = weight;
    return WithGradient(x * w, [=](const Tensor& dy) { return Tree{dy * w, dy * x * square(w)}; },
                        {weight});
  });
  const Tree result = run(
      [&](const Tensor& x) {
        GradientTape outer;
        GradientTape inner;
        const Tensor first = inner.gradient(scaled(x), weight);
        return Tree{first, outer.gradient(first, weight)};
      },
      tensor(2.0));
  EXPECT_TRUE(near(result, Tree{tensor(18.0), tensor(12.0)}));
}

TEST_P(Derivatives, ACustomOneThatDoesNotFitIsRefused) {
  const Variable weight(tensor(3.0), {.name = "forgotten"});
  const Formula forgets = custom_gradient([&](const Tensor& x) {
    return WithGradient(x * weight, [](const Tensor& dy) { return dy; });
  });
  EXPECT_THAT(error_of([&] { run(forgets, tensor(1.0)); }), HasSubstr("\"forgotten\""));
  const Formula misshapen = custom_gradient([](const Tensor& x) {
    return WithGradient(x * 2, [](const Tensor& dy) { return sum(dy); });
  });
  EXPECT_THAT(error_of([&] { run(gradient_of(misshapen), ones({2})); }),
              AllOf(HasSubstr("[float32 (2,)]"), HasSubstr("float32 ()")));
}

TEST(Recompute, TakesPlainArgumentsSeveralResultsAndCaptures) {
  const auto formula = [](bool recompute) {
    return [=](const Tensor& x) {
      const Recomputed block =
          recompute_grad([&](const Tensor& y, int power, const std::string& name) {
            return Tree::dict({{name, sin(y * power) * x}, {"other", cos(y)}});
          });
      const Tree out = block.only_if(recompute)(x * 2, 3, "first");
      return out["first"] * out["other"];
    };
  };
  expect_like(formula(true), formula(false), point());
}

TEST_P(Derivatives, RecomputationKeepsItsScopeAndRepeatsNoEffect) {
  int host_calls = 0;
  const Recomputed block = recompute_grad([&](const Tensor& x) {
    const VariableScope scope("block");
    const auto count = [&](const List&) { return List{tensor(1.0 * ++host_calls)}; };
    return square(sin(x * host_function(count, {}, {TensorSpec()})[0]));
  });
  const TensorTracer tracer;
  EXPECT_NEAR(run(gradient_of([&](const Tensor& x) { return square(block(x)); }), tensor(0.5))
                  .tensor()
                  .item(),
              4 * std::pow(std::sin(0.5), 3) * std::cos(0.5), 1e-6);
  EXPECT_EQ(host_calls, 1);
  EXPECT_THAT(tracer.values(), Contains(Field(&TracedValue::op, "block/sin")).Times(2));
}

struct NoisyBlock : Layer {
  Ref<Dense> dense = add<Dense>("dense", {.units = 4});
  Ref<BatchNormalization> normalization = add<BatchNormalization>("normalization");
  Ref<Dropout> dropout = add<Dropout>("dropout", {.rate = 0.3, .seed = 1});

  Tensor call(const Tensor& x) override { return dropout(tanh(normalization(dense(x)))); }
};

TEST_P(Derivatives, ARecomputedBlockWithDropoutAndStatisticsWorksInALoop) {
  const Tensor x = random::normal({6, 4}, 0, 1, DType::float32, 1);
  const Ref<Layer> recomputed = make<NoisyBlock>();
  recomputed(x);
  const Ref<Layer> plain = recomputed->clone();
  const auto train = [](const Ref<Layer>& layer, bool recompute) {
    return [=](const Tensor& input) {
      const Recomputed block =
          recompute_grad([&](const Tensor& y) { return layer(y, {.training = true}); });
      GradientTape tape;
      const Tensor y =
          repeat(3, [&](const Tensor& h) { return block.only_if(recompute)(h); }, {input})[0];
      return Tree{y, dense_gradients(tape, square(y), layer->trainable_variables())};
    };
  };
  const Function cached = function(train(recomputed, true));
  for (int step = 0; step < 2; ++step) {
    EXPECT_TRUE(
        near(GetParam() ? cached(x) : train(recomputed, true)(x), train(plain, false)(x), 1e-4));
    EXPECT_TRUE(near(recomputed->get_weights(), plain->get_weights()));
  }
}

TEST_P(Derivatives, RecomputationCutsThePeakMemoryOf32BlocksThreefold) {
  const Variable weight(eye(16));
  const Recomputed block = recompute_grad([&](const Tensor& x) {
    Tensor y = x;
    for (int i = 0; i < 6; ++i) y = tanh(matmul(y, weight));
    return y;
  });
  const auto peak = [&](bool recompute) {
    const Tensor input = ones({512, 16});
    detail::take_pool_peak();
    run(
        [&](const Tensor& x) {
          GradientTape tape;
          Tensor y = x;
          for (int i = 0; i < 32; ++i) y = block.only_if(recompute)(y);
          return tape.gradient(y, weight);
        },
        input);
    return detail::take_pool_peak();
  };
  EXPECT_LT(3 * peak(true), peak(false));
}

RevBlockOptions stages(int count, const std::function<Ref<Layer>()>& make_layer) {
  RevBlockOptions options;
  for (int i = 0; i < count; ++i) {
    options.f.push_back(make_layer());
    options.g.push_back(make_layer());
  }
  return options;
}

Tree plain_stages(const std::vector<Ref<Layer>>& layers, Tensor a, Tensor b, bool training) {
  for (std::size_t i = 0; i < layers.size(); i += 2) {
    a += layers[i](b, {.training = training});
    b += layers[i + 1](a, {.training = training});
  }
  return {a, b};
}

TEST_P(Derivatives, ThoseOfARevBlockEqualThePlainOnes) {
  const Tensor x = random::normal({6, 4}, 0, 1, DType::float32, 2);
  const Ref<Layer> reversible = make<RevBlock>(stages(3, [] { return make<NoisyBlock>(); }));
  reversible({x, x});
  const Ref<Layer> plain = reversible->clone();
  const auto train = [&](const Ref<Layer>& block) {
    return [&](const Tensor& input) {
      GradientTape tape;
      const Tree y = block == plain ? plain_stages(block->layers(), input, -input, true)
                                    : block({input, -input}, {.training = true});
      return Tree{y, dense_gradients(tape, y[0] * y[1], block->trainable_variables())};
    };
  };
  EXPECT_TRUE(near(run(train(reversible), x), train(plain)(x), 1e-4));
  EXPECT_TRUE(near(reversible->get_weights(), plain->get_weights()));
}

TEST(RevBlock, HasHigherDerivativesInBothModesAndBatches) {
  const LayerOptions doubles = {.dtype = DType::float64};
  const auto block = make<RevBlock>(
      stages(2,
             [&] { return make<Dense>(DenseOptions{.units = 3, .activation = "tanh"}, doubles); }),
      doubles);
  const auto product = [](const Tree& y) { return y[0] * y[1]; };
  expect_like(
      [&](const Tensor& x) { return product(block({x, x * 2})); },
      [&](const Tensor& x) { return product(plain_stages(block->layers(), x, x * 2, false)); },
      expand_dims(point(), 0));
}

TEST_P(Derivatives, TheMemoryOfARevBlockDoesNotGrowWithDepth) {
  const Tensor input = ones({8192, 4});
  const auto peak = [&](int depth) {
    const Ref<Layer> block = make<RevBlock>(
        stages(depth, [] { return make<Dense>({.units = 4, .activation = "tanh"}); }));
    block({input, input});
    detail::take_pool_peak();
    run(
        [&](const Tensor& x) {
          GradientTape tape;
          const Tree y = block({x, x});
          return Tree(dense_gradients(tape, y[0] * y[1], block->trainable_variables()));
        },
        input);
    return static_cast<double>(detail::take_pool_peak());
  };
  EXPECT_LT(peak(40), 1.25 * peak(4));
}

}  // namespace
}  // namespace cornu::testing
