// A training loop written by hand. Stop it at any moment and run it again: it goes on from its last
// checkpoint, and ends with the same weights as a run that was left alone.

#include <cornu/cornu.h>

#include <iostream>

#include "command_line.h"

using namespace cornu;

namespace {

std::string data = example::kFashionMnist;
std::string folder = "training_loop_checkpoints";
int steps = 3000;

void train() {
  set_random_seed(0);
  const auto [images, labels] = load_idx_folder(data, IdxPart::train);
  const auto batches =
      Dataset::from_tensor_slices({images, labels}).shuffle().batch(128).iterator();

  const auto network =
      make<Sequential>({input({28, 28}), make<Rescaling>({.scale = 1.0 / 255}), make<Flatten>(),
                        make<Dense>({.units = 128, .activation = "relu"}),
                        make<Dropout>({.rate = 0.2}), make<Dense>({.units = 10})});
  const auto optimizer = make<Adam>();
  const auto loss = make<SparseCategoricalCrossentropy>({.from_logits = true});
  const auto accuracy = make<SparseCategoricalAccuracy>();

  const Function step = function([&](const Tensor& x, const Tensor& y) {
    GradientTape tape;
    const Tensor scores = network(x, {.training = true});
    optimizer->apply_gradients(tape.gradient(loss(y, scores), network->trainable_variables()));
    accuracy->update_state(y, scores);
  });

  // Adam's slots do not exist yet. Their saved values wait until the first step makes them.
  Checkpoint checkpoint{{"network", network}, {"optimizer", optimizer}, {"batches", batches}};
  CheckpointManager manager(checkpoint, folder, {.max_to_keep = 2});
  const bool resumed = checkpoint.restore(manager.latest_checkpoint()).initialize_or_restore();
  int done = optimizer->iterations().item<int>();
  if (resumed) std::cout << "Resuming after step " << done << '\n';

  while (done < steps) {
    const std::optional<Tree> batch = batches->next();
    if (!batch) continue;  // A pass has ended, and the next has a new order.
    step((*batch)[0], (*batch)[1]);
    ++done;
    if (done % 500 != 0 && done < steps) continue;
    std::cout << "Step " << done << ": accuracy " << accuracy->result() << ", saved "
              << manager.save() << std::endl;
    accuracy->reset_state();
  }
}

}  // namespace

int main(int argc, char** argv) {
  return example::run(argc, argv,
                      {{"--data", &data, "A folder with Fashion-MNIST's IDX files"},
                       {"--folder", &folder, "Where the checkpoints are"},
                       {"--steps", &steps, "The step at which to end"}},
                      train);
}
