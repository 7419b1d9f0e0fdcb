#include "cli/program.h"
#include "cornu/framework/config.h"
#include "cornu/framework/ops.h"
#include "cornu/models/model.h"
#include "support/keras_fixtures.h"
#include "support/sanitizers.h"

namespace cornu::testing {
namespace {

using namespace std::string_literals;
using ::testing::HasSubstr;

class Commands : public ::testing::Test {
 protected:
  Commands() {
    const Tree x = recorded("keras3", "x");
    save_npz(data_, Tree::dict({{"x0", x[0]}, {"x1", x[1]}, {"y0", recorded("keras3", "y")}}));
  }

  // `arguments` name the model, and may add to the command.
  Tree predictions(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), "predict");
    arguments.insert(arguments.end(), {"--data", data_, "--out", folder_ / "out.npz"});
    const Outcome outcome = run_cornu(arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(outcome.out + outcome.err, "");
    return load_npz(folder_ / "out.npz")["y0"];
  }

  const TemporaryFolder folder_;
  const std::string data_ = folder_ / "data.npz";
  const std::string model_ = keras_fixture("keras3.keras");
};

TEST_F(Commands, PredictTakesAModelOrJsonWithWeights) {
  const Tree expected = recorded("keras3", "predicted");
  expect_as_in_keras(predictions({model_, "--batch-size", "2", "--threads", "1"}), expected);
  expect_as_in_keras(predictions({model_, "--batch-size", "1"}), expected);
  expect_as_in_keras(predictions({model_, "--eager"}), expected);
  expect_as_in_keras(
      predictions({keras_fixture("keras3.json"), "--weights", keras_fixture("keras3.weights.h5")}),
      expected);
}

TEST_F(Commands, ALambdaTakesItsExpressionFromAFlag) {
  const Tensor x = tensor({1.F, -2.F, 3.F});
  save_npz(data_, Tree::dict({{"x0", expand_dims(x, 0)}}));
  const std::string model = "fixtures/version2/lambda.keras";
  expect_as_in_keras(predictions({"--lambda", "f=sum(x, 1, True) * x / 4", model}), x / 2);
  EXPECT_THAT(run_cornu({"summary", model, "--lambda", "x / 2"}).err, HasSubstr("layer's name"));
}

TEST_F(Commands, FitResumesAndPrintsOnlyResultsToStandardOutput) {
  const Outcome fit =
      run_cornu({"fit", model_, "--data", data_, "--json", "--out", folder_ / "m.h5"});
  EXPECT_EQ(Config::from_json(fit.out)["mae"].items().size(), 1);
  EXPECT_THAT(fit.err, HasSubstr("loss"));
  expect_as_in_keras(predictions({folder_ / "m.h5"}), recorded("keras3", "trained"));
}

TEST_F(Commands, EvaluatePrintsTheLossAndMetrics) {
  const Logs logs = load_model(model_).evaluate(recorded("keras3", "x"), recorded("keras3", "y"));
  EXPECT_EQ(run_cornu({"evaluate", model_, "--data", data_}).out, to_string(logs) + "\n");
  EXPECT_EQ(Config::from_json(run_cornu({"evaluate", model_, "--data", data_, "--json"}).out),
            to_config(logs));
}

TEST_F(Commands, BenchTimesEachTaskOnMadeUpOrGivenSamples) {
  const Outcome bench =
      run_cornu({"bench", model_, "--seconds", "0.01", "--batch-size", "3", "--profile", "--json"});
  ASSERT_EQ(bench.status, 0) << bench.err;
  const Config report = Config::from_json(bench.out);
  EXPECT_GT(report["peak_memory_mb"].real(), 1);
  std::string tasks;
  for (const Config& timing : report["timings"].items()) {
    tasks += timing["task"].string() + timing["batch_size"].to_json();
    EXPECT_LE(timing["p50_ms"].real(), timing["p99_ms"].real());
    EXPECT_FALSE(timing["layers"].items().empty());
  }
  EXPECT_EQ(tasks, "predict1predict3train3");

  EXPECT_THAT(run_cornu({"bench", model_, "--seconds", "0", "--data", data_}).out,
              HasSubstr("train"));
  EXPECT_THAT(run_cornu({"bench", model_, "--seconds", "0", "--no-training"}).out,
              ::testing::AllOf(HasSubstr("predict"), ::testing::Not(HasSubstr("train"))));
  EXPECT_THAT(run_cornu({"bench", model_, "--seconds=-1"}).err, HasSubstr("--seconds must be"));
}

TEST_F(Commands, ConvertGoesBackAndForthBetweenDialects) {
  EXPECT_EQ(run_cornu({"convert", model_, folder_ / "2.h5", "--keras-version", "2"}).status, 0);
  EXPECT_EQ(run_cornu({"convert", folder_ / "2.h5", folder_ / "3.keras"}).status, 0);
  expect_as_in_keras(predictions({folder_ / "3.keras"}), recorded("keras3", "predicted"));
}

TEST_F(Commands, TheSeedDecidesTheResult) {
  const auto trained_with = [&](const std::string& seed) {
    run_cornu({"fit", model_, "--data", data_, "--batch-size", "2", "--epochs", "2", "--seed", seed,
               "--out", folder_ / "m.keras"});
    return read_file(folder_ / "m.keras");
  };
  EXPECT_TRUE(trained_with("1") == trained_with("1"));
  EXPECT_FALSE(trained_with("1") == trained_with("2"));
}

TEST_F(Commands, IdxImagesAreFlattenedForAModelThatWantsRows) {
  const std::string model = folder_.write("model.json", R"({"class_name": "Sequential",
    "config": {"name": "s", "layers": [
      {"class_name": "InputLayer", "config": {"name": "x", "batch_shape": [null, 4]}},
      {"class_name": "Dense", "config": {"name": "d", "units": 2, "activation": "softmax"}}]},
    "compile_config": {"optimizer": "sgd", "loss": "sparse_categorical_crossentropy",
                       "metrics": ["accuracy"]}})");
  for (const std::string part : {"train", "t10k"}) {
    folder_.write(part + "-images-idx3-ubyte",
                  "\0\0\x08\x03\0\0\0\x02\0\0\0\x02\0\0\0\x02\x09\x09\0\0\0\0\x09\x09"s);
    folder_.write(part + "-labels-idx1-ubyte", "\0\0\x08\x01\0\0\0\x02\0\x01"s);
  }
  run_cornu({"fit", model, "--data", folder_.path(), "--epochs", "50", "--seed", "0", "--out",
             folder_ / "m.keras"});
  const Outcome outcome =
      run_cornu({"evaluate", folder_ / "m.keras", "--data", folder_.path(), "--json"});
  EXPECT_EQ(Config::from_json(outcome.out)["accuracy"].real(), 1);
}

