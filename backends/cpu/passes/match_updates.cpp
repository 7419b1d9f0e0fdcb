#include "cpu/passes/match_updates.h"

#include <algorithm>
#include <optional>

#include "ops/primitives/elementwise.h"
#include "ops/primitives/updates.h"

namespace cornu::detail::cpu {
namespace {

using base::Function;

/// `old + (sample - old) * share`.
struct MovingAverage {
  ValueId old;
  ValueId sample;
  double decay;  ///< One less the share.
};

std::optional<MovingAverage> moving_average(const Rewriter& rewriter, ValueId value) {
  const Node* sum = rewriter.producer(value, Function::add);
  const Node* move = sum ? rewriter.producer(sum->inputs[1], Function::multiply) : nullptr;
  const Node* distance = move ? rewriter.producer(move->inputs[0], Function::subtract) : nullptr;
  if (distance == nullptr || distance->inputs[1] != sum->inputs[0]) return {};
  const std::optional<float> share = rewriter.number(move->inputs[1]);
  if (!share) return {};
  return MovingAverage{sum->inputs[0], distance->inputs[0], 1 - static_cast<double>(*share)};
}

/// Computes the new `states` by `update`, if its `inputs` have the shapes that it takes.
void replace_by_update(Rewriter& rewriter, const ValueIds& states, const Op& update,
                       const ValueIds& inputs, Attrs attrs) {
  const TensorSpec weight = rewriter[states[0]].spec;
  const auto is_like_weight = [&](ValueId id) { return rewriter[id].spec == weight; };
  if (weight.dtype != DType::float32 || weight.shape.size() == 0 ||
      rewriter.shape(inputs.back()).rank() != 0 || !std::ranges::all_of(states, is_like_weight) ||
      !std::all_of(inputs.begin(), inputs.end() - 1, is_like_weight)) {
    return;
  }
  const Node& fused = rewriter.add_node(update, inputs, std::move(attrs));
  for (std::size_t i = 0; i < states.size(); ++i) rewriter.replace(states[i], fused.outputs[i]);
}

/// `weight - m * rate / (sqrt(v) + epsilon)`, where m averages the gradient and v its square.
void match_adam(Rewriter& rewriter, const Node& node) {
  const Node* step = rewriter.producer(node.inputs[1], Function::divide);
  const Node* push = step ? rewriter.producer(step->inputs[0], Function::multiply) : nullptr;
  const Node* divisor = push ? rewriter.producer(step->inputs[1], Function::add) : nullptr;
  const Node* root = divisor ? rewriter.producer(divisor->inputs[0], Function::sqrt) : nullptr;
  if (root == nullptr) return;
  const auto m = moving_average(rewriter, push->inputs[0]);
  const auto v = moving_average(rewriter, root->inputs[0]);
  const std::optional<float> epsilon = rewriter.number(divisor->inputs[1]);
  const Node* squared = v ? rewriter.producer(v->sample, Function::square) : nullptr;
  if (!m || !epsilon || squared == nullptr || squared->inputs[0] != m->sample) return;
  replace_by_update(rewriter, {node.outputs[0], push->inputs[0], root->inputs[0]}, kAdamUpdate,
                    {node.inputs[0], m->old, v->old, m->sample, push->inputs[1]},
                    AdamAttrs{m->decay, v->decay, *epsilon});
}

/// `weight + velocity`, where the new velocity is `velocity * momentum - gradient * rate`.
void match_momentum(Rewriter& rewriter, const Node& node) {
  const Node* velocity = rewriter.producer(node.inputs[1], Function::subtract);
  const Node* kept =
      velocity ? rewriter.producer(velocity->inputs[0], Function::multiply) : nullptr;
  const Node* push = kept ? rewriter.producer(velocity->inputs[1], Function::multiply) : nullptr;
  const std::optional<float> momentum = push ? rewriter.number(kept->inputs[1]) : std::nullopt;
  // A velocity that nothing else reads is no state, and fusion does better with plain arithmetic.
  if (!momentum || rewriter.sole_producer(node.inputs[1]) != nullptr) return;
  replace_by_update(rewriter, {node.outputs[0], node.inputs[1]}, kMomentumUpdate,
                    {node.inputs[0], kept->inputs[0], push->inputs[0], push->inputs[1]},
                    MomentumAttrs{*momentum, false});
}

}  // namespace

void match_updates(Rewriter& rewriter, const Node& node) {
  if (function_of(*node.op) == Function::subtract) match_adam(rewriter, node);
  if (function_of(*node.op) == Function::add) match_momentum(rewriter, node);
}

}  // namespace cornu::detail::cpu
