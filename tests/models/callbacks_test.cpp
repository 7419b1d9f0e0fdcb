#include <atomic>
#include <limits>
#include <thread>

#include "small_models.h"
#include "support/files.h"

namespace cornu::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// Fits a model whose loss is said to be `losses` and whose weight is the number of its epoch.
History fit_scripted(Model& model, const std::vector<double>& losses,
                     const Ref<Callback>& callback) {
  const auto script = make<Hooks>();
  script->epoch_end = [&](std::int64_t epoch, Logs& logs) {
    logs.set("loss", losses[epoch]);
    model.layer()->weights()[0].assign(epoch);
  };
  return model.fit(column({0}), column({0}),
                   {.epochs = std::ssize(losses), .callbacks = {script, callback}});
}

TEST(EarlyStopping, StopsWhenItsPatienceEnds) {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  struct Case {
    EarlyStoppingOptions options;
    std::vector<double> losses;
    int epochs;
    int weight;
  };
  for (Case test : std::vector<Case>{
           {{}, {3, 2, 2, 1}, 3, 2},
           {{.patience = 2, .restore_best_weights = true}, {3, 4, 1, 2, 2, 0}, 5, 2},
           {{.min_delta = 0.5, .patience = 2}, {3, 2.9, 2.8, 0}, 3, 2},
           {{.mode = "max", .restore_best_weights = true}, {1, 2, 1, 3}, 3, 1},
           {{.patience = 3, .baseline = 1.0}, {4, 3, 3, 0}, 3, 2},
           {{.start_from_epoch = 2}, {1, 2, 5, 4, 6, 0}, 5, 4},
           {{.patience = 2, .restore_best_weights = true}, {nan, 1, nan, nan, 0}, 4, 1},
       }) {
    Model model = line();
    test.options.monitor = "loss";
    EXPECT_EQ(fit_scripted(model, test.losses, make<EarlyStopping>(test.options)).epoch.size(),
              test.epochs);
    EXPECT_THAT(weights_of(model), ElementsAre(test.weight));
  }
}

TEST(EarlyStopping, AsksTheMetricWhichWayIsBetterAndRefusesWhatIsNeverLogged) {
  const Tensor x = column({1});
  const auto epochs_with = [&](const std::string& monitor) {
    Model model = line({.metrics = {"mae", "accuracy"}}, 0.01);
    return model.fit(x, -x, {.epochs = 5, .callbacks = {make<EarlyStopping>({.monitor = monitor})}})
        .epoch.size();
  };
  EXPECT_EQ(epochs_with("mae"), 5);
  EXPECT_EQ(epochs_with("accuracy"), 2);
  EXPECT_THAT(message_of<NotFoundError>([&] { epochs_with("val_loss"); }),
              HasSubstr("validation_split"));
  EXPECT_THAT(message_of<NotFoundError>([&] { epochs_with("acuracy"); }), HasSubstr("accuracy"));
}

TEST(LearningRateCallbacks, ChangeTheRateAndLogIt) {
  Model model = line({}, 1);
  const auto plateau = make<ReduceLROnPlateau>(
      {.monitor = "loss", .factor = 0.5, .patience = 1, .cooldown = 2, .min_lr = 0.375});
  EXPECT_THAT(fit_scripted(model, {2, 1, 1, 1, 1, 1, 1, 1}, plateau)["learning_rate"],
              ElementsAre(1, 1, 1, 0.5, 0.5, 0.375, 0.375, 0.375));
  const auto schedule =
      make<LearningRateScheduler>([](std::int64_t epoch, double rate) { return rate + epoch; });
  EXPECT_THAT(fit_scripted(model, {1, 1, 1}, schedule)["learning_rate"],
              ElementsAre(0.375, 1.375, 3.375));
}

TEST(ModelCheckpoint, SavesTheBestUnderFormattedNames) {
  const TemporaryFolder folder;
  Model model = line();
  fit_scripted(model, {3, 4, 0.125, 2},
               make<ModelCheckpoint>({.filepath = folder / "run/{epoch:02d}-{loss:.2e}.keras",
                                      .monitor = "loss",
                                      .save_best_only = true}));
  EXPECT_THAT(weights_of(load_model(folder / "run/01-3.00e+00.keras")), ElementsAre(0));
  EXPECT_THAT(weights_of(load_model(folder / "run/03-1.25e-01.keras")), ElementsAre(2));
  EXPECT_FALSE(std::filesystem::exists(folder / "run/02-4.00e+00.keras"));

  const TemporaryFolder batches;
  const auto often = make<ModelCheckpoint>({.filepath = batches / "{epoch}-{batch}.weights.h5",
                                            .save_weights_only = true,
                                            .save_freq = 2});
  model.fit(zeros({3, 1}), zeros({3, 1}), {.batch_size = 1, .epochs = 2, .callbacks = {often}});
  EXPECT_EQ(batches.file_count(), 3);
  EXPECT_TRUE(std::filesystem::exists(batches / "2-1.weights.h5"));
  EXPECT_THROW(make<ModelCheckpoint>({.filepath = "model.txt"}), ValueError);
  EXPECT_THROW(make<ModelCheckpoint>({.filepath = "{loss:%}.keras"}), ValueError);
  const auto unwritable =
      make<ModelCheckpoint>({.filepath = folder.write("file", "") + "/m.keras"});
  const int steps = model.optimizer()->iterations().item<int>();
  EXPECT_THROW(fit_scripted(model, {1}, unwritable), FileError);
  EXPECT_EQ(model.optimizer()->iterations().item<int>(), steps);
}

