#include <algorithm>

#include "cli/program.h"
#include "cornu/data/csv.h"
#include "cornu/data/numpy.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/activation.h"
#include "cornu/layers/dense.h"
#include "cornu/layers/sequential.h"
#include "cornu/models/model.h"
#include "support/expect.h"
#include "support/sanitizers.h"

namespace cornu::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using detail::concat;
using ::testing::AllOf;
using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// The class is "=big" where the weight is large, and otherwise follows the colour.
std::string fruit_table(int rows) {
  std::string text = "id,weight,colour,price,fruit\n";
  for (int i = 0; i < rows; ++i) {
    const char* const colour = i % 2 == 0 ? "red" : "green";
    const bool is_big = i % 3 == 0;
    text += concat(i, ',', (is_big ? 900.5 : 100.5) + i % 7, ',', colour, ',',
                   is_big ? 5000.5 : 1000.5, ',',
                   is_big       ? "=big"
                   : i % 2 == 0 ? "cherry"
                                : "lime",
                   '\n');
  }
  return text;
}

std::vector<std::string> cells_of(const CsvTable& table, const std::string& column) {
  std::vector<std::string> cells;
  for (std::int64_t row = 0; row < table.size(); ++row)
    cells.emplace_back(table.cell(row, table.column(column)));
  return cells;
}

class UsersData : public ::testing::Test {
 protected:
  /// Trains `model_`, and returns the notes.
  std::string fit(const std::string& from, const std::string& data,
                  std::vector<std::string> flags = {}) const {
    if (std::ranges::count(flags, "--epochs") == 0) flags.insert(flags.end(), {"--epochs", "30"});
    if (std::ranges::count(flags, "--validation-split") == 0)
      flags.insert(flags.end(), {"--validation-split", "0"});
    flags.insert(flags.begin(),
                 {"fit", from, "--data", data, "--out", model_, "--seed", "1", "--threads", "1"});
    const Outcome outcome = run_cornu(flags);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.err;
  }

  Outcome predict(const std::string& data) const {
    return run_cornu({"predict", model_, "--data", data});
  }

  CsvTable predictions(const std::string& data) const {
    const Outcome outcome = predict(data);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return CsvTable::from_text("output", outcome.out);
  }

  const TemporaryFolder folder_;
  const std::string model_ = folder_ / "model.keras";
  const std::string fruit_ =
      folder_.write("fruit.csv", fruit_table(300) + "300,,red,1,cherry\n301,1,red,1,\n");
  const std::string new_ =
      folder_.write("new.csv", "weight,colour\n903.5,red\n101,red\n102,green\n");
};

TEST_F(UsersData, ARowOfTotalsIsNoSample) {
  std::string table = "shop,size,sales\n";
  for (int i = 1; i <= 20; ++i)
    table += concat(i % 2 == 0 ? "north," : "south,", i, ',', i, ".5\n");
  EXPECT_THAT(
      fit("mlp", folder_.write("totals.csv", table + "Total,210,220\n"), {"--target", "sales"}),
      AllOf(HasSubstr("Left out row 22, which holds the totals"), HasSubstr("20 rows")));
  EXPECT_THAT(
      fit("mlp", folder_.write("large.csv", table + "north,210,7\n"), {"--target", "sales"}),
      HasSubstr("21 rows"));
}

TEST_F(UsersData, ATableGivesClassNamesAndProbabilities) {
  EXPECT_THAT(fit("mlp", fruit_, {"--target", "Fruit", "--ignore", "price"}),
              AllOf(HasSubstr("would keep: \"id\""), HasSubstr("Left out 1 row without a target"),
                    HasSubstr("301 rows."), HasSubstr("Numbers: \"weight\"."),
                    HasSubstr("Categories: \"colour\" (2)."), HasSubstr("fills in 1 empty cell")));
  const CsvTable table = predictions(new_);
  EXPECT_THAT(table.names(), ElementsAre("row", "fruit", "P(=big)", "P(cherry)", "P(lime)"));
  EXPECT_THAT(cells_of(table, "fruit"), ElementsAre("'=big", "cherry", "lime"));
  EXPECT_NEAR(table.numbers(2)[0] + table.numbers(3)[0] + table.numbers(4)[0], 1, 1e-5);

  const std::string untidy =
      "Fruit\r\n\r\nfruit; COLOUR ;Weight\r\n?;Red;903,5\r\nx;red ;101\r\n;GREEN;102\r\n";
  EXPECT_EQ(predict(folder_.write("untidy.csv", untidy)).out, predict(new_).out);

  const Outcome gaps = predict(folder_.write("gaps.csv", "weight,colour\nNA,red\n101,blue\n"));
  EXPECT_THAT(gaps.err,
              AllOf(HasSubstr("fills in 1 empty cell"), HasSubstr("count as empty: \"blue\"")));
  EXPECT_THAT(gaps.out, Not(HasSubstr("nan")));

  expect_refusal(predict(folder_.write("a.csv", "weight,hue\n1,red\n")),
                 {"a.csv", "no column \"colour\"", "\"hue\""});
  expect_refusal(predict(folder_.write("b.csv", "weight,colour\n1,red\nheavy,red\n")),
                 {"b.csv", "row 3, column 1", "heavy"});
  expect_refusal(run_cornu({"evaluate", model_, "--data",
                            folder_.write("c.csv", "weight,colour,fruit\n1,red,plum\n")}),
                 {"row 2, column 3", "no class \"plum\""});
  expect_refusal(run_cornu({"fit", "mlp", "--data", fruit_}), {"--target \"fruit\""});
}

