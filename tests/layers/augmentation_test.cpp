// The layers whose draws the comparison with Keras cannot follow.

#include <set>

#include "cornu/framework/function.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/bounding_boxes.h"
#include "cornu/layers/distortion_augmentation.h"
#include "cornu/layers/mixing_augmentation.h"
#include "cornu/layers/policy_augmentation.h"
#include "cornu/layers/registry.h"
#include "support/expect.h"

namespace cornu::testing {
namespace {

using ::testing::HasSubstr;

class Augmentation : public EagerAndCompiled {
 protected:
  static Tree train(const Ref<Layer>& layer, const Tree& x) {
    return run([&](const Tree& in) { return layer(in, {.training = true}); }, x);
  }

  void SetUp() override { set_random_seed(1); }
};
RUN_BOTH_WAYS(Augmentation);

TEST_P(Augmentation, MixedLabelsAreTheSharesOfTheirImages) {
  // Each image is 1 in the channel of its class, so the means of a mixture should be its label.
  constexpr int kCount = 12;
  constexpr int kSide = 64;
  const Tensor labels = one_hot(arange(kCount), kCount);
  const Tensor images =
      broadcast_to(reshape(labels, {kCount, 1, 1, kCount}), {kCount, kSide, kSide, kCount});
  const Tree batch = Tree::dict({{"images", images}, {"labels", labels}});
  // CutMix's labels come from a rectangle that is not rounded to pixels.
  for (const auto& [layer, tolerance] : {std::pair<Ref<Layer>, double>(make<MixUp>(), 1e-4),
                                         {make<Mosaic>(), 1e-4},
                                         {make<CutMix>(), 2.0 / kSide}}) {
    SCOPED_TRACE(layer->name());
    const Tree mixed = train(layer, batch);
    EXPECT_TRUE(near(mean(mixed["images"], {1, 2}), mixed["labels"], tolerance));
    EXPECT_FALSE(near(mixed["labels"], labels, 0.2));
    EXPECT_TRUE(near(layer(batch), batch, 0));
  }
}

TEST_P(Augmentation, MosaicJoinsTheFacingCorners) {
  const Tensor image = reshape(arange(16, DType::float32), {1, 4, 4, 1});
  const Tensor joined = train(make<Mosaic>({.offset = {0.25, 0.25}}), image);
  EXPECT_THAT(numbers(joined),
              elements_near({15, 12, 13, 14, 3, 0, 1, 2, 7, 4, 5, 6, 11, 8, 9, 10}));
}

TEST_P(Augmentation, MixingRefusesWhatItWouldLeaveUnmixed) {
  const Tensor images = ones({2, 4, 4, 1});
  const auto refusal = [&](const std::string& key, const Tensor& value) {
    return error_of([&] { train(make<MixUp>(), Tree::dict({{"images", images}, {key, value}})); });
  };
  EXPECT_THAT(refusal("segmentation_masks", images), HasSubstr("segmentation_masks"));
  EXPECT_THAT(refusal("labels", arange(2)), HasSubstr("one-hot"));
}

TEST_P(Augmentation, PoliciesChooseAfreshAndStayInRange) {
  const Tensor images = random::uniform({2, 8, 8, 3}, 0.2, 0.8);
  for (const Ref<Layer>& layer : {Ref<Layer>(make<RandAugment>({.value_range = {0, 1}})),
                                  Ref<Layer>(make<AugMix>({.value_range = {0, 1}}))}) {
    const auto step = function([&](const Tensor& x) { return layer(x, {.training = true}); });
    std::set<std::vector<double>> seen;
    for (int i = 0; i < 20; ++i) {
      const Tensor changed = GetParam() ? step(images) : layer(images, {.training = true});
      EXPECT_TRUE(near(clip(changed, 0, 1), changed));
      seen.insert(numbers(changed));
    }
    EXPECT_GT(seen.size(), 15U) << layer->name();
  }
}

TEST_P(Augmentation, DistortionsChangeTheShareOfImagesThatTheFactorSays) {
  const Tensor images = random::uniform({400, 12, 12, 1}, 0, 255);
  const Interval factor = {0.1, 0.5};
  for (const Ref<Layer>& layer :
       {Ref<Layer>(make<RandomPerspective>({.factor = factor})),
        Ref<Layer>(make<RandomElasticTransform>({.factor = factor, .scale = {0.5, 1}})),
        Ref<Layer>(make<RandomGaussianBlur>({.factor = factor, .sigma = {0.5, 1}}))}) {
    const Tensor changed = any(not_equal(train(layer, images), images), {1, 2, 3});
    EXPECT_NEAR(mean(cast(changed, DType::float32)).item(), 0.3, 0.07) << layer->name();
  }
}

TEST_P(Augmentation, RandomHeightPredictsButRefusesToTrain) {
  const Ref<Layer> layer = deserialize_layer(
      Config::from_json(R"({"class_name": "RandomHeight", "config": {"factor": 0.2}})"));
  const Tensor images = random::uniform({2, 4, 4, 1});
  EXPECT_TRUE(near(layer(images), images, 0));
  EXPECT_THAT(error_of([&] { train(layer, images); }), HasSubstr("RandomZoom"));
}

TEST_P(Augmentation, BoxesAreCutOrPadded) {
  const auto with_boxes = [](const Tensor& labels) {
    const Tensor boxes = broadcast_to(expand_dims(labels, -1), labels.shape() + Shape{4});
    return Tree::dict({{"images", ones({1, 2, 2, 1})},
                       {"bounding_boxes", Tree::dict({{"boxes", boxes}, {"labels", labels}})}});
  };
  const auto row = [](const TensorLiteral& values) { return expand_dims(tensor(values), 0); };
  const Ref<Layer> layer = make<MaxNumBoundingBoxes>({.max_number = 3});
  EXPECT_TRUE(near(train(layer, with_boxes(row({5, 6}))), with_boxes(row({5, 6, -1})), 0));
  EXPECT_TRUE(near(train(layer, with_boxes(row({5, 6, 7, 8}))), with_boxes(row({5, 6, 7})), 0));
}

}  // namespace
}  // namespace cornu::testing
