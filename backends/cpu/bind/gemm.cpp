#include <memory>
#include <utility>

#include "cornu/kernels/convolution.h"
#include "cornu/kernels/matmul.h"
#include "cpu/bind/binders.h"
#include "cpu/ops.h"
#include "ops/primitives/convolution.h"
#include "ops/primitives/matmul.h"

namespace cornu::detail::cpu {
namespace {

/// The kernel that runs `plan` on inputs 0 and 1, without an epilogue.
Kernel bind_gemm_plan(std::shared_ptr<const kernels::Gemm> plan, double flops) {
  Kernel kernel{.scratch_bytes = plan->scratch_bytes(), .flops = flops};
  kernel.run = [plan = std::move(plan)](const Buffers& buffers) {
    plan->run(buffers.inputs[0], buffers.inputs[1], buffers.outputs[0], {}, buffers.scratch);
  };
  return kernel;
}

Kernel bind_matmul(const Signature& signature) {
  const DType dtype = signature.outputs[0].dtype;
  if (size_of(dtype) < 4) return {};
  const base::MatmulShape shape = matmul_shape(signature.inputs[0].shape, signature.inputs[1].shape,
                                               signature.attrs.as<MatmulOptions>());
  return bind_gemm_plan(kernels::plan_matmul(kernel_type(dtype), shape), shape.flops());
}

Kernel bind_convolution(const Signature& signature) {
  const DType dtype = signature.outputs[0].dtype;
  if (size_of(dtype) < 4) return {};
  const base::ConvolutionPass pass = convolution_pass(signature.op);
  const base::ConvolutionShape shape = convolution_shape(
      pass, signature.inputs[0].shape, signature.inputs[1].shape, signature.attrs);
  return bind_gemm_plan(kernels::plan_convolution(kernel_type(dtype), shape, pass), shape.flops());
}

Kernel bind_gemm(const Signature& signature) {
  const auto& gemm = signature.attrs.as<GemmAttrs>();
  const PlannedGemm planned = plan_gemm(signature.inputs[0].shape, gemm);
  return {.run =
              [plan = planned.plan, epilogue = gemm.epilogue](const Buffers& at) {
                plan->run(at.inputs[0], at.inputs[1], at.outputs[0], epilogue_of(epilogue, at, 2),
                          at.scratch);
              },
          .scratch_bytes = planned.plan->scratch_bytes(),
          .flops = planned.flops};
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
