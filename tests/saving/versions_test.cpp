// One file, as several releases of Keras compute it.

#include "cornu/cornu.h"
#include "cornu/io/hdf5.h"
#include "cornu/io/zip.h"
#include "support/files.h"
#include "support/keras_fixtures.h"

namespace cornu::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

/// Loads an architecture that claims to come from `version`, with weights that their initializers
/// give. An empty version is left out.
Model written_by(const std::string& version, Config architecture) {
  architecture.erase("written_by");
  if (!version.empty()) architecture.set("keras_version", version);
  const std::string json = architecture.to_json();
  return load_model(std::as_bytes(std::span(json)));
}

class Versions : public ::testing::Test {
 protected:
  /// `network` as a file of `version` would describe it, with the same weights.
  Model as_from(const std::string& version, const Ref<Layer>& network) {
    Config config = serialize_layer(*network);
    if (!version.starts_with("3.")) {
      Model(network).save(folder_ / "old.h5", {.keras_version = 2});
      config = Config::from_json(
          *io::Hdf5Reader(io::Bytes::from_file(folder_ / "old.h5")).text("", "model_config"));
    }
    Model model = written_by(version, config);
    model.layer()->set_weights(network->get_weights());
    return model;
  }

  /// Expects `model`, its clone, and what it saves in each of these files, to predict `expected`.
  void expect_to_predict(const Model& model, const Tree& x, const Tensor& expected,
                         const std::vector<std::string>& files = {"3.keras", "3.h5"}) {
    std::vector<Model> copies;
    copies.emplace_back(model.layer()->clone());
    for (const std::string& file : files) {
      model.save(folder_ / file, {.keras_version = file[0] - '0'});
      copies.push_back(load_model(folder_ / file));
    }
    copies.emplace_back(model.layer());
    for (Model& copy : copies) expect_as_in_keras(copy.predict(x), expected);
  }

  std::string config_saved_by(const Model& model) {
    model.save(folder_ / "saved.keras");
    return std::string(
        io::ZipReader(io::Bytes::from_file(folder_ / "saved.keras")).read("config.json").text());
  }

  const TemporaryFolder folder_;
  const Warnings warnings_;
};

bool drops(const Tensor& ones_after_dropout) { return !all(ones_after_dropout).item<bool>(); }
Ref<Dropout> dropout() { return make<Dropout>({.rate = 0.5}); }

TEST_F(Versions, BeforeKeras316TheFlagOfACallIsOnlyItsDefault) {
  const Tensor x = input({1000});
  const Ref<Network> network = make<Network>(x, dropout()(x, {.training = true}));
  for (const char* version : {"2.15.0", "3.16.0"}) {
    EXPECT_TRUE(drops(as_from(version, network).predict(ones({1, 1000})))) << version;
  }
  Model model = as_from("3.15.1", network);
  expect_to_predict(model, ones({1, 1000}), ones({1, 1000}));
  EXPECT_TRUE(drops(model.layer()(ones({1, 1000}))));
  // Keras 3.16 would obey it.
  EXPECT_THAT(config_saved_by(model), Not(HasSubstr("\"training\"")));
}

TEST_F(Versions, InKeras316TheFlagOfACallAlsoHoldsForLaterOnes) {
  const Tensor inner = input({1000});
  const Ref<Network> base = make<Network>(inner, dropout()(inner, {.training = false}));
  const Tensor x = input({1000});
  const Ref<Network> network = make<Network>(x, dropout()(base(x)));
  const auto drops_in_training = [](const Ref<Layer>& layer) {
    return drops(layer(ones({1, 1000}), {.training = true}));
  };
  EXPECT_TRUE(drops_in_training(network));
  EXPECT_TRUE(drops_in_training(as_from("3.15.1", network).layer()));
  EXPECT_TRUE(drops_in_training(as_from("2.15.0", network).layer()));
  const Model model = as_from("3.16.0", network);
  model.save(folder_ / "m.keras");
  EXPECT_THAT(warnings_.text(), Not(HasSubstr("`training` flag")));
  for (const Ref<Layer>& layer :
       {model.layer(), model.layer()->clone(), load_model(folder_ / "m.keras").layer()}) {
    EXPECT_FALSE(drops_in_training(layer));
  }
  // It ends with the file's network.
  EXPECT_TRUE(drops_in_training(make<Sequential>({model.layer(), dropout()})));
  Model(network).save(folder_ / "m.keras");
  EXPECT_THAT(warnings_.text(), HasSubstr("`training` flag"));
}

