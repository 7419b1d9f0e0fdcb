#include "cornu/framework/ops.h"
#include "cornu/io/hdf5.h"
#include "cornu/io/zip.h"
#include "cornu/layers/dense.h"
#include "cornu/layers/sequential.h"
#include "cornu/models/model.h"
#include "cornu/optimizers/optimizers.h"
#include "support/files.h"
#include "support/keras_fixtures.h"

namespace cornu::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

constexpr const char* kEndings[] = {".keras", ".h5", ".weights.h5"};

// The counterpart of the class in fixtures/make.py.
class Classifier : public Layer {
  Ref<Dense> hidden_ = add<Dense>("hidden", {.units = 4, .activation = "relu"});
  Ref<Dense> scores_ = add<Dense>("scores", {.units = 2});
  Variable gain_;

  void build(const Shape& input) override { gain_ = add_weight("gain", {input[-1]}); }
  Tensor call(const Tensor& x) override { return scores_(hidden_(x * gain_)); }
};

Model stack_of(std::initializer_list<std::int64_t> widths,
               const OptimizerSpec& optimizer = "adam") {
  const auto network = make<Sequential>({input({3})});
  for (const std::int64_t width : widths) network->add(make<Dense>({.units = width}));
  Model model(network);
  model.compile({.optimizer = optimizer, .loss = "mse"});
  return model;
}

Tensor samples() { return recorded("subclass", "x"); }

void take_a_step(Model& model) { model.train_on_batch(samples(), ones({5, 2})); }

std::vector<float> state_of(const Model& model) {
  return elements_of({model.layer()->get_weights(), model.optimizer()->get_weights()});
}

TEST(ModelFiles, ASubclassTakesTheWeightsOfItsKerasCounterpartWhenItIsBuilt) {
  const TemporaryFolder folder;
  const std::string path = folder.write("w.h5", read_file(keras_fixture("subclass.weights.h5")));
  Model model(make<Classifier>());
  model.load_weights(path);
  folder.write("w.h5", "gone");
  expect_as_in_keras(model.predict(samples()), recorded("subclass", "predicted"));

  model.save_weights(folder / "back.weights.h5");
  const io::Hdf5Reader file(io::Bytes::from_file(folder / "back.weights.h5"));
  for (const char* dataset : {"vars/0", "hidden/vars/0", "scores/vars/1"}) {
    EXPECT_TRUE(file.objects().contains(dataset)) << dataset;
  }
}

TEST(ModelFiles, AnUnbuiltModelResumesWithItsOptimizer) {
  const TemporaryFolder folder;
  Model first(make<Classifier>());
  Model second(make<Classifier>());
  for (Model* model : {&first, &second}) model->compile({.optimizer = "adam", .loss = "mse"});
  take_a_step(first);
  first.save_weights(folder / "m.weights.h5");
  second.load_weights(folder / "m.weights.h5");
  take_a_step(first);
  take_a_step(second);
  EXPECT_EQ(state_of(first), state_of(second));
}

TEST(ModelFiles, WeightsThatDoNotFitAnUnbuiltModelFailItsFirstCall) {
  Model model(make<Classifier>());
  model.load_weights(keras_fixture("subclass.weights.h5"));
  EXPECT_THAT(message_of<FileError>([&] { model.predict(ones({1, 7})); }),
              AllOf(HasSubstr("subclass.weights.h5"), HasSubstr("(7,)"), HasSubstr("(3,)")));
}

TEST(ModelFiles, WhatCannotBeSavedIsRefusedAndLeavesNoFile) {
  const TemporaryFolder folder;
  const Model model(make<Classifier>());
  EXPECT_THROW(model.save_weights(folder / "m.weights.h5"), UsageError);
  model.predict(samples());
  EXPECT_THAT(message_of<UnsupportedError>([&] { model.save(folder / "m.keras"); }),
              AllOf(HasSubstr("save_weights"), HasSubstr("register")));
  EXPECT_THAT(message_of<ValueError>([&] { model.save(folder / "m.onnx"); }), HasSubstr(".keras"));
  EXPECT_THROW(model.save_weights(folder / "m.h5"), ValueError);
  EXPECT_THROW(stack_of({2}).save(folder / "m.keras", {.keras_version = 2}), ValueError);
  EXPECT_THROW(stack_of({2}).check_save(folder / "absent/m.keras"), FileError);
  EXPECT_EQ(folder.file_count(), 0);
}

