#include "cornu/kernels/attention.h"

#include <algorithm>
#include <memory>

#include "cpu/bind/binders.h"
#include "ops/primitives/attention.h"

namespace cornu::detail::cpu {
namespace {

using namespace attention;

kernels::AttentionShape attention_shape(const Signature& signature, const OperandSet& slots) {
  const Shape& query = signature.inputs[kQuery].shape;
  const Shape& value = signature.inputs[kValue].shape;
  kernels::AttentionShape sizes{query[0], query[1], value[1], query[2],
                                value[2], query[3], value[3]};
  if (slots.has(kScoreMask)) {
    const Shape& mask = signature.inputs[slots.position(kScoreMask)].shape;
    const auto stride = [&](int axis) { return mask[axis] == 1 ? 0 : mask.slice(axis + 1).size(); };
    sizes.mask = {stride(0), stride(1), stride(2), stride(3)};
  }
  return sizes;
}

kernels::AttentionForward attention_arrays(const Buffers& at) {
  return {at.out<float>(0), at.out<float>(1), at.out<std::uint8_t>(2)};
}

kernels::AttentionBackward attention_gradient_arrays(const Buffers& at) {
  return {at.in<float>(kLogSumExp), at.in<float>(kOutputGrad), at.in<float>(kDelta),
          at.out<float>(kQuery),    at.out<float>(kKey),       at.out<float>(kValue)};
}

template <auto kPlan, auto kArrays>
Kernel bind_attention(const Signature& signature) {
  if (signature.inputs[kQuery].dtype != DType::float32 ||
      std::ranges::any_of(signature.inputs, [](auto& spec) { return spec.shape.size() == 0; })) {
    return {};
  }
  const auto& settings = signature.attrs.as<AttentionAttrs>();
  const kernels::AttentionShape sizes = attention_shape(signature, settings.inputs);
  const std::shared_ptr pass = kPlan(settings.rule, sizes);
  const std::int64_t depth = &signature.op == &kAttention
                                 ? sizes.key_depth + sizes.value_depth
                                 : 3 * sizes.key_depth + 2 * sizes.value_depth;
  return {.run =
              [pass, slots = settings.inputs](const Buffers& at) {
                pass->run({at.in<float>(kQuery), at.in<float>(kKey), at.in<float>(kValue),
                           slots.in<std::uint8_t>(at, kScoreMask),
                           slots.in<std::uint8_t>(at, kDropoutMask)},
                          kArrays(at), at.scratch);
              },
          .scratch_bytes = pass->scratch_bytes(),
          .flops = 2.0 * sizes.batch * sizes.heads * sizes.queries * sizes.keys * depth};
}

}  // namespace

void add_attention_kernels(KernelTable& table) {
  table[&kAttention] = bind_attention<kernels::plan_attention, attention_arrays>;
  table[&kAttentionGradient] =
      bind_attention<kernels::plan_attention_gradient, attention_gradient_arrays>;
}

}  // namespace cornu::detail::cpu