/// The mean over those steps of `body(steps)` that count.
Ref<Network> masked_mean(Tensor (*body)(const Tensor&)) {
  const Tensor steps = input({2, 1});
  return make<Network>(steps, make<GlobalAveragePooling1D>()(body(make<Masking>()(steps))));
}

const Tensor& one_and_padding() {
  static const Tensor steps = reshape(tensor({1.0, 0.0}), {1, 2, 1});
  return steps;
}

TEST_F(Versions, MergesIntersectedMasksUntilKeras34) {
  const auto added = masked_mean([](const Tensor& x) -> Tensor { return make<Add>()({x, x * 0}); });
  const auto joined =
      masked_mean([](const Tensor& x) -> Tensor { return make<Concatenate>()({x, x * 0}); });
  for (const auto& [version, mean] : {std::pair("2.15.0", 1.0), {"3.3.3", 1.0}, {"3.4.0", 0.5}}) {
    SCOPED_TRACE(version);
    const std::vector<std::string> files = {"3.keras", "3.h5", "2.h5"};
    expect_to_predict(as_from(version, added), one_and_padding(), tensor({mean}), files);
    expect_to_predict(as_from(version, joined), one_and_padding(), tensor({mean, 0.0}), files);
  }
}

TEST_F(Versions, AttentionConsumesMasksSinceKeras38) {
  const auto residual = masked_mean([](const Tensor& x) -> Tensor {
    return make<Add>()(
        {x, make<MultiHeadAttention>({.num_heads = 1, .key_dim = 1, .kernel_initializer = "zeros"})(
                {x, x})});
  });
  expect_to_predict(Model(residual), one_and_padding(), tensor({1.0}));
  expect_to_predict(as_from("3.7.0", residual), one_and_padding(), tensor({1.0}));
  expect_to_predict(as_from("3.8.0", residual), one_and_padding(), tensor({0.5}));
}

/// Adds up its steps.
SimpleRNNOptions summing() {
  return {.units = 1,
          .activation = "linear",
          .kernel_initializer = "ones",
          .recurrent_initializer = "ones",
          .return_sequences = true};
}

TEST_F(Versions, Keras316DropsTheMaskAfterRecurrentLayersAndTimeDistributed) {
  const auto mean_after = [](const Ref<Layer>& layer) {
    return make<Sequential>(
        {input({3, 1}), make<Masking>(), layer, make<GlobalAveragePooling1D>()});
  };
  const Tensor x = reshape(tensor({1.0, 2.0, 0.0}), {1, 3, 1});
  const std::tuple<Ref<Layer>, double, double> cases[] = {
      {make<SimpleRNN>(summing()), 2, 7.0 / 3},
      {make<Bidirectional>({.layer = make<SimpleRNN>(summing()), .merge_mode = "sum"}), 4.5, 3},
      {make<TimeDistributed>({.layer = make<Identity>()}), 1.5, 1}};
  for (const auto& [layer, masked, unmasked] : cases) {
    SCOPED_TRACE(layer->class_name());
    const Ref<Sequential> network = mean_after(layer);
    expect_to_predict(Model(network), x, tensor({masked}));
    expect_to_predict(as_from("3.15.1", network), x, tensor({masked}));
    expect_to_predict(as_from("3.16.0", network), x, tensor({unmasked}));
  }
}

TEST_F(Versions, OldBidirectionalLayersRepeatTheirOutputsAtMaskedSteps) {
  const auto network = make<Sequential>(
      {input({3, 1}), make<Masking>(), make<Bidirectional>({.layer = make<SimpleRNN>(summing())})});
  const Tensor x = reshape(tensor({1.0, 0.0, 2.0}), {1, 3, 1});
  for (const char* version : {"2.2.4", "2.3.1", "2.1.6-tf"}) {
    expect_to_predict(as_from(version, network), x, tensor({1.0, 3.0, 1.0, 2.0, 3.0, 2.0}));
  }
  for (const char* version : {"2.2.4-tf", "2.4.0"}) {
    expect_to_predict(as_from(version, network), x, tensor({1.0, 3.0, 0.0, 0.0, 3.0, 2.0}));
  }
}

TEST_F(Versions, AMaskedFirstStepGaveTheInitialStateUntilKeras224) {
  const Tensor steps = input({2, 1});
  const Tensor state = input({1});
  const auto network =
      make<Network>(Tree{steps, state},
                    make<SimpleRNN>(summing())(make<Masking>()(steps), {.initial_state = state}));
  const Tree x = {reshape(tensor({0.0, 1.0}), {1, 2, 1}), full({1, 1}, 5.0)};
  expect_to_predict(as_from("2.2.4", network), x, tensor({5.0, 6.0}));
  expect_to_predict(as_from("2.2.5", network), x, tensor({0.0, 6.0}));
  // Keras 3 gives no mask to a layer with an initial state.
  expect_to_predict(as_from("3.15.1", network), x, tensor({5.0, 6.0}));
}

