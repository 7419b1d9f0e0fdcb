// A residual network of 64 layers that trains in the activation memory of two.
//
// It learns which of two interleaved spirals a point lies on.

#include <cornu/cornu.h>

#include <iostream>
#include <numbers>

using namespace cornu;

namespace {

constexpr std::int64_t kHalfWidth = 16;

/// What a stage adds to one half, given the other. It starts at zero, so depth does no harm at
/// first.
class Residual : public Layer {
  Ref<Dense> hidden_ = add<Dense>("hidden", {.units = 32, .activation = "tanh"});
  Ref<Dense> change_ = add<Dense>("change", {.units = kHalfWidth, .kernel_initializer = "zeros"});

  Tensor call(const Tensor& half) override { return change_(hidden_(half)); }
};

RevBlockOptions stages(int count) {
  RevBlockOptions options;
  for (int i = 0; i < count; ++i) {
    options.f.emplace_back(make<Residual>());
    options.g.emplace_back(make<Residual>());
  }
  return options;
}

class SpiralClassifier : public Layer {
  Ref<Dense> lift_ = add<Dense>("lift", {.units = 2 * kHalfWidth});
  Ref<RevBlock> trunk_ = add<RevBlock>("trunk", stages(32));
  Ref<Dense> score_ = add<Dense>("score", {.units = 1, .activation = "sigmoid"});

  Tensor call(const Tensor& points) override {
    const Tree halves = trunk_(split(lift_(points), 2, -1));
    return score_(concatenate(halves.flatten(), -1));
  }
};

}  // namespace

int main() {
  set_random_seed(1);
  constexpr std::int64_t kPoints = 4096;
  const Tensor arm = cast(random::randint({kPoints, 1}, 0, 2), DType::float32);
  const Tensor radius = random::uniform({kPoints, 1}, 0.3, 3);
  const Tensor angle = (radius + arm) * std::numbers::pi;
  const Tensor points =
      radius * concatenate({cos(angle), sin(angle)}, -1) + random::normal({kPoints, 2}, 0, 0.05);

  Model model(make<SpiralClassifier>());
  model.compile({.optimizer = make<Adam>({.learning_rate = 1e-3}),
                 .loss = "binary_crossentropy",
                 .metrics = {"accuracy"}});
  model.fit(points, arm, {.batch_size = 128, .epochs = 20, .verbose = 1, .validation_split = 0.2});
}
