// The published formulas, where some release of Keras departs from them, and the options that
// give such a release's results.

#include <cmath>

#include "cornu/framework/ops.h"
#include "cornu/metrics/metrics.h"
#include "support/expect.h"

namespace cornu::testing {
namespace {

using ::testing::HasSubstr;

TEST(Formulas, TverskyWeighsFalsePositivesByAlpha) {
  // One hit, two false positives and one false negative.
  const auto loss = [](bool swapped) {
    return Tversky({.alpha = 0.25, .beta = 1.5, .swap_alpha_beta = swapped})(
        tensor({1.0, 0.0, 0.0, 1.0}), tensor({1.0, 1.0, 1.0, 0.0}));
  };
  EXPECT_TRUE(near(loss(false), tensor(1 - 1 / 3.0)));
  EXPECT_TRUE(near(loss(true), tensor(1 - 1 / 4.25)));
}

TEST(Formulas, IoUKeepsTheFractionsOfWeightsUnlessItsDtypeIsAnInteger) {
  const auto score = [](const MetricOptions& common) {
    MeanIoU metric({.num_classes = 2}, common);
    return metric(tensor({0, 0, 1}), tensor({0, 1, 1}), tensor({1.5, 0.5, 2.5}));
  };
  EXPECT_TRUE(near(score({}), tensor((1.5 / 2 + 2.5 / 3) / 2)));
  EXPECT_TRUE(near(score({.dtype = DType::int32}), tensor(1.0)));
}

TEST(Formulas, IoUDoesNotDependOnTheScaleOfTheWeights) {
  MeanIoU metric({.num_classes = 3});
  EXPECT_TRUE(near(metric(tensor({0, 0, 1}), tensor({0, 1, 1}), full({3}, 1e-8)), tensor(0.5)));
}

TEST(Formulas, AdjustedR2CountsTheRowsThatHaveWeight) {
  // Each column has the variation 5 and the squared error 1 in the first four rows.
  const Tensor y_true = tensor({{0.0, 0.0}, {1.0, 1.0}, {2.0, 2.0}, {3.0, 3.0}, {9.0, 9.0}});
  const Tensor weights = tensor({1.0, 1.0, 1.0, 1.0, 0.0});
  R2Score by_rows({.num_regressors = 1});
  EXPECT_TRUE(near(by_rows(y_true, y_true + 0.5, weights), tensor(1 - 0.2 * 3 / 2)));
  R2Score by_elements({.num_regressors = 1, .count_elements = true});
  EXPECT_TRUE(near(by_elements(y_true, y_true + 0.5, weights), tensor(1 - 0.2 * 9 / 8)));
}

TEST(Formulas, R2OfAConstantColumnIsOneOrZero) {
  const Tensor y_true = full({7, 2}, 0.1);
  R2Score metric({.class_aggregation = std::nullopt});
  EXPECT_TRUE(near(metric(y_true, y_true + tensor({0.0, 0.5})), tensor({1.0, 0.0})));
}

TEST(Formulas, SmoothingSpreadsOverTheClasses) {
  // Two classes on axis 1, and four positions.
  const Tensor y_true = one_hot(zeros({1, 4}, DType::int32), 2);
  const auto loss = [&](bool by_last_axis) {
    return CategoricalCrossentropy(
        {.label_smoothing = 0.5, .axis = 1, .smooth_by_last_axis = by_last_axis})(
        swapaxes(y_true, 1, 2), full({1, 2, 4}, 0.5));
  };
  EXPECT_TRUE(near(loss(false), tensor(std::log(2.0))));
  EXPECT_TRUE(near(loss(true), tensor(0.75 * std::log(2.0))));
}

TEST(SparseLosses, RefuseBadIdsAndOptions) {
  const Tensor scores = full({1, 3}, 0.3);
  for (const int id : {-1, 3}) {
    const auto names_id = HasSubstr(std::to_string(id));
    EXPECT_THAT(error_of([&] { SparseCategoricalFocalCrossentropy()(tensor({id}), scores); }),
                names_id);
    EXPECT_THAT(error_of([&] { CategoricalGeneralizedCrossEntropy()(tensor({id}), scores); }),
                names_id);
  }
  EXPECT_THAT(error_of([&] {
                SparseCategoricalFocalCrossentropy({.alpha = {0.5, 0.5}})(tensor({0}), scores);
              }),
              HasSubstr("3 classes"));
  EXPECT_THAT(error_of([] { SparseCategoricalCrossentropy({.label_smoothing = 2}); }),
              HasSubstr("label_smoothing"));
  EXPECT_THAT(error_of([] { metrics::SparseCategoricalCrossentropy({.label_smoothing = 0.1}); }),
              HasSubstr("label_smoothing"));
}

TEST(LossConfigs, TakeTheDtypeOfAMixedPolicy) {
  LossSpec spec;
  from_config(Config::from_json(R"({"class_name": "Huber", "config": {"dtype": "mixed_float16"}})"),
              spec);
  EXPECT_EQ(spec.resolve({}, {})(ones({2, 1}), ones({2, 1})).dtype(), DType::float16);
}

}  // namespace
}  // namespace cornu::testing
