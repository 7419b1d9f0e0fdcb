#include <csignal>
#include <cstdlib>

#include "cornu/cornu.h"
#include "near.h"
#include "support/files.h"

namespace cornu::testing {
namespace {

using distribute::DataParallel;
using distribute::rank;
using distribute::size;

// Batches of 8, 8 and 1: shards are uneven on three ranks, and empty in the last batch.
constexpr std::int64_t kSamples = 17;
constexpr std::int64_t kBatch = 8;

Tensor noise(const Shape& shape, std::int64_t seed) {
  return random::normal(shape, 0, 1, DType::float32, seed);
}

Tensor ids(const Shape& shape, std::int64_t count) {
  return random::randint(shape, 0, count, DType::int32, std::int64_t{5});
}

struct Task {
  Model model;
  Batch samples;
};

Task compiled(const Ref<Layer>& layer, CompileOptions options, Batch samples) {
  // Adam would magnify the rounding in gradients that are all but zero.
  options.optimizer = make<SGD>({.learning_rate = 0.02, .momentum = 0.5});
  Task task = {Model(layer), std::move(samples)};
  task.model.compile(options);
  return task;
}

Task images(CompileOptions options = {}) {
  options.loss = "sparse_categorical_crossentropy";
  options.metrics = {"accuracy"};
  const auto layers = make<Sequential>(
      {make<GaussianNoise>({.stddev = 0.1}), make<Conv2D>({.filters = 4, .kernel_size = 3}),
       make<BatchNormalization>(), make<ReLU>(), make<SpatialDropout2D>({.rate = 0.2}),
       make<Flatten>(), make<Dropout>({.rate = 0.3}),
       // Large enough for a bucket of its own.
       make<Dense>({.units = 1100, .activation = "tanh", .kernel_regularizer = "l2"}),
       make<Dense>({.units = 3, .activation = "softmax"})});
  return compiled(layers, options, {noise({kSamples, 6, 6, 2}, 1), ids({kSamples}, 3)});
}

Task masked_sequences() {
  const auto layers =
      make<Sequential>({make<Embedding>({.input_dim = 4, .output_dim = 3, .mask_zero = true}),
                        make<LSTM>({.units = 4, .dropout = 0.2, .return_sequences = true}),
                        make<BatchNormalization>({.epsilon = 0.1}),
                        make<Dense>({.units = 1, .activation = "sigmoid"})});
  return compiled(
      layers,
      {.loss = "binary_crossentropy",
       .metrics = {make<AUC>()},
       .weighted_metrics = {"accuracy", make<Precision>()}},
      {ids({kSamples, 5}, 4), noise({kSamples, 5, 1}, 2) > 0, abs(noise({kSamples}, 3))});
}

Task table(const std::string& reduction) {
  const auto layers = make<Sequential>(
      {make<Dense>({.units = 5, .activation = "tanh"}, {.activity_regularizer = "l1"}),
       make<Dropout>({.rate = 0.3, .noise_shape = Shape{1, 5}}), make<Dense>({.units = 2})});
  return compiled(
      layers,
      {.loss = make<MeanSquaredError>({.reduction = reduction}), .metrics = {make<R2Score>()}},
      {noise({kSamples, 3}, 1), noise({kSamples, 2}, 2), abs(noise({kSamples}, 3))});
}

struct Outcome {
  std::vector<Tensor> weights;
  std::vector<Logs> logs;
};

Outcome run(const std::function<Task()>& make_task, std::vector<Ref<Callback>> callbacks = {}) {
  set_thread_count(1);
  set_random_seed(7);
  Task task = make_task();
  const auto& [x, y, weights] = task.samples;
  History history = task.model.fit(x, y,
                                   {.batch_size = kBatch,
                                    .epochs = 3,
                                    .callbacks = std::move(callbacks),
                                    .validation_data = {x, y, weights},
                                    .sample_weight = weights});
  history.logs.push_back(task.model.evaluate(x, y, {.batch_size = 5, .sample_weight = weights}));
  return {task.model.layer()->get_weights(), history.logs};
}

void expect_as_in_one_process(const std::function<Task()>& make_task,
                              std::vector<Ref<Callback>> callbacks = {}) {
  const Outcome alone = run(make_task);
  const DataParallel everywhere;
  const Outcome shared = run(make_task, std::move(callbacks));
  for (std::size_t i = 0; i < alone.weights.size(); ++i) {
    expect_near(shared.weights.at(i), alone.weights[i]);
    expect_near(shared.weights[i], distribute::broadcast(shared.weights[i]), 0);
  }
  for (std::size_t i = 0; i < alone.logs.size(); ++i) {
    for (const auto& [name, value] : alone.logs[i]) {
      const auto expected = value.item<double>();
      EXPECT_NEAR(shared.logs.at(i)[name], expected, 2e-5 * (1 + std::abs(expected))) << name;
    }
  }
}

TEST(DataParallel, DropoutAndBatchNormalization) {
  expect_as_in_one_process([] { return images(); });
}

TEST(DataParallel, RunEagerly) {
  expect_as_in_one_process([] { return images({.run_eagerly = true}); });
}

TEST(DataParallel, SeveralStepsInAnExecution) {
  expect_as_in_one_process([] { return images({.steps_per_execution = 2}); });
}

TEST(DataParallel, MasksAndSampleWeights) { expect_as_in_one_process(masked_sequences); }

TEST(DataParallel, EachReductionOfTheLoss) {
  for (const char* reduction : {"mean", "mean_with_sample_weight", "sum", "none"}) {
    SCOPED_TRACE(reduction);
    expect_as_in_one_process([&] { return table(reduction); });
  }
}

/// Makes draws that their shapes cannot tell apart: a shard has 4, 3, 2 or 1 rows, and all of those
/// divide a kernel's 12.
class Noisy : public Layer {
  Tensor normal(const Shape& shape) const {
    return random::normal(shape, 0, 0.3, DType::float32, seeds_);
  }

