#include "cornu/framework/internal/updates.h"

#include "cornu/framework/ops/math.h"
#include "ops/primitives/updates.h"

namespace cornu::detail {
namespace {

Specs infer_update(Inputs inputs, const Attrs&) {
  const TensorSpec& weight = inputs[0].spec();
  if (!is_floating(weight.dtype)) {
    throw TypeError("expected a floating-point weight, but got ", weight, ".");
  }
  for (const Tensor& input : inputs) {
    const TensorSpec expected = &input == &inputs.back() ? TensorSpec{{}, weight.dtype} : weight;
    if (input.spec() != expected) {
      throw ShapeError("for a weight of ", weight, " expected ", expected, " as input ",
                       &input - inputs.data(), ", but got ", input.spec(), ".");
    }
  }
  return Specs(inputs.size() - 2, weight);
}

Sample update_sample(int states, Attrs attrs) {
  Sample sample{.attrs = std::move(attrs)};
  sample.inputs.resize(states + 1, {.shape = {3, 7}});
  sample.inputs[states - 1].low = 0.5;
  sample.inputs.push_back({.low = 0.01, .high = 0.1});
  return sample;
}

Tensors decompose_adam(Inputs inputs, const Attrs& attrs) {
  const auto& [beta_1, beta_2, epsilon] = attrs.as<AdamAttrs>();
  const Tensor& gradient = inputs[3];
  const Tensor m = inputs[1] + (gradient - inputs[1]) * (1 - beta_1);
  const Tensor v = inputs[2] + (square(gradient) - inputs[2]) * (1 - beta_2);
  return {inputs[0] - m * inputs[4] / (sqrt(v) + epsilon), m, v};
}

Tensors decompose_momentum(Inputs inputs, const Attrs& attrs) {
  const auto& [momentum, nesterov] = attrs.as<MomentumAttrs>();
  const Tensor push = inputs[2] * inputs[3];
  const Tensor velocity = inputs[1] * momentum - push;
  return {inputs[0] + (nesterov ? velocity * momentum - push : velocity), velocity};
}

}  // namespace

const Op kAdamUpdate = {
    .name = "adam_update",
    .traits = kOptimizerStep,
    .infer = infer_update,
    .decompose = decompose_adam,
    .samples = [] { return std::vector{update_sample(3, AdamAttrs{0.9, 0.999, 1e-7})}; },
};

const Op kMomentumUpdate = {
    .name = "momentum_update",
    .traits = kOptimizerStep,
    .infer = infer_update,
    .decompose = decompose_momentum,
    .samples =
        [] {
          return std::vector{update_sample(2, MomentumAttrs{0.9, false}),
                             update_sample(2, MomentumAttrs{0.5, true})};
        },
};

const Op kUpdateByRows = {
    .name = "update_by_rows",
    .traits = kCompilerOnly,
    .infer = [](Inputs inputs, const Attrs&) { return Specs(inputs.size() - 3, inputs[0].spec()); },
};

AdamState adam_update(const AdamState& state, const Tensor& gradient, const Tensor& rate,
                      double beta_1, double beta_2, double epsilon) {
  const Tensor inputs[] = {state.weight, state.m, state.v, gradient, rate};
  const Tensors next = apply_all(kAdamUpdate, inputs, AdamAttrs{beta_1, beta_2, epsilon});
  return {next[0], next[1], next[2]};
}

MomentumState momentum_update(const MomentumState& state, const Tensor& gradient,
                              const Tensor& rate, double momentum, bool nesterov) {
  const Tensor inputs[] = {state.weight, state.velocity, gradient, rate};
  const Tensors next = apply_all(kMomentumUpdate, inputs, MomentumAttrs{momentum, nesterov});
  return {next[0], next[1]};
}

}  // namespace cornu::detail
