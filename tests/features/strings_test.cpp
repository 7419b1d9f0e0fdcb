// Models that take strings. tests/keras/strings.py has Keras judge many more.

#include "cornu/layers/strings.h"

#include <filesystem>

#include "cornu/framework/ops.h"
#include "cornu/layers/basic.h"
#include "cornu/layers/registry.h"
#include "cornu/layers/sequential.h"
#include "features/tables.h"

namespace cornu::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Strings : public EncodedTables {
 protected:
  /// What `layer` makes of a batch of texts.
  static Tensor outputs_of(const Ref<Layer>& layer, const std::vector<std::string>& texts) {
    const Model model(make<Sequential>({string_input(), layer}));
    std::vector<Row> rows;
    rows.reserve(texts.size());
    for (const std::string& text : texts) rows.push_back({{"any", text}});
    return model.predict_on_batch(Encoder(model).encode(rows));
  }

  static std::string refusal_of(const std::string& class_name, const std::string& config) {
    return message_of<Error>([&] {
      deserialize_layer(
          Config::dict({{"class_name", class_name}, {"config", Config::from_json(config)}}));
    });
  }

  /// On the table whose targets are Keras's predictions.
  double loss_of(Model model) {
    const Samples samples =
        Encoder(model).read("fixtures/strings/table.csv", noting({.target = {"y"}}));
    return model.evaluate(samples.batches(3))["loss"];
  }
};

TEST_F(Strings, AFileOfKerasPredictsAsKerasDidAndSoDoItsCopies) {
  const Model model = load_model("fixtures/strings/keras.keras");
  EXPECT_LT(loss_of(load_model("fixtures/strings/keras.keras")), 1e-10);
  EXPECT_THAT(notes_, HasSubstr("The input \"text\" takes \"review\""));
  for (const char* name : {"copy.keras", "copy.h5"}) {
    const std::string path = folder_ / name;
    model.save(path);
    EXPECT_LT(loss_of(load_model(path)), 1e-10) << name;
  }
  Model clone(model.layer()->clone());
  clone.compile({.optimizer = "sgd", .loss = "mse"});
  EXPECT_LT(loss_of(std::move(clone)), 1e-10);
}

TEST_F(Strings, AFittedModelKnowsItsColumns) {
  const Model model = load_model("fixtures/strings/version2.keras");
  const Encoder encoder(model);
  EXPECT_EQ(encoder.columns().at(0).name, "review");
  const Row row = {{"review", "Bad food"}, {"author", "Ann"}, {"town", "Zürich"}, {"code", -3}};
  EXPECT_NEAR(encoder.predict(model, row)["y"],
              encoder.predict_all(model, "fixtures/strings/table.csv").at(1)["y"], 1e-6);
  EXPECT_THAT(message_of<Error>([&] { encoder.encode({&row, 1}); }), HasSubstr("encode_inputs"));
  EXPECT_THAT(message_of<Error>(
                  [&] { encoder.predict(model, {{"review", ""}, {"town", ""}, {"code", 0.5}}); }),
              HasSubstr("\"code\": expected a whole number"));
  EXPECT_THAT(
      message_of<Error>([&] { encoder.predict(model, {{"a", "x"}, {"b", "y"}, {"code", 1}}); }),
      HasSubstr("Give a column that name"));
}

TEST_F(Strings, TextsArePaddedToTheLongestOfTheirBatch) {
  const Tensor ids =
      outputs_of(make<TextVectorization>({.vocabulary = {"a", "b"}}), {"B, a z", "", " a "});
  EXPECT_EQ(ids.shape(), Shape({3, 3}));
  EXPECT_THAT(ids.to_vector<int>(), ElementsAre(3, 2, 1, 0, 0, 0, 2, 0, 0));
}

TEST_F(Strings, ALookupTakesStringsAsTheyAre) {
  EXPECT_THAT(outputs_of(make<StringLookup>({.mask_token = "", .vocabulary = {"a", "NA"}}),
                         {"a", "A", " a", "", "NA"})
                  .to_vector<int>(),
              ElementsAre(2, 1, 1, 0, 3));
  EXPECT_THAT(message_of<Error>([] {
                outputs_of(make<StringLookup>({.num_oov_indices = 0, .vocabulary = {"a"}}), {"b"});
              }),
              HasSubstr("\"b\" is not in the vocabulary"));
}

TEST_F(Strings, AFolderOfTextsTrains) {
  const std::filesystem::path root = folder_ / "texts";
  for (const std::string mood : {"bad", "good"}) {
    std::filesystem::create_directories(root / mood);
    folder_.write("texts/" + mood + "/1.txt", "It was " + mood);
    folder_.write("texts/" + mood + "/2.txt", mood + ", and really very " + mood + '!');
  }
  Model model(make<Sequential>(
      {string_input({}),
       make<TextVectorization>({.output_mode = "count", .vocabulary = {"good", "bad"}}),
       make<Dense>({.units = 2, .activation = "softmax"})}));
  model.compile({.optimizer = "sgd", .loss = "sparse_categorical_crossentropy"});
  Encoder encoder(model);
  model.fit(encoder.fit(root.string(), noting()).training.batches(1, /*shuffle=*/true),
            {.epochs = 200});
  EXPECT_EQ(encoder.predict(model, {{"text", "Good."}}).label, "good");
  EXPECT_EQ(encoder.predict(model, {{"text", "Bad."}}).label, "bad");
}

TEST_F(Strings, OnlyItsOwnEncoderFeedsAModel) {
  const auto model_of = [](const char* token) {
    return Model(make<Sequential>({string_input(), make<StringLookup>({.vocabulary = {token}})}));
  };
  const Model model = model_of("a");
  const Row row = {{"text", "a"}};
  EXPECT_THAT(
      message_of<Error>([&] { model.predict_on_batch(Encoder(model_of("b")).encode({&row, 1})); }),
      HasSubstr("not encoded for this model"));
  EXPECT_THAT(message_of<Error>([&] { model.predict_on_batch(ones({1, 1})); }),
              HasSubstr("Encoder(model)"));
}

TEST_F(Strings, WhatCannotBeDoneIsRefusedByName) {
  EXPECT_THAT(message_of<Error>([] { make<Flatten>()(string_input()); }),
              HasSubstr("it is given strings"));
  EXPECT_THAT(refusal_of("StringLookup", R"({"invert": true})"), HasSubstr("`invert`"));
  EXPECT_THAT(refusal_of("StringLookup", R"({"vocabulary": "a.txt"})"),
              HasSubstr("path of a file"));
  EXPECT_THAT(refusal_of("StringLookup", R"({"vocabulary": ["a", "a"]})"), HasSubstr("only once"));
  EXPECT_THAT(refusal_of("TextVectorization", R"({"split": {"config": "mine"}})"),
              HasSubstr("`split` is Python code"));
  EXPECT_THAT(refusal_of("TextVectorization", R"({"vocabulary": ["a"], "ngrams": 9999999999})"),
              HasSubstr("`ngrams`"));
}

}  // namespace
}  // namespace cornu::testing
