#include <random>

#include "cornu/io/hdf5.h"
#include "cornu/models/model.h"
#include "support/files.h"
#include "support/keras_fixtures.h"

namespace cornu::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

struct Fixture {
  std::string file;
  std::string recorded_as = {};  // By default the file's name up to its first dot.
  std::string weights = {};
  bool resumes = true;  // Whether it holds the optimizer that the record was trained with.

  std::string record() const {
    return recorded_as.empty() ? file.substr(0, file.find('.')) : recorded_as;
  }
  Model load() const {
    return load_model(keras_fixture(file),
                      {.weights = weights.empty() ? "" : keras_fixture(weights)});
  }
};

const Fixture kFixtures[] = {
    {"keras3.keras"},
    {"keras3.h5"},
    {.file = "keras3.json", .weights = "keras3.weights.h5"},
    {.file = "keras3.json", .weights = "keras3_shards.weights.json"},
    {.file = "keras3.h5", .weights = "keras3.keras"},
    {.file = "keras3_operations.h5", .resumes = false},
    {.file = "keras3_vocabulary.keras", .resumes = false},
    {"keras2.keras"},
    {"keras2.h5"},
    {"keras2_windows.keras", "keras2"},
    {.file = "keras2.json", .weights = "keras2_weights.h5", .resumes = false},
    {"keras2_sgd.h5"},
    {"keras2_nadam.h5"},
    {"keras2_old_adam.h5"},
    {"keras2_old_rmsprop.h5"},
    {"keras2_outputs.h5"},
    {"keras2_0.h5"},
    {.file = "keras2_functions.h5", .resumes = false},
    {.file = "keras2_cudnn.h5", .resumes = false},
    {.file = "keras2_states.h5", .resumes = false},
    {.file = "keras1.h5", .resumes = false},
};

void expect_to_go_on_as_keras(Model model, const Fixture& fixture) {
  const Tree x = recorded(fixture.record(), "x");
  expect_as_in_keras(model.predict(x), recorded(fixture.record(), "predicted"));
  if (!fixture.resumes) return;
  model.train_on_batch(x, recorded(fixture.record(), "y"));
  expect_as_in_keras(model.predict(x), recorded(fixture.record(), "trained"));
}

TEST(Dialects, EveryFilePredictsAndTrainsAsItsKerasDid) {
  for (const Fixture& fixture : kFixtures) {
    SCOPED_TRACE(fixture.file + " " + fixture.weights);
    const Warnings warnings;
    EXPECT_NO_THROW(expect_to_go_on_as_keras(fixture.load(), fixture));
    EXPECT_EQ(warnings.text(), "");
  }
}

TEST(Dialects, EveryFileSurvivesEveryFormatThatCanHoldIt) {
  const TemporaryFolder folder;
  const std::pair<std::string, int> formats[] = {{"a.keras", 3}, {"b.h5", 3}, {"c.h5", 2}};
  for (const Fixture& fixture : kFixtures) {
    for (const auto& [name, version] : formats) {
      SCOPED_TRACE(fixture.file + " as " + name);
      EXPECT_NO_THROW({
        fixture.load().save(folder / name, {.keras_version = version});
        expect_to_go_on_as_keras(load_model(folder / name), fixture);
      });
    }
  }
}

TEST(Dialects, MetricsKeepTheirNames) {
  for (const char* file : {"keras2.h5", "keras2.keras", "keras3.h5"}) {
    const std::string record = std::string(file).substr(0, 6);
    Model model = load_model(keras_fixture(file));
    EXPECT_TRUE(model.evaluate(recorded(record, "x"), recorded(record, "y")).contains("mae"));
  }
  Model model = load_model(keras_fixture("keras2_outputs.h5"));
  const Logs logs =
      model.evaluate(recorded("keras2_outputs", "x"), recorded("keras2_outputs", "y"));
  EXPECT_TRUE(logs.contains("price_mae") && logs.contains("size_mae")) << to_string(logs);
}

TEST(Dialects, LossesGetTheModuleThatKeras3FindsThemBy) {
  const Config compile = load_model(keras_fixture("keras2_outputs.h5")).get_compile_config();
  EXPECT_EQ(compile["loss"][0]["module"], Config("keras.losses"));
}

TEST(Dialects, TheFormatIsToldFromTheContent) {
  const TemporaryFolder folder;
  for (const auto& [file, misnamed] :
       {std::pair("keras3.h5", "model.keras"), std::pair("keras3.keras", "model.h5")}) {
    const std::string content = read_file(keras_fixture(file));
    expect_to_go_on_as_keras(load_model(folder.write(misnamed, content)), {file});
    std::string bytes = content;
    Model from_memory = load_model(std::as_bytes(std::span(bytes)));
    bytes.assign(bytes.size(), '\0');
    expect_to_go_on_as_keras(std::move(from_memory), {file});
  }
}

