#include "cornu/framework/ops/math.h"
#include "ops/families.h"

namespace cornu {
namespace detail {
namespace {

Specs same_spec(Inputs inputs, const Attrs&) { return {inputs[0].spec()}; }

std::vector<Sample> one_matrix() { return {{.inputs = {{.shape = {2, 3}}}}}; }

}  // namespace

const Op kIdentity = {
    .name = "identity",
    .traits = kElementwise | kLinear | kView,
    .infer = same_spec,
    .partial = [](const Call&, int, const Tensor& scale) { return scale; },
    .samples = one_matrix,
};

const Op kStopGradient = {
    .name = "stop_gradient",
    .traits = kElementwise | kView | kNoGradient,
    .infer = same_spec,
    .samples = one_matrix,
};

void add_identity_ops(OpRegistry& registry) {
  registry.add(kIdentity);
  registry.add(kStopGradient);
}

}  // namespace detail

Tensor stop_gradient(const Tensor& x) { return detail::apply(detail::kStopGradient, {x}); }

}  // namespace cornu