TEST(ModelFiles, ARefusalToSaveStatesASharedCauseOnce) {
  const TemporaryFolder folder;
  const auto network = make<Sequential>({input({3})});
  for (int i = 0; i < 5; ++i) network->add(make<Dense>({.units = 3, .activation = "celu"}));
  const std::string message = message_of<UnsupportedError>(
      [&] { Model(network).save(folder / "m.h5", {.keras_version = 2}); });
  EXPECT_THAT(message, AllOf(HasSubstr("5 layers (Dense "), HasSubstr("celu")));
  EXPECT_EQ(message.find("celu"), message.rfind("celu"));
}

TEST(ModelFiles, AFailedLoadNamesTheMisfitAndChangesNothing) {
  const TemporaryFolder folder;
  for (const char* ending : kEndings) {
    SCOPED_TRACE(ending);
    const std::string path = folder / "m" + ending;
    stack_of({4, 5}).save(path);
    for (Model& model : std::array{stack_of({4, 2}), stack_of({4}), stack_of({4, 5, 2})}) {
      const std::vector<float> before = state_of(model);
      EXPECT_THAT(message_of<FileError>([&] { model.load_weights(path); }),
                  AllOf(HasSubstr(path), HasSubstr("dense")));
      EXPECT_EQ(state_of(model), before);
    }
    EXPECT_THAT(message_of<FileError>([&] { stack_of({4, 2}).load_weights(path); }),
                AllOf(HasSubstr("(4, 2)"), HasSubstr("(4, 5)")));
  }
}

TEST(ModelFiles, OptimizersResumeFromEveryFormat) {
  const TemporaryFolder folder;
  const std::function<OptimizerSpec()> optimizers[] = {
      [] { return "nadam"; },
      [] { return "adafactor"; },
      [] { return make<Momentum>({.learning_rate = 0.125, .momentum = 0.5}); },
      [] { return make<Adam>({}, {.use_ema = true, .gradient_accumulation_steps = 2}); },
      [] { return make<LossScaleOptimizer>({.inner_optimizer = make<Adam>()}); },
  };
  for (const auto& optimizer : optimizers) {
    for (const std::string ending : kEndings) {
      Model model = stack_of({4, 2}, optimizer());
      take_a_step(model);
      model.save(folder / "m" + ending);
      Model copy = ending == ".weights.h5" ? stack_of({4, 2}, optimizer())
                                           : load_model(folder / "m" + ending);
      if (ending == ".weights.h5") copy.load_weights(folder / "m" + ending);
      EXPECT_EQ(state_of(copy), state_of(model)) << ending;
      take_a_step(model);
      take_a_step(copy);
      expect_as_in_keras(copy.predict(samples()), model.predict(samples()));
    }
  }
}

struct HarmonicDecayOptions {
  double first_rate = 1;
};
CORNU_FIELDS(HarmonicDecayOptions, first_rate)

class HarmonicDecay : public LearningRateSchedule {
 public:
  using Options = HarmonicDecayOptions;
  explicit HarmonicDecay(const Options& options) : options_(options) {}
  Config get_config() const override { return options_config(options_); }

 private:
  Tensor call(const Tensor& step) const override { return options_.first_rate / (step + 1); }

  Options options_;
};

TEST(ModelFiles, AUsersScheduleIsSavedOnceItIsRegistered) {
  const TemporaryFolder folder;
  Model model = stack_of({2}, make<SGD>({.learning_rate = make<HarmonicDecay>({0.5})}));
  take_a_step(model);
  EXPECT_THAT(message_of<UnsupportedError>([&] { model.save(folder / "m.keras"); }),
              HasSubstr("register_schedule"));

  register_schedule<HarmonicDecay>("HarmonicDecay");
  for (const std::string name : {"m.keras", "m.h5"}) {
    model.save(folder / name);
    Model copy = load_model(folder / name);
    EXPECT_FLOAT_EQ(copy.optimizer()->learning_rate().item(), 0.5 / 2) << name;
    take_a_step(copy);
    EXPECT_FLOAT_EQ(copy.optimizer()->learning_rate().item(), 0.5 / 3) << name;
  }
}