TEST(Loggers, WriteEachEpoch) {
  const TemporaryFolder folder;
  const SampleFunction error = [](const Tensor& y, const Tensor& guess) { return guess - y; };
  Model model = line({.metrics = {MetricSpec("=a,b", error)}});
  const Tensor x = column({2});
  const auto fit = [&](const Ref<Callback>& callback) {
    model.fit(
        x, -x,
        {.epochs = 2, .callbacks = {callback}, .validation_data = {x, x}, .validation_freq = 2});
  };
  const std::string header = "epoch,\"'=a,b\",loss,\"val_=a,b\",val_loss\n";
  const std::string rows = "0,4.0,16.0,NA,NA\n1,4.0,16.0,0.0,0.0\n";
  for (const bool append : {true, false, true}) {
    fit(make<CSVLogger>({.filename = folder / "log.csv", .append = append}));
  }
  EXPECT_EQ(read_file(folder / "log.csv"), header + rows + rows);

  fit(make<TensorBoard>({.log_dir = folder.path(), .histogram_freq = 1, .update_freq = 1}));
  const auto events = [&](const std::string& part) {
    return read_file(std::filesystem::directory_iterator(folder / part)->path());
  };
  EXPECT_THAT(events("train"), ::testing::AllOf(HasSubstr("epoch_loss"), HasSubstr("batch_loss"),
                                                HasSubstr("kernel")));
  EXPECT_THAT(events("validation"), HasSubstr("epoch_loss"));
}

TEST(TerminateOnNaN, SaysWhereItBegan) {
  const Tensor x = column({1, 2, std::numeric_limits<float>::quiet_NaN(), 3});
  const auto fit = [&](bool raise_error) {
    Model model = line();
    model.fit(x, x,
              {.batch_size = 1,
               .epochs = 3,
               .callbacks = {make<TerminateOnNaN>({raise_error})},
               .shuffle = false});
    return model.optimizer()->iterations().item<int>();
  };
  EXPECT_THAT(message_of<ValueError>([&] { fit(true); }), HasSubstr("NaN in epoch 1, batch 3"));
  set_warning_handler([](std::string_view) {});
  EXPECT_EQ(fit(false), 3);
  set_warning_handler({});
}

TEST(Cancel, EndsAnEndlessRunFromAnotherThread) {
  Model model = line();
  std::atomic<bool> cancel = false;
  std::atomic<bool> has_begun = false;
  const auto hooks = make<Hooks>();
  hooks->batch_end = [&](std::int64_t) { has_begun = true; };
  std::thread other([&] {
    while (!has_begun) std::this_thread::yield();
    cancel = true;
  });
  const Dataset endless = Dataset::from_generator(
      [](std::int64_t) { return [] { return Tree{column({1}), column({1})}; }; });
  EXPECT_TRUE(model.fit(endless, {.callbacks = {hooks}, .cancel = &cancel}).cancelled);
  other.join();
}

// The fixture is what this run left when it was cancelled after the second step of epoch 2.
TEST(BackupAndRestore, ResumesFromFormatVersion1) {
  const auto fit = [](const std::vector<Ref<Callback>>& callbacks) {
    Model model = line({}, 0.01);
    const Tensor x = column({1, 2, 3});
    return model.fit(x, -x,
                     {.batch_size = 1, .epochs = 3, .callbacks = callbacks, .shuffle = false});
  };
  const TemporaryFolder folder;
  std::filesystem::copy_file("fixtures/backup-v1.ckpt.h5", folder / "backup.ckpt.h5");
  int steps = 0;
  const auto hooks = make<Hooks>();
  hooks->batch_end = [&](std::int64_t) { ++steps; };
  const History history = fit({make<BackupAndRestore>({.backup_dir = folder.path()}), hooks});
  EXPECT_THAT(history["loss"], near(fit({})["loss"]));
  EXPECT_EQ(steps, 4);
}

/// After each step, takes another with an optimizer that `compile` does not know.
class TwoOptimizers : public Model {
 public:
  TwoOptimizers() : Model(line({}, 0.01)) { add_to_checkpoints("second", second_); }
  using Model::add_to_checkpoints;

 private:
  void train_step(const Batch& batch) override {
    Model::train_step(batch);
    second_->minimize([&] { return sum(square(layer()->weights()[0])); });
  }

