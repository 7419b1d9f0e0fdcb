// Tables whose obvious reading gives a wrong result.

#include <algorithm>
#include <filesystem>
#include <functional>

#include "cli/program.h"
#include "cornu/data/csv.h"
#include "cornu/data/numpy.h"
#include "cornu/framework/ops.h"
#include "cornu/models/model.h"

namespace cornu::testing {
namespace {

namespace fs = std::filesystem;
using detail::concat;
using ::testing::AllOf;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

using Flags = std::vector<std::string>;

const Flags kBriefly = {"--validation-split", "0", "--epochs", "20"};

/// A number from 0 to 1 that does not follow the order of the rows.
double scattered(int row) { return row * 37 % 101 / 100.0; }

std::string two_digits(int number) { return concat(number / 10, number % 10); }

class Tables : public ::testing::Test {
 protected:
  std::string table(const std::string& header, int rows,
                    const std::function<std::string(int)>& row) {
    std::string text = header + '\n';
    for (int i = 0; i < rows; ++i) text += row(i) + '\n';
    return file(text);
  }

  std::string file(const std::string& text) {
    return folder_.write(concat(++files_, ".csv"), text);
  }

  static Outcome run(Flags words, const Flags& more = {}) {
    words.insert(words.end(), more.begin(), more.end());
    words.insert(words.end(), {"--threads", "1"});
    Outcome outcome = run_cornu(words);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome;
  }

  Outcome fit(const std::string& data, const Flags& flags = {}) const {
    return run(
        {"fit", "mlp", "--data", data, "--target", "y", "--out", model_, "--seed", "1", "--quiet"},
        flags);
  }

  std::string predict(const std::string& data) const {
    return run({"predict", model_, "--data", data}).out;
  }

  std::vector<double> estimates(const std::string& data) const {
    return CsvTable::from_text("output", predict(data)).numbers(1);
  }

  Config evaluate(const std::string& data, const Flags& flags = {}) const {
    return Config::from_json(run({"evaluate", model_, "--data", data, "--json"}, flags).out);
  }

  Config stored() const { return load_model(model_).metadata()["data"]; }

  /// The mean that the model subtracts from its one numeric input.
  double stored_mean() const {
    const Model model = load_model(model_);
    for (const Ref<Layer>& layer : model.layer()->layers()) {
      const Config mean = layer->get_config().get("mean");
      if (!mean.is_null()) return mean.items()[0].real();
    }
    return NAN;
  }

