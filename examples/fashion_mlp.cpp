// A subclassed layer learns to tell ten kinds of clothing apart, and its weights are saved.

#include <cornu/cornu.h>

#include <iostream>

#include "command_line.h"

using namespace cornu;

namespace {

std::string data = example::kFashionMnist;
std::string out = "fashion_mlp.weights.h5";
int epochs = 15;
int batch_size = 128;
double learning_rate = 2e-3;
int seed = 0;

class Classifier : public Layer {
  Ref<Dense> hidden_ = add<Dense>("hidden", {.units = 256, .activation = "relu"});
  Ref<Dropout> dropout_ = add<Dropout>("dropout", {.rate = 0.2});
  Ref<Dense> scores_ = add<Dense>("scores", {.units = 10});

  Tensor call(const Tensor& images) override {
    const Tensor pixels = reshape(images, {-1, 28 * 28}) / 255;
    return scores_(dropout_(hidden_(pixels)));
  }
};

void train() {
  set_random_seed(seed);
  const auto [images, labels] = load_idx_folder(data, IdxPart::train);
  const auto [test_images, test_labels] = load_idx_folder(data, IdxPart::test);

  const auto falling_rate =
      make<CosineDecay>({.initial_learning_rate = learning_rate,
                         .decay_steps = 1.0 * epochs * images.dim(0) / batch_size});
  Model model(make<Classifier>());
  model.compile({.optimizer = make<Adam>({.learning_rate = falling_rate}),
                 .loss = make<SparseCategoricalCrossentropy>({.from_logits = true}),
                 .metrics = {"accuracy"}});
  model.fit(images, labels, {.batch_size = batch_size, .epochs = epochs, .verbose = 1});
  std::cout << model.summary() << "Test " << to_string(model.evaluate(test_images, test_labels))
            << '\n';
  model.save_weights(out);

  // A new model takes the weights when its first call builds it.
  Model restored(make<Classifier>());
  restored.load_weights(out);
  const Tensor first_ten = slice(test_images, {{0, 10}});
  std::cout << "Predicted from " << out << ": " << argmax(restored.predict(first_ten), -1)
            << "\nTrue classes: " << slice(test_labels, {{0, 10}}) << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  return example::run(argc, argv,
                      {{"--data", &data, "A folder with Fashion-MNIST's IDX files"},
                       {"--out", &out, "Where to save the weights"},
                       {"--epochs", &epochs, "Passes over the data"},
                       {"--batch-size", &batch_size, "Images in each step"},
                       {"--learning-rate", &learning_rate, "Adam's first rate, which falls to 0"},
                       {"--seed", &seed, "Determines the first weights and the order of the data"}},
                      train);
}
