#include "cornu/saving/checkpoint.h"

#include "cornu/framework/ops.h"
#include "cornu/io/atomic_file.h"
#include "cornu/io/hdf5.h"
#include "cornu/layers/dense.h"
#include "cornu/layers/dropout.h"
#include "cornu/optimizers/optimizers.h"
#include "cornu/saving/saver.h"
#include "support/expect.h"
#include "support/files.h"

namespace cornu::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;

class Regressor : public Layer {
  Ref<Dense> hidden_ = add<Dense>("hidden", {.units = 4});
  Ref<Dropout> noise_ = add<Dropout>("noise", {.rate = 0.5});
  Tensor call(const Tensor& x) override { return noise_(hidden_(x)); }
};

/// All that a training loop has.
struct Loop {
  Tree step() const {
    const auto loss = [&] { return sum(square(network(ones({2, 3}), {.training = true}) - 1)); };
    return optimizer->minimize(loss, {.global_step = global_step});
  }

  Ref<Layer> network = make<Regressor>();
  Ref<Adam> optimizer = make<Adam>({.learning_rate = 0.1});
  Variable global_step{tensor(0, DType::int64), {.trainable = false}};
  Checkpoint checkpoint{{"network", network}, {"optimizer", optimizer}, {"step", global_step}};
};

class Checkpoints : public EagerAndCompiled {
 protected:
  static void train(const Loop& loop, int steps) {
    for (int step = 0; step < steps; ++step) run([&](const Tree&) { return loop.step(); });
  }

  TemporaryFolder folder_;
  const std::string prefix_ = folder_ / "ckpt";
};
RUN_BOTH_WAYS(Checkpoints);

TEST_P(Checkpoints, NumberTheirFilesAndKeyValuesByPath) {
  Loop loop;
  train(loop, 1);
  EXPECT_EQ(latest_checkpoint(folder_.path()), std::nullopt);
  EXPECT_EQ(loop.checkpoint.save(prefix_), prefix_ + "-1.ckpt.h5");
  const std::string second = loop.checkpoint.save(prefix_);
  EXPECT_EQ(second, prefix_ + "-2.ckpt.h5");
  EXPECT_EQ(latest_checkpoint(folder_.path()), second);
  std::vector<std::string> keys;
  for (const auto& [key, value] : read_checkpoint(second)) keys.push_back(key);
  EXPECT_THAT(keys, IsSupersetOf({"save_counter", "step", "network/hidden/kernel",
                                  "optimizer/beta1_power", "network/hidden/kernel/optimizer/m"}));
  // A new run counts from 1 again, and is still the latest.
  const std::string restarted = Loop().checkpoint.save(prefix_);
  EXPECT_EQ(latest_checkpoint(folder_.path()), restarted);
}

TEST_P(Checkpoints, KeepNarrowIntegersAndRefuseComplexNumbers) {
  const auto holding = [](const Tensor& value) { return Variable(value, {.trainable = false}); };
  for (const DType dtype : {DType::int8, DType::int16, DType::uint16, DType::uint32}) {
    const Tensor values = cast(tensor({-1, 7}), dtype);
    const Variable restored = holding(zeros_like(values));
    Checkpoint{{"v", restored}}.restore(Checkpoint{{"v", holding(values)}}.save(prefix_));
    EXPECT_EQ(restored.value().to_vector<std::int64_t>(), values.to_vector<std::int64_t>());
  }
  Checkpoint complex{{"v", holding(zeros({2}, DType::complex64))}};
  EXPECT_THROW(complex.save(prefix_), UnsupportedError);
}

