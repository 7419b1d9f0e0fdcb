// Initializers, regularizers, constraints and activations, and the numbers of the noise layers.

#include <cmath>

#include "cornu/framework/ops.h"
#include "cornu/layers/constraints.h"
#include "cornu/layers/dense.h"
#include "cornu/layers/dropout.h"
#include "cornu/layers/initializers.h"
#include "cornu/layers/registry.h"
#include "cornu/layers/regularizers.h"
#include "support/expect.h"

namespace cornu::testing {
namespace {

using ::testing::HasSubstr;

constexpr DType kFloat = DType::float32;

double spread_of(const Tensor& x) { return std::sqrt(var(x).item<double>()); }

TEST(Initializers, HaveKerasSpread) {
  set_random_seed(1);
  const Shape kernel = {3, 3, 40, 80};  // The fans are 360 and 720.
  const std::pair<const char*, double> variances[] = {{"glorot_uniform", 1.0 / 540},
                                                      {"GlorotNormal", 1.0 / 540},
                                                      {"he_normal", 2.0 / 360},
                                                      {"he_uniform", 2.0 / 360},
                                                      {"lecun_normal", 1.0 / 360},
                                                      {"lecun_uniform", 1.0 / 360},
                                                      {"variance_scaling", 1.0 / 360},
                                                      {"normal", 0.0025},
                                                      {"truncated_normal", 0.0025 * 0.7737},
                                                      {"uniform", 0.01 / 12}};
  for (const auto& [name, variance] : variances) {
    const Initializer again = Initializer::from_config(Initializer(name).get_config());
    const Tensor values = again(kernel, kFloat);
    EXPECT_NEAR(spread_of(values) / std::sqrt(variance), 1, 0.02) << name;
    EXPECT_NEAR(mean(values).item(), 0, 0.002) << name;
  }
}

TEST(Initializers, EinsumDenseTellsThemItsFans) {
  set_random_seed(1);
  const auto layer = make<EinsumDense>(
      {.equation = "ab,bcd->acd", .output_shape = {20, 30}, .kernel_initializer = "lecun_normal"});
  layer(ones({1, 100}));
  EXPECT_NEAR(spread_of(layer->kernel()), 0.1, 0.002);
}

TEST(Initializers, OnlyASeedRepeatsADraw) {
  const Initializer seeded = initializers::HeNormal{.seed = 4};
  const Initializer fresh = "he_normal";
  EXPECT_TRUE(near(seeded({4, 4}, kFloat),
                   Initializer::from_config(seeded.get_config())({4, 4}, kFloat), 0));
  EXPECT_FALSE(near(fresh({4, 4}, kFloat), fresh({4, 4}, kFloat)));
}

TEST(Initializers, GiveFixedAndOrthogonalMatrices) {
  using namespace initializers;
  EXPECT_TRUE(near(Constant{{1.0, 2.0}}({2, 2}, kFloat), tensor({{1, 2}, {1, 2}})));
  EXPECT_TRUE(near(Identity{3}({3, 2}, kFloat), tensor({{3, 0}, {0, 3}, {0, 0}})));
  for (const Shape& shape :
       {Shape{37, 37}, Shape{5, 20}, Shape{20, 5}, Shape{300, 300}, Shape{150, 300}}) {
    const Tensor q = Orthogonal{.gain = 2}(shape, kFloat);
    const bool tall = shape[0] > shape[1];
    EXPECT_TRUE(near(matmul(q, q, {tall, !tall}), eye(std::min(shape[0], shape[1])) * 4));
  }
}

TEST(Regularizers, GiveKerasPenalties) {
  using namespace regularizers;
  const Tensor x = tensor({{3.0, -4.0}, {0.0, 2.0}});
  const std::pair<Regularizer, double> penalties[] = {
      {"l1", 0.09}, {"l2", 0.29}, {L1L2{1, 2}, 67}, {L1L2{}, 0}, {OrthogonalRegularizer{1}, 0.8}};
  for (const auto& [regularizer, penalty] : penalties) {
    EXPECT_NEAR(Regularizer::from_config(regularizer.get_config())(x).item(), penalty, 1e-5);
  }
}

TEST(Constraints, ProjectAsKerasDoes) {
  using namespace constraints;
  const Tensor x = tensor({{3.0, 0.0}, {-4.0, 0.5}});
  const std::pair<Constraint, Tensor> results[] = {
      {"non_neg", tensor({{3.0, 0.0}, {0.0, 0.5}})},
      {"max_norm", tensor({{1.2, 0.0}, {-1.6, 0.5}})},
      {"unit_norm", tensor({{0.6, 0.0}, {-0.8, 1.0}})},
      {MinMaxNorm{1, 3, 0.5}, tensor({{2.4, 0.0}, {-3.2, 0.75}})}};
  for (const auto& [constraint, result] : results) {
    EXPECT_TRUE(near(Constraint::from_config(constraint.get_config())(x), result));
  }
}

TEST(Activations, AreSavedByName) {
  EXPECT_EQ(ActivationFunction().get_config().string(), "linear");
  EXPECT_EQ(ActivationFunction(relu).get_config().string(), "relu");
  EXPECT_TRUE(
      near(ActivationFunction("keras2_hard_sigmoid")(tensor({1.0, 3.0})), tensor({0.7, 1.0})));
  EXPECT_THAT(error_of([] { ActivationFunction("rellu"); }), HasSubstr("Did you mean \"relu\""));

  const ActivationFunction cube = [](const Tensor& x) { return x * x * x; };
  EXPECT_THAT(error_of([&] { cube.get_config(); }), HasSubstr("register_activation"));
  register_activation("cube", cube);
  EXPECT_EQ(
      ActivationFunction::from_config(ActivationFunction("cube").get_config())(tensor(2.0)).item(),
      8);
}

TEST(Activations, SparsemaxIsTheProjectionAndKerassOldCutHasItsOwnName) {
  const Tensor x = tensor({1.0, 0.5, -2.0});
  EXPECT_TRUE(near(ActivationFunction("sparsemax")(x), tensor({0.75, 0.25, 0.0})));
  // The cut is (1 + 1.5 - 1) / 2.
  EXPECT_TRUE(near(ActivationFunction("running_sum_sparsemax")(x), tensor({0.25, 0.0, 0.0})));
}

TEST(Activations, MayBeALayerInAFile) {
  const Config leaky =
      Config::from_json(R"({"class_name": "LeakyReLU", "config": {"negative_slope": 0.5}})");
  EXPECT_EQ(ActivationFunction::from_config(leaky)(tensor(-2.0)).item(), -1);
}

TEST(NoiseLayers, ASpatialDropoutWritesOnlyWhatKerasConstructorTakes) {
  EXPECT_EQ(make<SpatialDropout1D>({.rate = 0.5}, {.name = "d"})->get_config().to_json(),
            R"({"name": "d", "dtype": "float32", "rate": 0.5, "seed": null})");
}

TEST(NoiseLayers, HaveKerasMeanAndSpreadInTrainingOnly) {
  set_random_seed(1);
  const Tensor one = ones({200, 10, 50});
  const Tensor normal = random::normal(one.shape());
  const std::tuple<Ref<Layer>, Tensor, double, double> cases[] = {
      {make<Dropout>({.rate = 0.2}), one, 1, 0.5},
      {make<SpatialDropout1D>({.rate = 0.2}), one, 1, 0.5},
      {make<GaussianDropout>({.rate = 0.2}), one, 1, 0.5},
      {make<GaussianNoise>({.stddev = 0.3}), one, 1, 0.3},
      {make<AlphaDropout>({.rate = 0.2}), normal, 0, 1}};
  for (const auto& [layer, x, centre, spread] : cases) {
    const Tensor y = layer(x, {.training = true});
    EXPECT_NEAR(mean(y).item(), centre, 0.02) << layer->name();
    EXPECT_NEAR(spread_of(y), spread, 0.02) << layer->name();
    EXPECT_FALSE(near(layer(x, {.training = true}), y)) << layer->name();
    EXPECT_TRUE(near(layer(x), x, 0)) << layer->name();
  }
  const Tensor channels = make<SpatialDropout1D>({.rate = 0.5})(one, {.training = true});
  EXPECT_TRUE(near(max(channels, 1), min(channels, 1), 0));
}

}  // namespace
}  // namespace cornu::testing
