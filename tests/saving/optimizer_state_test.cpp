// Optimizer state that is deferred, does not fit or cannot be read.

#include "cornu/framework/ops.h"
#include "cornu/layers/dense.h"
#include "cornu/layers/sequential.h"
#include "cornu/models/callbacks.h"
#include "cornu/models/model.h"
#include "cornu/optimizers/optimizers.h"
#include "cornu/saving/checkpoint.h"
#include "support/edited_file.h"
#include "support/files.h"
#include "support/keras_fixtures.h"

namespace cornu::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

constexpr const char* kEndings[] = {".keras", ".h5", ".weights.h5"};

class Lazy : public Layer {
  Ref<Dense> hidden_ = add<Dense>("hidden", {.units = 4});
  Ref<Dense> scores_ = add<Dense>("scores", {.units = 2});

  Tensor call(const Tensor& x) override { return scores_(hidden_(x)); }
};

Model compiled(const Ref<Layer>& layer, const OptimizerSpec& optimizer = "adam") {
  Model model(layer);
  model.compile({.optimizer = optimizer, .loss = "mse"});
  return model;
}

Model stack(const OptimizerSpec& optimizer = "adam") {
  return compiled(make<Sequential>({input({3}), make<Dense>({.units = 4}, {.name = "hidden"}),
                                    make<Dense>({.units = 2}, {.name = "scores"})}),
                  optimizer);
}

Tensor samples() { return recorded("subclass", "x"); }
void take_a_step(Model& model) { model.train_on_batch(samples(), ones({5, 2})); }

Model trained(Model model) {
  take_a_step(model);
  take_a_step(model);
  return model;
}

std::vector<float> state_of(const Model& model) {
  return elements_of({model.layer()->get_weights(), model.optimizer()->get_weights()});
}

std::map<std::string, std::vector<float>> values_in(const std::string& checkpoint) {
  std::map<std::string, std::vector<float>> values;
  for (const auto& [key, value] : read_checkpoint(checkpoint)) values[key] = value.to_vector();
  return values;
}

class SavedState : public ::testing::Test {
 protected:
  std::string checkpoint_of(Model& model, const std::string& name) const {
    Checkpoint{{"model", model}}.write(folder_ / name);
    return folder_ / name;
  }

  EditedFile edited(const std::string& name, const SaveOptions& options = {}) const {
    original_.save(folder_ / name, options);
    return EditedFile(folder_ / name);
  }

  /// `model` has the original's weights, and lacks its optimizer's state for `cause`.
  void expect_to_predict_only(Model& model, const std::string& cause) const {
    EXPECT_EQ(elements_of(model.predict(samples())), elements_of(original_.predict(samples())));
    const auto explains = AllOf(HasSubstr(cause), HasSubstr("compile it with a new optimizer"));
    EXPECT_THAT(message_of<FileError>([&] { take_a_step(model); }), explains);
    EXPECT_THAT(message_of<FileError>([&] { model.save(folder_ / "out.keras"); }), explains);
    EXPECT_THROW(model.check_save(folder_ / "out.keras"), FileError);
    EXPECT_THROW(checkpoint_of(model, "out.ckpt.h5"), FileError);
    model.compile({.optimizer = model.optimizer(), .loss = "mae"});
    EXPECT_THROW(take_a_step(model), FileError);
    EXPECT_EQ(elements_of(model.predict(samples())), elements_of(original_.predict(samples())));

    model.compile({.optimizer = "adam", .loss = "mse"});
    take_a_step(model);
    model.save_weights(folder_ / "out.weights.h5");
    EXPECT_EQ(model.optimizer()->iterations().item(), 1);
  }

  const TemporaryFolder folder_;
  const Warnings warnings_;
  Model original_ = trained(stack());
};

TEST_F(SavedState, DeferredValuesGoIntoTheNextCheckpoint) {
  const std::function<Model()> makers[] = {
      [] { return stack(); },
      [] { return compiled(make<Lazy>()); },
      [] { return stack(make<LossScaleOptimizer>({.inner_optimizer = make<Adam>()})); },
  };
  for (const auto& make_model : makers) {
    Model first = trained(make_model());
    Model second = make_model();
    Checkpoint{{"model", second}}.restore(checkpoint_of(first, "first"));
    EXPECT_EQ(values_in(checkpoint_of(second, "second")), values_in(folder_ / "first"));
    Model third = make_model();
    const RestoreStatus status = Checkpoint{{"model", third}}.restore(folder_ / "second");
    for (Model* model : {&first, &second, &third}) take_a_step(*model);
    status.assert_consumed();
    EXPECT_EQ(state_of(second), state_of(first));
    EXPECT_EQ(state_of(third), state_of(first));
  }
}

