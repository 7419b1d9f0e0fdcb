#include "cornu/layers/layer.h"

#include <algorithm>
#include <thread>

#include "cornu/framework/function.h"
#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/basic.h"
#include "cornu/layers/batch_normalization.h"
#include "cornu/layers/dense.h"
#include "cornu/layers/dropout.h"
#include "cornu/layers/initializers.h"
#include "cornu/layers/preprocessing.h"
#include "cornu/layers/regularizers.h"
#include "cornu/layers/sequential.h"
#include "cornu/models/model.h"
#include "support/expect.h"

namespace cornu::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<std::string> names(const std::vector<Variable>& variables) {
  std::vector<std::string> all;
  for (const Variable& variable : variables) all.push_back(variable.name());
  return all;
}

class Weighted : public Layer {
  void build(const Shape& input) override {
    add_weight("count", {}, {.initializer = "zeros", .trainable = false});
    gain_ = add_weight("gain", {input[-1]},
                       {.initializer = "ones", .regularizer = regularizers::L2{0.5}});
  }
  Tensor call(const Tensor& x) override { return x * gain_; }

  Variable gain_;
};

class Block : public Layer {
  Tensor call(const Tensor& x) override { return dropout_(norm_(hidden_(x))); }

  Ref<Dense> hidden_ = add<Dense>("hidden", {.units = 64});
  Ref<BatchNormalization> norm_ = add<BatchNormalization>("norm");
  Ref<Dropout> dropout_ = add<Dropout>("dropout", {.rate = 0.5});
};

/// Gives what it can see of its call: the training flag and the mask.
class Witness : public Layer {
  Tree call(const Tree& x) override {
    return Tree::dict({{"training", full({}, training())}, {"mask", mask_of(x)}});
  }
};

class Checked : public Layer {
 public:
  explicit Checked(InputSpec spec) { set_input_spec(std::move(spec)); }

 private:
  Tensor call(const Tensor& x) override { return x; }
};

class Layers : public EagerAndCompiled {};
RUN_BOTH_WAYS(Layers);

TEST_P(Layers, WeightsAreNamedAfterTheLayerAndKeepTheirOrder) {
  const Ref<Weighted> layer = make<Weighted>({}, {.name = "my_layer"});
  EXPECT_EQ(layer->add_weight("my_var", {2, 2}).name(), "my_layer/my_var");
  run(layer, ones({1, 3}));
  EXPECT_THAT(names(layer->variables()),
              ElementsAre("my_layer/my_var", "my_layer/count", "my_layer/gain"));
  EXPECT_THAT(names(layer->trainable_variables()), ElementsAre("my_layer/my_var", "my_layer/gain"));
  EXPECT_THAT(names(layer->non_trainable_variables()), ElementsAre("my_layer/count"));
  EXPECT_THAT(names(layer->weights()),
              ElementsAre("my_layer/my_var", "my_layer/gain", "my_layer/count"));
  EXPECT_THAT(error_of([&] { layer->add_weight("gain", {1}); }),
              HasSubstr("already has a weight or a layer named \"gain\""));
}

TEST_P(Layers, ARegularizerAddsOneLossUntilItsWeightIsFrozen) {
  const Ref<Weighted> layer = make<Weighted>();
  const auto losses = [&](const Tree& x) -> Tree {
    layer(x);
    return layer->losses();
  };
  EXPECT_TRUE(near(run(losses, ones({1, 3})), Tree{tensor(1.5)}));
  layer->set_trainable(false);
  EXPECT_EQ(run(losses, ones({1, 3})).size(), 0U);
}

TEST_P(Layers, AddedLossesLastUntilTheNextCall) {
  const auto first = make<ActivityRegularization>({.l1 = 1});
  const auto second = make<ActivityRegularization>({.l2 = 1});
  const auto losses = [&](const Tree& x) -> Tree {
    first(x * 100);
    second(first(x));
    return {first->losses(), second->losses()};
  };
  EXPECT_TRUE(near(run(losses, full({2, 3}, 2)), {Tree{tensor(6.0)}, Tree{tensor(12.0)}}));
}

