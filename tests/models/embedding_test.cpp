#include <array>
#include <atomic>
#include <thread>

#include "allocations.h"
#include "cornu/eigen.h"
#include "small_models.h"
#include "support/files.h"
#include "support/sanitizers.h"

namespace cornu::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

Model convnet() {
  return Model(make<Sequential>(
      {input({12, 12, 3}), make<Conv2D>({.filters = 16, .kernel_size = 3}),
       make<BatchNormalization>(), make<ReLU>(), make<MaxPooling2D>(), make<Flatten>(),
       make<Dropout>({.rate = 0.5}), make<Dense>({.units = 10, .activation = "softmax"})}));
}

TEST(Allocations, AReplayedStepOfFitMakesNone) {
  SKIP_UNDER_SANITIZERS();
  for (const bool shuffle : {false, true}) {
    Model model = convnet();
    model.compile({.optimizer = "adam", .loss = "crossentropy", .metrics = {"accuracy"}});
    std::array<std::int64_t, 12> counts = {};
    const auto hooks = make<Hooks>();
    hooks->batch_end = [&](std::int64_t batch) { counts.at(batch) = allocation_count(); };
    // Labels of a floating-point type are checked for fractions at each step.
    const Tensor labels =
        cast(random::randint({192}, 0, 10), shuffle ? DType::float32 : DType::int32);
    model.fit(random::uniform({192, 12, 12, 3}), labels,
              {.batch_size = 16, .callbacks = {make<TerminateOnNaN>(), hooks}, .shuffle = shuffle});
    EXPECT_GT(counts[2], 0);
    EXPECT_EQ(counts.back(), counts[2]);
  }
}

TEST(Allocations, RepeatedPredictionsMakeNone) {
  SKIP_UNDER_SANITIZERS();
  const Model model = convnet();
  const Tensor image = random::uniform({1, 12, 12, 3});
  for (int i = 0; i < 2; ++i) model.predict(image);
  const std::int64_t before = allocation_count();
  for (int i = 0; i < 10; ++i) model.predict(image);
  EXPECT_EQ(allocation_count(), before);
}

TEST(Predictor, AgreesWithPredictAndAllocatesNothingEvenAtFirst) {
  const Model model = convnet();
  const Tensor images = random::uniform({64, 12, 12, 3});
  Predictor predictor(model, images.shape());
  EXPECT_THAT(predictor.outputs(), ElementsAre(TensorSpec{{64, 10}}));
  std::vector<float> scores(640);
  std::thread([&] {
    const std::int64_t before = allocation_count();
    predictor.run(images.values<float>(), scores);
    predictor.reset_state();
    EXPECT_EQ(allocation_count(), before);
  }).join();
  EXPECT_THAT(scores, near(model.predict(images).tensor().to_vector()));
}

TEST(Predictor, StepsThroughSequenceModelsWithoutAllocating) {
  const Tensor ids = input({5}, {.batch_size = 2, .dtype = DType::int32});
  const Tensor words = make<Embedding>({.input_dim = 9, .output_dim = 8, .mask_zero = true})(ids);
  const Tensor attended = make<MultiHeadAttention>({.num_heads = 2, .key_dim = 4})({words, words});
  for (const Tensor& output : std::vector<Tensor>{
           make<LSTM>({.units = 3, .stateful = true})(words),
           make<GRU>({.units = 3, .stateful = true})(words),
           make<SimpleRNN>({.units = 3, .stateful = true})(words),
           make<LayerNormalization>()(attended),
       }) {
    const Model model(make<Network>(ids, output));
    Predictor predictor(model, ids.shape(), DType::int32);
    std::vector<float> result(predictor.outputs()[0].shape.size());
    for (int step = 0; step < 3; ++step) {
      const Tensor x = random::randint({2, 5}, 0, 9);
      const std::int64_t before = allocation_count();
      predictor.run(x.values<int>(), result);
      EXPECT_EQ(allocation_count(), before);
      EXPECT_THAT(result, near(model.predict(x).tensor().to_vector()));
    }
  }
}

/// Gives the sum of all its inputs so far, and the present one negated.
class RunningSum : public Layer {
  Variable total_ = add_state("total", zeros({1, 1}));
  Tree call(const Tree& inputs) override {
    total_.assign_add(inputs[0] * inputs[1]);
    return {total_, -inputs[1].tensor()};
  }
};

