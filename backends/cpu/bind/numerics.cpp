#include "ops/primitives/numerics/numerics.h"

#include "cornu/kernels/beam_search.h"
#include "cornu/kernels/fft.h"
#include "cornu/kernels/special.h"
#include "cpu/bind/binders.h"

namespace cornu::detail::cpu {
namespace {

Kernel bind_fft(const Signature& signature) {
  const auto& [shape, dtype] = signature.inputs[0];
  if (size_of(dtype) == 2) return {};
  // No plan has the length 0, and an empty kernel never runs.
  const kernels::Fft fft(kernel_type(dtype), shape.without(-1).size(),
                         shape.size() == 0 ? 1 : shape[-1]);
  const auto run = [fft](const Buffers& at) {
    fft.run(at.inputs[0], at.inputs[1], at.outputs[0], at.outputs[1], at.scratch);
  };
  return {.run = run, .scratch_bytes = fft.scratch_bytes()};
}

Kernel bind_special(const Signature& signature) {
  const auto& [shape, dtype] = signature.inputs[0];
  if (size_of(dtype) == 2) return {};
  return {.run = [attrs = signature.attrs.as<SpecialAttrs>(), type = kernel_type(dtype),
                  count = shape.size()](const Buffers& at) {
    switch (attrs.function) {
      case SpecialFunction::lgamma:
        return kernels::lgamma_derivative(type, count, attrs.order, at.inputs[0], at.outputs[0]);
      case SpecialFunction::bessel_i:
        return kernels::bessel_i(type, count, attrs.order, at.inputs[0], at.outputs[0]);
      case SpecialFunction::gammainc:
        return kernels::gammainc(type, count, attrs.order, at.inputs[0], at.inputs[1],
                                 at.outputs[0]);
    }
  }};
}

Kernel bind_beam_search(const Signature& signature) {
  const auto& [shape, dtype] = signature.inputs[0];
  if (size_of(dtype) == 2) return {};
  const auto& attrs = signature.attrs.as<BeamSearchAttrs>();
  const std::int64_t sequences = shape.slice(0, -2).size();
  const kernels::BeamSearch search{.type = kernel_type(dtype),
                                   .sequences = sequences,
                                   .steps = shape[-2],
                                   .classes = shape[-1],
                                   .beam_width = attrs.beam_width,
                                   .top_paths = attrs.top_paths,
                                   .blank = attrs.blank,
                                   .parts = kernels::parts_for(sequences, 1)};
  const auto run = [search](const Buffers& at) {
    search.run(at.inputs[0], at.in<std::int32_t>(1), at.out<std::int32_t>(0), at.outputs[1],
               at.scratch);
  };
  return {.run = run, .scratch_bytes = search.scratch_bytes()};
}

}  // namespace

void add_numerics_kernels(KernelTable& table) {
  table[&kFft] = bind_fft;
  table[&kSpecial] = bind_special;
  table[&kBeamSearch] = bind_beam_search;
}

}  // namespace cornu::detail::cpu
