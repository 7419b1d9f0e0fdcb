// Layers and metrics on inputs that strain float32: very many terms, flat images and NaN.

#include <cmath>

#include "cornu/cornu.h"
#include "support/expect.h"

namespace cornu::testing {
namespace {

double number(const Tensor& x) { return x.item<double>(); }

class Numbers : public EagerAndCompiled {};
RUN_BOTH_WAYS(Numbers);

TEST_P(Numbers, AFlatImageNormalizesToZero) {
  const Ref<Layer> layers[] = {make<LayerNormalization>({.axis = {1, 2, 3}}),
                               make<LayerNormalization>({.axis = {1, 2}}),
                               make<GroupNormalization>({.groups = 3}), make<BatchNormalization>()};
  for (const Ref<Layer>& layer : layers) {
    const auto normalize = [&](const Tree& x) { return layer(x, {.training = true}); };
    EXPECT_LT(number(max(abs(run(normalize, full({1, 256, 256, 3}, 293.15)).tensor()))), 1e-6)
        << layer->name();
  }
}

TEST_P(Numbers, OneBatchMayHoldMoreSamplesThanFloat32Counts) {
  constexpr int kHits = 18'000'000;
  const Ref<Recall> recall = make<Recall>();
  const auto update = [&](const Tree& x) { return (*recall)(ones_like(x.tensor()), x.tensor()); };
  const Tensor predictions = cast(arange(20'000'000) < kHits, DType::float32);
  EXPECT_EQ(run(update, reshape(predictions, {20, -1})).tensor().item<float>(), 0.9F);
}

TEST_P(Numbers, SmallBatchesCountBesideALargeTotal) {
  const Ref<Mean> mean = make<Mean>();
  const Ref<Sum> sum = make<Sum>();
  const Ref<TruePositives> hits = make<TruePositives>();
  const Ref<F1Score> score = make<F1Score>({.threshold = 0.5});
  const auto update = [&](double value, double weight) {
    const Tensor values = full({1, 1}, value);
    const Tensor weights = full({1}, weight);
    mean->update_state(values, weight);
    sum->update_state(ones({1}), weights);
    hits->update_state(ones({1, 1}), ones({1, 1}), weights);
    score->update_state(ones({1, 1}), values, weights);
  };
  constexpr double kLarge = 1 << 25;  // Adding 1 to it changes no float32.
  update(1, kLarge);
  run_steps(1000, [&] { update(0, 1); });
  EXPECT_EQ(number(sum->result()), kLarge + 1000);
  EXPECT_EQ(number(hits->result()), kLarge + 1000);
  EXPECT_NEAR(number(mean->result()), kLarge / (kLarge + 1000), 1e-7);
  EXPECT_NEAR(number(score->result()), kLarge / (kLarge + 500), 2e-7);
  for (const Tensor& result : {mean->result(), sum->result(), hits->result(), score->result()}) {
    EXPECT_EQ(result.dtype(), DType::float32);
  }
}

TEST(MetricTotals, AreReadFromCheckpointsThatHoldThemInFloat32) {
  const Ref<Mean> mean = make<Mean>();
  const Ref<Recall> recall = make<Recall>();
  const Ref<MeanIoU> iou = make<MeanIoU>({.num_classes = 2});
  Checkpoint root{{"mean", mean}, {"recall", recall}, {"iou", iou}};
  root.restore("fixtures/metrics-v1.ckpt.h5").assert_consumed();
  EXPECT_EQ(number(mean->result()), 2.5);
  EXPECT_EQ(number(recall->result()), 0.75);
  EXPECT_EQ(number(iou->result()), 0.375);
}

// As in Keras, where only a value gets through, by way of its weight of 0.
TEST_P(Numbers, ALaterQueryOrKeyThatIsNanSparesEarlierStepsOfCausalAttention) {
  const Ref<Layer> layers[] = {
      make<MultiHeadAttention>({.num_heads = 2, .key_dim = 4}),
      make<GroupQueryAttention>({.head_dim = 4, .num_query_heads = 2, .num_key_value_heads = 1}),
      make<Attention>(), make<AdditiveAttention>()};
  const Tensor clean = random::normal({1, 8, 4}, 0, 1, DType::float32, 1);
  for (const Ref<Layer>& layer : layers) {
    const auto earlier_steps = [&](const Tree& x) {
      const CallOptions causal = AttentionCallOptions{.use_causal_mask = true};
      return slice_axis(layer(Tree{x.tensor(), clean, x.tensor()}, causal).tensor(), 1,
                        {.stop = 5});
    };
    const Tree expected = run(earlier_steps, clean);
    for (const double bad : {std::nan(""), HUGE_VAL}) {
      const Tensor spoiled = where(reshape(equal(arange(8), 5), {8, 1}), bad, clean);
      EXPECT_TRUE(near(run(earlier_steps, spoiled), expected)) << layer->name();
    }
  }
}

}  // namespace
}  // namespace cornu::testing
