// Gives a trained model a new task with few examples: its layers are frozen under a new head, and
// then thawed at a low learning rate. The task is to tell shirts from T-shirts and pullovers.
// Run fashion_convnet first, or name any Keras classifier of Fashion-MNIST.

#include <cornu/cornu.h>

#include <iostream>

#include "command_line.h"

using namespace cornu;

namespace {

std::string data = example::kFashionMnist;
std::string base_file = "fashion.keras";
std::string out = "shirts.keras";
int examples = 2000;

/// The first `count` images of the three classes, with 1 for a shirt and 0 for the others.
LabelledImages load_tops(IdxPart part, int count) {
  constexpr int kTShirt = 0, kPullover = 2, kShirt = 6;
  const auto [images, labels] = load_idx_folder(data, part);
  std::vector<int> rows;
  for (int row = 0; const int label : labels.to_vector<int>()) {
    const bool is_top = label == kTShirt || label == kPullover || label == kShirt;
    if (is_top && std::ssize(rows) < count) rows.push_back(row);
    ++row;
  }
  const Tensor picked = Tensor::copy_of(rows, {std::ssize(rows)});
  return {expand_dims(gather(images, picked), -1), equal(gather(labels, picked), kShirt)};
}

void train() {
  set_random_seed(0);
  const auto [images, is_shirt] = load_tops(IdxPart::train, examples);
  const auto [test_images, test_is_shirt] = load_tops(IdxPart::test, 3000);

  // The base is the loaded network without its last layer.
  const auto loaded = load_model(base_file, {.compile = false}).layer().as<Network>();
  const std::vector<Ref<Layer>> layers = loaded->layers();
  const auto base = make<Network>(
      loaded->inputs(), loaded->output_of(layers.at(layers.size() - 2)->name()), {.name = "base"});
  const Tensor image = input({28, 28, 1});
  const auto head = make<Dense>({.units = 1, .activation = "sigmoid"}, {.name = "head"});
  Model model(make<Network>(image, head(base(image))));

  for (const bool thawed : {false, true}) {
    base->set_trainable(thawed);
    model.compile({.optimizer = make<Adam>({.learning_rate = thawed ? 1e-4 : 1e-2}),
                   .loss = "binary_crossentropy",
                   .metrics = {"accuracy", make<AUC>()}});
    std::cout << model.summary() << std::flush;
    model.fit(images, is_shirt,
              {.epochs = 10,
               .verbose = 1,
               .callbacks = {make<EarlyStopping>({.patience = 2, .restore_best_weights = true})},
               .validation_split = 0.2});
    std::cout << "Test " << to_string(model.evaluate(test_images, test_is_shirt)) << "\n\n";
  }
  model.save(out);
}

}  // namespace

int main(int argc, char** argv) {
  return example::run(argc, argv,
                      {{"--data", &data, "A folder with Fashion-MNIST's IDX files"},
                       {"--base", &base_file, "The trained model to start from"},
                       {"--out", &out, "Where to save the new model"},
                       {"--examples", &examples, "How many images to learn from"}},
                      train);
}
