#include <thread>

#include "small_models.h"
#include "support/files.h"

namespace cornu::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// The parameter is `run_eagerly`.
class FitTest : public ::testing::TestWithParam<bool> {
 protected:
  const Tensor x = column({1, 2, 3, 4, 5});
  const Tensor zero = zeros({5, 1});
};
INSTANTIATE_TEST_SUITE_P(CompiledAndEager, FitTest, ::testing::Bool());

TEST_P(FitTest, StepsThroughBatchesAndWeighsARaggedOneByItsSize) {
  Model model = line({.metrics = {"mae"}, .run_eagerly = GetParam()}, 0.01);
  const History history = model.fit(x, zero, {.batch_size = 3, .shuffle = false});
  const double second = 1 - 0.01 * 2 * 14 / 3;
  EXPECT_THAT(history["loss"], near({(14 + 41 * second * second) / 5}));
  EXPECT_THAT(history["mae"], near({(6 + 9 * second) / 5}));
  EXPECT_THAT(weights_of(model), near({second * (1 - 0.01 * 41)}));
  EXPECT_EQ(model.optimizer()->iterations().item<int>(), 2);
}

TEST_P(FitTest, ValidatesOnTheLastSamplesOrOnWhatItIsGiven) {
  Model model = line({.run_eagerly = GetParam()});
  History history =
      model.fit(x, zero, {.epochs = 4, .validation_split = 0.4, .validation_freq = 2});
  EXPECT_THAT(history["loss"], near({14.0 / 3, 14.0 / 3, 14.0 / 3, 14.0 / 3}));
  EXPECT_THAT(history["val_loss"], near({20.5, 20.5}));

  history = model.fit(
      x, zero,
      {.epochs = 3, .validation_data = {x, zero, column({1, 0, 0, 0, 2})}, .initial_epoch = 2});
  EXPECT_THAT(history.epoch, ElementsAre(2));
  EXPECT_THAT(history["val_loss"], near({51.0 / 5}));
  const Dataset batches = Dataset::from_tensor_slices({x, zero}).batch(2);
  history = model.fit(batches, {.validation_data = batches, .validation_steps = 1});
  EXPECT_THAT(history["val_loss"], near({2.5}));
}

TEST_P(FitTest, SampleAndClassWeightsReachTheLossAndOnlyWeightedMetrics) {
  Model model = line({.metrics = {"mae"}, .weighted_metrics = {"mae"}, .run_eagerly = GetParam()});
  const Logs logs = model.evaluate(x, zero, {.sample_weight = tensor({1, 0, 0, 0, 3})});
  EXPECT_THAT((std::vector{logs["loss"], logs["mae"], logs["weighted_mae"]}),
              near({76.0 / 5, 3, 4}));
  const Tensor classes = column({0, 1, 2, 0, 0});
  EXPECT_THAT(model.fit(x, classes, {.class_weight = {0, 10}})["loss"], near({11.0 / 5}));
  EXPECT_THAT(
      model.fit(x, classes,
                {.class_weight = {0, 10}, .sample_weight = tensor({1, 2, 3, 4, 5})})["loss"],
      near({23.0 / 5}));
}

TEST_P(FitTest, SeveralOutputsAreMatchedByPositionOrName) {
  const Tensor a = input({1}, {.name = "a"});
  const Tensor b = input({1}, {.name = "b"});
  Model model(make<Network>({a, b}, {make<Add>({}, {.name = "sum"})({a, b}),
                                     make<Multiply>({}, {.name = "product"})({a, b})}));
  const Tree inputs = Tree::dict({{"b", column({3})}, {"a", column({2})}});
  const Tree targets = Tree::dict({{"product", column({3})}, {"sum", column({3})}});
  const auto evaluated = [&](CompileOptions options, const Tree& y) {
    options.run_eagerly = GetParam();
    model.compile(options);
    model.compile_from_config(model.get_compile_config());
    return to_string(model.evaluate(inputs, y));
  };
  EXPECT_EQ(evaluated({.loss = {"mse", "mae"}, .loss_weights = {1, 10}, .metrics = {{}, {"mse"}}},
                      targets),
            "loss: 34.0000 - sum_loss: 4.0000 - product_loss: 3.0000 - product_mse: 9.0000");
  EXPECT_EQ(evaluated({.loss = "mae", .metrics = {"mse"}}, targets.flatten()),
            "loss: 5.0000 - sum_loss: 2.0000 - product_loss: 3.0000 - sum_mse: 4.0000 - "
            "product_mse: 9.0000");
  EXPECT_EQ(evaluated({.loss = Losses::dict({{"product", "mse"}})}, column({1})), "loss: 25.0000");
  EXPECT_THAT(message_of<NotFoundError>(
                  [&] { evaluated({.loss = Losses::dict({{"sums", "mse"}})}, targets); }),
              HasSubstr("sum, product"));
  EXPECT_THROW(evaluated({.loss = {"mse", "mse", "mse"}}, targets), ValueError);
  EXPECT_THROW(evaluated({.loss = "mse"}, column({1})), ValueError);
}

