// The less common functions of `keras.ops`, as steps of a functional model that is written and
// read.

#include "cornu/framework/ops.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/matrix_functions.h"
#include "cornu/framework/ops/reduce.h"
#include "cornu/framework/ops/special.h"
#include "cornu/layers/network.h"
#include "cornu/layers/registry.h"
#include "support/expect.h"

namespace cornu::testing {
namespace {

using Step = Tensor (*)(const Tensor&);

Tensor values() { return random::uniform({2, 3, 4}, -0.9, 0.9, DType::float32, 1); }

Config written(Step step, const Shape& shape = {3, 4}) {
  const Tensor x = input(shape);
  return serialize_layer(*make<Network>(x, step(x)));
}

TEST(DerivedOps, SurviveWritingAndReading) {
  const Step steps[] = {
      [](const Tensor& x) { return roll(tril(x, 1) + triu(x, -1), 5, 1); },
      [](const Tensor& x) { return diagonal(x, 1, -2, -1) + diag(x[0], 1); },
      [](const Tensor& x) { return trace(x, 0, 1, 2); },
      [](const Tensor& x) { return median(x, 1) + quantile(x, 0.2, 1) + stddev(x, 1); },
      [](const Tensor& x) { return full_like(x, 2.5) + erfc(x) + erfinv(x) + exp2(x); },
      [](const Tensor& x) { return normalize(diff(x)) + norm(x, 1, -1, true); },
      [](const Tensor& x) { return tensordot(x, x, {1, 2}, {1, 2}); },
      [](const Tensor& x) { return nan_to_num(log(x), 7); },
      [](const Tensor& x) { return meshgrid({x[0][0], x[1][1]}, "ij")[0] + nanmean(log(x)); },
      [](const Tensor& x) { return repeat(array_split(x, 2, 1)[0], {2, 1}, 1); },
  };
  for (const Step& step : steps) {
    EXPECT_TRUE(near(deserialize_layer(written(step))(values()), step(values()))) << &step - steps;
  }
}

/// A model of one of Keras's ops, whose first argument is the input.
Ref<Layer> keras_model(const char* name, const char* settings, const char* more_arguments = "[]",
                       const Shape& shape = {3, 4}) {
  Config model = written(negative, shape);
  Config& entry = model.find("config")->find("layers")->items().back();
  entry.set("class_name", name).find("config")->update(Config::from_json(settings));
  std::vector<Config>& arguments = entry.find("inbound_nodes")->items()[0].find("args")->items();
  const Config more = Config::from_json(more_arguments);
  arguments.insert(arguments.end(), more.items().begin(), more.items().end());
  return deserialize_layer(model);
}

/// The same, applied to `values()`.
Tree keras_op(const char* name, const char* settings, const char* more_arguments = "[]") {
  return keras_model(name, settings, more_arguments)(values());
}

TEST(DerivedOps, TakeKerassSettings) {
  const Tensor x = values();
  EXPECT_TRUE(
      near(keras_op("Roll", R"({"shift": [1, -1], "axis": [1, 2]})"), roll(roll(x, 1, 1), -1, 2)));
  EXPECT_TRUE(near(keras_op("Slice", R"({"shape": [-1, 2, 1]})", "[[0, 1, 3]]"),
                   slice(x, {{}, {1, 3}, {3, 4}})));
  EXPECT_TRUE(near(keras_op("Norm", R"({"ord": "fro", "axis": [1, 2]})"), norm(x, {}, {1, 2})));
  EXPECT_TRUE(near(keras_op("Moments", R"({"axes": [1], "keepdims": true})"), mean(x, 1, true)));
  EXPECT_TRUE(near(keras_op("Tensordot", R"({"axes": [-1, 0]})", "[[1, 1, 1, 1]]"), sum(x, -1)));
  EXPECT_TRUE(near(keras_op("Isclose", "{}", "[0.0, 0.0, 0.5]"), abs(x) <= 0.5));
  EXPECT_TRUE(near(keras_op("Norm", R"({"ord": "nuc", "axis": [1, 2]})"), nuclear_norm(x)));
  EXPECT_TRUE(near(keras_op("Norm", R"({"ord": 1, "axis": [2, 1]})"), max(sum(abs(x), 2), 1)));
  EXPECT_TRUE(near(keras_op("Quantile", R"({"method": "lower", "axis": 2})", "[0.5]"),
                   take(sort(x), 1, 2)));
}

TEST(DerivedOps, MayFixASizeThatTheInputLeavesOpen) {
  EXPECT_EQ(keras_op("Reshape", R"({"newshape": [4, 6]})").tensor().shape(), Shape({4, 6}));
  EXPECT_EQ(keras_op("BroadcastTo", R"({"shape": [5, 2, 3, 4]})").tensor().dim(0), 5);
  EXPECT_THAT(error_of([] { keras_op("Reshape", R"({"newshape": [5, 6]})"); }),
              ::testing::HasSubstr("(5, 6)"));
}

TEST(DerivedOps, IncludeEinops) {
  EXPECT_TRUE(near(keras_op("Rearrange", R"({"p": 2})", R"(["b h (p w) -> b p h w"])"),
                   transpose(reshape(values(), {2, 3, 2, 2}), {0, 2, 1, 3})));
}

TEST(DerivedOps, TakeTheSettingsOfKeras316) {
  const Tensor x = values();
  const Tensor joint = reshape(softmax(reshape(x, {2, 12})), x.shape());
  EXPECT_TRUE(near(keras_op("Softmax", R"({"axis": [1, 2]})"), joint));
  EXPECT_TRUE(near(keras_op("LogSoftmax", R"({"axis": [1, 2]})"), log(joint)));
  EXPECT_TRUE(
      near(keras_op("Softmax", R"({"axis": null})"), reshape(softmax(ravel(x)), x.shape())));
  EXPECT_TRUE(near(keras_op("Softmax", "{}"), softmax(x)));
  EXPECT_TRUE(near(keras_op("Roll", R"({"shift": [1, 2], "axis": 2})"), roll(x, 3, 2)));
  EXPECT_TRUE(near(keras_op("Sparsemax", R"({"axis": 1})"), sparsemax(x, 1)));
  EXPECT_TRUE(near(keras_op("Sparsemax", R"({"running_sums": true})"),
                   ActivationFunction("running_sum_sparsemax")(x)));
}

TEST(DerivedOps, TopKIsAlwaysStableAndIsWrittenWithoutThatSetting) {
  const Ref<Layer> layer = keras_model("TopK", R"({"k": 2, "is_stable": true})");
  EXPECT_TRUE(near(layer(values()), top_k(values(), 2).values));
  EXPECT_THAT(top_k(tensor({1.0, 2.0, 2.0, 2.0}), 2).indices.to_vector(),
              ::testing::ElementsAre(1, 2));
  EXPECT_THAT(serialize_layer(*layer).to_json(), ::testing::Not(::testing::HasSubstr("is_stable")));
}

TEST(DerivedOps, IncludeThoseNewInKeras316) {
  const Tensor x = values();
  EXPECT_TRUE(near(keras_op("Copysign", "{}", "[[1.0, -2.0, 0.0, -0.0]]"),
                   abs(x) * tensor({1, -1, 1, -1})));
  EXPECT_TRUE(near(keras_op("FloatPower", "{}", "[2]"), square(x)));
  const Tensor rows = tensor({{1.0, 2.0, 6.0}, {3.0, 1.0, 2.0}});
  EXPECT_TRUE(near(keras_model("Cov", "{}", "[]", {3})(rows), tensor({{7.0, -0.5}, {-0.5, 1.0}})));
  const Ref<Layer> fifth = keras_model("MatrixPower", R"({"n": 5})", "[]", {2, 2});
  EXPECT_TRUE(near(fifth(tensor({{{1.0, 1.0}, {1.0, 0.0}}})), tensor({{{8.0, 5.0}, {5.0, 3.0}}})));
  EXPECT_TRUE(near(keras_op("Lgamma", "{}"), lgamma(x)));
}

TEST(DerivedOps, RearrangeImages) {
  const Tensor x = values();  // One image of 2 by 3 pixels.
  const Tensor spread = keras_op("DepthToSpace", R"({"block_size": 2})");
  EXPECT_EQ(spread.shape(), Shape({4, 6, 1}));
  EXPECT_TRUE(near(spread[3][4][0], x[1][2][2]));
  const Tensor patches = keras_op("ExtractPatches", R"({"size": [2, 2], "strides": 1})");
  EXPECT_EQ(patches.shape(), Shape({1, 2, 16}));
  EXPECT_TRUE(near(patches[0][1], ravel(slice(x, {{}, {1, 3}}))));
  EXPECT_TRUE(
      near(keras_op("Resize", R"({"size": [4, 3], "interpolation": "nearest"})"), repeat(x, 2, 0)));
  EXPECT_THAT(error_of([] { keras_op("SpaceToDepth", R"({"block_size": 2})"); }),
              ::testing::HasSubstr("multiples of 2"));
}

}  // namespace
}  // namespace cornu::testing