  Tensor call(const Tensor& x) override {
    const std::int64_t rows = x.dim(0);
    const Tensor kernel = on_weights_(kernel_ + normal({12, 12})) + tile(normal({4, 12}), {3, 1});
    const Tensor y = matmul(x + jitter_(x), random::dropout(kernel, 0.2, {}, seeds_));
    return y + transpose(normal({12, rows})) + reshape(normal({rows * 3, 4}), {rows, 12});
  }

  Variable kernel_ = add_weight("kernel", {12, 12});
  SeedGenerator seeds_ = add_seed_generator();
  Ref<Dropout> on_weights_ = add<Dropout>("on_weights", {.rate = 0.2});
  Function jitter_ = function([this](const Tensor& x) { return normal(x.shape()); });
};

TEST(DataParallel, NoiseForWeightsIsSharedAndNoiseForSamplesIsNot) {
  for (const bool run_eagerly : {false, true}) {
    expect_as_in_one_process([&] {
      return compiled(make<Noisy>(), {.loss = "mse", .run_eagerly = run_eagerly},
                      {noise({kSamples, 12}, 1), noise({kSamples, 12}, 2)});
    });
  }
}

/// Tosses a coin on the host, so its steps differ in their draws.
class SometimesNoisy : public Layer {
  Tensor call(const Tensor& x) override {
    const bool is_heads = random::uniform({}, 0, 1, DType::float32, seeds_).item<float>() < 0.5;
    return is_heads ? x + random::normal(x.shape(), 0, 1, DType::float32, seeds_) : x;
  }

  SeedGenerator seeds_ = add_seed_generator();
};

TEST(DataParallel, EagerStepsThatDifferInTheirDraws) {
  class Both : public Layer {
    Tensor call(const Tensor& x) override { return dense_(noise_(x)); }
    Ref<Layer> noise_ = add<SometimesNoisy>("noise");
    Ref<Layer> dense_ = add<Dense>("dense", {.units = 2});
  };
  expect_as_in_one_process([] {
    return compiled(make<Both>(), {.loss = "mse", .run_eagerly = true},
                    {noise({kSamples, 3}, 1), noise({kSamples, 2}, 2)});
  });
}

TEST(DataParallel, AMetricOfWeightsCountsThemOnce) {
  class Watching : public Model {
   public:
    using Model::Model;
    Ref<Sum> total = make<Sum>();

   private:
    void test_step(const Batch& batch) override {
      total->update_state(ones({12}));
      total->update_state(transpose(batch.x));
    }
  };
  const DataParallel everywhere;
  Watching model(make<Identity>());
  model.compile({});
  model.evaluate(ones({kSamples, 2}), {}, {.batch_size = kBatch});
  EXPECT_NEAR(model.total->result().item<double>(), 3 * 12 + kSamples * 2, 1e-4);
}

/// Penalizes the gradient, which takes second derivatives through every exchange.
class Penalized : public Model {
 public:
  using Model::Model;

