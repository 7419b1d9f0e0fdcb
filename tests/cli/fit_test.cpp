#include <cstdlib>

#include "cli/small_runs.h"
#include "cornu/data/numpy.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/random.h"
#include "cornu/models/model.h"

namespace cornu::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class Fit : public SmallRuns {
 protected:
  Config history_of(const Words& arguments) const {
    return Config::from_json(output_of(arguments + Words{"--seed", "1", "--json"}));
  }

  /// Noise, with a bright row or a bright column.
  std::string pictures() const {
    set_random_seed(0);
    const Tensor labels = mod(arange(64), 2);
    const Tensor rows = reshape(one_hot(mod(arange(64), 9), 9), {64, 9, 1, 1});
    const Tensor stripes =
        where(reshape(equal(labels, 0), {64, 1, 1, 1}), rows, swapaxes(rows, 1, 2));
    const Tensor x = cast(200 * stripes + random::uniform({64, 9, 9, 1}, 0, 50), DType::uint8);
    save_npz(folder_ / "pictures.npz", Tree::dict({{"x", x}, {"y", labels}}));
    return folder_ / "pictures.npz";
  }

  std::string texts() const {
    for (const std::string mood : {"good", "bad"}) {
      std::filesystem::create_directories(folder_ / ("texts/" + mood));
      for (int i = 0; i < 16; ++i) {
        folder_.write("texts/" + mood + '/' + std::to_string(i) + ".txt",
                      i % 2 == 0 ? "what a " + mood + " film" : "it was all rather " + mood);
      }
    }
    return folder_ / "texts";
  }
};

TEST_F(Fit, EachListedArchitectureLearnsPicturesAndText) {
  const std::string listed = output_of({"examples"});
  for (const std::string& data : {pictures(), texts()}) {
    for (const std::string name : {"mlp", "convnet", "resnet", "lstm", "transformer"}) {
      SCOPED_TRACE(name + " on " + data);
      EXPECT_THAT(listed, HasSubstr("cornu fit " + name));
      history_of({"fit", name, "--data", data, "--threads", "1", "--out", out_});
      EXPECT_GT(
          Config::from_json(output_of({"evaluate", out_, "--data", data, "--json"}))["accuracy"]
              .real(),
          0.9);
    }
  }
}

TEST_F(Fit, ATableGetsAClassifierOrARegressionThatHoldsOnOtherRows) {
  const Words held_out = {"--validation-split", "0.25", "--epochs", "40"};
  EXPECT_GE(history_of(fit_ + held_out)["val_accuracy"].items().back().real(), 0.9);
  EXPECT_GE(
      history_of(fit_ + held_out + Words{"--loss", "categorical_crossentropy"})["val_accuracy"]
          .items()
          .back()
          .real(),
      0.9);
  // The sums spread by about 400.
  const Config sums =
      history_of(Words{"fit", "mlp", "--data", data_, "--target", "sum"} + held_out);
  EXPECT_LT(sums["val_mae"].items().back().real(), 30);
  expect_refusal(run_cornu(Words{"fit", "lstm"} + on_table_), {"Use mlp"});
}

TEST_F(Fit, FlagsReplaceWhatAFileWasSavedWith) {
  history_of(fit_ + Words{"--epochs", "1", "--out", out_});
  const Words again = Words{"fit", out_, "--out", folder_ / "again.keras"} + on_table_;

  history_of(again + Words{"--learning-rate", "0.25"});
  const Model kept = load_model(folder_ / "again.keras");
  EXPECT_EQ(kept.optimizer()->learning_rate().item(), 0.25F);
  EXPECT_EQ(kept.optimizer()->iterations().item(), 13 + 7);

  const Config history =
      history_of(again + Words{"--optimizer", "sgd", "--loss", "categorical_hinge", "--metrics",
                               "mae, mse", "--validation-data", data_});
  EXPECT_TRUE(history.contains("mae") && history.contains("val_mse") &&
              !history.contains("accuracy"));
  const Model changed = load_model(folder_ / "again.keras");
  EXPECT_EQ(changed.optimizer()->class_name(), "SGD");
  EXPECT_EQ(changed.get_compile_config()["loss"], "categorical_hinge");
}

TEST_F(Fit, FrozenLayersStayAndTheOthersTrainOn) {
  history_of(fit_ + Words{"--epochs", "1", "--out", out_});
  const std::string tuned = folder_ / "tuned.keras";
  history_of(Words{"fit", out_, "--freeze", "*", "--unfreeze", "head", "--out", tuned} + on_table_);
  const auto kernel = [](const std::string& path, const std::string& layer) {
    return load_model(path).layer()->get_layer(layer)->get_weights()[0].to_vector();
  };
  EXPECT_EQ(kernel(tuned, "dense"), kernel(out_, "dense"));
  EXPECT_NE(kernel(tuned, "head"), kernel(out_, "head"));
  EXPECT_THAT(output_of({"summary", tuned}), HasSubstr("dense (EinsumDense, frozen)"));
}

TEST_F(Fit, EarlyStoppingKeepsAndPrintsTheBestEpoch) {
  // The opposite labels, on which the model only gets worse.
  const std::string opposite =
      folder_.write("opposite.csv", "a,b,sum,kind\n90,5,1950,low\n5,90,1950,high\n");
  const Words fit =
      fit_ + Words{"--validation-data", opposite, "--early-stopping", "2", "--out", out_};
  const Config losses = history_of(fit)["val_loss"];
  EXPECT_EQ(losses.items().size(), 3);
  EXPECT_NEAR(
      Config::from_json(output_of({"evaluate", out_, "--data", opposite, "--json"}))["loss"].real(),
      losses.items()[0].real(), 1e-6);
}

