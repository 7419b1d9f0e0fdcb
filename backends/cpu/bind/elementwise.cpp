#include "ops/primitives/elementwise.h"

#include <cstdint>
#include <utility>

#include "cornu/kernels/cast.h"
#include "cornu/kernels/fused_kernel.h"
#include "cpu/bind/binders.h"
#include "ops/primitives/fused.h"

namespace cornu::detail::cpu {
namespace {

/// The kernel that runs `program`, whose arguments and outputs are those of `signature`.
Kernel bind_program(const base::Program& program, const Signature& signature) {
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

Kernel bind_fused(const Signature& signature) {
  return bind_program(*signature.attrs.as<FusedAttrs>().program, signature);
}

/// The fast path for small eager ops: one call of `loop`. Empty if a broadcast needs tiles or
/// threads would help. Its state fits inside a `std::function`, so it allocates nothing.
Kernel bind_loop(const Signature& signature, kernels::Loop loop, int cost) {
  constexpr std::int64_t kLargestWork = 32768;
  const std::int64_t count = signature.outputs[0].shape.size();
  if (loop == nullptr || count > kLargestWork / cost) return {};
  Kernel kernel;
  std::uint8_t repeated = 0;
  const auto arity = static_cast<std::uint8_t>(signature.inputs.size());
  for (int i = 0; i < arity; ++i) {
    const TensorSpec& input = signature.inputs[i];
    const std::int64_t size = input.shape.size();
    if (size == count) {
      if (input.dtype == signature.outputs[0].dtype) kernel.in_place.push_back({0, i});
    } else if (size == 1) {
      repeated |= 1U << i;
    } else {
      return {};
    }
  }
  kernel.run = [loop, count = static_cast<int>(count), repeated, arity](const Buffers& buffers) {
    const void* const* in = buffers.inputs;
    loop(in[0], in[arity / 2], in[arity - 1], buffers.outputs[0], count, repeated);
  };
  return kernel;
}

SmallVector<base::Program::Value, 3> read_inputs(const Signature& signature,
                                                 base::Program& program) {
  SmallVector<base::Program::Value, 3> values;
  for (int argument = 0; const TensorSpec& input : signature.inputs) {
    values.push_back(program.input(argument++, kernel_type(input.dtype), input.shape.dims()));
  }
  return values;
}

base::Program program_over(const Shape& shape) {
  return base::Program({shape.begin(), shape.end()});
}

Kernel bind_function(const Signature& signature) {
  const base::Function function = *function_of(signature.op);
  const kernels::Loop loop =
      kernels::loop_for(function, kernel_type(signature.inputs.back().dtype));
  if (Kernel kernel = bind_loop(signature, loop, info(function).cost)) return kernel;
  base::Program program = program_over(signature.outputs[0].shape);
  program.output(program.apply(function, read_inputs(signature, program)));
  return bind_program(program, signature);
}

Kernel bind_cast(const Signature& signature) {
  const base::Type to = kernel_type(signature.outputs[0].dtype);
  const kernels::Loop loop = kernels::cast_loop_for(kernel_type(signature.inputs[0].dtype), to);
  if (Kernel kernel = bind_loop(signature, loop, 1)) return kernel;
  base::Program program = program_over(signature.outputs[0].shape);
  program.output(program.cast(read_inputs(signature, program)[0], to));
  return bind_program(program, signature);
}

}  // namespace

void add_elementwise_kernels(KernelTable& table) {
  for (const Op& op : elementwise_ops()) table[&op] = bind_function;
  table[&kCast] = bind_cast;
  table[&kFused] = bind_fused;
}

}  // namespace cornu::detail::cpu
