#include "ops/program_kernel.h"

#include <utility>

namespace cornu::detail {

Kernel bind_program(const kernels::Program& program, const Signature& signature) {
  kernels::FusedKernel fused(program);
  Kernel kernel{.scratch_bytes = fused.scratch_bytes()};
  for (int output = 0; output < std::ssize(signature.outputs); ++output) {
    const std::int64_t size = signature.outputs[output].shape.size();
    for (int input = 0; input < std::ssize(signature.inputs); ++input) {
      if (signature.inputs[input].shape.size() == size && fused.can_overwrite(output, input)) {
        kernel.in_place.push_back({output, input});
      }
    }
  }
  kernel.run = [fused = std::move(fused)](const Buffers& buffers) {
    fused.run(buffers.inputs, buffers.outputs, buffers.scratch);
  };
  return kernel;
}

const Op kFused = {
    .name = "fused",
    .traits = kCompilerOnly,
    .infer = [](Inputs, const Attrs& attrs) { return attrs.as<FusedAttrs>().outputs; },
};

Kernel bind_fused(const Signature& signature) {
  return bind_program(*signature.attrs.as<FusedAttrs>().program, signature);
}

}  // namespace cornu::detail
