#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/transforms.h"
#include "cornu/layers/convolution.h"
#include "cornu/layers/dense.h"
#include "cornu/layers/dropout.h"
#include "support/expect.h"

namespace cornu::testing {
namespace {

class GatedClassifier : public Layer {
  Ref<Conv1D> edges_ = add<Conv1D>("edges", {.filters = 4, .kernel_size = 3, .activation = "relu"});
  Ref<Dropout> noise_ = add<Dropout>("noise", {.rate = 0.25, .seed = 1});
  Ref<Dense> scores_ = add<Dense>("scores", {.units = 3});
  Variable gain_;

  void build(const Shape& input) override {
    gain_ = add_weight("gain", {input[-1]}, {.initializer = "ones"});
  }
  Tensor call(const Tensor& x) override { return scores_(mean(noise_(edges_(x * gain_)), 1)); }
};

class PerExample : public EagerAndCompiled {};
RUN_BOTH_WAYS(PerExample);

TEST_P(PerExample, GradientsOfASubclassedLayerWithDropoutAreThoseOfALoop) {
  const auto gradients_of = [](const Ref<Layer>& model, const Tree& example) {
    GradientTape tape;
    const Tensor logits = model(expand_dims(example[0], 0), {.training = true});
    const Tensor loss = sparse_softmax_crossentropy(example[1], logits[0]);
    std::vector<Tensor> gradients;
    for (const Gradient& each : tape.gradient(loss, model->trainable_variables())) {
      gradients.push_back(each.dense());
    }
    return gradients;
  };
  const Tensor x = random::normal({4, 6, 2}, 0, 1, DType::float32, 1);
  const Tensor labels = tensor({2, 0, 1, 2});
  const auto fresh_model = [] {
    set_random_seed(3);
    return make<GatedClassifier>();
  };

  const Ref<Layer> at_once = fresh_model();
  const Tree stacked = run(
      [&](const Tree& batch) {
        return vectorized_map([&](const Tree& example) { return gradients_of(at_once, example); },
                              batch);
      },
      {x, labels});
  ASSERT_EQ(stacked.size(), 5);

  const Ref<Layer> looped = fresh_model();
  for (int i = 0; i < 4; ++i) {
    EXPECT_TRUE(near(stacked.map([&](const Tensor& rows) { return rows[i]; }),
                     gradients_of(looped, {x[i], labels[i]})));
  }
}

}  // namespace
}  // namespace cornu::testing