/// A Keras 2 model of one SimpleRNN that adds up its steps, with these further options.
Config keras2_sum(const std::string& options, const std::string& shape, bool with_state) {
  return Config::from_json(detail::concat(
      R"({"class_name": "Model", "config": {"name": "m", "layers": [
        {"class_name": "InputLayer", "name": "x", "inbound_nodes": [], "config": {"name": "x", "batch_input_shape": )",
      shape, R"(}},
        {"class_name": "InputLayer", "name": "h", "inbound_nodes": [], "config": {"name": "h", "batch_input_shape": [1, 1]}},
        {"class_name": "SimpleRNN", "name": "sum", "config": {"name": "sum", "units": 1, "activation": "linear",
           "kernel_initializer": "ones", "recurrent_initializer": "ones", )",
      options, R"(},
         "inbound_nodes": [[["x", 0, 0, {}])",
      with_state ? R"(, ["h", 0, 0, {}])" : "", R"(]]}],
        "input_layers": [["x", 0, 0])",
      with_state ? R"(, ["h", 0, 0])" : "", R"(], "output_layers": [["sum", 0, 0]]}})"));
}

TEST_F(Versions, AStatefulLayerOfTfKerasTakesItsInitialStateOnlyOnce) {
  const Config config = keras2_sum(R"("stateful": true)", "[1, 1, 1]", true);
  const Tree x = {ones({3, 1, 1}), full({3, 1}, 5.0)};
  expect_as_in_keras(written_by("2.2.4", config).predict(x, {.batch_size = 1}),
                     tensor({6.0, 6.0, 6.0}));
  Model model = written_by("2.22.0", config);
  model.save(folder_ / "2.h5", {.keras_version = 2});
  expect_as_in_keras(model.predict(x, {.batch_size = 1}), tensor({6.0, 7.0, 8.0}));
  expect_as_in_keras(load_model(folder_ / "2.h5").predict(x, {.batch_size = 1}),
                     tensor({6.0, 7.0, 8.0}));
  EXPECT_THAT(message_of<UnsupportedError>([&] { model.save(folder_ / "3.keras"); }),
              AllOf(HasSubstr("\"sum\""), HasSubstr("stateful"), HasSubstr("--keras-version 2")));
}

TEST_F(Versions, ATimeMajorLayerRunsAlongTheFirstAxis) {
  const Model model = written_by(
      "2.15.0",
      keras2_sum(R"("time_major": true, "return_sequences": true)", "[null, 2, 1]", false));
  const Tensor x = reshape(arange(6.0), {3, 2, 1});
  const Tensor sums = tensor({0.0, 1.0, 2.0, 4.0, 6.0, 9.0});
  expect_to_predict(model, x, sums, {"3.keras", "3.h5", "2.h5"});
  const Model as_in_keras = written_by("3.16.0", Config::from_json(config_saved_by(model)));
  EXPECT_THAT(serialize_layer(*as_in_keras.layer()).to_json(), Not(HasSubstr("time_major")));
  expect_as_in_keras(as_in_keras.layer()(x), sums);
}

TEST_F(Versions, BilinearUpsamplingHadNoHalfPixelCentres) {
  const auto network = make<Sequential>(
      {input({1, 2, 1}), make<UpSampling2D>({.size = {1, 4}, .interpolation = "bilinear"})});
  const Tensor x = reshape(tensor({0.0, 8.0}), {1, 1, 2, 1});
  for (const char* version : {"2.2.4", "2.3.1"}) {
    expect_to_predict(as_from(version, network), x,
                      tensor({0.0, 2.0, 4.0, 6.0, 8.0, 8.0, 8.0, 8.0}));
  }
  expect_to_predict(as_from("2.3.0-tf", network), x,
                    tensor({0.0, 0.0, 1.0, 3.0, 5.0, 7.0, 8.0, 8.0}));
}

TEST_F(Versions, LoweredOptionsComputeWhatTheOriginalsDo) {
  const auto network = make<Sequential>(
      {input({3, 4, 2}),
       make<UpSampling2D>({.size = {3, 2}, .interpolation = "asymmetric_bilinear"}),
       make<Reshape>({.target_shape = {9, 16}}),
       make<LSTM>({.units = 3, .recurrent_activation = "keras2_hard_sigmoid"}),
       make<Activation>({.activation = "keras2_hard_sigmoid"})});
  // Without "written_by", cornu reads the file as Keras does.
  Model as_in_keras = written_by("3.16.0", Config::from_json(config_saved_by(Model(network))));
  as_in_keras.layer()->set_weights(network->get_weights());
  EXPECT_EQ(as_in_keras.layer()->layers()[0]->class_name(), "Pipeline");
  const Tensor x = random::normal({2, 3, 4, 2}) * 4;
  expect_as_in_keras(as_in_keras.predict(x), network(x));
  EXPECT_EQ(serialize_layer(*load_model(folder_ / "saved.keras").layer()),
            serialize_layer(*network));
}

TEST_F(Versions, MasksAreSpeltOutWhereKeras3WouldPassThemOnOtherwise) {
  const Tensor ids = input({4}, {.dtype = DType::int32});
  const auto embedding = [] {
    return make<Embedding>({.input_dim = 5, .output_dim = 2, .mask_zero = true});
  };
  const auto sequences = [] { return make<GRU>({.units = 2, .return_sequences = true}); };
  const auto block = [](const Tensor& x) -> Tensor {
    const auto attention = make<MultiHeadAttention>({.num_heads = 1, .key_dim = 2});
    return make<LayerNormalization>()(make<Add>()({x, attention({x, x})}));
  };
  const Tensor words = embedding()(ids);
  const Tensor state = make<GRU>({.units = 2})(words);
  const Tensor doubled = make<Concatenate>()({sequences()(words), words});
  const Ref<Layer> networks[] = {
      make<Sequential>({input({4}), embedding(), make<Bidirectional>({.layer = sequences()}),
                        make<TimeDistributed>({.layer = make<Dense>({.units = 2})}),
                        make<GRU>({.units = 2})}),
      make<Network>(ids, make<GRU>({.units = 2})(words, {.initial_state = state})),
      make<Network>(ids, make<GlobalAveragePooling1D>()(block(block(words)))),
      make<Network>(ids, make<GlobalAveragePooling1D>()(make<Attention>()({doubled, doubled})))};
  const Tensor x = tensor({{1, 2, 0, 0}, {0, 3, 4, 1}});
  for (const Ref<Layer>& network : networks) {
    const Config saved = Config::from_json(config_saved_by(Model(network)));
    EXPECT_THAT(warnings_.text(), Not(HasSubstr("treats masks")));
    for (const char* version : {"3.15.1", "3.16.0"}) {
      Model as_in_keras = written_by(version, saved);
      as_in_keras.load_weights(folder_ / "saved.keras");
      expect_as_in_keras(as_in_keras.predict(x), network(x));
    }
    EXPECT_EQ(serialize_layer(*load_model(folder_ / "saved.keras").layer()),
              serialize_layer(*network));
  }

  // No argument takes a mask to the loss, and a model that gains nothing stays sequential.
  const Model tagger(make<Sequential>({input({4}), embedding(), sequences()}));
  EXPECT_EQ(Config::from_json(config_saved_by(tagger))["class_name"], Config("Sequential"));
  EXPECT_THAT(warnings_.text(), HasSubstr("treats masks"));
}

TEST_F(Versions, AMaskThatOpsCannotSpellDoesNotKeepAModelFromBeingSaved) {
  struct Unmask : Layer {
    Tensor call(const Tensor& x) override { return x * 2; }
    Tree compute_mask(const Tree& x, const Tree& /*mask*/) override {
      return ones(x.tensor().shape().without(-1), DType::boolean);
    }
  };
  register_layer<Unmask>("Unmask");
  const Model model(make<Sequential>({input({2, 1}), make<Masking>(), make<SimpleRNN>(summing()),
                                      make<Unmask>(), make<GlobalAveragePooling1D>()}));
  expect_to_predict(model, one_and_padding(), tensor({2.0}));
  EXPECT_THAT(warnings_.text(), HasSubstr("treats masks"));
}

TEST_F(Versions, OldReleasesChoseTheAccuracyByTheLoss) {
  Config config =
      Config::from_json(R"({"class_name": "Sequential", "config": {"name": "s", "layers": [
      {"class_name": "Activation", "config": {"name": "a", "activation": "linear", "batch_input_shape": [null, 4]}}]},
      "compile_config": {"optimizer": "sgd", "loss": "binary_crossentropy", "metrics": ["accuracy"]}})");
  const auto accuracy_of = [](Model model) {
    return model.evaluate(tensor({{0.6, 0.9, 0.1, 0.2}}),
                          tensor({{1.0, 0.0, 0.0, 0.0}}))["accuracy"];
  };
  EXPECT_EQ(accuracy_of(written_by("2.4.0", config)), 0);
  for (const char* version : {"2.2.4", "2.3.1", "2.2.4-tf"}) {
    written_by(version, config).save(folder_ / "m.keras");
    EXPECT_EQ(accuracy_of(load_model(folder_ / "m.keras")), 0.75) << version;
  }
}