// posix_spawn lends the child our memory, and with it our peak. So only the program holds the
// model.
TEST_F(Commands, LoadingPeaksBelowTwiceTheWeights) {
  SKIP_UNDER_SANITIZERS();
  constexpr long kWeightBytes = 4000 * 4000 * sizeof(float);
  const std::string json = folder_.write("big.json", R"({"class_name": "Sequential",
    "config": {"name": "s", "layers": [
      {"class_name": "InputLayer", "config": {"name": "x", "batch_shape": [null, 4000]}},
      {"class_name": "Dense", "config": {"name": "d", "units": 4000}}]}})");
  for (const std::string& path : {folder_ / "big.keras", folder_ / "big.h5"}) {
    ASSERT_EQ(run_cornu({"convert", json, path}).status, 0);
    const Outcome outcome = run_cornu({"evaluate", path, "--data", "absent.npz"});
    expect_refusal(outcome, {"absent.npz"});
    EXPECT_LT(outcome.peak_bytes, 2 * kWeightBytes) << path;
  }
}

TEST_F(Commands, AnOutputThatCannotBeWrittenIsRefusedBeforeTraining) {
  const auto fit = [&](const std::string& model, const std::string& out) {
    return run_cornu({"fit", model, "--data", data_, "--epochs", "1000000000", "--out", out});
  };
  expect_refusal(fit(model_, folder_ / "absent/m.keras"), {"absent/m.keras"});
  expect_refusal(fit(model_, folder_ / "m.txt"), {"m.txt", ".keras"});
  expect_refusal(
      run_cornu({"fit", "fixtures/version1/model.keras", "--data", data_, "--optimizer", "lion",
                 "--epochs", "1000000000", "--out", folder_ / "m.h5", "--keras-version", "2"}),
      {"Lion", "Keras 3"});
}

TEST_F(Commands, MistakesAreExplained) {
  expect_refusal(run_cornu({}), {"fit", "convert"});
  expect_refusal(run_cornu({"fit", model_}), {"--data"});
  expect_refusal(run_cornu({"fit", model_, "--data", data_, "--epoch", "2"}), {"--epoch"});
  expect_refusal(run_cornu({"fit", model_, "--data", data_, "--batch-size", "0"}),
                 {"--batch-size"});
  expect_refusal(run_cornu({"fit", "absent.keras", "--data", data_}), {"absent.keras", "no such"});
  expect_refusal(run_cornu({"fit", keras_fixture("keras3.weights.h5"), "--data", data_}),
                 {"no model", "--weights"});
  expect_refusal(run_cornu({"evaluate", keras_fixture("keras2_sgd.h5"), "--data", data_}),
                 {"expected x0 ", "x0, x1, y0"});
  EXPECT_THAT(run_cornu({"fit", "--help"}).out, HasSubstr("cornu fit model.keras"));
}

}  // namespace
}  // namespace cornu::testing
