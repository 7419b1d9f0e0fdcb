// The ops that give their first input back, and differ only in what flows through them.

#include "cornu/framework/internal/op.h"
#include "cornu/framework/internal/shape_rules.h"
#include "cornu/framework/internal/trace.h"
#include "cornu/framework/ops/math.h"
#include "ops/vmap_rule.h"

namespace cornu {
namespace detail {
namespace {

std::vector<Sample> one_matrix() { return {{.inputs = {{.shape = {2, 3}}}}}; }

/// The vmap rule of a view whose other inputs only order it.
template <const Op& kOp>
Tensors first_input_vmap(Inputs inputs, const Flags& batched, const Attrs&) {
  return apply_all(kOp, all_batched(inputs, batched));
}

}  // namespace

const Op kIdentity = {
    .name = "identity",
    .traits = kElementwise | kLinear | kView,
    .infer = like_first,
    .partial = [](const Call&, int, const Tensor& scale) { return scale; },
    .samples = one_matrix,
};

const Op kStopGradient = {
    .name = "stop_gradient",
    .traits = kElementwise | kView | kNoGradient,
    .infer = like_first,
    .samples = one_matrix,
};

const Op kOptimizationBarrier = {
    .name = "optimization_barrier",
    .traits = kView,
    .infer = like_first,
    .vjp =
        [](const Call& call, Inputs cotangents, const Flags&) {
          Tensors results(call.inputs.size());
          results[0] = cotangents[0];
          return results;
        },
    .jvp = [](const Call&, Inputs tangents) -> Tensors { return {tangents[0]}; },
    .vmap = first_input_vmap<kOptimizationBarrier>,
    .samples = []() -> std::vector<Sample> { return {{{{.shape = {2, 3}}, {.shape = {4}}}}}; },
};

// Not in the registry, whose tests would rightly find that its rules are not true derivatives.
const Op kAssigned = {
    .name = "assigned",
    .traits = kView,
    .infer = like_first,
    .vjp = [](const Call&, Inputs cotangents, const Flags&) -> Tensors {
      return {Tensor(), cotangents[0]};
    },
    .jvp = [](const Call&, Inputs tangents) -> Tensors { return {tangents[1]}; },
    .vmap = first_input_vmap<kAssigned>,
};

}  // namespace detail

Tensor stop_gradient(const Tensor& x) { return detail::apply(detail::kStopGradient, {x}); }

}  // namespace cornu
