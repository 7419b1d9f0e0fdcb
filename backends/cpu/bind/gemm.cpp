#include <memory>
#include <utility>

#include "cornu/base/thread_pool.h"
#include "cornu/kernels/convolution.h"
#include "cornu/kernels/matmul.h"
#include "cpu/bind/binders.h"
#include "cpu/ops.h"
#include "ops/primitives/convolution.h"
#include "ops/primitives/matmul.h"

namespace cornu::detail::cpu {
namespace {

/// The name of a convolution's `op`, and before it the algorithm, such as "depthwise_conv".
std::string label_of(const Op& op, const kernels::Gemm& plan) {
  const std::string_view algorithm = &op == &kMatmul ? "" : plan.algorithm();
  return concat(algorithm, algorithm.empty() ? "" : "_", op.name);
}

/// The kernel that runs `plan` on inputs 0 and 1, without an epilogue.
Kernel bind_gemm_plan(const Op& op, std::shared_ptr<const kernels::Gemm> plan, double flops) {
  Kernel kernel{
      .scratch_bytes = plan->scratch_bytes(), .flops = flops, .label = label_of(op, *plan)};
  kernel.run = [plan = std::move(plan)](const Buffers& buffers) {
    plan->run(buffers.inputs[0], buffers.inputs[1], buffers.outputs[0], {}, buffers.scratch);
  };
  return kernel;
}

Kernel bind_matmul(const Signature& signature) {
  const DType dtype = signature.outputs[0].dtype;
  if (is_storage_only(dtype) || size_of(dtype) == 1) return {};
  const base::MatmulShape shape = matmul_shape(signature.inputs[0].shape, signature.inputs[1].shape,
                                               signature.attrs.as<MatmulOptions>());
  return bind_gemm_plan(signature.op, kernels::plan_matmul(kernel_type(dtype), shape),
                        shape.flops());
}

Kernel bind_convolution(const Signature& signature) {
  const DType dtype = signature.outputs[0].dtype;
  if (is_storage_only(dtype) || size_of(dtype) == 1) return {};
  const base::ConvolutionPass pass = convolution_pass(signature.op);
  const base::ConvolutionShape shape = convolution_shape(
      pass, signature.inputs[0].shape, signature.inputs[1].shape, signature.attrs);
  return bind_gemm_plan(signature.op, kernels::plan_convolution(kernel_type(dtype), shape, pass),
                        shape.flops());
}

Kernel bind_gemm(const Signature& signature) {
  const auto& gemm = signature.attrs.as<GemmAttrs>();
  const PlannedGemm planned = plan_gemm(signature.inputs[0].shape, gemm);
  const kernels::Loop activation =
      gemm.activation ? kernels::loop_for(*gemm.activation, base::Type::float32) : nullptr;
  const bool is_apart = activation != nullptr && !planned.plan->applies_activation();
  const auto run = [=, plan = planned.plan, steps = gemm.epilogue,
                    count = signature.outputs[0].shape.size()](const Buffers& at) {
    kernels::Epilogue epilogue = epilogue_of(steps, at, 2);
    if (!is_apart) epilogue.activation = activation;
    plan->run(at.inputs[0], at.inputs[1], at.outputs[0], epilogue, at.scratch);
    if (!is_apart) return;
    constexpr std::int64_t kGrain = 4096;
    base::parallel_for(count, kGrain, [&](std::int64_t begin, std::int64_t end) {
      float* const results = at.out<float>() + begin;
      activation(results, nullptr, nullptr, results, end - begin, 0);
    });
  };
  return {.run = run,
          .scratch_bytes = planned.plan->scratch_bytes(),
          .flops = planned.flops,
          .label = label_of(*gemm.op, *planned.plan)};
}

}  // namespace

kernels::Epilogue epilogue_of(const EpilogueAttrs& steps, const Buffers& buffers, int next) {
  kernels::Epilogue epilogue{.low = steps.low, .high = steps.high, .divides = steps.divides};
  if (steps.bias) epilogue.bias = buffers.in<float>(next++);
  if (steps.scale) epilogue.scale = buffers.in<float>(next++);
  if (steps.shift) epilogue.shift = buffers.in<float>(next++);
  if (steps.residual) epilogue.residual = buffers.in<float>(next++);
  if (steps.gate) epilogue.gate = buffers.in<float>(next);
  if (steps.gate_high) epilogue.gate_high = *steps.gate_high;
  return epilogue;
}

void add_gemm_kernels(KernelTable& table) {
  for (const Op& op : kConvolutions) table[&op] = bind_convolution;
  table[&kMatmul] = bind_matmul;
  table[&kGemm] = bind_gemm;
}

}  // namespace cornu::detail::cpu
