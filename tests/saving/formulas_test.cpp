// Layers, losses and metrics whose formula depends on the release of Keras that wrote the file.

#include <algorithm>

#include "cornu/cornu.h"
#include "cornu/io/hdf5.h"
#include "cornu/io/zip.h"
#include "support/expect.h"
#include "support/files.h"
#include "support/keras_fixtures.h"

namespace cornu::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class FormulasInFiles : public ::testing::Test {
 protected:
  /// The file that `model` saves, as if Keras 3's `version` had written it. `edit` may change its
  /// config.
  Model as_from(const std::string& version, const Model& model, void (*edit)(Config&) = nullptr) {
    const io::ZipReader archive = saved(model);
    Config config = Config::from_json(archive.read("config.json").text());
    config.erase("written_by");
    if (edit != nullptr) edit(config);
    const std::string json = config.to_json();
    const std::string metadata = Config::dict({{"keras_version", version}}).to_json();
    const io::Bytes weights = archive.read("model.weights.h5");
    const io::ZipMember members[] = {{"metadata.json", {std::as_bytes(std::span(metadata))}},
                                     {"config.json", {std::as_bytes(std::span(json))}},
                                     {"model.weights.h5", {weights.span()}}};
    io::write_zip(folder_ / "old.keras", members);
    return load_model(folder_ / "old.keras");
  }

  /// A model of tf_keras 2.22 that is one `layer`, given as JSON, on samples of `shape`.
  static Model from_tf_keras(const std::string& layer, const Shape& shape) {
    Config described = Config::from_json(layer);
    described.find("config")->set("batch_input_shape", to_config(Shape{Shape::unknown} + shape));
    const Config config = Config::dict({{"name", "old"}, {"layers", Config::list({described})}});
    const std::string json =
        Config::dict(
            {{"class_name", "Sequential"}, {"config", config}, {"keras_version", "2.22.0"}})
            .to_json();
    return load_model(std::as_bytes(std::span(json)));
  }

  io::ZipReader saved(const Model& model) {
    model.save(folder_ / "saved.keras");
    return io::ZipReader(io::Bytes::from_file(folder_ / "saved.keras"));
  }

  Model reloaded(const Model& model) {
    saved(model);
    return load_model(folder_ / "saved.keras");
  }

  /// The config that Keras reads from the file that `model` saves.
  std::string seen_by_keras(const Model& model) {
    Config config = Config::from_json(saved(model).read("config.json").text());
    drop_originals(config);
    return config.to_json();
  }

  std::string seen_by_keras2(const Model& model) {
    model.save(folder_ / "saved.h5", {.keras_version = 2});
    Config config = Config::from_json(
        *io::Hdf5Reader(io::Bytes::from_file(folder_ / "saved.h5")).text("", "model_config"));
    drop_originals(config);
    return config.to_json();
  }

  const TemporaryFolder folder_;
  const Warnings warnings_;

 private:
  static void drop_originals(Config& config) {
    if (config.is_list()) std::ranges::for_each(config.items(), drop_originals);
    if (!config.is_dict()) return;
    config.erase("cornu_object");
    for (const auto& entry : config.entries()) drop_originals(*config.find(entry.first));
  }
};

Model model_of(const Ref<Layer>& layer, const Shape& shape) {
  return Model(make<Sequential>({input(shape), layer}));
}

TEST_F(FormulasInFiles, SparsemaxChangedInKeras316) {
  const Model made = model_of(make<Activation>({"sparsemax"}), {3});
  const Tensor x = tensor({{1.0, 0.5, -2.0}});
  EXPECT_TRUE(near(as_from("3.16.0", made).predict(x), tensor({{0.75, 0.25, 0.0}})));
  Model old = as_from("3.15.1", made);
  EXPECT_TRUE(near(old.predict(x), tensor({{0.25, 0.0, 0.0}})));
  EXPECT_EQ(warnings_.text(), "");

  EXPECT_TRUE(near(reloaded(old).predict(x), tensor({{0.25, 0.0, 0.0}})));
  EXPECT_THAT(seen_by_keras(old), HasSubstr("\"sparsemax\""));
  EXPECT_THAT(warnings_.text(), HasSubstr("Keras 3.16.0 has another formula for Activation"));
}

