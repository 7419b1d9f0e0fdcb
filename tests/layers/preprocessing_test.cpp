#include "cornu/layers/preprocessing.h"

#include <set>

#include "cornu/framework/function.h"
#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/color_augmentation.h"
#include "cornu/layers/dense.h"
#include "cornu/layers/network.h"
#include "cornu/layers/normalizations.h"
#include "cornu/layers/registry.h"
#include "cornu/layers/reshaping.h"
#include "support/expect.h"
#include "support/keras_numbers.h"

namespace cornu::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Preprocessing : public EagerAndCompiled {
 protected:
  static Tensor train(const Ref<Layer>& layer, const Tensor& x) {
    return run([&](const Tree& in) { return layer(in, {.training = true}); }, x);
  }

  /// What `layer` makes of many copies of `image`.
  static Tensor draws(const Ref<Layer>& layer, const Tensor& image) {
    return train(layer, broadcast_to(image, image.shape().inserting(0, 2000)));
  }

  /// Checks that `values` are spread evenly from `low` to `high`.
  static void expect_uniform(const Tensor& values, double low, double high) {
    const double width = high - low;
    EXPECT_NEAR(min(values).item(), low, 0.01 * width);
    EXPECT_NEAR(max(values).item(), high, 0.01 * width);
    EXPECT_NEAR(mean(values).item(), (low + high) / 2, 0.03 * width);
    EXPECT_NEAR(var(values).item(), width * width / 12, 0.01 * width * width);
  }

  void SetUp() override { set_random_seed(1); }
};
RUN_BOTH_WAYS(Preprocessing);

TEST_P(Preprocessing, GivesKerasNumbers) {
  for (const Config& tested : keras_cases("layers")) {
    SCOPED_TRACE(object_of(tested).to_json());
    const Ref<Layer> layer = deserialize_layer(object_of(tested));
    const Tensor x = input_of(tested, 0);
    if (tested["adapts"].boolean()) {
      if (const auto typed = layer.as<Normalization>()) typed->adapt(x);
      if (const auto typed = layer.as<Discretization>()) typed->adapt(x);
      if (const auto typed = layer.as<IntegerLookup>()) typed->adapt(x);
    }
    EXPECT_TRUE(near(train(layer, x), tensor_from(tested["plain"])));
    EXPECT_TRUE(near(train(layer->clone(), x), tensor_from(tested["plain"])));
  }
}

TEST(Adapting, ReachesTracedFunctionsAndConfigs) {
  const Ref<IntegerLookup> lookup = make<IntegerLookup>();
  const Function ids = function([&](const Tensor& x) { return lookup(x); });
  const Tensor x = tensor({40, 30, 30, 7});
  EXPECT_THAT(ids(x).tensor().to_vector(), ElementsAre(0, 0, 0, 0));
  lookup->adapt(slice(x, {{0, 3}}));
  EXPECT_THAT(lookup->get_vocabulary(), ElementsAre(-1, 30, 40));
  EXPECT_THAT(ids(x).tensor().to_vector(), ElementsAre(2, 1, 1, 0));
  EXPECT_TRUE(near(deserialize_layer(serialize_layer(*lookup))(x), ids(x)));
}

TEST(Adapting, IsAccurateFarFromZeroAndOverManyRows) {
  const Tensor data = expand_dims(cast(mod(arange(3'000'000), 2), DType::float32) + 1e6, 1);
  const Ref<Normalization> layer = make<Normalization>();
  layer->adapt(data);
  EXPECT_THAT(layer(slice(data, {{0, 2}})).tensor().to_vector(), ElementsAre(-1, 1));
}

TEST_P(Preprocessing, RefusesAnUnknownTokenIfItHasNoIdForOne) {
  const Ref<Layer> strict = make<IntegerLookup>({.num_oov_indices = 0, .vocabulary = {5, 3}});
  EXPECT_THAT(train(strict, tensor({3, 5})).to_vector(), ElementsAre(1, 0));
  EXPECT_THAT(error_of([&] { train(strict, tensor({3, 4})); }), HasSubstr("num_oov_indices"));
}

