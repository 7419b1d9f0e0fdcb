// What `fit` holds out, keeps and reports when it is told little or nothing.

#include <cmath>
#include <random>

#include "cli/small_runs.h"
#include "cornu/data/csv.h"
#include "cornu/models/model.h"

namespace cornu::testing {
namespace {

using detail::concat;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class Validation : public SmallRuns {
 protected:
  /// Of twelve columns, the first says a little about a rare class, and the others are noise.
  std::string noisy_table(const std::string& name, int rows) {
    std::string text = "signal,b,c,d,e,f,g,h,i,j,k,l,y\n";
    for (int row = 0; row < rows; ++row) {
      const double signal = draw();
      text += concat(signal, ',');
      for (int column = 1; column < 12; ++column) text += concat(draw(), ',');
      text += draw() < 0.7 * signal * signal ? "yes\n" : "no\n";
    }
    return folder_.write(name, text);
  }

  Outcome fit(const std::string& data, const Words& flags = {},
              const std::string& model = "mlp") const {
    const Outcome outcome = run_cornu(Words{"fit", model, "--data", data, "--target", "y", "--seed",
                                            "1", "--threads", "1", "--out", out_} +
                                      flags);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome;
  }

  Config evaluate(const std::string& data, const Words& flags = {}) const {
    return Config::from_json(output_of(Words{"evaluate", out_, "--data", data, "--json"} + flags));
  }

  /// A figure of the line that `fit` prints.
  static double printed(const Outcome& outcome, const std::string& name) {
    return std::stod(outcome.out.substr(outcome.out.find(' ' + name + ": ") + name.size() + 3));
  }

  double draw() { return static_cast<double>(random_() % 1000) / 1000; }

  std::mt19937 random_;  // NOLINT(bugprone-random-generator-seed): the tables must not vary.
};

TEST_F(Validation, WithoutFlagsTheModelHoldsOnNewRowsAndSaysSo) {
  const Outcome outcome = fit(noisy_table("train.csv", 400));
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("Fold 5 of 5 holds out 80"), HasSubstr("anew on all samples")));
  const double loss = evaluate(noisy_table("new.csv", 3000))["loss"].real();
  EXPECT_LT(loss, 0.5);  // A constant guess has 0.54, and the truth 0.42.
  EXPECT_NEAR(printed(outcome, "val_loss"), loss, 0.06);
  EXPECT_NEAR(printed(outcome, "baseline_loss"), 0.54, 0.06);
}

TEST_F(Validation, ASplitIsNeverTrainedOnAndItsBestEpochIsKept) {
  const std::string train = noisy_table("train.csv", 200);
  const std::string held_out = noisy_table("new.csv", 200);
  const Outcome outcome = fit(train, {"--validation-data", held_out, "--epochs", "40", "--json"});
  EXPECT_THAT(outcome.err, Not(HasSubstr("anew")));
  const std::vector<Config> losses = Config::from_json(outcome.out)["val_loss"].items();
  const double best = std::ranges::min(losses, {}, &Config::real).real();
  EXPECT_LT(best, losses.back().real());
  EXPECT_NEAR(evaluate(held_out)["loss"].real(), best, 1e-6);
  EXPECT_THAT(fit(train, {"--validation-split", "0", "--epochs", "1"}).out, Not(HasSubstr("val_")));
}

TEST_F(Validation, TheBaselineIsAConstantFromTheTrainingRows) {
  const Words last_half = {"--validation-split", "0.5", "--no-shuffle", "--epochs", "1"};
  const Outcome classes =
      fit(folder_.write("a.csv", "x,y\n1,a\n2,a\n3,a\n4,b\n5,a\n6,b\n7,b\n8,b\n"), last_half);
  EXPECT_NEAR(printed(classes, "baseline_loss"), -(std::log(0.75) + 3 * std::log(0.25)) / 4, 1e-4);
  EXPECT_EQ(printed(classes, "baseline_accuracy"), 0.25);
  const Outcome amounts =
      fit(folder_.write("b.csv", "x,y\n1,1.5\n2,2.5\n3,90\n4,3.5\n5,4.5\n6,5.5\n"), last_half);
  EXPECT_EQ(printed(amounts, "baseline_mae"), 2);  // From the median, 2.5.
}

TEST_F(Validation, AModelThatLearnsNothingGetsAWarning) {
  const std::string opposite =
      folder_.write("opposite.csv", "a,b,sum,kind\n90,5,1950,low\n5,90,1950,high\n");
  EXPECT_THAT(
      run_cornu(fit_ + Words{"--validation-data", opposite, "--epochs", "2", "--quiet"}).err,
      HasSubstr("no better than a constant guess"));
}