TEST_F(Versions, AnActivationMayBeALayerWithWeights) {
  Model model = written_by(
      "2.15.0",
      Config::from_json(R"({"class_name": "Sequential", "config": {"name": "s", "layers": [
      {"class_name": "Dense", "config": {"name": "d", "units": 1, "batch_input_shape": [null, 1], "trainable": false,
       "use_bias": false, "kernel_initializer": "ones",
       "activation": {"class_name": "PReLU", "config": {"name": "p"}}}}]}})"));
  model.compile({.optimizer = make<SGD>({.learning_rate = 0.125}), .loss = "mse"});
  const Tensor x = tensor({{-1.0}});
  const Ref<Layer> before = model.layer()->clone();
  model.train_on_batch(x, x);
  expect_to_predict(model, x, tensor({-0.25}), {"3.keras", "3.h5", "2.h5"});
  expect_as_in_keras(before(x), tensor({0.0}));
}

TEST_F(Versions, ASequentialModelIsWrittenWithWhatKeras316BuildsItFrom) {
  const auto inner = make<Sequential>({make<Dense>({.units = 2})});
  const Model model(make<Sequential>({input({3}), inner}));
  const Config saved = Config::from_json(config_saved_by(model));
  const Config built = Config::from_json(R"({"input_shape": [null, 3]})");
  EXPECT_EQ(saved["build_config"], built);
  EXPECT_EQ(saved["config"]["layers"][1]["build_config"], built);
}