TEST(ModelFiles, AnOptimizerSavedBeforeItsFirstStepLoadsQuietly) {
  const TemporaryFolder folder;
  const Warnings warnings;
  stack_of({2}, make<LossScaleOptimizer>({.inner_optimizer = make<Adam>()}))
      .save(folder / "m.keras");
  EXPECT_FALSE(load_model(folder / "m.keras").optimizer()->built());
  EXPECT_EQ(warnings.text(), "");
}

TEST(ModelFiles, AnUnknownLossOrOptimizerBlocksOnlyTraining) {
  const TemporaryFolder folder;
  Model model = stack_of({2});
  model.compile_from_config(Config::from_json(R"({"loss": "theirs", "metrics": ["also_theirs"],
      "optimizer": {"class_name": "Theirs", "config": {}}})"));
  for (const char* name : {"m.keras", "m.h5"}) {
    model.save(folder / name);
    Model loaded = load_model(folder / name);
    EXPECT_EQ(elements_of(loaded.predict(samples())), elements_of(model.predict(samples())));
    EXPECT_EQ(loaded.get_compile_config()["loss"], Config("theirs"));
    EXPECT_THROW(take_a_step(loaded), UnsupportedError);
  }
}

TEST(ModelFiles, MetadataTravelsAndEqualModelsGiveEqualBytes) {
  const TemporaryFolder folder;
  Model model = stack_of({2});
  model.set_metadata(Config::dict({{"classes", Config::list({"ros\xc3\xa9", "red"})}}));
  for (const char* ending : kEndings) {
    model.save(folder / "a" + ending);
    Model copy = stack_of({2});
    copy.load_weights(folder / "a" + ending);
    EXPECT_EQ(copy.metadata(), model.metadata());
    model.save(folder / "b" + ending);
    EXPECT_TRUE(read_file(folder / "a" + ending) == read_file(folder / "b" + ending));
  }
  EXPECT_EQ(load_model(folder / "a.keras").metadata(), model.metadata());
  EXPECT_EQ(load_model(folder / "a.h5").metadata(), model.metadata());
}

TEST(ModelFiles, AnUnpackedArchiveLoads) {
  const TemporaryFolder folder;
  const io::ZipReader archive(io::Bytes::from_file(keras_fixture("keras3.keras")));
  for (const std::string& name : archive.names()) {
    folder.write(name, std::string(archive.read(name).text()));
  }
  expect_as_in_keras(load_model(folder.path()).predict(recorded("keras3", "x")),
                     recorded("keras3", "predicted"));
}

// These files are what `cornu convert` made of keras2_old_adam.h5, with metadata. They never
// change.
TEST(ModelFiles, EachFormatVersionStillLoads) {
  for (const std::string stem : {"fixtures/version1/model", "fixtures/version2/model"}) {
    for (const char* ending : kEndings) {
      Model model = load_model(stem + ".keras", {.weights = stem + ending});
      model.train_on_batch(recorded("keras2_old_adam", "x"), recorded("keras2_old_adam", "y"));
      expect_as_in_keras(model.predict(recorded("keras2_old_adam", "x")),
                         recorded("keras2_old_adam", "trained"));
    }
    for (const char* ending : {".keras", ".h5"}) {
      EXPECT_EQ(load_model(stem + ending).metadata()["classes"], Config::list({"no", "yes"}));
    }
  }
}

TEST(ModelFiles, ALaterFormatVersionIsRefused) {
  io::Hdf5Writer writer("later");
  writer.set_text("", "cornu_format_version", "3");
  const io::Bytes bytes = std::move(writer).finish();
  EXPECT_THAT(message_of<FileError>([&] { load_model(bytes.span()); }), HasSubstr("Update cornu"));
}

}  // namespace
}  // namespace cornu::testing