TEST_F(Validation, FoldsWorkForModelFilesAndFrozenLayers) {
  const std::string data = noisy_table("train.csv", 90);
  fit(data, {"--folds", "2", "--epochs", "1", "--freeze", "bins,normalization,dense"});
  const Outcome outcome = fit(data, {"--folds", "3", "--epochs", "2"}, out_);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("Fold 3 of 3 holds out 30"), HasSubstr("for 2 epochs")));
  EXPECT_THAT(outcome.out, HasSubstr("val_accuracy"));
}

TEST_F(Validation, ClassWeightsAndAThresholdFindMoreOfARareClass) {
  const std::string train = noisy_table("train.csv", 400);
  const std::string test = noisy_table("new.csv", 1000);
  const Words quick = {"--epochs", "3", "--validation-split", "0"};
  const auto recall = [&] { return evaluate(test, {"--metrics", "recall"})["recall"].real(); };
  for (const char* weights : {"balanced", "yes=4,no=1"}) {
    fit(train, quick + Words{"--class-weight", weights});
    EXPECT_GT(recall(), 0.6) << weights;
  }
  fit(train, quick + Words{"--threshold", "0.2"});
  EXPECT_LT(recall(), 0.5);

  const CsvTable truth = CsvTable::from_file(test);
  const CsvTable answers =
      CsvTable::from_text("output", output_of({"predict", out_, "--data", test}));
  const std::vector<double> chances = answers.numbers(answers.column("P(yes)"));
  double found = 0;
  double all = 0;
  for (std::int64_t row = 0; row < truth.size(); ++row) {
    EXPECT_EQ(answers.cell(row, 1), chances[row] > 0.2 ? "yes" : "no");
    all += truth.cell(row, 12) == "yes" ? 1 : 0;
    found += truth.cell(row, 12) == "yes" && chances[row] > 0.2 ? 1 : 0;
  }
  EXPECT_NEAR(evaluate(test)["recall_at_threshold"].real(), found / all, 1e-6);
  EXPECT_EQ(evaluate(test, {"--threshold", "0"})["recall_at_threshold"].real(), 1);
  for (const char* weights : {"maybe=2", "yes=0", "yes"})
    expect_refusal(run_cornu({"fit", out_, "--data", train, "--class-weight", weights}),
                   {"--class-weight"});
}

TEST_F(Validation, AForecastFollowsItsSeriesBeyondTheTrainingRange) {
  const auto level = [](int step) { return step / 2.0 + 10 * std::sin(step * 0.7); };
  const auto series = [&](const std::string& name, int first, int end) {
    std::string text = "y\n";
    for (int step = first; step < end; ++step) text += concat(level(step), '\n');
    return folder_.write(name, text);
  };
  for (const char* architecture : {"lstm", "convnet"}) {
    SCOPED_TRACE(architecture);
    const Outcome outcome = fit(series("past.csv", 0, 400), {"--window", "13"}, architecture);
    EXPECT_LT(printed(outcome, "val_mae"), printed(outcome, "baseline_mae") / 3);
    const CsvTable answers = CsvTable::from_text(
        "output", output_of({"predict", out_, "--data", series("later.csv", 900, 920)}));
    EXPECT_NEAR(answers.numbers(answers.column("y+1")).back(), level(920), 1.5);
  }
}

TEST_F(Validation, TheReportShowsClassesProbabilitiesAndColumns) {
  const std::string page = folder_ / "run.html";
  fit(noisy_table("train.csv", 400), {"--report", page, "--epochs", "4"});
  EXPECT_THAT(read_file(page),
              AllOf(HasSubstr("the 400 validation samples"), HasSubstr("<th>precision</th>"),
                    HasSubstr("area 0."), HasSubstr("Calibration"), HasSubstr("baseline "),
                    HasSubstr("bars'><span>signal</span>")));
}

TEST_F(Validation, TrialsAndTheLastTrainingResume) {
  const Words flags = {"--epochs", "4", "--folds", "2", "--checkpoint-seconds", "0", "--out", out_};
  const std::string alone = output_of(fit_ + flags + Words{"--checkpoint-dir", folder_ / "alone"});
  const std::string model = read_file(out_);
  const Words stopped = fit_ + flags + Words{"--checkpoint-dir", folder_ / "stopped"};
  for (const char* moment : {"Epoch 2/", "Fold 2", "anew"}) {
    Process process(stopped);
    process.await(moment);
    process.end(SIGKILL);
  }
  EXPECT_EQ(output_of(stopped), alone);
  EXPECT_TRUE(read_file(out_) == model);
}

}  // namespace
}  // namespace cornu::testing
