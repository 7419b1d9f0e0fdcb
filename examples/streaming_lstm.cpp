// Trains an LSTM on whole sequences to take the noise out of a wave. Then a stateful clone gets the
// same weights and is fed one reading at a time, as they would come from a sensor.

#include <cornu/cornu.h>

#include <cmath>
#include <iostream>

#include "command_line.h"

using namespace cornu;

namespace {

int epochs = 10;

constexpr std::int64_t kSteps = 100;

/// Both are (count, steps, 1).
struct Waves {
  Tensor clean;
  Tensor noisy;
};

Waves make_waves(std::int64_t count) {
  const Tensor time = reshape(arange(kSteps, DType::float32), {kSteps, 1});
  const Tensor speed = random::uniform({count, 1, 1}, 0.1, 0.3);
  const Tensor clean = sin(speed * time + random::uniform({count, 1, 1}, 0, 2 * M_PI));
  return {clean, clean + random::normal(clean.shape(), 0, 0.4)};
}

/// A stateful layer keeps its states from call to call, so it must know the batch size.
Ref<Layer> make_filter(const Tensor& readings, bool stateful) {
  const Ref<LSTM> lstm = make<LSTM>({.units = 32, .return_sequences = true, .stateful = stateful});
  return make<Network>(readings, make<Dense>({.units = 1})(lstm(readings)));
}

double distance(const Tensor& a, const Tensor& b) { return sqrt(mean(square(a - b))).item(); }

void train_and_stream() {
  set_random_seed(0);
  Model trained(make_filter(input({Shape::unknown, 1}), false));
  trained.compile({.optimizer = make<Adam>({.learning_rate = 0.01}), .loss = "mse"});
  const Waves examples = make_waves(2048);
  trained.fit(examples.noisy, examples.clean, {.epochs = epochs});

  const Model live(make_filter(input({1, 1}, {.batch_size = 1}), true));
  live.layer()->set_weights(trained.layer()->get_weights());

  const Waves wave = make_waves(1);
  std::vector<float> estimates;
  for (const float reading : wave.noisy.values<float>()) {
    const Tensor estimate = live.predict_on_batch(full({1, 1, 1}, reading));
    estimates.push_back(estimate.item());
  }

  const Tensor streamed = Tensor::copy_of(estimates, wave.clean.shape());
  std::cout << "The readings are off by " << distance(wave.noisy, wave.clean)
            << ", the estimates by " << distance(streamed, wave.clean) << ".\n"
            << "One call on the whole sequence differs from them by "
            << distance(streamed, trained.predict(wave.noisy)) << ".\n";
}

}  // namespace

int main(int argc, char** argv) {
  return example::run(argc, argv, {{"--epochs", &epochs, "How long to train"}}, train_and_stream);
}