TEST_P(FitTest, NestedTargetsAreMatchedByKeyInAnyOrder) {
  class Nested : public Layer {
    Tree call(const Tree& in) override {
      return Tree::dict({{"a", {in * 1, in * 2}}, {"b", in * 3}});
    }
  };
  Model model(make<Nested>());
  model.compile({.loss = "mse", .run_eagerly = GetParam()});
  EXPECT_EQ(model.evaluate(x, Tree::dict({{"b", x * 3}, {"a", {x, x * 2}}}))["loss"], 0);
}

class Penalized : public Layer {
  Variable w_ =
      add_weight("w", {}, {.initializer = "ones", .regularizer = regularizers::L1{.l1 = 0.5}});
  Tensor call(const Tensor& x) override {
    add_loss(mean(x * w_));
    return x;
  }
};

TEST_P(FitTest, ALayersOwnLossesNeedNoTargets) {
  Model model(make<Penalized>());
  model.compile({.optimizer = make<SGD>({.learning_rate = 0.1}), .run_eagerly = GetParam()});
  EXPECT_THAT(model.fit(x, {})["loss"], near({3.5}));
  EXPECT_THAT(weights_of(model), near({0.65}));
}

/// Climbs where it should descend, and logs the gradient.
struct Climber : Model {
  using Model::Model;
  int bodies_run = 0;

  void train_step(const Batch& batch) override {
    ++bodies_run;
    GradientTape tape;
    const Tensor loss = compute_loss(batch, layer()(batch.x, {.training = true}));
    const Gradients gradients = tape.gradient(-loss, layer()->trainable_variables());
    apply_gradients(gradients);
    track("slope", sum(gradients[0].dense()));
  }
};

TEST_P(FitTest, ASubclassReplacesTheStepAndStaysCompiled) {
  Climber first(line().layer());
  first.compile(
      {.optimizer = make<SGD>({.learning_rate = 0.5}), .loss = "mse", .run_eagerly = GetParam()});
  Climber moved = std::move(first);
  const Tensor one = column({1});
  const History history = moved.fit(one, column({0}), {.epochs = 3, .validation_data = {one, one}});
  EXPECT_EQ(to_config(history).to_json(),
            R"({"slope": [-2.0, -4.0, -8.0], "val_loss": [1.0, 9.0, 49.0]})");
  EXPECT_EQ(moved.bodies_run, GetParam() ? 3 : 1);
}

TEST_P(FitTest, StepsPerExecutionChangesOnlyWhenCallbacksRun) {
  const auto hooks = make<Hooks>();
  std::vector<std::int64_t> seen;
  hooks->batch_end = [&](std::int64_t batch) { seen.push_back(batch); };
  const Tensor rows = reshape(arange(0.0, 1.0, 1.0 / 16), {16, 1});
  Model single = line({.run_eagerly = GetParam()}, 0.1);
  Model grouped = line({.run_eagerly = GetParam(), .steps_per_execution = 4}, 0.1);
  const History expected =
      single.fit(rows, -rows, {.batch_size = 3, .epochs = 2, .shuffle = false});
  const History history = grouped.fit(
      rows, -rows, {.batch_size = 3, .epochs = 2, .callbacks = {hooks}, .shuffle = false});
  EXPECT_THAT(seen, ElementsAre(3, 5, 3, 5));
  EXPECT_THAT(history["loss"], near(expected["loss"]));
  EXPECT_THAT(weights_of(grouped), near(weights_of(single)));
}

TEST_P(FitTest, ShortEpochsGoOnThroughTheData) {
  Model model = line({.run_eagerly = GetParam()});
  const History history =
      model.fit(x, zero, {.batch_size = 1, .epochs = 3, .shuffle = false, .steps_per_epoch = 2});
  EXPECT_THAT(history["loss"], near({2.5, 12.5, 13}));
}

