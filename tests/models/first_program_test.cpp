// The program that shows a newcomer the library, word for word, with data around it.

#include <cornu/cornu.h>
#include <gtest/gtest.h>

#include "support/files.h"
using namespace cornu;

namespace {

class Classifier : public Layer {  // a model is a subclassed Layer
  Ref<Dense> hidden_ = add<Dense>("hidden", {.units = 128, .activation = "relu"});
  Ref<Dense> scores_ = add<Dense>("scores", {.units = 10});
  Variable gain_;

  void build(const Shape& input) override {  // once, at the first call
    gain_ = add_weight("gain", {input[-1]}, {.initializer = "ones"});
  }
  Tensor call(const Tensor& x) override { return scores_(hidden_(x * gain_)); }
};

/// Works in a fresh folder.
class FirstProgram : public ::testing::Test {
  void SetUp() override {
    set_random_seed(0);
    std::filesystem::current_path(folder_.path());
  }
  void TearDown() override { std::filesystem::current_path(before_); }

  std::filesystem::path before_ = std::filesystem::current_path();
  cornu::testing::TemporaryFolder folder_;
};

TEST_F(FirstProgram, ASubclassedLayerIsFittedAndSaved) {
  const Tensor y = random::randint({2000}, 0, 10);
  const Tensor x = random::normal({2000, 10}) + 6 * one_hot(y, 10);

  Model model(make<Classifier>());
  model.compile({.optimizer = make<Adam>({.learning_rate = 1e-3}),
                 .loss = make<SparseCategoricalCrossentropy>({.from_logits = true}),
                 .metrics = {"accuracy"}});
  History history = model.fit(x, y, {.batch_size = 128, .epochs = 5, .validation_split = 0.1});
  model.save_weights("classifier.weights.h5");  // holds hidden/, scores/ and gain

  EXPECT_GT(history["val_accuracy"].back(), 0.95);
  Model again(make<Classifier>());
  again.load_weights("classifier.weights.h5");
  EXPECT_EQ(again.predict(x).tensor().to_vector(), model.predict(x).tensor().to_vector());
}

TEST_F(FirstProgram, AColleaguesFilePredicts) {
  const Tensor images = random::uniform({3, 4, 4});
  const auto original =
      make<Sequential>({input({4, 4}), make<Flatten>(), make<Dense>({.units = 2})});
  Model(original).save("from_a_colleague.keras");

  Model theirs = load_model("from_a_colleague.keras");  // or .h5, by Keras 2 or 3; no Python
  Tensor scores = theirs.predict(images);

  EXPECT_LT(max(abs(scores - original(images))).item(), 1e-5);
}

TEST_F(FirstProgram, AFunctionalNetworkIsTrainedByHand) {
  const auto optimizer = make<Adam>({.learning_rate = 0.01});

  Tensor image = input({28, 28, 1});  // the functional style
  Tensor edges = make<Conv2D>({.filters = 32, .kernel_size = 3})(image);
  Ref<Network> network = make<Network>(image, relu(edges));

  Function step = function([&](const Tensor& x, const Tensor& y) {  // traced once per signature
    GradientTape tape;
    Tensor loss = mean(square(network(x, {.training = true}) - y));
    optimizer->apply_gradients(tape.gradient(loss, network->trainable_variables()));
    return loss;
  });

  const Tensor x = random::uniform({2, 28, 28, 1});
  const Tensor y = zeros({2, 26, 26, 32});
  const Tensor first = step(x, y);
  for (int i = 0; i < 20; ++i) step(x, y);
  EXPECT_LT(step(x, y).tensor().item(), first.item() / 10);
  EXPECT_EQ(step.trace_count(), 1);
}

}  // namespace
