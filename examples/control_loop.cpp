// A 1 kHz control loop holds an arm at a moving angle, with a model that predicts the torque which
// gravity asks for. The arm has picked up a load, so the model is wrong at first. Another thread
// fine-tunes it on what the loop measures and swaps the weights in. The loop never waits for it.

#include <cornu/cornu.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cmath>
#include <future>
#include <iostream>
#include <thread>

#include "command_line.h"

using namespace cornu;

namespace {

int seconds = 4;

constexpr int kTicksPerSecond = 1000;
constexpr double kTick = 1.0 / kTicksPerSecond;

/// A pendulum with a motor at its pivot.
struct Arm {
  double gravity = 0;  ///< The torque that holds it level.
  double angle = 0;
  double speed = 0;

  /// Advances one tick, and returns the acceleration.
  double drive(double torque) {
    const double acceleration = torque - gravity * std::sin(angle);
    speed += acceleration * kTick;
    angle += speed * kTick;
    return acceleration;
  }
};

/// One thread appends to it while another reads what is there so far.
struct Recording {
  std::vector<float> angles;
  std::vector<float> torques;
  std::atomic<std::int64_t> count = 0;
};

void fine_tune(Model& model, Predictor& predictor, const Recording& recording,
               const std::atomic<bool>& stop) {
  constexpr std::int64_t kWindow = kTicksPerSecond;
  while (!stop) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    const std::int64_t first = recording.count - kWindow;
    if (first < 0) continue;
    model.fit(Tensor::wrap(&recording.angles[first], {{kWindow, 1}}),
              Tensor::wrap(&recording.torques[first], {{kWindow, 1}}),
              {.epochs = 3, .cancel = &stop});
    predictor.update_weights();
  }
}

void control() {
  set_random_seed(0);
  set_thread_count(1);  // Leaves a core to the loop.
  Model model(make<Sequential>(
      {input({1}), make<Dense>({.units = 32, .activation = "tanh"}), make<Dense>({.units = 1})}));
  model.compile({.optimizer = make<Adam>({.learning_rate = 0.01}), .loss = "mse"});
  const Tensor angles = random::uniform({1000, 1}, -1.5, 1.5);
  model.fit(angles, 5 * sin(angles), {.epochs = 20});  // The arm without its load.

  const int ticks = std::max(seconds, 0) * kTicksPerSecond;
  Recording recording{std::vector<float>(ticks), std::vector<float>(ticks)};
  std::vector<double> errors(ticks / kTicksPerSecond);
  Predictor predictor(model, Shape{1, 1});
  std::atomic<bool> stop = false;
  auto tuning =
      std::async(std::launch::async, [&] { fine_tune(model, predictor, recording, stop); });

  Arm arm = {.gravity = 15};
  const auto start = std::chrono::steady_clock::now();
  for (int tick = 0; tick < ticks; ++tick) {
    const double phase = 2 * M_PI * tick * kTick;
    const double error = std::sin(phase) - arm.angle;
    const double speed_error = 2 * M_PI * std::cos(phase) - arm.speed;
    const double wanted = -4 * M_PI * M_PI * std::sin(phase) + 400 * error + 40 * speed_error;

    const std::array angle = {static_cast<float>(arm.angle)};
    std::array<float, 1> holding{};
    predictor.run(angle, holding);

    const double torque = wanted + holding[0];
    recording.angles[tick] = angle[0];
    recording.torques[tick] = static_cast<float>(torque - arm.drive(torque));
    recording.count = tick + 1;
    errors[tick / kTicksPerSecond] += std::abs(holding[0] - recording.torques[tick]) * kTick;
    std::this_thread::sleep_until(start + std::chrono::duration<double>((tick + 1) * kTick));
  }
  stop = true;
  tuning.get();
  for (int second = 0; const double error : errors) {
    std::cout << "Second " << ++second << ": the predicted torque was off by " << error << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) {
  return example::run(argc, argv, {{"--seconds", &seconds, "How long to run"}}, control);
}