TEST_F(FormulasInFiles, TverskyAndAdjustedR2ChangedInKeras316) {
  Model made = model_of(make<Identity>(), {2});
  made.compile({.optimizer = "sgd",
                .loss = make<Tversky>({.alpha = 0.25, .beta = 1.5}),
                .metrics = {make<R2Score>({.num_regressors = 1})}});
  // Three hits, two false positives and one false negative. The columns' R2 are -1 and 0.
  const Tensor x = tensor({{1.0, 1.0}, {1.0, 1.0}, {1.0, 0.0}, {0.0, 0.0}});
  const Tensor y = tensor({{1.0, 1.0}, {1.0, 0.0}, {0.0, 0.0}, {0.0, 1.0}});
  const auto expect_logs = [&](Model model, double loss, double r2) {
    Logs logs = model.evaluate(x, y);
    EXPECT_NEAR(logs["loss"], loss, 1e-6);
    EXPECT_NEAR(logs["r2_score"], r2, 1e-6);
  };
  expect_logs(as_from("3.16.0", made), 1 - 3 / 5.0, 1 - 1.5 * 3 / 2);
  expect_logs(as_from("3.15.1", made), 1 - 3 / 6.25, 1 - 1.5 * 7 / 6);
  expect_logs(reloaded(as_from("3.15.1", made)), 1 - 3 / 6.25, 1 - 1.5 * 7 / 6);
  EXPECT_THAT(seen_by_keras(as_from("3.15.1", made)),
              AllOf(HasSubstr("\"alpha\": 0.25"), Not(HasSubstr("swap")),
                    Not(HasSubstr("count_elements"))));
}

TEST_F(FormulasInFiles, AQueryThatSeesNoKeyGotTheMeanBeforeKeras316) {
  const Tensor steps = input({2, 1});
  const Tensor masked = make<Masking>({.mask_value = 7})(steps);
  const Model made(
      make<Network>(steps, make<Attention>()({steps, masked}, {.use_causal_mask = true})));
  const Tensor x = tensor({{{7.0}, {3.0}}});
  EXPECT_TRUE(near(as_from("3.16.0", made).predict(x), tensor({{{0.0}, {3.0}}})));
  EXPECT_TRUE(near(reloaded(as_from("3.15.1", made)).predict(x), tensor({{{1.5}, {3.0}}})));
  EXPECT_THAT(seen_by_keras(as_from("3.15.1", made)), Not(HasSubstr("mask_mode")));
}

TEST_F(FormulasInFiles, RobustMaskingOfTfKerasIsAMaskMode) {
  for (const std::string robust : {"false", "true"}) {
    const Model model = from_tf_keras(
        R"({"class_name": "Softmax", "config": {"name": "s", "trainable": true, "axis": -1, "robust_masking": )" +
            robust + "}}",
        {3});
    EXPECT_EQ(model.layer()->get_layer("s").as<Softmax>()->options().mask_mode,
              robust == "true" ? "replace" : "add");
    const std::string written = seen_by_keras2(model);
    EXPECT_EQ(written.find("robust_masking") != std::string::npos, robust == "true");
    EXPECT_THAT(written, Not(HasSubstr("mask_mode")));
  }
}

