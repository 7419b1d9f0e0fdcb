// Graphs in which Keras 2 and Keras 3 part ways. The expected orders are the ones that they find.

#include "cornu/cornu.h"
#include "cornu/io/hdf5.h"
#include "support/files.h"
#include "support/keras_fixtures.h"

namespace cornu::testing {
namespace {

using ::testing::ElementsAre;

Model model_from(const Config& architecture) {
  const std::string json = architecture.to_json();
  const Warnings no_weights;
  return load_model(std::as_bytes(std::span(json)));
}

std::vector<std::string> listed(const std::string& file, const std::string& group,
                                const std::string& attribute) {
  return io::Hdf5Reader(io::Bytes::from_file(file)).strings(group, attribute).value();
}

TEST(Agreement, EveryKerasGetsOneOrderOfLayersBeforeAMask) {
  const Tensor ids = input({2}, {.name = "ids"});
  const Tensor tags = make<Embedding>({.input_dim = 5, .output_dim = 2}, {.name = "tags"})(ids);
  const Tensor words =
      make<Embedding>({.input_dim = 5, .output_dim = 2, .mask_zero = true}, {.name = "words"})(ids);
  const Tensor joined = make<Concatenate>({}, {.name = "concatenate"})({tags, words});
  Model model(make<Network>(ids, make<GRU>({.units = 2}, {.name = "gru"})(joined)));
  model.compile({.optimizer = "adam", .loss = "mse"});
  const Tensor x = tensor({{1, 0}, {2, 3}});
  model.train_on_batch(x, ones({2, 2}));

  const TemporaryFolder folder;
  model.save(folder / "2.h5", {.keras_version = 2});
  model.save(folder / "3.h5");
  model.save(folder / "3.keras");
  for (const char* name : {"2.h5", "3.h5"}) {
    EXPECT_THAT(listed(folder / name, "model_weights", "layer_names"),
                ElementsAre("ids", "tags", "words", "concatenate", "gru"));
  }
  const Tensor unpadded = tensor({{1, 4}, {2, 3}});  // The two differ on padding here.
  model.train_on_batch(unpadded, ones({2, 2}));
  for (const char* name : {"2.h5", "3.h5", "3.keras"}) {
    SCOPED_TRACE(name);
    Model again = load_model(folder / name);
    EXPECT_NO_THROW(again.layer()->get_layer("concatenate"));
    again.train_on_batch(unpadded, ones({2, 2}));
    expect_as_in_keras(again.predict(unpadded), model.predict(unpadded));
  }
}

TEST(Agreement, Keras3ListsTheWeightsOfAFrozenModelInTheirOwnOrder) {
  const Ref<Dense> first = make<Dense>({.units = 2, .use_bias = false}, {.name = "first"});
  const Ref<Dense> last = make<Dense>({.units = 2, .use_bias = false}, {.name = "last"});
  const auto base = make<Sequential>({input({2}), first, last}, {.name = "base"});
  base->set_trainable(false);
  last->set_trainable(true);
  const TemporaryFolder folder;
  const Model model(make<Sequential>({input({2}), base}));
  for (const auto& [version, leader] : {std::pair(2, "last"), std::pair(3, "first")}) {
    model.save(folder / "m.h5", {.keras_version = version});
    EXPECT_THAT(listed(folder / "m.h5", "model_weights/base", "weight_names")[0],
                ::testing::HasSubstr(leader));
    expect_as_in_keras(load_model(folder / "m.h5").layer()->get_weights(),
                       model.layer()->get_weights());
  }
}

/// What a Keras 2 model gives that applies one TensorFlow function to `x`.
Tensor through_function(const char* function, const char* keywords, const Tensor& x) {
  Config model = Config::from_json(detail::concat(
      R"({"class_name": "Functional", "config": {"name": "m", "layers": [
        {"class_name": "InputLayer", "name": "x", "inbound_nodes": [],
         "config": {"name": "x", "batch_input_shape": [null, 2, 2, 4]}},
        {"class_name": "TFOpLambda", "name": "f", "config": {"name": "f", "function": ")",
      function, R"("}, "inbound_nodes": [["x", 0, 0, )", keywords, R"(]]}],
        "input_layers": [["x", 0, 0]], "output_layers": [["f", 0, 0]]}})"));
  return model_from(model).predict(x);
}

TEST(Agreement, TensorFlowsArgumentsAreHonoured) {
  const Tensor x = random::normal({1, 2, 2, 4});
  expect_as_in_keras(
      through_function("linalg.matmul", R"({"b": ["x", 0, 0], "transpose_b": true})", x),
      matmul(x, swapaxes(x, -1, -2)));
  expect_as_in_keras(
      through_function("nn.bias_add", R"({"bias": [1, 1, 1, 1], "data_format": "NHWC"})", x),
      x + 1);
  expect_as_in_keras(
      through_function("compat.v1.pad",
                       R"({"paddings": [[0, 0], [1, 0], [0, 0], [0, 0]], "mode": "REFLECT"})", x),
      take(x, tensor({1, 0, 1}), 1));
  expect_as_in_keras(
      through_function("image.resize", R"({"size": [4, 2], "method": "nearest"})", x),
      repeat(x, 2, 1));
}

TEST(Agreement, TensorFlowsSoftmaxIsAnActivationInKeras3Too) {
  Model model = model_from(Config::from_json(R"({"class_name": "Sequential", "config": {"layers": [
    {"class_name": "InputLayer", "config": {"batch_shape": [null, 2]}},
    {"class_name": "Activation", "config": {"activation":
      {"module": "builtins", "class_name": "function", "config": "softmax_v2"}}}]}})"));
  expect_as_in_keras(model.predict(ones({1, 2})), full({1, 2}, 0.5));
}

}  // namespace
}  // namespace cornu::testing