  const TemporaryFolder folder_;
  const std::string model_ = folder_ / "model.keras";
  int files_ = 0;
};

TEST_F(Tables, MetricsOfTwoClassesScoreTheSecond) {
  fit(table("x,y", 200,
            [](int i) { return concat(scattered(i), scattered(i) > 0.5 ? ",yes" : ",no"); }),
      {"--epochs", "2"});
  // One of three is found, beside one false alarm. The scores rank 8 of the 15 pairs rightly.
  const std::string test =
      file("x,y\n0.9,yes\n0.44,yes\n0.4,yes\n0.56,no\n0.47,no\n0.46,no\n0.42,no\n0.1,no\n");
  for (const Flags& loss : {Flags{}, Flags{"--loss", "categorical_crossentropy"}}) {
    Flags flags = loss;
    flags.insert(flags.end(), {"--metrics", "accuracy,auc,precision,recall"});
    const Config logs = evaluate(test, flags);
    EXPECT_NEAR(logs["accuracy"].real(), 5.0 / 8, 1e-6);
    EXPECT_NEAR(logs["precision"].real(), 1.0 / 2, 1e-6);
    EXPECT_NEAR(logs["recall"].real(), 1.0 / 3, 1e-6);
    EXPECT_NEAR(logs["auc"].real(), 8.0 / 15, 1e-6);
  }
  EXPECT_NEAR(evaluate(test, {"--metrics", "sparse_categorical_accuracy,recall", "--positive",
                              "no"})["recall"]
                  .real(),
              4.0 / 5, 1e-6);
  expect_refusal(run_cornu({"evaluate", model_, "--data", test, "--metrics", "true_positives"}),
                 {"true_positives", "two classes"});

  fit(test, {"--metrics", "recall", "--epochs", "1", "--positive", "no"});
  EXPECT_EQ(stored()["threshold"]["positive"], "no");
  fit(test, {"--metrics", "recall", "--epochs", "1"});
  EXPECT_THAT(load_model(model_).get_compile_config().to_json(), HasSubstr("\"class_id\": 1"));
}

TEST_F(Tables, TheModelRemembersTheDecimalMarkAndTheOrderOfDates) {
  fit(table("income\ty", 200,
            [](int i) { return concat(1 + i % 9, ".000,50\t", 100.5 + i % 9 * 100); }),
      kBriefly);
  EXPECT_THAT(estimates(file("income\tnote\n5.000\ta\n")), ElementsAre(DoubleNear(500, 20)));
  // A file that shows its own mark is read by that, and one from another program is in doubt.
  EXPECT_THAT(estimates(file("income\tnote\n5000.5\ta\n")), ElementsAre(DoubleNear(500, 20)));
  expect_refusal(run_cornu({"predict", model_, "--data", file("income,note\n5.000,a\n")}),
                 {"could be 5 or 5000"});
  expect_refusal(run_cornu({"predict", model_, "--data", file("income\tnote\n5.000\t1.2\n")}),
                 {"could be 5 or 5000"});

  fit(table("day,y", 200,
            [](int i) { return concat(1 + i % 12, '/', 1 + i % 28, "/2024,", i % 12 + 0.5); }),
      kBriefly);
  EXPECT_THAT(estimates(file("day,note\n2/11/2024,a\n")), ElementsAre(DoubleNear(1.5, 1)));
}

TEST_F(Tables, NothingIsLearntFromHeldOutRows) {
  const Flags last_half = {"--validation-split", "0.5", "--no-shuffle", "--epochs", "1"};
  fit(table("x,town,y", 40, [](int i) { return concat(i, ",t", i / 10, ',', i, ".5"); }),
      last_half);
  EXPECT_EQ(stored_mean(), 9.5);
  EXPECT_EQ(stored()["columns"].items()[1]["vocabulary"], Config::list({"t0", "t1"}));

  const Tensor x = reshape(arange(40, DType::float32), {40, 1});
  save_npz(folder_ / "t.npz", Tree::dict({{"x", x}, {"y", x + 0.5}}));
  fit(folder_ / "t.npz", {"--validation-split", "0.5", "--epochs", "1"});
  EXPECT_EQ(stored_mean(), 9.5);
}

TEST_F(Tables, ATableInTimeOrderIsValidatedOnItsLatestRows) {
  for (const bool is_rising : {true, false}) {
    const std::string data = table("day,y", 28, [&](int i) {
      return concat("1970-01-", two_digits(is_rising ? 1 + i : 28 - i), ',', scattered(i));
    });
    EXPECT_THAT(fit(data, {"--validation-split", "0.25", "--epochs", "1"}).err,
                HasSubstr("validation takes the latest"));
    EXPECT_EQ(stored_mean(), 10);  // That of the days 0 to 20.
  }
}

TEST_F(Tables, SeveralSeriesAreEachValidatedOnTheirLatestYears) {
  fit(table("shop,year,y", 40,
            [](int i) { return concat(i < 20 ? "a," : "b,", 2001 + i % 20, ',', scattered(i)); }),
      {"--validation-split", "0.25", "--epochs", "1"});
  EXPECT_EQ(stored_mean(), 2008);
}

TEST_F(Tables, SamplesMaySayTotal) {
  const std::string data = table(
      "year,kind,y", 400, [](int i) { return concat("2023,total hip,", 1 + 3 * scattered(i)); });
  EXPECT_THAT(fit(data, {"--epochs", "1"}).err,
              AllOf(HasSubstr("400 rows."), Not(HasSubstr("totals"))));
}

TEST_F(Tables, OneNumberIsOneLabelHoweverItsZerosAreWritten) {
  const Flags rows = {"2.50,0", "1.00,1", "2.50,0.00", "1.00,1.00"};
  fit(table("size,y", 40, [&](int i) { return rows[i % 4]; }),
      {"--categories", "size", "--epochs", "10"});
  EXPECT_EQ(stored()["classes"], Config::list({"0", "1"}));
  EXPECT_THAT(estimates(file("size,note\n2.5,a\n1,a\n")), ElementsAre(0, 1));
}

TEST_F(Tables, CountersAndNumericIdsAreNoFeatures) {
  const std::string data =
      table("instant,CustomerID,Order No.,PID,paid,day,Reynolds number,y", 40, [](int i) {
        return concat(1 + i * 4 / 3, ',', 900 + i * 7 % 41, ',', 5000 - 3 * i, ',', 77 * i, ',',
                      91 * i, ',', 1 + i, ',', 500 + i * 7 % 41, ',', scattered(i));
      });
  EXPECT_THAT(fit(data, {"--epochs", "1"}).err,
              AllOf(HasSubstr("keep: \"instant\", \"CustomerID\", \"Order No.\", \"PID\"."),
                    HasSubstr("Numbers: \"paid\", \"day\", \"Reynolds number\".")));
  EXPECT_THAT(fit(data, {"--epochs", "1", "--numbers", "instant"}).err,
              HasSubstr("Numbers: \"instant\""));
}

TEST_F(Tables, SubtotalsAreNoSamples) {
  const std::string data = file(
      "shop,price,y\nn,3,1.5\nn,4,2.5\nn Total,3.5,4\ns,5,1\ns,6,2\ns,7,4\nSubtotal,6,7\n"
      "Total Wine,9,30\nGrand total,,41\n");
  EXPECT_THAT(fit(data, {"--epochs", "1"}).err,
              AllOf(HasSubstr("Left out row 4, which holds the totals of other rows, and 2 more"),
                    HasSubstr("6 rows."), Not(HasSubstr("Subtotal"))));
}

TEST_F(Tables, ARowOfTotalsIsNoClass) {
  fit(file("x,y\n1,a\n2,b\n3,a\n4,b\n10,Total\n"), {"--epochs", "1"});
  EXPECT_EQ(stored()["classes"], Config::list({"a", "b"}));
}

TEST_F(Tables, CodesKeepTheirSpelling) {
  const Flags codes = {"1.1", "1.10", "01.1", "007"};
  const std::string data =
      table("code,y", 80, [&](int i) { return codes[i % 4] + ',' + codes[i % 4]; });
  fit(data, {"--categories", "code", "--task", "classification", "--epochs", "10"});
  const CsvTable output = CsvTable::from_text("output", predict(data));
  for (int row = 0; row < 4; ++row) EXPECT_EQ(output.cell(row, 1), codes[row]);
}

TEST_F(Tables, NaIsAClassAmongCodesOrOnRequest) {
  const auto classes = [&](const Flags& names, Flags flags) {
    flags.insert(flags.end(), {"--epochs", "1"});
    fit(table("x,y", 30, [&](int i) { return concat(scattered(i), ',', names[i % 3]); }), flags);
    return stored()["classes"];
  };
  EXPECT_EQ(classes({"red", "NA", "blue"}, {}), Config::list({"blue", "red"}));
  EXPECT_EQ(classes({"EU", "NA", "AS"}, {"--na", "missing"}), Config::list({"AS", "EU"}));
  EXPECT_EQ(classes({"EMEA", "NA", "APAC"}, {"--na", "label"}),
            Config::list({"APAC", "EMEA", "NA"}));
  EXPECT_EQ(classes({"EU", "NA", "AS"}, {}), Config::list({"AS", "EU", "NA"}));
  EXPECT_THAT(run({"evaluate", model_, "--data", file("x,y\n1,NA\n")}).err,
              Not(HasSubstr("Left out")));
}

TEST_F(Tables, AClassThatTrainingNeverSawIsAMistake) {
  fit(table("x,y", 100, [](int i) { return i % 2 == 0 ? "-1,low" : "1,high"; }), kBriefly);
  EXPECT_NEAR(evaluate(file("x,y\n-1,low\n0,middle\n1,high\n1,high\n"))["accuracy"].real(), 0.75,
              1e-6);
}

TEST_F(Tables, SecondsStayApart) {
  const std::string times = table(
      "when,y", 60, [](int i) { return concat("2024-05-01T08:00:", two_digits(i), ',', i, ".5"); });
  const std::string stamps =
      table("when,y", 60, [](int i) { return concat(1714550400 + i, ',', i, ".5"); });
  for (const std::string& data : {times, stamps}) {
    fit(data);
    const std::vector<double> found = estimates(data);
    EXPECT_THAT((std::vector{found[10], found[50]}),
                ElementsAre(DoubleNear(10.5, 2), DoubleNear(50.5, 2)));
  }
}

TEST_F(Tables, EachRowGetsALineWithItsId) {
  fit(table("a,b,y", 40, [](int i) { return concat(scattered(i), ",1,", i, ".5"); }),
      {"--epochs", "1"});
  const std::string gap = file("a,b\n1,1\n,\n2,1\n\n");
  EXPECT_THAT(predict(gap), ::testing::MatchesRegex("row,y\n1,[^\n]+\n2,\n3,[^\n]+\n"));
  EXPECT_THAT(predict(file("a,store_id,Order ID,b\n1,3,007,1\n,,,\n2,3,A9,1\n")),
              ::testing::MatchesRegex("Order ID,y\n007,[^\n]+\n,\nA9,[^\n]+\n"));

  run({"predict", model_, "--data", gap, "--out", folder_ / "y.npz"});
  const Tensor y = load_npz(folder_ / "y.npz")["y0"];
  EXPECT_THAT(isnan(y).to_vector<float>(), ElementsAre(0, 1, 0));
}

TEST_F(Tables, PredictionsReplaceOnlyPredictions) {
  const std::string data =
      table("a,y", 40, [](int i) { return concat(scattered(i), ',', i, ".5"); });
  const std::string before = read_file(data);
  fit(data, {"--epochs", "1"});
  const Flags to = {"predict", model_, "--data", file("a,b\n1,1\n"), "--out"};
  const auto refused = [&](const std::string& path) {
    Flags words = to;
    words.push_back(path);
    expect_refusal(run_cornu(words), {path, "--overwrite"});
  };
  refused(data);
  EXPECT_EQ(read_file(data), before);
  save_npz(folder_ / "x.npz", Tree::dict({{"x", ones({2})}}));
  refused(folder_ / "x.npz");

  for (const char* name : {"out.csv", "out.csv", "out.npz", "out.npz"}) run(to, {folder_ / name});
  run(to, {data, "--overwrite"});
  EXPECT_EQ(read_file(data), read_file(folder_ / "out.csv"));
}

// Each folder has a run on `codes.csv` that was made in one format version, and its predictions.
// That of version 1 has its model too.
TEST_F(Tables, ModelsAndRunsOfEachFormatVersionGoOn) {
  const fs::path fixtures = "fixtures/table_runs";
  const std::string data = fixtures / "codes.csv";
  const auto expect_predictions_of = [&](const std::string& version, const std::string& model) {
    const CsvTable expected = CsvTable::from_file(fixtures / version / "predictions.csv");
    const CsvTable found =
        CsvTable::from_text("output", run({"predict", model, "--data", data}).out);
    EXPECT_THAT(
        found.numbers(found.column("P(yes)")),
        ::testing::Pointwise(DoubleNear(1e-5), expected.numbers(expected.column("P(yes)"))));
  };
  expect_predictions_of("version1", fixtures / "version1/model.keras");

  const std::pair<std::string, Flags> runs[] = {
      {"version1",
       {"--validation-split", "0.25", "--loss", "categorical_crossentropy", "--metrics", "auc"}},
      {"version2", {"--validation-split", "0", "--optimizer", "sgd"}}};
  for (auto [version, flags] : runs) {
    SCOPED_TRACE(version);
    fs::copy(fixtures / version / "run", folder_ / version);
    flags.insert(flags.end(),
                 {"--categories", "code", "--epochs", "2", "--checkpoint-dir", folder_ / version});
    fit(data, flags);
    expect_predictions_of(version, model_);
  }
}

}  // namespace
}  // namespace cornu::testing
