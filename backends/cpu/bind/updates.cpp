#include "cornu/kernels/updates.h"

#include "cpu/bind/binders.h"
#include "ops/primitives/updates.h"

namespace cornu::detail::cpu {
namespace {

kernels::Updated updated(const Buffers& buffers, int index) {
  return {buffers.in<float>(index), buffers.out<float>(index)};
}

Kernel bind_adam(const Signature& signature) {
  if (signature.inputs[0].dtype != DType::float32) return {};
  const auto& attrs = signature.attrs.as<AdamAttrs>();
  const kernels::AdamRule rule = {.m_rate = static_cast<float>(1 - attrs.beta_1),
                                  .v_rate = static_cast<float>(1 - attrs.beta_2),
                                  .epsilon = static_cast<float>(attrs.epsilon)};
  const auto run = [rule, count = signature.inputs[0].shape.size()](const Buffers& buffers) {
    kernels::AdamRule now = rule;
    now.step = *buffers.in<float>(4);
    kernels::adam_update(now, buffers.in<float>(3), updated(buffers, 0), updated(buffers, 1),
                         updated(buffers, 2), count);
  };
  return {.run = run, .in_place = {{0, 0}, {1, 1}, {2, 2}}};
}

Kernel bind_momentum(const Signature& signature) {
  if (signature.inputs[0].dtype != DType::float32) return {};
  const auto run = [attrs = signature.attrs.as<MomentumAttrs>(),
                    count = signature.inputs[0].shape.size()](const Buffers& buffers) {
    const kernels::MomentumRule rule = {.rate = *buffers.in<float>(3),
                                        .momentum = static_cast<float>(attrs.momentum),
                                        .nesterov = attrs.nesterov};
    kernels::momentum_update(rule, buffers.in<float>(2), updated(buffers, 0), updated(buffers, 1),
                             count);
  };
  return {.run = run, .in_place = {{0, 0}, {1, 1}}};
}

}  // namespace

void add_update_kernels(KernelTable& table) {
  table[&kAdamUpdate] = bind_adam;
  table[&kMomentumUpdate] = bind_momentum;
}

}  // namespace cornu::detail::cpu