TEST_P(Layers, InputSpecsCheckEachCall) {
  const auto refusal = [](const InputSpec& spec, const Tensor& x) {
    return error_of([&] { run(make<Checked>(spec), x); });
  };
  EXPECT_THAT(refusal({.ndim = 2}, ones({3})), HasSubstr("expected ndim=2, found 1"));
  EXPECT_THAT(refusal({.min_ndim = 2}, ones({3})), HasSubstr("expected min_ndim=2, found 1"));
  EXPECT_THAT(refusal({.max_ndim = 1}, ones({3, 1})), HasSubstr("expected max_ndim=1, found 2"));
  EXPECT_THAT(refusal({.dtype = DType::int32}, ones({3})),
              HasSubstr("expected dtype=int32, found float32"));
  EXPECT_THAT(refusal({.axes = {{-1, 2}}}, ones({2, 3})), HasSubstr("shape (2, 3)"));
  EXPECT_THAT(error_of([] { make<Checked>(InputSpec{.ndim = 2})(input(Shape::unknown_rank())); }),
              HasSubstr("expected a known rank"));
  EXPECT_TRUE(
      near(run(make<Checked>(InputSpec{.ndim = 2, .axes = {{0, 2}}}), ones({2, 3})), ones({2, 3})));
  for (const Tensor& anything : {tensor(1), ones({2, 3, 4})}) {
    EXPECT_TRUE(near(run(make<Identity>(), anything), anything));
  }
}

TEST_P(Layers, MasksTravelWithTensorsThroughComputeMaskAndThroughANetwork) {
  class Inverting : public Layer {
    Tensor call(const Tensor& x) override { return x + 1; }
    Tree compute_mask(const Tree&, const Tree& mask) override {
      return mask.is_none() ? Tensor() : logical_not(mask);
    }
  };
  const Tensor x = tensor({{{1.0}, {0.0}, {2.0}}});
  const Tensor steps = input({3, 1});
  const auto network = make<Network>(steps, make<Inverting>()(make<Dense>({.units = 2})(steps)));
  const auto masking = make<Masking>();
  const auto witness = make<Witness>();
  const auto flatten = make<Flatten>();
  const Tree seen = run(
      [&](const Tree& x) -> Tree {
        return {witness(masking(x))["mask"], witness(network(masking(x)))["mask"],
                witness(x, {.mask = tensor({{false, false, true}})})["mask"],
                witness(flatten(masking(x)))["mask"], witness(x)["mask"]};
      },
      x);
  EXPECT_TRUE(near(seen, {tensor({{1, 0, 1}}), tensor({{0, 1, 0}}), tensor({{0, 0, 1}}), {}, {}}));
}

TEST_P(Layers, DenseTakesAnyRankFromTwo) {
  const auto dense =
      make<Dense>({.units = 2, .kernel_initializer = "ones", .bias_initializer = "ones"});
  for (const Shape& shape : {Shape{4, 3}, Shape{1, 5, 3}, Shape{2, 1, 2, 2, 3}}) {
    EXPECT_TRUE(near(run(dense, ones(shape)), full(shape.with(-1, 2), 4)));
  }
  EXPECT_THAT(error_of([&] { run(dense, ones({3})); }), HasSubstr("min_ndim=2"));
}

TEST_P(Layers, InnerLayersInheritTheTrainingFlag) {
  const Ref<Block> block = make<Block>();
  const Tensor x = random::normal({8, 3});
  const auto dropped = [&](bool training) {
    const Tensor y = run([&](const Tree& x) { return block(x, {.training = training}); }, x);
    return mean(equal(y, 0)).item();
  };
  const auto moved = [&] {
    return any(block->get_layer("norm").as<BatchNormalization>()->moving_mean()).item<bool>();
  };
  EXPECT_EQ(dropped(false), 0);
  EXPECT_FALSE(moved());
  EXPECT_NEAR(dropped(true), 0.5, 0.15);
  EXPECT_TRUE(moved());
  EXPECT_TRUE(near(run(make<Witness>(), x)["training"], tensor(0)));
}

