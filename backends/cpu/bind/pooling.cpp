#include "cornu/kernels/pooling.h"

#include <memory>

#include "cpu/bind/binders.h"
#include "cpu/ops.h"
#include "ops/primitives/pooling.h"

namespace cornu::detail::cpu {
namespace {

using base::PoolingPass;

Kernel bind_pooling(const Signature& signature) {
  const DType dtype = signature.outputs[0].dtype;
  if (is_storage_only(dtype) || size_of(dtype) == 1) return {};
  const PoolingPass pass = pooling_pass(signature.op);
  const std::shared_ptr<const kernels::Pooling> plan = kernels::plan_pooling(
      kernel_type(dtype), pooling_shape(pass, signature.inputs[0].shape, signature.attrs), pass);
  return {.run =
              [plan, values = is_max_pass(pass) ? 1 : 0](const Buffers& buffers) {
                plan->run(buffers.inputs[0], buffers.inputs[values], buffers.outputs[0], nullptr,
                          buffers.scratch);
              },
          .scratch_bytes = plan->scratch_bytes()};
}

std::shared_ptr<const kernels::Pooling> plan_max(PoolingPass pass, const Shape& input,
                                                 const Attrs& attrs) {
  return kernels::plan_pooling(base::Type::float32, pooling_shape(pass, input, attrs), pass);
}

Kernel bind_max_pool_with_argmax(const Signature& signature) {
  const auto plan = plan_max(PoolingPass::max, signature.inputs[0].shape, signature.attrs);
  return {.run = [plan](const Buffers& at) {
    plan->run(at.inputs[0], at.inputs[0], at.outputs[0], at.out<std::uint8_t>(1), nullptr);
  }};
}

Kernel bind_max_unpool(const Signature& signature) {
  const auto plan = plan_max(PoolingPass::max_gradient, signature.outputs[0].shape,
                             signature.attrs.as<MaxUnpoolAttrs>().pooling);
  return {.run = [plan](const Buffers& at) {
    plan->run(nullptr, at.inputs[1], at.outputs[0],
              const_cast<std::uint8_t*>(at.in<std::uint8_t>(0)), nullptr);
  }};
}

}  // namespace

void add_pooling_kernels(KernelTable& table) {
  for (const Op& op : kPoolings) table[&op] = bind_pooling;
  table[&kMaxPoolWithArgmax] = bind_max_pool_with_argmax;
  table[&kMaxUnpool] = bind_max_unpool;
}

}  // namespace cornu::detail::cpu