TEST_F(SavedState, OfSeveralDeferredValuesTheLatestIsSaved) {
  Checkpoint{{"model", original_}, {"old", Variable(tensor(7.0))}}.write(folder_ / "older");
  take_a_step(original_);
  Checkpoint empty;
  empty.restore(folder_ / "older");
  empty.restore(checkpoint_of(original_, "newer"));
  empty.write(folder_ / "both");
  std::map<std::string, std::vector<float>> expected = values_in(folder_ / "newer");
  expected["old"] = {7};
  EXPECT_EQ(values_in(folder_ / "both"), expected);
}

TEST_F(SavedState, DeferredSlotsGoIntoModelFiles) {
  for (const char* ending : kEndings) {
    Model restored = stack();
    Checkpoint{{"model", restored}}.restore(checkpoint_of(original_, "ckpt"));
    restored.save(folder_ / "m" + ending);
    Model copy = stack();
    copy.load_weights(folder_ / "m" + ending);
    EXPECT_EQ(state_of(copy), state_of(original_)) << ending;
  }
}

TEST_F(SavedState, ABackupKeepsTheSlotsOfAFrozenLayerAndResumes) {
  const auto fit = [&](Model& model, int epochs) {
    model.layer()->get_layer("hidden")->set_trainable(false);
    const auto backup =
        make<BackupAndRestore>({.backup_dir = folder_ / "run", .delete_checkpoint = false});
    model.fit(samples(), ones({5, 2}), {.epochs = epochs, .verbose = 0, .callbacks = {backup}});
  };
  Model first = stack();
  Checkpoint{{"model", first}}.restore(checkpoint_of(original_, "ckpt"));
  fit(first, 1);
  Model second = stack();
  fit(second, 2);
  EXPECT_EQ(second.optimizer()->iterations().item(), 4);

  const auto slot_in = [](const Model& model) {
    const Variable kernel = model.layer()->weights()[0];
    model.optimizer()->build({kernel});
    return model.optimizer()->get_slot(kernel, "m").value().to_vector();
  };
  EXPECT_EQ(slot_in(second), slot_in(original_));
}

TEST_F(SavedState, WeightsThatWaitForTheFirstCallAreNotSavedWithout) {
  Model first = trained(compiled(make<Lazy>()));
  first.save_weights(folder_ / "m.weights.h5");
  Model second = compiled(make<Lazy>());
  second.load_weights(folder_ / "m.weights.h5");
  EXPECT_THAT(message_of<UsageError>([&] { checkpoint_of(second, "ckpt"); }),
              AllOf(HasSubstr("m.weights.h5"), HasSubstr("Call it")));
  second.predict(samples());
  EXPECT_EQ(values_in(checkpoint_of(second, "ckpt")).at("model/network/hidden/kernel"),
            first.layer()->get_weights()[0].to_vector());
}

TEST_F(SavedState, AWeightsFileDoesNotLeaveOutALayerThatHasNotRunYet) {
  struct Branches : Layer {
    Ref<Dense> always = add<Dense>("always", {.units = 2});
    Ref<Dense> rarely = add<Dense>("rarely", {.units = 2});
    Tensor call(const Tensor& x) override { return always(x); }
  };
  const auto whole = make<Branches>();
  whole->rarely(whole(samples()));
  Model first(whole);
  Model second(make<Branches>());
  Checkpoint{{"model", second}}.restore(checkpoint_of(first, "ckpt"));
  second.predict(samples());
  EXPECT_THAT(message_of<UsageError>([&] { second.save_weights(folder_ / "m.weights.h5"); }),
              HasSubstr("rarely"));
}

TEST_F(SavedState, AnAbsoluteNameLeadsToTheRoot) {
  EditedFile file = edited("m.h5");
  std::string& name = file.weight_names("optimizer_weights")[0];
  file.arrays["iterations"] = file.arrays.extract("optimizer_weights/" + name).mapped();
  name = "/iterations";
  EXPECT_EQ(state_of(load_model(file.write(folder_ / "m.h5"))), state_of(original_));
}

TEST_F(SavedState, ThatCannotBeReadBlocksOnlyTrainingAndSaving) {
  EditedFile legacy = edited("m.h5");
  legacy.weight_names("optimizer_weights")[3] = "absent";
  Model loaded = load_model(legacy.write(folder_ / "m.h5"));
  expect_to_predict_only(loaded, "absent");

  EditedFile weights = edited("m.weights.h5");
  weights.arrays.erase("optimizer/vars/6");
  Model model = trained(stack());
  model.load_weights(weights.write(folder_ / "m.weights.h5"));
  expect_to_predict_only(model, "optimizer/vars/6");
}