TEST(PreprocessingErrors, SayWhatIsWrong) {
  EXPECT_THAT(error_of([] { make<Reshape>({{4, -1}})(ones({2, 6})); }), HasSubstr("6 elements"));
  EXPECT_THAT(error_of([] { make<Cropping1D>({2})(ones({1, 4, 1})); }), HasSubstr("nothing"));
  EXPECT_THAT(error_of([] { make<ZeroPadding2D>({.padding = {1, 2, 3}}); }), HasSubstr("padding"));
  EXPECT_THAT(error_of([] { make<Permute>({{0, 1}}); }), HasSubstr("dims"));
  EXPECT_THAT(error_of([] { make<GroupNormalization>()(ones({2, 6})); }), HasSubstr("32"));
  EXPECT_THAT(error_of([] { make<IntegerLookup>({.vocabulary = {2, 2}}); }), HasSubstr("once"));
  EXPECT_THAT(error_of([] { make<RandomZoom>({.height_factor = 3}); }), HasSubstr("height_factor"));
  EXPECT_THAT(error_of([] { make<Discretization>({.num_bins = 2})(ones({2})); }),
              HasSubstr("adapt"));
}

TEST(ReshapingShapes, KeepUnknownSizes) {
  const Tensor steps = input({Shape::unknown, 6});
  EXPECT_EQ(make<Reshape>({{-1, 4}})(steps).tensor().shape(), (Shape{-1, -1, 4}));
  EXPECT_EQ(make<UpSampling1D>()(steps).tensor().shape(), (Shape{-1, -1, 6}));
  EXPECT_EQ(make<Resizing>({8, 9})(input({-1, -1, 3})).tensor().shape(), (Shape{-1, 8, 9, 3}));
}

TEST_P(Preprocessing, SpectralNormalizationBringsTheLargestSingularValueToOne) {
  const Ref<Dense> dense = make<Dense>({.units = 2, .use_bias = false});
  const Ref<Layer> layer = make<SpectralNormalization>({.layer = dense, .power_iterations = 20});
  layer(eye(2));
  dense->set_weights({tensor({{4.0, 0.0}, {0.0, 1.0}})});
  EXPECT_TRUE(near(layer(eye(2)), tensor({{4.0, 0.0}, {0.0, 1.0}})));
  EXPECT_TRUE(near(train(layer, eye(2)), tensor({{1.0, 0.0}, {0.0, 0.25}})));
  const Tree slope = run([&](const Tree&) {
    GradientTape tape;
    return tape.gradient(sum(layer(eye(2), {.training = true})), dense->weights()[0]);
  });
  EXPECT_TRUE(near(slope, ones({2, 2})));
}

TEST(SpectralNormalization, ListsItsWeightsInKerasOrder) {
  const Ref<Layer> layer = make<SpectralNormalization>({.layer = make<Dense>({.units = 2})});
  layer(eye(3));
  std::vector<Shape> shapes;
  for (const Variable& weight : layer->weights()) shapes.push_back(weight.shape());
  EXPECT_EQ(shapes, (std::vector<Shape>{{3, 2}, {1, 2}, {2}}));
}

TEST_P(Preprocessing, AugmentationRestsOutsideTrainingAndFollowsItsSeed) {
  const Tensor x = random::uniform({2, 4, 4, 3});
  const Ref<Layer> layer = make<RandomRotation>({.factor = 0.5, .seed = 3});
  EXPECT_TRUE(near(layer(x), x, 0));
  const Tensor first = train(layer, x);
  EXPECT_FALSE(near(train(layer, x), first));
  EXPECT_TRUE(near(train(make<RandomRotation>({.factor = 0.5, .seed = 3}), x), first, 0));
  EXPECT_EQ(train(layer, x[0]).shape(), x[0].shape());
}

