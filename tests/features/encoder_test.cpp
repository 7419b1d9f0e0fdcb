#include "cornu/framework/ops.h"
#include "features/tables.h"

namespace cornu::testing {
namespace {

using detail::concat;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

using Encoding = EncodedTables;

TEST_F(Encoding, NamedValuesAndFilesGiveTheSameNamedAnswers) {
  const TrainingData data = fit(table("id;income;rooms;town;y", 60, [](int i) {
    return concat(i, ';', 1 + i % 9, ".000,50;", i % 4, i % 2 == 0 ? ";Bern;" : ";Chur;",
                  i % 3 == 0 ? "yes" : "no");
  }));
  model_for(data.description).save(folder_ / "model.keras");
  const Model model = load_model(folder_ / "model.keras");
  const Encoder encoder(model);
  EXPECT_THAT(encoder.classes(), ElementsAre("no", "yes"));
  EXPECT_THAT(encoder.targets(), ElementsAre("y"));

  const std::vector<Answer> answers = encoder.predict_all(
      model, file("town;id;rooms;income\nChur;a7;2;5.000\n;;;\nBern;b2;;1.234,5\n"), noting());
  ASSERT_EQ(answers.size(), 3);
  EXPECT_EQ(answers[2].id, "b2");
  EXPECT_TRUE(answers[1].values.empty());
  EXPECT_EQ(answers[0].label, answers[0]["yes"] > 0.5 ? "yes" : "no");
  EXPECT_NEAR(answers[0]["yes"] + answers[0]["no"], 1, 1e-6);
  EXPECT_THROW(answers[0]["maybe"], NotFoundError);

  const auto yes = [&](const Row& row) { return encoder.predict(model, row, noting())["yes"]; };
  EXPECT_NEAR(yes({{"income", 5000}, {"rooms", 2}, {"town", "chur"}}), answers[0]["yes"], 1e-6);
  EXPECT_NEAR(yes({{"Income", "5.000"}, {"rooms", "2"}, {"town", "Chur"}}), answers[0]["yes"],
              1e-6);
  EXPECT_NEAR(yes({{"income", 1234.5}, {"rooms", {}}, {"town", "Bern"}}), answers[2]["yes"], 1e-6);
  EXPECT_THAT(message_of<FileError>([&] { yes({{"income", 1}}); }),
              HasSubstr("no columns \"rooms\", \"town\""));
}

TEST_F(Encoding, ANumberIsNeverReadByTheTablesDecimalMarkOrUnit) {
  fit(table("a;share;code;y", 40,
            [](int i) { return concat(i, ",5;", i, "%;00", i % 2 + 7, ';', i, ",5"); }));
  EXPECT_THAT(encoded({{"a", 1.234}, {"share", 12}, {"code", 8}}), ElementsAre(1.234F, 12, 2));
  EXPECT_THAT(encoded({{"a", "1.234"}, {"share", "12%"}, {"code", "007"}}),
              ElementsAre(1234, 12, 1));
}

TEST_F(Encoding, AThresholdTravelsWithTheModel) {
  const TrainingData data = fit(
      table("x,y", 30, [](int i) { return concat(scattered(i), i % 2 == 0 ? ",ill" : ",well"); }));
  const Tensor outputs = tensor({{0.3, 0.7}, {0.1, 0.9}});
  EXPECT_EQ(encoder_.decode(outputs)[0].label, "well");
  encoder_.set_threshold({"ill", 0.2});
  const std::vector<Answer> answers = Encoder(model_for(data.description)).decode(outputs);
  EXPECT_THAT((std::vector{answers[0].label, answers[1].label}), ElementsAre("ill", "well"));
  EXPECT_THROW(encoder_.set_threshold({"dead", 0.2}), ValueError);
  EXPECT_THROW(encoder_.set_threshold({"ill", 20}), ValueError);
}

TEST_F(Encoding, AValueFarOutsideTheTrainingRangeIsClippedAndReported) {
  const Model model = model_for(fit(table("area,bonus,y", 101, [](int i) {
                                  return concat(100 * scattered(i), ",0,", i, ".5");
                                })).description);
  const auto y = [&](double area, double bonus) {
    return encoder_.predict(model, {{"area", area}, {"bonus", bonus}}, noting())["y"];
  };
  EXPECT_NE(y(105, 0), y(100, 0));
  EXPECT_EQ(notes_, "");
  EXPECT_EQ(y(111, 0), y(1e6, 0));
  EXPECT_EQ(y(50, 0), y(50, 5000));
  y(-500, 5000);
  EXPECT_THAT(notes_, AllOf(HasSubstr("\"area\", the model clips 1 value"),
                            HasSubstr("range of 0 to 100, such as -500"), HasSubstr("\"bonus\"")));
}

TEST_F(Encoding, TheFirstTablesEncodingReadsAShortLaterOne) {
  const std::string moscow = "\xcc\xee\xf1\xea\xe2\xe0";
  fit({table("town,y", 20,
             [&](int i) { return concat(i % 4 == 0 ? "\xe4" : moscow, ',', i, ".5"); }),
       {.encoding = "CP1251"}});
  EXPECT_THAT(inputs_of(encoder_.read_inputs(file("town,x\n\xe4,1\n"), noting())), ElementsAre(2));
}

TEST_F(Encoding, TextsAreEncodedFromFilesAndFromStrings) {
  for (const std::string mood : {"good", "bad"}) {
    std::filesystem::create_directories(folder_ / mood);
    for (const char* name : {"/1.txt", "/2.txt"}) folder_.write(mood + name, "so " + mood);
  }
  encoder_.fit(folder_.path(), noting());
  EXPECT_THAT(encoded({{"text", "So GOOD"}}), ElementsAre(2, 4));
  EXPECT_THAT(inputs_of(encoder_.read_inputs(folder_ / "bad/1.txt", noting())), ElementsAre(2, 3));
}

// One dense layer on a table with every kind of column.
TEST_F(Encoding, AnEncoderOfFormatVersion2ReadsAsItDid) {
  const std::string path = "fixtures/version2/table.keras";
  const Row row = {{"when", "02/03/21 06:00"},
                   {"share", "1.250%"},
                   {"dose", "unknown"},
                   {"town", "Chur"},
                   {"remark", "It was good"}};
  const Model model = load_model(path);
  encoder_ = Encoder(model);
  EXPECT_THAT(encoded(row),
              ElementsAre(18688.25, 1250, ::testing::IsNan(), 6, 1, 60, 2, 1, 2, 4, 0, 0));
  EXPECT_NEAR(encoder_.predict(model, row, noting())["yes"], 0.7745027, 1e-5);
}

TEST_F(Encoding, WhatItCannotDoIsRefused) {
  const std::string data =
      table("x,y", 30, [](int i) { return concat(scattered(i), ',', i, ".5"); });
  EXPECT_THROW(Encoder().read(data), UsageError);
  EXPECT_THAT(message_of<ValueError>([&] { fit(data, {.horizon = 2}); }), HasSubstr("--horizon"));
  EXPECT_THAT(message_of<ValueError>([&] { fit(data, {.image_size = "8"}); }),
              HasSubstr("--image-size"));
  fit(data);
  EXPECT_THAT(message_of<ValueError>([&] { encoder_.fit(data, noting({.categories = {"x"}})); }),
              HasSubstr("--categories cannot change"));
  EXPECT_THAT(message_of<ValueError>([&] { encoder_.fit(data, noting({.window = 3})); }),
              HasSubstr("--window"));
}

}  // namespace
}  // namespace cornu::testing