TEST_P(FitTest, FreezingALayerTakesEffectWithoutCompilingAgain) {
  const auto first = make<Dense>({.units = 1, .use_bias = false, .kernel_initializer = "ones"});
  Model model(make<Sequential>({first, line().layer()}));
  model.compile({.optimizer = "adam", .loss = "mse", .run_eagerly = GetParam()});
  first->set_trainable(false);
  model.fit(x, zero);
  EXPECT_EQ(weights_of(model)[0], 1);
  first->set_trainable(true);
  model.fit(x, zero);
  EXPECT_LT(weights_of(model)[0], 1);
}

TEST_P(FitTest, WrongDataIsExplainedAndLeavesTheModelUsable) {
  Model model(make<Sequential>(
      {input({1}), make<Dense>({.units = 3, .activation = "softmax"}, {.name = "head"})}));
  EXPECT_THAT(message_of<UsageError>([&] { model.fit(x, zero); }), HasSubstr("Call compile first"));
  model.compile({.loss = "sparse_categorical_crossentropy", .run_eagerly = GetParam()});
  const auto failure = [&](const Tree& inputs, const Tree& targets,
                           const FitOptions& options = {}) {
    return message_of<Error>([&] { model.fit(inputs, targets, options); });
  };
  EXPECT_THAT(failure(x, zeros({4})), AllOf(HasSubstr("(5, 1)"), HasSubstr("(4,)")));
  EXPECT_THAT(failure(zeros({5, 2}), zero), AllOf(HasSubstr("(None, 1)"), HasSubstr("(5, 2)")));
  EXPECT_THAT(failure(x, zeros({5, 3})), AllOf(HasSubstr("crossentropy"), HasSubstr("(5, 3)")));
  EXPECT_THAT(failure(x, {}), HasSubstr("no targets"));
  EXPECT_THAT(failure(zeros({0, 1}), zeros({0})), HasSubstr("no samples"));
  EXPECT_THAT(failure(x, zero, {.batch_size = 0}), HasSubstr("batch_size"));
  EXPECT_THAT(failure(x, zero, {.validation_split = 0.9}), HasSubstr("leaves 0 of 5"));
  const std::vector<float> before = weights_of(model);
  EXPECT_THAT(failure(x, tensor({0, 1, 2, 7, 0})),
              AllOf(ContainsRegex("7.*3|3.*7"), HasSubstr("epoch 1, batch 1")));
  EXPECT_EQ(weights_of(model), before);
  EXPECT_THAT(
      message_of<ValueError>([&] { model.fit(Dataset::from_tensor_slices(x), {.batch_size = 2}); }),
      HasSubstr("batch_size"));
  EXPECT_THROW(model.compile({.loss = "mes"}), UnsupportedError);
  EXPECT_GT(model.fit(x, zero)["loss"][0], 0);
}

TEST(Compile, WhatAFileNamesButCornuLacksFailsOnlyWhenItIsNeeded) {
  Model model = line();
  const Config config =
      Config::from_json(R"({"optimizer": "fancy", "loss": "mse", "metrics": null})");
  model.compile_from_config(config);
  const Tensor x = column({2});
  EXPECT_EQ(model.evaluate(x, -x)["loss"], 16);
  EXPECT_THAT(message_of<UnsupportedError>([&] { model.fit(x, x); }), HasSubstr("fancy"));
  EXPECT_EQ(model.get_compile_config()["optimizer"], "fancy");
  model.compile_from_config(Config::dict({{"loss", "odd"}}));
  EXPECT_EQ(model.predict(x).tensor().item(), 2);
  EXPECT_THAT(message_of<UnsupportedError>([&] { model.evaluate(x, x); }), HasSubstr("odd"));
}

TEST(Compile, MixedFloat16ScalesTheLoss) {
  Model model(make<Dense>({.units = 1, .kernel_initializer = "ones"}, {.dtype = "mixed_float16"}));
  model.compile({.optimizer = "sgd", .loss = "mse"});
  EXPECT_TRUE(model.optimizer().as<LossScaleOptimizer>());
  const std::vector<double> losses = model.fit(column({1}), column({0}), {.epochs = 20})["loss"];
  EXPECT_LT(losses.back(), 0.5 * losses.front());
}

