#include "cornu/framework/internal/shape_rules.h"
#include "cornu/framework/internal/trace.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/math.h"
#include "ops/assigned.h"
#include "ops/families.h"

namespace cornu {
namespace detail {
namespace {

std::vector<Sample> one_matrix() { return {{.inputs = {{.shape = {2, 3}}}}}; }

/// The batching rule of a view whose other inputs only order it.
template <const Op& kOp>
Tensors batch_first_input(Inputs inputs, const Flags& batched, const Attrs&) {
  Tensors all(inputs.begin(), inputs.end());
  std::size_t first_batched = 0;
  while (!batched[first_batched]) ++first_batched;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (batched[i]) continue;
    all[i] = broadcast_to(all[i], all[i].shape().inserting(0, inputs[first_batched].dim(0)));
  }
  return apply_all(kOp, all);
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

const Op kAfter = {
    .name = "after",
    .traits = kView,
    .infer = like_first,
    .reverse =
        [](const Call& call, Inputs cotangents, const Flags&) {
          Tensors results(call.inputs.size());
          results[0] = cotangents[0];
          return results;
        },
    .forward = [](const Call&, Inputs tangents) -> Tensors { return {tangents[0]}; },
    .batch = batch_first_input<kAfter>,
    .samples = []() -> std::vector<Sample> { return {{{{.shape = {2, 3}}, {.shape = {4}}}}}; },
};

// Not in the registry, whose tests would rightly find that these are no true derivatives.
const Op kAssigned = {
    .name = "assigned",
    .traits = kView,
    .infer = like_first,
    .reverse = [](const Call&, Inputs cotangents, const Flags&) -> Tensors {
      return {Tensor(), cotangents[0]};
    },
    .forward = [](const Call&, Inputs tangents) -> Tensors { return {tangents[1]}; },
    .batch = batch_first_input<kAssigned>,
};

void add_identity_ops(OpRegistry& registry) {
  registry.add(kAfter);
  registry.add(kIdentity);
  registry.add(kStopGradient);
}

}  // namespace detail

Tensor stop_gradient(const Tensor& x) { return detail::apply(detail::kStopGradient, {x}); }

}  // namespace cornu