TEST_P(Checkpoints, ThreeRunsOfTenStepsEqualOneOfThirty) {
  set_random_seed(1);
  Loop unbroken;
  train(unbroken, 30);
  for (int number = 1; number <= 3; ++number) {
    set_random_seed(number);
    Loop loop;
    const RestoreStatus status = loop.checkpoint.restore(latest_checkpoint(folder_.path()));
    EXPECT_EQ(status.initialize_or_restore(), number > 1);
    train(loop, 10);
    loop.checkpoint.save(prefix_);
    EXPECT_EQ(loop.global_step.value().item<int>(), 10 * number);
    EXPECT_EQ(loop.checkpoint.save_counter(), number);
    if (number == 1) {
      EXPECT_THROW(status.assert_consumed(), NotFoundError);
    } else {
      status.assert_consumed().assert_existing_objects_matched();
    }
    if (number == 3) {
      EXPECT_TRUE(near(loop.network->get_weights(), unbroken.network->get_weights(), 0));
    }
  }
}

TEST_P(Checkpoints, ValuesAreDeferredAndTheLatestRestoreWins) {
  const auto step = [](const Ref<Adam>& optimizer, const Variable& v) {
    run([&](const Tree&) { return optimizer->minimize([&] { return v * 0; }); });
  };
  const Variable v(tensor(12.0));
  Checkpoint root{{"v", v}};
  const std::string without_slots = root.save(prefix_);
  const Ref<Adam> optimizer = make<Adam>();
  root.add({"optimizer", optimizer});
  step(optimizer, v);
  v.assign(13);
  optimizer->get_slot(v, "m").assign(14);
  const std::string with_slots = root.save(prefix_);

  Checkpoint fresh;
  const RestoreStatus slots = fresh.restore(with_slots);
  const RestoreStatus no_slots = fresh.restore(without_slots);
  EXPECT_THAT(no_slots.unmatched(), ElementsAre("v"));
  const Variable new_v(tensor(0.0));
  fresh.add({"v", new_v});
  EXPECT_EQ(new_v.value().item(), 12);
  no_slots.assert_consumed();

  const Ref<Adam> new_optimizer = make<Adam>();
  fresh.add({"optimizer", new_optimizer});
  EXPECT_THAT(error_of([&] { slots.assert_consumed(); }), HasSubstr("beta1_power"));
  EXPECT_THAT(error_of([&] { no_slots.assert_existing_objects_matched(); }),
              HasSubstr("optimizer"));
  step(new_optimizer, new_v);
  EXPECT_FLOAT_EQ(new_optimizer->get_slot(new_v, "m").value().item(), 0.9 * 14);
  slots.assert_consumed();
}

TEST_P(Checkpoints, ASlotWaitsForItsVariableToBeAdded) {
  Loop saved;
  train(saved, 2);
  Loop loop;
  train(loop, 1);
  Checkpoint root{{"optimizer", loop.optimizer}};
  root.restore(saved.checkpoint.save(prefix_));
  root.add({"network", loop.network});
  EXPECT_TRUE(near(loop.optimizer->get_weights(), saved.optimizer->get_weights(), 0));
}

TEST_P(Checkpoints, AValueThatDoesNotFitChangesNothing) {
  const std::string path =
      Checkpoint{{"a", Variable(ones({}))}, {"b", Variable(ones({2}))}}.save(prefix_);
  const Variable a(zeros({}));
  Checkpoint root{{"a", a}, {"b", Variable(zeros({3}))}};
  EXPECT_THAT(message_of<FileError>([&] { root.restore(path); }),
              AllOf(HasSubstr(path), HasSubstr("(2,)"), HasSubstr("(3,)")));
  EXPECT_EQ(a.value().item(), 0);
  EXPECT_EQ(root.save_counter(), 0);
}

TEST_P(Checkpoints, AManagerKeepsTheLastFewAcrossRuns) {
  const std::string other = Checkpoint().save(folder_ / "other");
  for (int number = 0; number < 2; ++number) {
    Checkpoint root;
    CheckpointManager manager(root, folder_.path(), {.max_to_keep = 2});
    root.restore(manager.latest_checkpoint());
    for (int save = 0; save < 3; ++save) manager.save();
    if (number == 0) continue;
    EXPECT_THAT(manager.checkpoints(), ElementsAre(EndsWith("-5.ckpt.h5"), EndsWith("-6.ckpt.h5")));
  }
  EXPECT_EQ(folder_.file_count(), 4) << "two files, the list and " << other;
}

