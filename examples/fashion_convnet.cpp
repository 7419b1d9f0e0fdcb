// A convolutional network learns Fashion-MNIST from raw pixels. It is saved as a file that Keras
// opens too, loaded again, and shown a few images.

#include <cornu/cornu.h>

#include <array>
#include <iostream>

#include "command_line.h"

using namespace cornu;

namespace {

std::string data = example::kFashionMnist;
std::string out = "fashion.keras";
int epochs = 3;
int batch_size = 128;
double learning_rate = 3e-3;
int seed = 0;

constexpr std::array kClasses = {"T-shirt", "trouser", "pullover", "dress", "coat",
                                 "sandal",  "shirt",   "sneaker",  "bag",   "ankle boot"};

Ref<Sequential> make_convnet() {
  return make<Sequential>({
      input({28, 28, 1}),
      make<Rescaling>({.scale = 1.0 / 255}),
      make<Conv2D>({.filters = 32, .kernel_size = 3, .activation = "relu"}),
      make<MaxPooling2D>(),
      make<Conv2D>({.filters = 64, .kernel_size = 3, .activation = "relu"}),
      make<MaxPooling2D>(),
      make<Flatten>(),
      make<Dropout>({.rate = 0.25}),
      make<Dense>({.units = 128, .activation = "relu"}),
      make<Dense>({.units = 10, .activation = "softmax"}),
  });
}

LabelledImages load(IdxPart part) {
  const auto [images, labels] = load_idx_folder(data, part);
  return {expand_dims(images, -1), labels};
}

void train() {
  set_random_seed(seed);
  const auto [images, labels] = load(IdxPart::train);
  const auto [test_images, test_labels] = load(IdxPart::test);

  const auto falling_rate =
      make<CosineDecay>({.initial_learning_rate = learning_rate,
                         .decay_steps = 1.0 * epochs * images.dim(0) / batch_size});
  Model model(make_convnet());
  model.compile({.optimizer = make<Adam>({.learning_rate = falling_rate}),
                 .loss = "sparse_categorical_crossentropy",
                 .metrics = {"accuracy"}});
  model.check_save(out);
  std::cout << model.summary() << std::endl;
  model.fit(images, labels, {.batch_size = batch_size, .epochs = epochs, .verbose = 1});
  const Logs test = model.evaluate(test_images, test_labels, {.batch_size = batch_size});
  std::cout << "\nTest accuracy: " << 100 * test["accuracy"] << "%\n";
  model.save(out);

  std::cout << "\nSaved " << out << ". Loaded again, it sees:\n";
  const Tensor scores = load_model(out).predict(slice(test_images, {{0, 6}}));
  for (int i = 0; i < scores.dim(0); ++i) {
    std::cout << "  " << kClasses.at(argmax(scores[i], -1).item<int>()) << ", "
              << round(100 * max(scores[i])).item<int>()
              << "% sure (label: " << kClasses.at(test_labels[i].item<int>()) << ")\n";
  }
}

}  // namespace

int main(int argc, char** argv) {
  return example::run(argc, argv,
                      {{"--data", &data, "A folder with Fashion-MNIST's IDX files"},
                       {"--out", &out, "Where to save the model: a .keras or .h5 file"},
                       {"--epochs", &epochs, "Passes over the data"},
                       {"--batch-size", &batch_size, "Images in each step"},
                       {"--learning-rate", &learning_rate, "Adam's first rate, which falls to 0"},
                       {"--seed", &seed, "Determines the first weights and the order of the data"}},
                      train);
}