TEST_P(Layers, ACloneHasTheSameNameConfigAndValuesAndIsIndependent) {
  const Ref<Block> block = make<Block>({}, {.name = "block"});
  const Tensor x = random::normal({8, 3});
  block->add_weight("extra", {2});
  block(x, {.training = true});
  block->get_layer("norm")->set_trainable(false);
  const Ref<Layer> clone = block->clone();
  EXPECT_EQ(clone->get_config().to_json(), block->get_config().to_json());
  EXPECT_EQ(names(clone->variables()), names(block->variables()));
  EXPECT_EQ(names(clone->trainable_variables()), names(block->trainable_variables()));
  const Tensor before = block(x);
  for (const Variable& weight : block->weights()) weight.assign(0);
  EXPECT_TRUE(near(run(clone, x), before));
}

TEST(Layer, ACloneOfAnAdaptedLayerKeepsItsDType) {
  const auto bins =
      make<Discretization>({.num_bins = 2, .output_mode = "one_hot"}, {.dtype = DType::float64});
  const Tensor x = tensor({1.0, 2.0, 3.0, 4.0});
  bins->adapt(x);
  const Tensor result = bins->clone()(x);
  EXPECT_EQ(result.dtype(), DType::float64);
  EXPECT_TRUE(near(result, bins(x)));
}

TEST_P(Layers, AnErrorNamesTheLayerAndTheCallersLine) {
  const Ref<Block> block = make<Block>({}, {.name = "block"});
  block(ones({1, 3}));
  EXPECT_THAT(error_of([&] { run(block, ones({1, 4})); }),
              AllOf(HasSubstr("Dense \"block/hidden\": expected"), HasSubstr("(1, 4)"),
                    HasSubstr("called from layer_test.cpp:"), ::testing::Not(HasSubstr("Block"))));
  EXPECT_THAT(error_of([&] { block(ones({1, 3}), {.arguments = {{"state", 1}}}); }),
              HasSubstr("takes no argument named \"state\""));
  EXPECT_THAT(error_of([] { make<Dense>({}, {.name = "head"}); }),
              HasSubstr("Dense \"head\": expected a positive `units`"));
}

TEST_P(Layers, AMixedPolicyComputesInSixteenBitsAndKeepsFloat32Weights) {
  for (const char* policy : {"mixed_bfloat16", "mixed_float16"}) {
    set_dtype_policy(policy);
    const Ref<Weighted> layer = make<Weighted>();
    set_dtype_policy(DType::float32);
    const Tree results = run(
        [&](const Tree& x) -> Tree {
          GradientTape tape;
          const Tensor y = layer(x);
          return {y, tape.gradient(y, layer->trainable_variables()[0])};
        },
        full({2, 3}, 1.5));
    EXPECT_EQ("mixed_" + to_string(results[0].tensor().dtype()), policy);
    EXPECT_EQ(results[1].tensor().dtype(), DType::float32);
    EXPECT_TRUE(near(results[1], full({3}, 3)));
  }
}

TEST(Layer, AGraphFunctionTracesAgainForAnotherPolicyOrFrozenLayer) {
  const auto norm = make<BatchNormalization>();
  const Function step = function([&](const Tensor& x) {
    return cast(norm(x, {.training = true}), dtype_policy().compute_dtype());
  });
  const Tensor x = tensor({{1.0}, {3.0}});
  EXPECT_TRUE(near(step(x), tensor({{-1.0}, {1.0}}), 1e-3));
  set_dtype_policy("mixed_bfloat16");
  EXPECT_EQ(step(x).tensor().dtype(), DType::bfloat16);
  set_dtype_policy(DType::float32);
  norm->set_trainable(false);
  EXPECT_TRUE(near(step(x), x, 0.03));
  EXPECT_EQ(step.trace_count(), 3);
}

