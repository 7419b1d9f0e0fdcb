// Keras 2's sizes that are computed at run time, and its `add_loss` and `add_metric`.

#include "cornu/framework/ops.h"
#include "cornu/framework/random.h"
#include "cornu/io/hdf5.h"
#include "cornu/models/model.h"
#include "support/files.h"
#include "support/keras_fixtures.h"

namespace cornu::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

const std::string kGraphFixtures[] = {"keras2_autoencoder", "keras2_autoencoder_nodes",
                                      "keras2_computed_sizes", "keras2_computed_sizes_nodes"};

void expect_to_run_as_keras2(Model model, const std::string& name) {
  const Tree x = recorded(name, "x");
  const Tree y = recorded(name, "y");
  expect_as_in_keras(model.predict(x), recorded(name, "predicted"));
  const Logs logs = model.evaluate(x, y);
  const std::vector<float> evaluated = elements_of(recorded(name, "evaluated"));
  EXPECT_NEAR(logs["loss"], evaluated[0], 1e-4);
  if (evaluated.size() > 1) {
    EXPECT_NEAR(logs["divergence"], evaluated[1], 1e-4);
  }
  model.train_on_batch(x, y);
  expect_as_in_keras(model.predict(x), recorded(name, "trained"));
}

// The autoencoder's JSON, with `to` in place of `from`.
Model edited_autoencoder(const std::string& from, const std::string& to) {
  const std::string path = keras_fixture("keras2_autoencoder.h5");
  std::string json = *io::Hdf5Reader(io::Bytes::from_file(path)).text("", "model_config");
  for (auto at = json.find(from); at != std::string::npos; at = json.find(from, at + to.size())) {
    json.replace(at, from.size(), to);
  }
  return load_model(std::as_bytes(std::span(json)), {.weights = path});
}

TEST(Keras2Graphs, PredictEvaluateAndTrainAsInKeras2) {
  const TemporaryFolder folder;
  for (const std::string& name : kGraphFixtures) {
    SCOPED_TRACE(name);
    const std::string path = keras_fixture(name + ".h5");
    expect_to_run_as_keras2(load_model(path), name);

    load_model(path).save(folder / "m.h5", {.keras_version = 2});
    expect_to_run_as_keras2(load_model(folder / "m.h5"), name);

    const Model original = load_model(path);
    Model clone(original.layer()->clone());
    clone.compile_from_config(original.get_compile_config().set("run_eagerly", true));
    expect_to_run_as_keras2(std::move(clone), name);
  }
}

TEST(Keras2Graphs, SizesFollowEachCall) {
  const Model model = load_model(keras_fixture("keras2_computed_sizes.h5"));
  const Tensor x = recorded("keras2_computed_sizes", "x");
  const Tensor expected = recorded("keras2_computed_sizes", "predicted");
  expect_as_in_keras(model.predict(slice_axis(x, 0, {0, 2})), slice_axis(expected, 0, {0, 2}));
  const Tensor longer = random::normal({3, 8, 4});
  expect_as_in_keras(model.predict(longer), model.layer()(longer));
  EXPECT_EQ(model.layer()->compute_output_shape({Shape::unknown, 7, 4}),
            Shape({Shape::unknown, 2}));
}

TEST(Keras2Graphs, NoiseIsDrawnAnewInEachCall) {
  const Model model = edited_autoencoder("1e-07", "1.0");
  const Tensor x = zeros({2, 4});
  const std::vector<float> first = elements_of(model.predict(x));
  EXPECT_NE(first, elements_of(model.predict(x)));
  EXPECT_NE(first[0], first[4]);
}

// A chain of TensorFlow functions, each with its keywords as JSON, on rows of four numbers.
Model chain_of(const std::vector<std::pair<std::string, std::string>>& functions) {
  std::string layers = R"({"class_name": "InputLayer", "name": "0", "inbound_nodes": [],
                           "config": {"name": "0", "batch_input_shape": [null, 4]}})";
  for (std::size_t i = 1; i <= functions.size(); ++i) {
    layers += detail::concat(R"(, {"class_name": "TFOpLambda", "name": ")", i,
                             R"(", "config": {"name": ")", i, R"(", "function": ")",
                             functions[i - 1].first, R"("}, "inbound_nodes": [[")", i - 1,
                             R"(", 0, 0, {)", functions[i - 1].second, "}]]}");
  }
  const std::string json = detail::concat(
      R"({"class_name": "Functional", "keras_version": "2.10.0", "config": {"name": "m", "layers": [)",
      layers, R"(], "input_layers": [["0", 0, 0]], "output_layers": [[")", functions.size(),
      R"(", 0, 0]]}})");
  const Warnings no_weights;
  return load_model(std::as_bytes(std::span(json)));
}

TEST(Keras2Graphs, ACastToIntegersTruncates) {
  const Model model = chain_of({{"cast", R"("dtype": "int32")"}});
  expect_as_in_keras(model.predict(full({1, 4}, 2.75)), full({1, 4}, 2));
}

TEST(Keras2Graphs, LoadingAllocatesNothingForAHugeRange) {
  const auto range = [](const std::string& keywords) {
    return chain_of({{"compat.v1.shape", ""},
                     {"__operators__.getitem", R"("slice_spec": 1)"},
                     {"range", keywords}});
  };
  EXPECT_EQ(range(R"("limit": 2000000004)").layer()->compute_output_shape({1, 4}),
            Shape({2000000000}));
  expect_as_in_keras(range(R"("limit": -1, "delta": -2)").layer()(zeros({1, 4})),
                     tensor({4, 2, 0}));
  EXPECT_THROW(range(R"("limit": 9, "delta": 0)"), ValueError);
}

TEST(Keras2Graphs, Keras3IsNotGivenWhatItLacks) {
  const TemporaryFolder folder;
  const Model model = load_model(keras_fixture("keras2_autoencoder.h5"));
  EXPECT_THAT(message_of<UnsupportedError>([&] { model.save(folder / "m.keras"); }),
              AllOf(HasSubstr("5 layers"), HasSubstr("Shape"), HasSubstr("--keras-version 2")));
}

}  // namespace
}  // namespace cornu::testing
