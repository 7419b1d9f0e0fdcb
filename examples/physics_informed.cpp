// A physics-informed network: it learns the temperature u(x, t) of a cooling rod from the heat
// equation alone, with no measurements, and is then compared with the exact solution.
//
//     u_t = k u_xx    for x and t from 0 to 1,    u(x, 0) = sin(pi x),    u(0, t) = u(1, t) = 0
//
// Forward mode gives the derivatives by x and t, and a tape differentiates those by the weights.

#include <cornu/cornu.h>

#include <cstdio>
#include <numbers>

using namespace cornu;

namespace {

constexpr double kPi = std::numbers::pi;
constexpr double kDiffusivity = 0.2;
constexpr int kSteps = 6000;
constexpr int kPointsPerStep = 256;

/// Maps a list of positions and a list of times to temperatures.
class Temperature : public Layer {
  Ref<Dense> first_ = add<Dense>("first", {.units = 32, .activation = "tanh"});
  Ref<Dense> second_ = add<Dense>("second", {.units = 32, .activation = "tanh"});
  Ref<Dense> last_ = add<Dense>("last", {.units = 1});

  Tree call(const Tree& inputs) override {
    const Tensor points = stack({inputs[0], inputs[1]}, -1);
    return squeeze(last_(second_(first_(2 * points - 1))), -1);
  }
};

/// The slope of `f` at each of `points`, given that each result depends on its own point only.
Tensor slope(FunctionRef<Tensor(const Tensor&)> f, const Tensor& points) {
  return jvp(f, points, ones_like(points)).tangent;
}

/// How far `u` is from solving the problem, at points drawn afresh.
Tensor violation(const Ref<Temperature>& u) {
  const Tensor x = random::uniform({kPointsPerStep});
  const Tensor t = random::uniform({kPointsPerStep});
  const auto along_rod = [&](const Tensor& position) { return u({position, t}); };
  const auto over_time = [&](const Tensor& time) { return u({x, time}); };

  const Tensor u_t = slope(over_time, t);
  const Tensor u_xx = slope([&](const Tensor& position) { return slope(along_rod, position); }, x);

  const Tensor equation = u_t - kDiffusivity * u_xx;
  const Tensor start = over_time(zeros_like(t)) - sin(kPi * x);
  const Tensor ends = along_rod(round(x));
  return mean(square(equation) + square(start) + square(ends));
}

float largest_error(const Ref<Temperature>& u) {
  const std::vector<Tensor> grid = meshgrid({linspace(0, 1), linspace(0, 1)});
  const Tensor exact = exp(-kDiffusivity * kPi * kPi * grid[1]) * sin(kPi * grid[0]);
  return max(abs(u(grid) - exact)).item();
}

}  // namespace

int main() {
  set_random_seed(1);
  const Ref<Temperature> u = make<Temperature>();
  const Ref<Adam> optimizer = make<Adam>(
      {.learning_rate = make<CosineDecay>({.initial_learning_rate = 1e-2, .decay_steps = kSteps})});
  const Function step = function([&] { return optimizer->minimize([&] { return violation(u); }); });

  for (int done = 1; done <= kSteps; ++done) {
    const Tensor loss = step();
    if (done % 1000 != 0) continue;
    std::printf("step %d: loss %.2e, largest error %.4f\n", done, loss.item(), largest_error(u));
  }
}