TEST_F(UsersData, ARegressionGivesTheTargetsUnits) {
  fit("mlp", folder_.write("prices.csv", fruit_table(300)),
      {"--target", "price", "--ignore", "fruit"});
  EXPECT_THAT(predictions(new_).numbers(1),
              ElementsAre(DoubleNear(5000, 400), DoubleNear(1000, 400), DoubleNear(1000, 400)));
}

TEST_F(UsersData, AModelOfFormatVersion1ReadsItsColumns) {
  const Outcome outcome = run_cornu({"predict", "fixtures/version1/table.keras", "--data", new_});
  EXPECT_THAT(cells_of(CsvTable::from_text("output", outcome.out), "fruit"),
              ElementsAre("'=big", "cherry", "lime"));
}

TEST_F(UsersData, AModelFromElsewhereLearnsTheNamesOfItsColumnsAndClasses) {
  Model model(make<Sequential>({input({2}), make<Dense>({.units = 1, .activation = "sigmoid"})}));
  model.compile({.optimizer = "sgd", .loss = "binary_crossentropy"});
  model.save(folder_ / "theirs.keras");
  fit(folder_ / "theirs.keras", folder_.write("t.csv", "a,side,b\n-9,left,0\n9,right,0\n"),
      {"--target", "side"});
  EXPECT_THAT(cells_of(predictions(folder_.write("u.csv", "b,a\n0,9\n0,-9\n")), "side"),
              ElementsAre("right", "left"));
  expect_refusal(predict(folder_.write("v.csv", "a,b\n1,\n")),
                 {"row 2, column 2", "no layer that fills"});
}

TEST_F(UsersData, FoldersOfPicturesAndTextsGiveAClassForEachFile) {
  for (const char* name : {"pictures/many", "pictures/one", "texts/good", "texts/bad"})
    fs::create_directories(folder_ / name);
  fs::copy("fixtures/pictures", folder_ / "pictures/many");
  fs::copy("fixtures/pictures/rgb.png", folder_ / "pictures/one");
  folder_.write("pictures/one/notes.doc", "");
  EXPECT_THAT(fit("convnet", folder_ / "pictures", {"--epochs", "1", "--validation-split", "0.2"}),
              AllOf(HasSubstr("19 pictures, read at 16x24"), HasSubstr("notes.doc"),
                    HasSubstr("\"many\", \"one\"")));
  const CsvTable pictures = predictions(folder_ / "pictures");
  EXPECT_THAT(pictures.names(), ElementsAre("file", "class", "P(many)", "P(one)"));
  EXPECT_THAT(pictures.numbers(2), Each(DoubleNear(pictures.numbers(2)[0], 0.01)));

  for (int i = 0; i < 40; ++i) {
    folder_.write(concat("texts/good/", i, ".txt"), concat("Day ", i, " was GREAT!"));
    folder_.write(concat("texts/bad/", i, ".txt"), concat("Day ", i, " was awful."));
  }
  fit("lstm", folder_ / "texts");
  EXPECT_THAT(cells_of(predictions(folder_.write("one.txt", "day 99 was great!")), "class"),
              ElementsAre("good"));
}

TEST_F(UsersData, ArraysKeepTheirOwnLabels) {
  const Tensor signs = 2 * mod(arange(200), 2) - 1;
  save_npz(folder_ / "a.npz",
           Tree::dict({{"inputs", reshape(signs * 100, {200, 1})}, {"sign", signs}}));
  fit("mlp", folder_ / "a.npz", {"--target", "sign"});
  save_npz(folder_ / "b.npz", Tree::dict({{"x", tensor({{100}, {-100}})}}));
  EXPECT_THAT(cells_of(predictions(folder_ / "b.npz"), "class"), ElementsAre("1", "-1"));
}

TEST_F(UsersData, ALargeArrayStaysInItsFile) {
  SKIP_UNDER_SANITIZERS();
  constexpr int kRows = 1500;
  constexpr int kWidth = 50'000;  // 300 MB, which the file system need not store.
  const std::string header =
      concat("{'descr': '<f4', 'fortran_order': False, 'shape': (", kRows, ", ", kWidth, ")}\n");
  const std::string path = folder_.write(
      "x.npy", "\x93NUMPY\x01\x00"s + static_cast<char>(header.size()) + '\0' + header);
  fs::resize_file(path, fs::file_size(path) + sizeof(float) * kRows * kWidth);
  Model(make<Sequential>({input({kWidth}), make<Dense>({.units = 1})})).save(model_);
  const Outcome outcome = predict(path);
  EXPECT_EQ(std::ranges::count(outcome.out, '\n'), kRows + 1) << outcome.err;
  EXPECT_LT(outcome.peak_bytes, 150'000'000);
}

TEST_F(UsersData, PredictionsFromAFileKeepTheirBatches) {
  // Several megabytes, through a layer whose result shows which rows came together.
  constexpr int kRows = 1003;
  const Tensor x = sin(reshape(cast(arange(kRows * 1000), DType::float32), {kRows, 1000}));
  save_npz(folder_ / "x.npz", Tree::dict({{"x", x}}));
  Model model(
      make<Sequential>({input({1000}), make<Dense>({.units = 2}), make<Softmax>({.axis = 0})}));
  model.save(model_);
  const Tensor expected = model.predict(x, {.batch_size = 7});

  const auto predict_to = [&](const std::string& name) {
    const Outcome outcome = run_cornu({"predict", model_, "--data", folder_ / "x.npz",
                                       "--batch-size", "7", "--out", folder_ / name});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return folder_ / name;
  };
  EXPECT_THAT(numbers(load_npz(predict_to("y.npz"))["y0"]), elements_near(numbers(expected)));
  EXPECT_THAT(CsvTable::from_file(predict_to("y.csv")).numbers(0),
              elements_near(numbers(transpose(expected)[0])));
}

}  // namespace
}  // namespace cornu::testing
