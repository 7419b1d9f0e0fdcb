#include <sys/file.h>

#include <limits>

#include "cli/small_runs.h"
#include "cornu/data/numpy.h"
#include "cornu/framework/ops.h"
#include "cornu/models/model.h"

namespace cornu::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class NothingLost : public SmallRuns {
 protected:
  /// With shuffling, dropout, a changing rate and a callback that has state.
  Words resumable(const std::string& name) const {
    return fit_ + Words{"--epochs",
                        "12",
                        "--validation-split",
                        "0.2",
                        "--early-stopping",
                        "3",
                        "--json",
                        "--checkpoint-dir",
                        folder_ / name,
                        "--out",
                        folder_ / (name + ".keras")};
  }

  void expect_as_if_left_alone(const Outcome& outcome, const std::string& name) const {
    EXPECT_EQ(outcome.out, output_of(resumable("alone"))) << outcome.err;
    EXPECT_TRUE(read_file(folder_ / (name + ".keras")) == read_file(folder_ / "alone.keras"));
  }

  const Words endless_ = fit_ + Words{"--epochs", "1000000000", "--out", out_};
};

TEST_F(NothingLost, ARunThatIsKilledAgainAndAgainEndsWithTheSameBits) {
  // It saves after every step, so most kills fall within a write.
  const Words fit = resumable("killed") + Words{"--checkpoint-seconds", "0"};
  int kills = 0;
  for (const char* moment :
       {"weights", "Epoch", "Epoch", "Epoch", "Epoch", "Epoch", "Epoch 12/", "Saved"}) {
    Process process(fit);
    process.await(moment);
    usleep(kills * 1700);
    kills += process.end(SIGKILL).status == -SIGKILL ? 1 : 0;
  }
  EXPECT_GE(kills, 2);
  expect_as_if_left_alone(run_cornu(fit), "killed");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder_ / "killed"), {}), 2);
}

TEST_F(NothingLost, CheckpointsDoNotChangeTheResult) {
  const Words fit = fit_ + Words{"--epochs", "2", "--seed", "3", "--json"};
  EXPECT_EQ(output_of(fit + Words{"--checkpoint-dir", folder_ / "run"}), output_of(fit));
}

TEST_F(NothingLost, CtrlCSavesACheckpointFromWhichTheRunGoesOn) {
  Process process(resumable("stopped") + Words{"--checkpoint-seconds", "0"});
  process.await("Epoch 1/");
  const Outcome stopped = process.end(SIGINT);
  EXPECT_EQ(stopped.status, -SIGINT);
  EXPECT_THAT(stopped.err, HasSubstr("same command again"));
  const Outcome resumed = run_cornu(resumable("stopped"));
  EXPECT_THAT(resumed.err, ::testing::AllOf(HasSubstr("Resuming"), Not(HasSubstr("Epoch 1/"))));
  expect_as_if_left_alone(resumed, "stopped");
}

TEST_F(NothingLost, AnInterruptedModelIsSavedBesideAnEarlierOne) {
  folder_.write("model.keras", "earlier");
  Process process(endless_);
  process.await("Epoch 2/");
  EXPECT_EQ(process.end(SIGTERM).status, -SIGTERM);
  EXPECT_EQ(read_file(out_), "earlier");
  EXPECT_GE(load_model(folder_ / "model.interrupted.keras").optimizer()->iterations().item(), 14);
}

TEST_F(NothingLost, AFolderBelongsToOneRunAndOneProcess) {
  const Words in_folder = {"--checkpoint-dir", folder_ / "run"};
  Process process(endless_ + in_folder);
  process.await("Epoch 2/");
  expect_refusal(run_cornu(endless_ + in_folder), {"in use"});
  process.end(SIGKILL);
  expect_refusal(run_cornu(endless_ + in_folder + Words{"--seed", "5"}),
                 {"--seed was 0 and is now 5"});
  folder_.write("table.csv", table(199) + "1,2,1030,low\n");
  expect_refusal(run_cornu(endless_ + in_folder), {"another run", "data"});
  folder_.write("run/run.json", R"({"format_version": 1, "settings": {"MODEL": "lstm"}})");
  expect_refusal(run_cornu(endless_ + in_folder), {"MODEL was \"lstm\""});
  folder_.write("run/run.json", R"({"format_version": 3, "settings": {}})");
  expect_refusal(run_cornu(endless_ + in_folder), {"run.json", "version 3"});
}