TEST(Predictor, CarriesItsOwnStateAndOutlivesTheModel) {
  std::optional<Model> model(make<RunningSum>());
  const Tree example = {zeros({1, 1}), zeros({1, 1}, DType::int32)};
  Predictor first(*model, example), second(*model, example);
  const Variable shared = model->layer()->variables()[0];
  model.reset();
  const auto step = [](Predictor& predictor, float x) {
    std::array<float, 1> total{};
    int negated[1];
    predictor.run({std::array{x}, std::array{2}}, {total, negated});
    EXPECT_EQ(negated[0], -2);
    return total[0];
  };
  EXPECT_EQ(step(first, 1), 2);
  first.update_weights();
  EXPECT_EQ(step(first, 2), 6);
  EXPECT_EQ(step(second, 5), 10);
  first.reset_state();
  EXPECT_EQ(step(first, 4), 8);
  EXPECT_EQ(shared.value().item(), 0);
}

TEST(Predictor, SwapsInAllWeightsAtOnceWhileItRuns) {
  const auto dense = make<Dense>({.units = 64, .kernel_initializer = "zeros"});
  const Model model(dense);
  Predictor predictor(model, Shape{1, 1});
  constexpr int kVersions = 300;
  dense->bias().assign(-1);
  std::array<float, 64> outputs{};
  predictor.run(std::array{1.0F}, outputs);
  EXPECT_THAT(outputs, Each(0));

  std::thread trainer([&] {
    for (int version = 1; version <= kVersions; ++version) {
      dense->kernel().assign(1000 * version);
      dense->bias().assign(version);
      predictor.update_weights();
      std::this_thread::yield();
    }
  });
  for (int seen = 0; seen < kVersions; std::this_thread::yield()) {
    predictor.run(std::array{1.0F}, outputs);
    const int version = static_cast<int>(outputs[0]) / 1000;
    EXPECT_GE(version, seen);
    EXPECT_THAT(outputs, Each(1001 * version));
    seen = version;
  }
  trainer.join();
}

TEST(Predictor, RefusesBuffersThatDoNotFit) {
  Predictor predictor(line(), Shape{2, 1});
  std::vector<float> two(2), three(3);
  std::vector<double> wide(2);
  EXPECT_THAT(message_of<ShapeError>([&] { predictor.run(two, three); }),
              HasSubstr("output 0 is float32 (2, 1), which has 2 elements, but its buffer has 3"));
  EXPECT_THROW(predictor.run(wide, two), TypeError);
  EXPECT_THROW(predictor.run({two, two}, {three}), ValueError);
  EXPECT_THROW(predictor.run(std::span(three).first(2), std::span(three).last(2)), ValueError);
  EXPECT_THROW(Predictor(line(), Shape{2, 3}), Error);
}

TEST(Eigen, SharesMemoryWhereTheLayoutsAgreeAndCopiesElsewhere) {
  RowMajorMatrix<> rows(2, 3);
  rows << 1, 2, 3, 4, 5, 6;
  const Tensor shared = as_tensor(rows);
  EXPECT_EQ(shared.shape(), (Shape{2, 3}));
  EXPECT_EQ(as_eigen(shared).data(), rows.data());
  EXPECT_TRUE(as_eigen(shared) == rows);
  EXPECT_THAT(as_tensor(rows.row(1)).to_vector(), ElementsAre(4, 5, 6));
  EXPECT_THROW(as_tensor(rows.leftCols(2)), ValueError);
  EXPECT_THROW(as_tensor(rows.col(0)), ValueError);
  EXPECT_THROW(as_eigen<double>(shared), TypeError);

  const Eigen::MatrixXf columns = rows;
  EXPECT_THAT(as_tensor(columns.transpose()).to_vector(), ElementsAre(1, 4, 2, 5, 3, 6));
  EXPECT_THAT(to_tensor(2 * columns).to_vector(), ElementsAre(2, 4, 6, 8, 10, 12));
  Eigen::Vector2f output;
  Predictor(line(), Shape{2, 1}).run(Eigen::Vector2f(7, 8), output);
  EXPECT_EQ(output[1], 8);
}

}  // namespace
}  // namespace cornu::testing