TEST_F(SavedState, WithADamagedHeaderBlocksOnlyTrainingAndSaving) {
  Model model(make<Sequential>({input({2}), make<Dense>({.units = 2})}));
  model.compile({.optimizer = "adam", .loss = "mse"});
  model.train_on_batch(ones({1, 2}), ones({1, 2}));
  const TemporaryFolder folder;
  model.save(folder / "m.h5");
  // The optimizer is written last, and each object's header begins with this signature.
  std::string bytes = read_file(folder / "m.h5");
  bytes[bytes.rfind("OHDR") + 8] ^= 1;
  const Warnings warnings;
  Model damaged = load_model(folder.write("damaged.h5", bytes));
  expect_as_in_keras(damaged.predict(ones({1, 2})), model.predict(ones({1, 2})));
  EXPECT_THROW(damaged.train_on_batch(ones({1, 2}), ones({1, 2})), FileError);
}

TEST_F(SavedState, OfLayersThatWereUnfrozenSinceTheLastStepResumes) {
  const Ref<Dense> base = make<Dense>({.units = 2}, {.trainable = false});
  Model model(make<Sequential>({input({2}), base, make<Dense>({.units = 2})}));
  model.compile({.optimizer = "adam", .loss = "mse"});
  const Tensor x = tensor({{1.0, -2.0}});
  model.train_on_batch(x, x);
  base->set_trainable(true);
  const TemporaryFolder folder;
  model.save(folder / "m.keras");
  Model again = load_model(folder / "m.keras");
  model.train_on_batch(x, x);
  again.train_on_batch(x, x);
  expect_as_in_keras(again.layer()->get_weights(), model.layer()->get_weights());

  base->set_trainable(false);
  model.save(folder / "m.keras");
  again = load_model(folder / "m.keras");
  model.train_on_batch(x, x);
  again.train_on_batch(x, x);
  expect_as_in_keras(again.layer()->get_weights(), model.layer()->get_weights());
}

TEST_F(SavedState, AnUnreadableCompileConfigBlocksOnlyTrainingAndSaving) {
  for (const char* config : {"{\"loss\": ", R"({"loss": "mse", "loss_weights": "heavy"})",
                             R"({"optimizer_config": {"class_name": "Adam"}})"}) {
    SCOPED_TRACE(config);
    EditedFile file = edited("m.h5", {.keras_version = 2});
    file.texts["training_config"] = config;
    Model model = load_model(file.write(folder_ / "m.h5"));
    expect_to_predict_only(model, "how the model was compiled");
  }
}

TEST_F(SavedState, ThatDoesNotFitBlocksOnlyTrainingAndSaving) {
  EditedFile file = edited("m.h5");
  file.weight_names("optimizer_weights").pop_back();
  const std::string path = file.write(folder_ / "m.h5");
  Model loaded = load_model(path);
  expect_to_predict_only(loaded, "do not fit");
  Model built = stack();
  built.load_weights(path);
  expect_to_predict_only(built, "do not fit");

  // This one finds out in the middle of its first step.
  Model unbuilt = compiled(make<Lazy>());
  unbuilt.load_weights(path);
  EXPECT_THROW(take_a_step(unbuilt), FileError);
  expect_to_predict_only(unbuilt, "do not fit");
}

TEST_F(SavedState, OfAnUnknownOptimizerIsNotLostBySaving) {
  EditedFile file = edited("m.h5");
  file.texts["training_config"] =
      R"({"loss": "mse", "optimizer_config": {"class_name": "Theirs", "config": {}}})";
  Model model = load_model(file.write(folder_ / "m.h5"));
  EXPECT_THAT(message_of<FileError>([&] { model.save(folder_ / "m.keras"); }),
              HasSubstr("new optimizer"));
  model.compile({.optimizer = "sgd", .loss = "mse"});
  model.save(folder_ / "m.keras");
}

TEST_F(SavedState, OfAnotherRunLeavesTheChosenOptimizerAsItIs) {
  Model frozen = stack();
  frozen.layer()->get_layer("hidden")->set_trainable(false);
  // Adamax's state has the very shapes of Adam's.
  for (Model& model : std::array{stack("adagrad"), stack("adamax"), std::move(frozen),
                                 stack(make<Adam>({.amsgrad = true}))}) {
    for (const char* ending : kEndings) {
      original_.save(folder_ / "m" + ending);
      const float steps = model.optimizer()->iterations().item();
      model.load_weights(folder_ / "m" + ending);
      EXPECT_EQ(elements_of(model.predict(samples())), elements_of(original_.predict(samples())));
      take_a_step(model);
      EXPECT_EQ(model.optimizer()->iterations().item(), steps + 1) << ending;
    }
  }
  EXPECT_THAT(warnings_.text(), HasSubstr("keeps its own optimizer's state"));
}