TEST_F(FormulasInFiles, ACropResizesWhereItsKerasDid) {
  const Tensor x = reshape(arange(24, DType::float32), {1, 4, 6, 1});
  const Tensor fitted = tensor({{{{4.5}, {6.5}}, {{16.5}, {18.5}}}});
  Model old = from_tf_keras(
      R"({"class_name": "RandomCrop", "config": {"name": "crop", "height": 2, "width": 2, "rng_type": "stateful"}})",
      {4, 6, 1});
  EXPECT_TRUE(near(old.predict(x), fitted));
  EXPECT_TRUE(near(reloaded(old).predict(x), fitted));
  EXPECT_THAT(seen_by_keras2(old), Not(HasSubstr("Resizing")));
  EXPECT_THAT(seen_by_keras(old), HasSubstr("Resizing"));

  const Model plain = model_of(
      make<RandomCrop>({.height = 2, .width = 2, .resize_at_inference = false}), {4, 6, 1});
  EXPECT_THAT(seen_by_keras(plain), AllOf(Not(HasSubstr("Resizing")), Not(HasSubstr("resize_at"))));
  EXPECT_TRUE(near(as_from("3.16.0", plain).predict(x), x));
  EXPECT_TRUE(near(as_from("3.5.0", plain).predict(x), fitted));
  EXPECT_THAT(error_of([&] { as_from("3.7.0", plain); }), HasSubstr("off_centre"));
  EXPECT_THAT(error_of([&] { seen_by_keras2(plain); }), HasSubstr("resize_at_inference"));
}

TEST_F(FormulasInFiles, TheNewDefaultOfTheSparseLossIsNotWrittenBack) {
  Model made = model_of(make<Softmax>(), {3});
  made.compile({.optimizer = "sgd", .loss = make<SparseCategoricalCrossentropy>()});
  const Model model = as_from("3.16.0", made, [](Config& config) {
    config.find("compile_config")->find("loss")->find("config")->set("label_smoothing", 0.0);
  });
  EXPECT_THAT(seen_by_keras(model), Not(HasSubstr("label_smoothing")));

  made.compile(
      {.optimizer = "sgd", .loss = make<SparseCategoricalCrossentropy>({.label_smoothing = 0.1})});
  EXPECT_THAT(error_of([&] { seen_by_keras2(made); }), HasSubstr("label_smoothing"));
}

TEST_F(FormulasInFiles, KeepTheNamesThatEachKerasFindsAMetricBy) {
  Model made = model_of(make<Identity>(), {2});
  made.compile({.optimizer = "sgd", .loss = "mse", .metrics = {make<AUC>({.curve = "PRGAIN"})}});
  made.save(folder_ / "old.h5", {.keras_version = 2});
  EXPECT_THAT(*io::Hdf5Reader(io::Bytes::from_file(folder_ / "old.h5")).text("", "training_config"),
              HasSubstr("PR_GAIN"));

  const Model with_loss = as_from("3.16.0", made, [](Config& config) {
    config.find("compile_config")
        ->set("metrics", Config::list({to_config(LossSpec(make<Tversky>()))}));
  });
  EXPECT_THAT(seen_by_keras(with_loss),
              AllOf(HasSubstr("Tversky"), Not(HasSubstr("keras.metrics"))));
}

TEST_F(FormulasInFiles, OldNamesOfOutputModesAreTranslated) {
  const Model binary = from_tf_keras(R"({"class_name": "CategoryEncoding",
      "config": {"name": "encode", "num_tokens": 3, "output_mode": "binary"}})",
                                     {2});
  EXPECT_THAT(binary.predict(tensor({{2, 2}})).tensor().to_vector(),
              ::testing::ElementsAre(0, 0, 1));
  EXPECT_THAT(seen_by_keras(binary), AllOf(HasSubstr("multi_hot"), Not(HasSubstr("binary"))));

  const Model tf_idf =
      from_tf_keras(R"({"class_name": "IntegerLookup", "config": {"name": "look_up",
      "vocabulary": [7, 2], "idf_weights": [1.0, 2.0], "output_mode": "tf-idf"}})",
                    {2});
  EXPECT_THAT(seen_by_keras(tf_idf), AllOf(HasSubstr("tf_idf"), Not(HasSubstr("tf-idf"))));
}

TEST_F(FormulasInFiles, GroupedQueryAttentionIsWrittenUnderTheNameThatBothReleasesKnow) {
  Config config = serialize_layer(*make<GroupQueryAttention>({2, 2, 1}));
  config.set("class_name", "GroupedQueryAttention");
  EXPECT_EQ(serialize_layer(*deserialize_layer(config))["class_name"],
            Config("GroupQueryAttention"));
}

}  // namespace
}  // namespace cornu::testing