TEST_P(Preprocessing, FlipsAreFairAndIndependent) {
  const Tensor corners =
      draws(make<RandomFlip>(), reshape(tensor({1.0, 0.0, 0.0, 0.0}), {2, 2, 1}));
  EXPECT_TRUE(near(mean(corners, 0), full({2, 2, 1}, 0.25), 0.15));
}

TEST_P(Preprocessing, WarpsSpreadOverTheirRanges) {
  // Each pixel holds its own offset from the centre, so it shows where it came from.
  const Tensor x = broadcast_to(arange(-10, 11, 1, DType::float32), {21, 21});
  const Tensor grid = stack({x, transpose(x)}, -1);
  const auto source = [&](const Ref<Layer>& layer, int row, int column) {
    return unstack(take(take(draws(layer, grid), 10 + row, 1), 10 + column, 1), -1);
  };
  const auto turned = source(make<RandomRotation>({.factor = {-0.1, 0.2}}), 0, 5);
  expect_uniform(arctan2(turned[1], turned[0]) / 6.2831853, -0.1, 0.2);
  const auto shifted = source(make<RandomTranslation>({0.2, {0.1, 0.3}}), 0, 0);
  expect_uniform(shifted[1] / -21, -0.2, 0.2);
  expect_uniform(shifted[0] / -21, 0.1, 0.3);
  const auto zoomed = source(make<RandomZoom>({.height_factor = 0.3}), 5, 5);
  expect_uniform(zoomed[0] / 5, 0.7, 1.3);
  EXPECT_TRUE(near(zoomed[0], zoomed[1]));
  expect_uniform(source(make<RandomShear>({.x_factor = 0.4}), 0, 0)[0] / 10, -0.4, 0.4);
}

TEST_P(Preprocessing, ColourChangesSpreadOverTheirRanges) {
  const Tensor pair = reshape(tensor({90.0, 110.0}), {1, 2, 1});
  const auto second = [&](const Ref<Layer>& layer) { return take(draws(layer, pair), 1, 2); };
  expect_uniform((second(make<RandomBrightness>({0.2})) - 110) / 255, -0.2, 0.2);
  expect_uniform((second(make<RandomContrast>({{0.2, 0.5}})) - 100) / 10, 0.8, 1.5);
  EXPECT_NEAR(mean(second(make<RandomInvert>({0.6})) > 110).item(), 0.3, 0.04);
  const Tensor erased = draws(make<RandomErasing>({{1, 1}, {0.25, 0.25}, 0.0}), ones({8, 8, 1}));
  EXPECT_NEAR(mean(erased).item(), 0.75, 0.01);
}

TEST_P(Preprocessing, CropsHaveTheirSizeOutsideTrainingToo) {
  const Tensor image = reshape(arange(24, DType::float32), {4, 6, 1});
  const auto predict = [&](const Ref<Layer>& layer) {
    return run([&](const Tree& in) { return layer(in); }, image).tensor();
  };
  // The means of 2 by 2 pixels in the central square.
  const Ref<Layer> crop = make<RandomCrop>({.height = 2, .width = 2});
  EXPECT_TRUE(near(predict(crop), tensor({{{4.5}, {6.5}}, {{16.5}, {18.5}}})));
  EXPECT_FALSE(crop->get_config().contains("resize_at_inference"));
  EXPECT_TRUE(near(
      predict(make<RandomCrop>({.height = 2, .width = 2, .resize_at_inference = false})), image));
}

TEST_P(Preprocessing, CropsReachEveryWindow) {
  const Ref<Layer> layer = make<RandomCrop>({.height = 2, .width = 2});
  std::set<float> corners;
  for (int draw = 0; draw < 30; ++draw) {
    const Tensor window = train(layer, reshape(arange(9, DType::float32), {3, 3, 1}));
    EXPECT_THAT((window - min(window)).to_vector(), ElementsAre(0, 1, 3, 4));
    corners.insert(min(window).item());
  }
  EXPECT_THAT(corners, ElementsAre(0, 1, 3, 4));
}

}  // namespace
}  // namespace cornu::testing