TEST_F(SavedState, ThatKerasMadeForSomeWeightsOnlyResumesThose) {
  EditedFile file = edited("m.h5");
  std::vector<std::string>& names = file.weight_names("optimizer_weights");
  names.erase(names.begin() + 2, names.begin() + 6);
  std::vector<Tensor> expected = original_.optimizer()->get_weights();
  for (int i = 2; i < 6; ++i) expected[i] = zeros_like(expected[i]);
  const Model model = load_model(file.write(folder_ / "m.h5"));
  EXPECT_EQ(elements_of(model.optimizer()->get_weights()), elements_of(expected));
  EXPECT_EQ(warnings_.text(), "");
}

TEST_F(SavedState, InKeras2sShorterListsFindsItsVariables) {
  const auto expect_to_resume = [&](Model model, const char* optimizer, const auto& is_saved) {
    Model plain = stack();
    plain.layer()->set_weights(model.layer()->get_weights());
    plain.save(folder_ / "m.h5", {.keras_version = 2});
    EditedFile file(folder_ / "m.h5");
    file.texts["training_config"] =
        std::string(R"({"loss": "mse", "optimizer_config": )") + optimizer + "}";
    std::vector<Tensor> values;
    for (const TrackedVariable& tracked : model.optimizer()->tracked_variables()) {
      if (tracked.in_keras_files && is_saved(tracked)) values.push_back(tracked.variable);
    }
    file.set_optimizer_arrays(values);
    Model loaded = load_model(file.write(folder_ / "m.h5"));
    take_a_step(model);
    take_a_step(loaded);
    EXPECT_EQ(loaded.optimizer()->iterations().item(), 3);
    EXPECT_EQ(elements_of(loaded.layer()->get_weights()),
              elements_of(model.layer()->get_weights()));
  };
  expect_to_resume(trained(stack("adafactor")),
                   R"({"class_name": "Adafactor", "config": {"use_ema": false}})",
                   [](const TrackedVariable& tracked) {
                     return tracked.name == "iterations" || tracked.variable.shape().rank() > 0;
                   });
  expect_to_resume(trained(stack(make<LossScaleOptimizer>({.inner_optimizer = make<Adam>()}))),
                   R"({"class_name": "LossScaleOptimizerV3", "config": {"dynamic": true,
                       "inner_optimizer": {"class_name": "Adam", "config": {"use_ema": false}}}})",
                   [](const TrackedVariable& tracked) {
                     return tracked.name == "inner_iterations" || tracked.slot_of.defined();
                   });
}

// Gives each array of an old file the slots of RMSprop that equal it.
Model with_weights_as_slots(const std::string& fixture, const std::string& path, bool by_name) {
  EditedFile file(keras_fixture(fixture));
  std::vector<std::pair<std::string, Tensor>> slots;
  for (const std::string& layer : file.lists["model_weights"]["layer_names"]) {
    const std::string group = "model_weights/" + layer;
    for (const std::string& name : file.weight_names(group)) {
      if (name.find("running_") != std::string::npos) continue;
      slots.emplace_back(name, file.arrays.at(group + '/' + name));
    }
  }
  if (by_name) {
    file.texts["keras_version"] = "1.2.2";
    std::ranges::sort(slots, {}, [](const auto& slot) { return slot.first; });
  }
  std::vector<Tensor> values;
  for (const auto& slot : slots) values.push_back(slot.second);
  file.set_optimizer_arrays(values);
  file.texts["training_config"] =
      R"({"loss": "mse", "optimizer_config": {"class_name": "RMSprop", "config": {"lr": 0.1}}})";
  return load_model(file.write(path));
}

TEST_F(SavedState, OfKeras1sSeparateGatesIsJoinedAsTheirWeightsAre) {
  const Model model = with_weights_as_slots("keras1.h5", folder_ / "m.h5", /*by_name=*/true);
  EXPECT_EQ(warnings_.text(), "");
  for (const Variable& weight : model.layer()->trainable_variables()) {
    EXPECT_EQ(model.optimizer()->get_slot(weight, "velocity").value().to_vector(),
              weight.value().to_vector());
  }
}

TEST_F(SavedState, OfCuDNNsTwoBiasesIsTheirMean) {
  const Model model = with_weights_as_slots("keras2_cudnn.h5", folder_ / "m.h5", /*by_name=*/false);
  EXPECT_EQ(warnings_.text(), "");
  for (const Ref<Layer>& layer : model.layer()->layers()) {
    for (const Variable& weight : layer->trainable_variables()) {
      const bool is_sum = layer->class_name() == "LSTM" && weight.shape().rank() == 1;
      EXPECT_EQ(model.optimizer()->get_slot(weight, "velocity").value().to_vector(),
                (weight / (is_sum ? 2 : 1)).to_vector());
    }
  }
}

}  // namespace
}  // namespace cornu::testing