void collect_values(Config& value, std::vector<Config*>& values) {
  values.push_back(&value);
  if (value.is_list()) {
    for (Config& item : value.items()) collect_values(item, values);
  } else if (value.is_dict()) {
    for (const auto& [key, unused] : value.entries()) collect_values(*value.find(key), values);
  }
}

// The environment variable CORNU_TRIALS makes this search longer.
TEST(Dialects, AGarbledConfigLoadsOrThrowsButNeverCrashes) {
  const Config oddities = Config::from_json(
      R"([null, true, -1, 0, 3, 0.5, NaN, 9223372036854775807, -9223372036854775808, "", "a", [], [[]],
          [null], [-1, 0], ["a", 0, 0], {}, {"class_name": "Sequential", "config": []}])");
  const char* const setting = std::getenv("CORNU_TRIALS");
  const int trials = setting == nullptr ? 60 : std::stoi(setting);
  const TemporaryFolder folder;
  const Warnings warnings;
  std::mt19937 random(1);
  int loaded = 0;
  int refused = 0;
  for (const char* name :
       {"keras3.h5", "keras2.h5", "keras1.h5", "keras2_functions.h5", "keras2_states.h5",
        "keras2_outputs.h5", "keras2_0.h5", "keras2_autoencoder.h5", "keras2_computed_sizes.h5",
        "keras2_computed_sizes_nodes.h5"}) {
    const io::Hdf5Reader file(io::Bytes::from_file(keras_fixture(name)));
    Config whole = Config::from_json(*file.text("", "model_config"));
    whole.set("compile_config", Config::from_json(file.text("", "training_config").value_or("{}")));
    for (int trial = 0; trial < trials; ++trial) {
      Config config = whole;
      std::vector<Config*> values;
      collect_values(config, values);
      const Config replacement = random() % 4 == 0 ? *values[random() % values.size()]
                                                   : oddities[random() % oddities.items().size()];
      *values[random() % values.size()] = replacement;
      const std::string json = config.to_json();
      try {
        const Model model =
            load_model(std::as_bytes(std::span(json)), {.weights = keras_fixture(name)});
        ++loaded;
        model.check_save(folder / "m.h5", {.keras_version = 2 + trial % 2});
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(loaded, trials);
  EXPECT_GT(refused, trials);
}

TEST(Dialects, TheanoKernelsAreRefused) {
  EXPECT_THAT(message_of<UnsupportedError>([] { load_model(keras_fixture("theano.h5")); }),
              AllOf(HasSubstr("Theano"), HasSubstr("\"conv\"")));
}

TEST(Dialects, AllProblemsOfAFileAreListedAtOnce) {
  const std::string json = R"({"class_name": "Sequential", "config": [
    {"class_name": "Lambda", "config": {"name": "scale", "function": ["4wEA", null, null],
                                        "batch_input_shape": [null, 4, 4, 1]}},
    {"class_name": "MaxPooling2D", "config": {"name": "pool", "dim_ordering": "th"}},
    {"class_name": "TCN", "config": {"name": "temporal"}},
    {"class_name": "LSTM", "config": {"name": "memory", "units": 2, "peepholes": true}}]})";
  EXPECT_THAT(message_of<UnsupportedError>([&] { load_model(std::as_bytes(std::span(json))); }),
              AllOf(HasSubstr("Lambda"), HasSubstr("scale"), HasSubstr("Theano"), HasSubstr("TCN"),
                    HasSubstr("register"), HasSubstr("peepholes")));
}

TEST(Dialects, Keras2IsNotGivenWhatItWouldReadDifferently) {
  const TemporaryFolder folder;
  const std::string json = R"({"class_name": "Sequential", "config": {"name": "s", "layers": [
    {"class_name": "InputLayer", "config": {"name": "x", "batch_shape": [null, 4]}},
    {"class_name": "Dense", "config": {"name": "gate", "units": 2, "activation": "hard_sigmoid"}},
    {"class_name": "RMSNormalization", "config": {"name": "norm"}}]},
    "compile_config": {"optimizer": "lion", "loss": "dice"}})";
  const Warnings warnings;
  const Model model = load_model(std::as_bytes(std::span(json)));
  EXPECT_THAT(warnings.text(), HasSubstr("holds no weights"));
  EXPECT_THAT(
      message_of<UnsupportedError>([&] { model.save(folder / "m.h5", {.keras_version = 2}); }),
      AllOf(HasSubstr("gate"), HasSubstr("hard_sigmoid"), HasSubstr("RMSNormalization"),
            HasSubstr("Lion"), HasSubstr("dice")));
  EXPECT_EQ(folder.file_count(), 0);
}

}  // namespace
}  // namespace cornu::testing