TEST_P(Checkpoints, ASaverRestoresAllOrWhatMatches) {
  const std::string path = folder_ / "saved.h5";
  const auto named = [](const char* name, const Tensor& value) { return Variable(value, {name}); };
  Saver({named("a", ones({})), named("b", ones({2})), named("c", ones({})), named("e", ones({}))})
      .save(path);
  const Variable a(zeros({}));
  const Variable e(zeros({}));
  const Saver saver({{"a:0", a},
                     {"b", Variable(zeros({3}))},
                     {"c", Variable(tensor(0))},
                     {"d", Variable(zeros({}))},
                     {"e", e}});
  EXPECT_THAT(error_of([&] { saver.restore(path); }), AllOf(HasSubstr("b: "), HasSubstr("d: ")));
  EXPECT_EQ(a.value().item(), 0);
  EXPECT_THAT(saver.restore_matching(path, [](const std::string& name) { return name != "e"; }),
              ElementsAre(Field(&SkippedVariable::reason, HasSubstr("(2,)")),
                          Field(&SkippedVariable::reason, HasSubstr("int32")),
                          Field(&SkippedVariable::name, "d")));
  EXPECT_TRUE(near(run([&](const Tree&) { return a - e; }), tensor(1.0)));
}

TEST(CheckpointFiles, KeepEveryDtype) {
  const TemporaryFolder folder;
  for (const char* name : {"float64", "float16", "bfloat16", "int32", "int64", "uint8", "bool"}) {
    const Tensor value = cast(tensor({0, 3}), dtype_named(name));
    const Variable restored(zeros_like(value));
    Checkpoint{{"v", restored}}.restore(Checkpoint{{"v", Variable(value)}}.save(folder / name));
    EXPECT_EQ(restored.value().to_vector(), value.to_vector()) << name;
  }
}

TEST(CheckpointFiles, OfVersionOneStayReadable) {
  const Variable v(zeros({2}));
  const Ref<Adam> optimizer = make<Adam>();
  Checkpoint root{{"v", v}, {"optimizer", optimizer}};
  const RestoreStatus status = root.restore(latest_checkpoint("fixtures/checkpoints_v1"));
  optimizer->build({v});
  status.assert_consumed();
  EXPECT_THAT(v.value().to_vector(), ElementsAre(12, 13));
  EXPECT_THAT(optimizer->get_slot(v, "m").value().to_vector(), ElementsAre(14, 14));
}

TEST(CheckpointFiles, ThatAreForeignNewerOrDamagedAreRefused) {
  const TemporaryFolder folder;
  const auto refusal = [](const std::string& path) {
    return message_of<FileError>([&] { Checkpoint().restore(path); });
  };
  const auto written = [&](const std::string& version, const std::string& graph) {
    io::Hdf5Writer file("made");
    file.set_text("", "cornu_checkpoint_version", version);
    file.add_dataset("graph", {io::Element::kUint8, {std::ssize(graph)}},
                     std::as_bytes(std::span(graph)));
    io::replace_file(folder / "made.h5", std::move(file).finish().span());
    return folder / "made.h5";
  };
  EXPECT_THAT(refusal(folder / "absent"), HasSubstr("absent"));
  EXPECT_THAT(refusal("fixtures/keras/keras3.h5"), HasSubstr("load_model"));
  EXPECT_THAT(refusal(written("2", "{}")), HasSubstr("version 2"));
  EXPECT_THAT(refusal(written("1", R"({"keys": [], "objects": [{"children": {"a": 7}}]})")),
              HasSubstr("damaged"));
  const std::string whole = read_file(Checkpoint().save(folder / "ckpt"));
  EXPECT_THAT(refusal(folder.write("cut", whole.substr(0, whole.size() / 2))), HasSubstr("cut"));
  folder.write("checkpoints.json", R"({"format_version": 1, "checkpoints": ["../x.ckpt.h5"]})");
  EXPECT_THROW(latest_checkpoint(folder.path()), FileError);
}

}  // namespace
}  // namespace cornu::testing