TEST_F(NothingLost, TheRunOfAFileCanBeExtendedAndSavedInPlace) {
  output_of(fit_ + Words{"--epochs", "0", "--out", out_});
  const Words fit =
      Words{"fit", out_, "--checkpoint-dir", folder_ / "run", "--out", out_} + on_table_;
  output_of(fit + Words{"--epochs", "1"});
  output_of(fit + Words{"--epochs", "3"});
  EXPECT_EQ(load_model(out_).optimizer()->iterations().item(), 3 * 7);
  expect_refusal(run_cornu(fit + Words{"--epochs", "2"}), {"--epochs was 3"});
}

TEST_F(NothingLost, AFullDiskLeavesThePreviousFileWhole) {
  const Words fit = fit_ + Words{"--epochs", "1", "--out", out_};
  output_of(fit);
  const std::string previous = read_file(out_);
  rlimit usual = {};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight = {previous.size() / 2, usual.rlim_max};
  setrlimit(RLIMIT_FSIZE, &tight);
  const Outcome outcome = run_cornu(fit);
  setrlimit(RLIMIT_FSIZE, &usual);
  expect_refusal(outcome, {"model.keras", "Nothing at that path was changed"});
  EXPECT_TRUE(read_file(out_) == previous);
  EXPECT_EQ(folder_.file_count(), 2);
}

TEST_F(NothingLost, AProgramThatHasLockedTheFileKeepsItWhole) {
  const int reader = open(folder_.write("model.keras", "earlier").c_str(), O_RDONLY | O_CLOEXEC);
  ASSERT_EQ(flock(reader, LOCK_EX), 0);
  output_of(fit_ + Words{"--epochs", "1", "--out", out_});
  char held[16] = {};
  EXPECT_EQ(read(reader, held, sizeof held), 7);
  close(reader);
  EXPECT_STREQ(held, "earlier");
  EXPECT_TRUE(load_model(out_).compiled());
}

TEST_F(NothingLost, UnwritableResultsAreRefusedBeforeTraining) {
  for (const Words& flag :
       {Words{"--report", folder_ / "absent/run.html"}, {"--tensorboard", data_}}) {
    expect_refusal(run_cornu(endless_ + flag), {flag[1]});
  }
}

TEST_F(NothingLost, ANaNLossStopsTheRunAndSaysWhereItBegan) {
  const std::string model = folder_.write("model.json", R"({"class_name": "Sequential",
    "config": {"name": "s", "layers": [
      {"class_name": "InputLayer", "config": {"name": "x", "batch_shape": [null, 1]}},
      {"class_name": "Dense", "config": {"name": "grow", "units": 1, "activation": "exponential",
                                         "kernel_initializer": "ones"}}]}})");
  const auto fit_with = [&](float odd_input) {
    const Tensor x = where(equal(reshape(arange(10), {10, 1}), 7), odd_input, zeros({10, 1}));
    save_npz(folder_ / "data.npz", Tree::dict({{"x", x}, {"y", ones({10, 1})}}));
    return run_cornu({"fit", model, "--data", folder_ / "data.npz", "--loss", "mse", "--no-shuffle",
                      "--batch-size", "2", "--epochs", "1000000000", "--out", out_});
  };
  folder_.write("model.keras", "earlier");
  expect_refusal(fit_with(std::numeric_limits<float>::quiet_NaN()),
                 {"NaN in epoch 1, batch 4", "whose input holds NaN"});
  expect_refusal(fit_with(1000), {"infinite in epoch 1, batch 4", "grow/exp"});
  expect_refusal(run_cornu({"fit", "mlp", "--data", data_, "--target", "sum", "--optimizer", "sgd",
                            "--learning-rate", "1e30", "--freeze", "dense", "--out", out_}),
                 {"in epoch 1", "It began in the op"});
  EXPECT_EQ(read_file(out_), "earlier");
}

}  // namespace
}  // namespace cornu::testing
