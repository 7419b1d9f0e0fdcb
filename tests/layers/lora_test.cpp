#include "cornu/layers/lora.h"

#include "cornu/framework/function.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/dense.h"
#include "cornu/layers/dropout.h"
#include "cornu/layers/network.h"
#include "cornu/models/model.h"
#include "support/expect.h"
#include "support/files.h"

namespace cornu::testing {
namespace {

using ::testing::HasSubstr;

class Lora : public ::testing::Test {
 protected:
  /// Enables LoRA on the built layer, and moves the second factor off its zeros.
  void adapt() {
    enable_lora(dense_, {.rank = 2, .alpha = 6});
    dense_->trainable_variables().back().assign(random::normal({2, 3}));
  }

  const Ref<Dense> dense_ = make<Dense>({.units = 3, .use_bias = false});
  const Tensor symbolic_ = input({4});
  const Ref<Network> network_ = make<Network>(symbolic_, dense_(symbolic_));
  const Tensor x_ = random::normal({5, 4});
};

TEST_F(Lora, FreezesTheKernelAndAddsTheScaledProduct) {
  const auto predict = function([&](const Tensor& x) { return dense_(x); });
  predict(x_);  // A trace from before must not be used again.
  adapt();
  const std::vector<Variable> factors = dense_->trainable_variables();
  ASSERT_EQ(factors.size(), 2U);
  const Tensor expected = matmul(x_, dense_->kernel() + 3 * matmul(factors[0], factors[1]));
  EXPECT_TRUE(near(predict(x_), expected));
  EXPECT_TRUE(near(dense_->clone()(x_), expected));
}

TEST_F(Lora, KerasFilesHoldTheSumAndLegacyFilesTheFactors) {
  adapt();
  const Tensor expected = dense_(x_);
  const TemporaryFolder folder;
  const Model model(network_);
  model.save(folder / "model.h5");
  EXPECT_TRUE(
      near(load_model(folder / "model.h5").layer()->get_weights(), dense_->get_weights(), 0));

  model.save(folder / "model.keras");
  const Ref<Layer> loaded = load_model(folder / "model.keras").layer();
  EXPECT_TRUE(near(loaded(x_), expected));
  EXPECT_TRUE(near(loaded->trainable_variables()[0], zeros({4, 2}), 0));
  EXPECT_TRUE(near(dense_(x_), expected, 0));
}

TEST_F(Lora, LoadingWeightsDoesNotAddTheProductTwice) {
  adapt();
  const Tensor expected = dense_(x_);
  const TemporaryFolder folder;
  Model model(network_);
  model.save_weights(folder / "model.weights.h5");
  model.load_weights(folder / "model.weights.h5");
  EXPECT_TRUE(near(dense_(x_), expected));
}

TEST_F(Lora, EnablingItAgainMergesAndRestarts) {
  adapt();
  const Tensor expected = dense_(x_);
  enable_lora(dense_, {.rank = 2, .alpha = 6});
  EXPECT_TRUE(near(matmul(x_, dense_->kernel()), expected));
  EXPECT_TRUE(near(dense_(x_), expected));
  EXPECT_TRUE(any(dense_->trainable_variables()[0]).item<bool>());
}

TEST_F(Lora, RefusesWhatItCannotAdapt) {
  EXPECT_THAT(error_of([] { enable_lora(make<Dropout>({.rate = 0.1}), {.rank = 2}); }),
              HasSubstr("Dropout"));
  const Ref<Dense> constrained = make<Dense>({.units = 2, .kernel_constraint = "non_neg"});
  constrained(x_);
  EXPECT_THAT(error_of([&] { enable_lora(constrained, {.rank = 2}); }), HasSubstr("constraint"));
  adapt();
  EXPECT_THAT(error_of([&] { enable_lora(dense_, {.rank = 3}); }), HasSubstr("already has"));
}

}  // namespace
}  // namespace cornu::testing