TEST_F(Fit, TheReportIsOnePageInWhichUsersTextStaysText) {
  const std::string page = folder_ / "run.html";
  folder_.write("table.csv", table(200, "<script>&\xc3\xa9"));
  output_of(fit_ + Words{"--epochs", "1", "--learning-rate", "1e-9", "--validation-split", "0.2",
                         "--seed", "1", "--report", page, "--tensorboard", folder_ / "logs"});
  EXPECT_THAT(
      read_file(page),
      AllOf(HasSubstr("<polyline"), HasSubstr("Confusion matrix"), HasSubstr("<small>row "),
            HasSubstr("the 40 validation samples"), HasSubstr("&#60;script&#62;&#38;\xc3\xa9"),
            Not(HasSubstr("<script")), Not(HasSubstr("href"))));
  EXPECT_FALSE(std::filesystem::is_empty(folder_ / "logs/validation"));

  output_of({"fit", "mlp", "--data", data_, "--target", "sum", "--epochs", "1", "--report", page,
             "--validation-split", "0"});
  EXPECT_THAT(read_file(page),
              AllOf(HasSubstr("Residuals"), HasSubstr("No samples were held out")));
  output_of({"fit", "mlp", "--data", pictures(), "--epochs", "0", "--report", page});
  EXPECT_THAT(read_file(page), HasSubstr("src='data:image/png;base64,iVBORw0KGgo"));
}

TEST_F(Fit, PlotAndSummaryShowFilesAndArchitectures) {
  const Words mlp = {"mlp", "--data", data_, "--target", "kind"};
  EXPECT_THAT(output_of(Words{"summary"} + mlp), HasSubstr("head (EinsumDense)"));
  output_of(fit_ + Words{"--epochs", "0", "--out", out_});
  output_of({"plot", out_, "--out", folder_ / "model.svg"});
  EXPECT_THAT(read_file(folder_ / "model.svg"), AllOf(HasSubstr("<svg "), HasSubstr(">head<")));
  EXPECT_EQ(output_of({"plot", out_}), read_file(folder_ / "model.svg"));
}

TEST_F(Fit, MistypedWordsGetSuggestions) {
  const std::pair<Words, std::string> cases[] = {
      {{"perdict"}, "\"predict\""},
      {{"fit", "mlp", "--dat", data_}, "\"--data\""},
      {fit_ + Words{"--learning_rate=1"}, "\"--learning-rate\""},
      {Words{"fit", "resnett"} + on_table_, "\"resnet\""},
      {fit_ + Words{"--optimizer", "adan"}, "\"Adam\""},
      {fit_ + Words{"--loss", "hubr"}, "uber\""},
      {fit_ + Words{"--metrics", "acuracy"}, "ccuracy\""},
      {fit_ + Words{"--freeze", "haed"}, "\"head\""}};
  for (const auto& [arguments, suggestion] : cases) {
    expect_refusal(run_cornu(arguments), {"Did you mean", suggestion});
  }
}

TEST_F(Fit, FlagsThatMakeNoSenseAreRefusedByName) {
  for (const Words& flags : {Words{"--early-stopping", "2", "--validation-split", "0"},
                             {"--monitor", "val_accuracy", "--validation-split", "0"},
                             {"--folds", "1"},
                             {"--folds", "3", "--validation-split", "0.1"},
                             {"--threshold", "2"},
                             {"--horizon", "2"},
                             {"--delimiter", "dash"},
                             {"--validation-split", "20"},
                             {"--validation-split", "0.1", "--validation-data", data_},
                             {"--learning-rate", "0"},
                             {"--freeze", "*"},
                             {"--epochs", "-1"},
                             {"--report", data_},
                             {"--checkpoint-dir", data_},
                             {"--out", data_}}) {
    expect_refusal(run_cornu(fit_ + flags), {flags[0]});
  }
  expect_refusal(run_cornu(fit_ + Words{"--device", "abacus"}), {"no device", "abacus"});
  expect_refusal(run_cornu({"predict", "mlp", "--data", data_}), {"cornu fit mlp"});
}

TEST_F(Fit, ColourIsForTerminalsWithoutNoColor) {
  const auto on_terminal = [] {
    const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    EXPECT_EQ(grantpt(terminal) | unlockpt(terminal), 0);
    Process({"nonsense"}, ptsname(terminal)).end();
    std::string text(1024, '\0');
    text.resize(std::max<ssize_t>(read(terminal, text.data(), text.size()), 0));
    close(terminal);
    return text;
  };
  setenv("TERM", "xterm", 1);
  setenv("NO_COLOR", "1", 1);
  EXPECT_THAT(on_terminal(), AllOf(HasSubstr("nonsense"), Not(HasSubstr("\x1b"))));
  unsetenv("NO_COLOR");
  EXPECT_THAT(on_terminal(), HasSubstr("\x1b["));
  EXPECT_THAT(run_cornu({"nonsense"}).err, Not(HasSubstr("\x1b")));
}

}  // namespace
}  // namespace cornu::testing