  Ref<Adam> second_ = make<Adam>({.learning_rate = 0.1});
};

TEST(BackupAndRestore, ResumesWhatAModelAddsToItsCheckpoints) {
  const auto weights_after = [](std::int64_t epochs, const TemporaryFolder& folder) {
    TwoOptimizers model;
    const auto backup =
        make<BackupAndRestore>({.backup_dir = folder.path(), .delete_checkpoint = false});
    model.fit(column({1}), column({-1}), {.epochs = epochs, .callbacks = {backup}});
    return weights_of(model);
  };
  const TemporaryFolder straight, resumed;
  weights_after(2, resumed);
  EXPECT_THAT(read_checkpoint(resumed / "backup.ckpt.h5"),
              ::testing::Contains(::testing::Key("model/second/iterations")));
  EXPECT_EQ(weights_after(4, resumed), weights_after(4, straight));

  for (const char* taken : {"second", "network", "optimizer"}) {
    EXPECT_THROW(TwoOptimizers().add_to_checkpoints(taken, make<SGD>()), ValueError) << taken;
  }
}

/// A run with every kind of state: dropout, moving statistics, slots, averages, shuffling, metrics
/// and callbacks.
class ResumeTest : public ::testing::Test {
 protected:
  struct Crash {};
  enum class Ending : std::uint8_t { crash, cancel };

  /// Everything that the run leaves behind, as text; nothing if it ended at the `last`th hook.
  static std::optional<std::string> run(const TemporaryFolder& folder, int seed, int last,
                                        Ending ending, std::int64_t batch_size = 4) {
    set_random_seed(0);
    const Tensor x = random::normal({14, 3});
    const Tensor y = random::normal({14, 1});
    set_random_seed(seed);
    Model model(make<Sequential>({make<Dense>({.units = 4}), make<BatchNormalization>(),
                                  make<Dropout>({.rate = 0.3}), make<Dense>({.units = 1})}));
    model.compile({.optimizer = make<Adam>({.learning_rate = 0.3}, {.use_ema = true}),
                   .loss = "mse",
                   .metrics = {"mae"}});
    std::atomic<bool> cancel = false;
    const auto hooks = make<Hooks>();
    hooks->batch_end = hooks->test_batch_end = [&](std::int64_t) {
      if (--last != 0) return;
      if (ending == Ending::crash) throw Crash();
      cancel = true;
    };
    hooks->epoch_end = [&](std::int64_t epoch, Logs&) { hooks->batch_end(epoch); };
    try {
      const History history = model.fit(
          x, y,
          {.batch_size = batch_size,
           .epochs = 4,
           .callbacks = {make<BackupAndRestore>({.backup_dir = folder / "backup", .save_freq = 2}),
                         make<ReduceLROnPlateau>({.patience = 2, .min_delta = 10}),
                         make<EarlyStopping>(
                             {.min_delta = 10, .patience = 9, .restore_best_weights = true}),
                         make<CSVLogger>({.filename = folder / "log.csv"}), hooks},
           .validation_split = 0.25,
           .validation_batch_size = 2,
           .cancel = &cancel});
      if (history.cancelled) return std::nullopt;
      std::string result = to_config(history).to_json() + read_file(folder / "log.csv");
      result += to_config(weights_of(model)).to_json();
      for (const Tensor& value : model.optimizer()->get_weights()) {
        result += to_config(value.to_vector()).to_json();
      }
      return result;
    } catch (const Crash&) {
      return std::nullopt;
    }
  }
};

TEST_F(ResumeTest, ARunInterruptedAnywhereEndsWithTheSameBits) {
  const TemporaryFolder alone;
  const std::optional<std::string> expected = run(alone, 1, 0, Ending::crash);
  EXPECT_FALSE(std::filesystem::exists(alone / "backup/backup.ckpt.h5"));
  // An epoch has three steps, two batches of validation and an end. From the third hook on there is
  // a backup, which makes the second seed count for nothing.
  for (const Ending ending : {Ending::crash, Ending::cancel}) {
    for (const int last : {3, 4, 5, 6, 7, 8, 12, 15, 22}) {
      const TemporaryFolder folder;
      ASSERT_EQ(run(folder, 1, last, ending), std::nullopt) << last;
      EXPECT_EQ(run(folder, 2, 0, ending), expected) << last;
    }
  }
}

TEST_F(ResumeTest, ManyInterruptionsChangeNothingButAnotherBatchSizeIsRefused) {
  const TemporaryFolder alone, folder;
  std::optional<std::string> result = run(folder, 1, 1, Ending::cancel);
  EXPECT_THAT(message_of<FileError>([&] { run(folder, 1, 0, Ending::cancel, 2); }),
              HasSubstr("3 steps in an epoch"));
  for (int seed = 2; seed < 20 && !result; ++seed) result = run(folder, seed, 4, Ending::cancel);
  EXPECT_EQ(result, run(alone, 1, 0, Ending::cancel));
}

}  // namespace
}  // namespace cornu::testing