TEST(Layer, OldNamesOfOutputModesAreTranslatedWhenAFileIsLoaded) {
  const auto saved_mode = [](const std::string& type, const std::string& options) {
    std::string json =
        "{'class_name': 'Sequential', 'keras_version': '3.0.0', 'config': {'name': "
        "'net', 'layers': [{'class_name': '" +
        type + "', 'config': {'name': 'ids', " + options + "}}]}}";
    std::ranges::replace(json, '\'', '"');
    return load_model(std::as_bytes(std::span(json)))
        .layer()
        ->get_layer("ids")
        ->get_config()["output_mode"]
        .string();
  };
  set_warning_handler([](std::string_view) {});  // These files hold no weights.
  EXPECT_EQ(saved_mode("CategoryEncoding", "'num_tokens': 3, 'output_mode': 'binary'"),
            "multi_hot");
  EXPECT_EQ(saved_mode("IntegerLookup", "'output_mode': 'binary'"), "multi_hot");
  EXPECT_EQ(saved_mode("IntegerLookup", "'output_mode': 'tf-idf'"), "tf_idf");
  set_warning_handler({});
}

TEST(Layer, AFailedBuildLeavesNothingBehind) {
  class Fussy : public Layer {
    void build(const Shape& input) override {
      add_weight("first", {1});
      add_weight("second", {input[2]});
    }
    Tensor call(const Tensor& x) override { return x; }
  };
  const Ref<Fussy> layer = make<Fussy>();
  EXPECT_THROW(layer(ones({1, 2})), ShapeError);
  EXPECT_FALSE(layer->built());
  layer(ones({1, 2, 3}));
  EXPECT_EQ(layer->count_params(), 4);
}

TEST_P(Layers, APendingActionRunsOnceAllIsBuiltAndBeforeAnyResult) {
  const Ref<Block> block = make<Block>();
  int runs = 0;
  block->when_built([&] {
    ++runs;
    ASSERT_EQ(block->weights().size(), 6U);
    block->weights()[0].assign(0);
  });
  EXPECT_EQ(runs, 0);
  for (int call = 0; call < 2; ++call) EXPECT_TRUE(near(run(block, ones({2, 3})), zeros({2, 64})));
  EXPECT_EQ(runs, 1);
}

TEST(Layer, UnknownSizesFlowThroughASubclass) {
  EXPECT_EQ(make<Block>()->compute_output_shape({Shape::unknown, Shape::unknown, 3}),
            (Shape{Shape::unknown, Shape::unknown, 64}));
}

TEST(Layer, ManyThreadsCallOneLayerAndEachSeesItsOwnLosses) {
  const auto network = make<Sequential>({make<Block>(), make<ActivityRegularization>({.l1 = 1})});
  std::vector<double> errors(8);
  std::vector<std::jthread> threads;
  for (std::size_t t = 0; t < errors.size(); ++t) {
    threads.emplace_back([&, t] {
      for (int call = 0; call < 50; ++call) {
        const Tensor y = network(full({1, 3}, t + 1));
        errors[t] += abs(stack(network->losses()) - sum(abs(y))).item();
      }
    });
  }
  threads.clear();
  EXPECT_THAT(errors, ::testing::Each(0));
  EXPECT_EQ(network->weights().size(), 6U);
}

TEST(Layer, AVariationalAutoencoderTrainsThroughPlainFit) {
  class Autoencoder : public Layer {
    Tensor call(const Tensor& x) override {
      const std::vector<Tensor> code = split(encoder_(x), 2, -1);
      add_loss(0.01 * mean(square(code[0]) + exp(code[1]) - code[1] - 1));
      if (!training()) return decoder_(code[0]);
      return decoder_(code[0] + exp(code[1] / 2) * random::normal(code[0].shape()));
    }
    Ref<Dense> encoder_ = add<Dense>("encoder", {.units = 4});
    Ref<Dense> decoder_ = add<Dense>("decoder", {.units = 6});
  };
  set_random_seed(1);
  const Tensor x = matmul(random::normal({512, 2}), random::normal({2, 6}));
  for (const bool eagerly : {false, true}) {
    Model model(make<Autoencoder>());
    model.compile({.optimizer = "adam", .loss = "mse", .metrics = {"mse"}, .run_eagerly = eagerly});
    const Logs before = model.evaluate(x, x);
    EXPECT_GT(before["loss"], before["mse"]);
    model.fit(x, x, {.batch_size = 16, .epochs = 80});
    EXPECT_LT(model.evaluate(x, x)["loss"], before["loss"] / 4);
  }
}

}  // namespace
}  // namespace cornu::testing