TEST(Predict, JoinsBatchesOfEveryOutput) {
  const Tensor in = input({1});
  const Model model(make<Network>(in, Tree::dict({{"same", in * 1}, {"positive", in > 0}})));
  const Tensor x = column({-2, -1, 0, 1, 2});
  for (const Tree& outputs :
       {model.predict(x, {.batch_size = 2}), model.predict(x, {.batch_size = 1}),
        model.predict(Dataset::from_tensor_slices({x, x}).batch(3))}) {
    EXPECT_EQ(outputs["same"].tensor().spec(), x.spec());
    EXPECT_EQ(outputs["same"].tensor().to_vector(), x.to_vector());
    EXPECT_THAT(outputs["positive"].tensor().to_vector<int>(), ElementsAre(0, 0, 0, 1, 1));
  }
  EXPECT_EQ(model.predict(zeros({0, 1}))["same"].tensor().shape(), (Shape{0, 1}));
}

TEST(Predict, ManyTinyBatchesStillRunOneAfterAnother) {
  // Gives its input, and the sum of all that it has seen.
  class Tally : public Layer {
    Variable total_ = add_state("total", zeros({}, DType::int32));
    Tree call(const Tree& x) override {
      total_.assign_add(sum(x));
      return {x, total_};
    }
  };
  const Tensor x = arange(10001);
  const Tree outputs = Model(make<Tally>()).predict(x, {.batch_size = 2});
  EXPECT_EQ(outputs[0].tensor().to_vector<int>(), x.to_vector<int>());
  const Tensor sums = cumsum(x, 0);
  EXPECT_EQ(outputs[1].tensor().to_vector<int>(),
            concatenate({slice(sums, {{1, {}, 2}}), slice(sums, {{-1}})}).to_vector<int>());
}

TEST(StepsPerExecution, GivesTheResultsOfSingleStepsWithDropoutAndSlots) {
  const auto trained = [](std::int64_t steps_per_execution) {
    set_random_seed(0);
    const Tensor x = random::normal({42, 3});
    Model model(
        make<Sequential>({make<Dense>({.units = 4, .use_bias = false}), make<BatchNormalization>(),
                          make<Dropout>({.rate = 0.3}), make<Dense>({.units = 2})}));
    model.compile({.optimizer = "adam", .loss = "mse", .steps_per_execution = steps_per_execution});
    model.fit(x, ones({42, 2}), {.batch_size = 4, .epochs = 2, .class_weight = {2}});
    return weights_of(model);
  };
  EXPECT_THAT(trained(3), near(trained(1)));
}

TEST(Threads, PredictOnOneModelWhileOthersTrainTheirOwn) {
  const Model shared = line();
  const Tensor x = reshape(arange(0.0, 1.0, 1.0 / 64), {64, 1});
  std::vector<std::vector<float>> trained(4);
  std::vector<std::thread> threads;
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&, i] {
      Model own = line({}, 0.1);
      for (int round = 0; round < 20; ++round) {
        own.fit(x, -x, {.shuffle = false});
        EXPECT_EQ(shared.predict(x, {.batch_size = 5 + i}).tensor().to_vector(), x.to_vector());
      }
      trained[i] = weights_of(own);
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_THAT(trained, ::testing::Each(trained[0]));
  EXPECT_LT(trained[0][0], 0);
}

TEST(Progress, IsOneLineForEachEpochOffATerminalAndOnlyOnRequest) {
  Model model = line();
  const Tensor x = column({1, 3});
  ::testing::internal::CaptureStderr();
  model.fit(x, x);
  model.fit(x, -x, {.epochs = 2, .verbose = 1, .validation_data = {x, x}});
  const std::string line =
      " - [0-9.]+[mu]?s - [0-9.]+[mu]?s/step - loss: 20.0000 - val_loss: 0.0000\n";
  EXPECT_THAT(::testing::internal::GetCapturedStderr(),
              ::testing::MatchesRegex("Epoch 1/2" + line + "Epoch 2/2" + line));
}

TEST(Summary, ListsLayersShapesAndCounts) {
  const Model model(
      make<Sequential>({input({500}), make<Dense>({.units = 4}, {.name = "wide"}),
                        make<Dense>({.units = 1}, {.name = "head", .trainable = false})},
                       {.name = "net"}));
  EXPECT_EQ(model.summary(), R"(Model: "net"
Layer (type)           Output shape   Params
--------------------------------------------
wide (Dense)           (None, 4)       2,004
head (Dense, frozen)   (None, 1)           5
--------------------------------------------
Total params: 2,009
Trainable params: 2,004
Non-trainable params: 5
)");
}

}  // namespace
}  // namespace cornu::testing