TEST_F(Versions, AFileFromANewerKerasLoadsWithOneWarning) {
  const auto network = make<Sequential>({input({1}), make<Identity>()});
  as_from("3.16.0", network);
  EXPECT_THAT(warnings_.text(), Not(HasSubstr("newer")));
  expect_as_in_keras(as_from("3.17.0.dev1", network).predict(ones({1, 1})), ones({1}));
  const std::string& text = warnings_.text();
  EXPECT_THAT(text, HasSubstr("Keras 3.17.0, which is newer"));
  EXPECT_EQ(text.find("newer"), text.rfind("newer"));
}

// Each format's writer converted this model from Keras 2: a residual attention, a sum with an
// unmasked input, dropout with `training=False`, and a masked mean. The files never change.
TEST_F(Versions, EachFormatVersionKeepsTheRulesOfItsCalls) {
  for (const char* file : {"fixtures/version1/calls.keras", "fixtures/version2/calls.keras"}) {
    const Model model = load_model(file);
    expect_to_predict(model, one_and_padding(), tensor({1.0}));
    expect_as_in_keras(model.layer()(one_and_padding(), {.training = true}), tensor({1.0}));
  }
}

TEST_F(Versions, TheWriterOfJsonWithoutAVersionIsInferred) {
  const Tensor x = input({1000});
  const Tensor always = dropout()(x, {.training = true});
  const auto predicts_with_dropout = [](const Ref<Network>& network) {
    Config config = serialize_layer(*network);
    config.find("config")->find("layers")->items()[0].find("config")->set("optional", false);
    return drops(written_by("", config).predict(ones({1, 1000})));
  };
  // As cornu 0.1.0 wrote it.
  const Config unmarked = serialize_layer(*make<Network>(x, dropout()(always)));
  EXPECT_FALSE(drops(written_by("", unmarked).predict(ones({1, 1000}))));
  // Only Keras 3.16 leaves the default of a flag out.
  EXPECT_TRUE(predicts_with_dropout(make<Network>(x, dropout()(always))));
  EXPECT_FALSE(predicts_with_dropout(make<Network>(x, dropout()(always, {.training = false}))));
  EXPECT_THAT(warnings_.text(), Not(HasSubstr("does not say")));
  EXPECT_FALSE(predicts_with_dropout(make<Network>(x, always)));
  EXPECT_THAT(warnings_.text(), HasSubstr("does not say whether Keras 3.15.1 or Keras 3.16.0"));
}

}  // namespace
}  // namespace cornu::testing