 private:
  void train_step(const Batch& batch) override {
    GradientTape outer;
    GradientTape inner;
    Tensor loss = compute_loss(batch, layer()(batch.x, {.training = true}));
    const std::vector<Variable> variables = layer()->trainable_variables();
    for (const Gradient& gradient : inner.gradient(loss, variables)) {
      loss += 0.01 * sum(square(gradient.dense()));
    }
    apply_gradients(outer.gradient(loss, variables));
    track("loss", loss);
  }
};

TEST(DataParallel, AStepOfOnesOwnWithSecondDerivatives) {
  const auto trained = [] {
    set_random_seed(7);
    Penalized model(make<Sequential>({make<Dense>({.units = 4, .activation = "tanh"}),
                                      make<BatchNormalization>(), make<Dense>({.units = 2})}));
    model.compile({.optimizer = "sgd", .loss = "mse"});
    model.fit(noise({kSamples, 3}, 1), noise({kSamples, 2}, 2), {.batch_size = kBatch});
    return model.layer()->get_weights();
  };
  const std::vector<Tensor> alone = trained();
  const DataParallel everywhere;
  for (std::size_t i = 0; const Tensor& weight : trained()) expect_near(weight, alone.at(i++));
}

TEST(DataParallel, RanksWithOtherSeedsEndAlike) {
  const DataParallel everywhere;
  set_random_seed(rank());
  Task task = images();
  task.model.fit(task.samples.x, task.samples.y, {.batch_size = kBatch});
  for (const Tensor& weight : task.model.layer()->get_weights()) {
    expect_near(weight, distribute::broadcast(weight), 0);
  }
}

TEST(DataParallel, EachRankReadsOnlyItsShare) {
  const DataParallel everywhere;
  std::atomic<int> reads = 0;
  const auto read = [&](std::int64_t) -> Tree {
    ++reads;
    return {ones({3}), ones({2})};
  };
  table("mean").model.fit(Dataset::from_function(24, read).shuffle().batch(6).prefetch());
  EXPECT_EQ(reads, 24 / size());
}

TEST(DataParallel, DividesReadyMadeBatches) {
  set_random_seed(7);
  const Batch samples = table("mean").samples;
  const Dataset batches =
      Dataset::from_function(2, [&](std::int64_t) -> Tree { return {samples.x, samples.y}; });
  Model model = table("mean").model;
  const double alone = model.evaluate(batches)["loss"];
  const DataParallel everywhere;
  EXPECT_NEAR(model.evaluate(batches)["loss"], alone, 1e-5);
}

/// Does something on the last rank, after the second batch of the second epoch.
class Mishap : public Callback {
 public:
  explicit Mishap(std::function<void(Model&)> action) : action_(std::move(action)) {}

 private:
  void on_train_batch_end(std::int64_t batch) override {
    if (params().epoch == 1 && batch == 1 && rank() == size() - 1) action_(model());
  }

  std::function<void(Model&)> action_;
};

TEST(DataParallel, OneRankStopsAllAndOnlyTheFirstWrites) {
  const DataParallel everywhere;
  const TemporaryFolder folder;
  const Outcome outcome = run([] { return table("mean"); },
                              {make<Mishap>([](Model& model) { model.stop_training(); }),
                               make<CSVLogger>({.filename = folder / "log.csv"}),
                               make<ModelCheckpoint>({.filepath = folder / "model.keras"})});
  EXPECT_EQ(outcome.logs.size(), 3);  // Two epochs and the evaluation.
  EXPECT_EQ(std::filesystem::exists(folder / "log.csv"), rank() == 0);
  EXPECT_EQ(std::filesystem::exists(folder / "model.keras"), rank() == 0);
}

/// The script `resumes` runs these, one in each job.
class Resumption : public ::testing::Test {
 protected:
  void SetUp() override {
    if (folder_ == nullptr) GTEST_SKIP() << "runs from the script `resumes`";
  }

  Ref<Callback> backup() const {
    return make<BackupAndRestore>({.backup_dir = folder_, .save_freq = 1});
  }

  void run_until(const std::function<void(Model&)>& end) const {
    const DataParallel everywhere;
    run([] { return images(); }, {backup(), make<Mishap>(end)});
  }

  const char* folder_ = std::getenv("CORNU_TEST_FOLDER");
};

TEST_F(Resumption, OneRankIsKilled) {
  run_until([](Model&) { std::raise(SIGKILL); });
}

TEST_F(Resumption, OneRankFails) {
  run_until([](Model&) { throw FileError("a sample cannot be read"); });
}

class FirstEpoch : public Callback {
 public:
  std::optional<std::int64_t> epoch;

 private:
  void on_train_batch_begin(std::int64_t) override { epoch = epoch.value_or(params().epoch); }
};

TEST_F(Resumption, GoesOn) {
  const auto first = make<FirstEpoch>();
  expect_as_in_one_process([] { return images(); }, {backup(), first});
  EXPECT_EQ(first->epoch, 1);
}

}  // namespace
}  // namespace cornu::testing
