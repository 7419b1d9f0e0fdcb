#include "ops/elementwise.h"

#include <functional>

#include "cornu/framework/ops/math.h"
#include "cornu/kernels/cast.h"
#include "cornu/kernels/program.h"
#include "ops/families.h"
#include "ops/program_kernel.h"

namespace cornu::detail {
namespace {

using kernels::Function;
using kernels::FunctionInfo;

DType dtype_of_kernel(kernels::Type type) { return static_cast<DType>(type); }

[[noreturn]] void refuse_dtype(const FunctionInfo& facts, DType dtype) {
  constexpr const char* kDomains[] = {"floating-point numbers", "numbers", "bools"};
  throw TypeError("expected ", kDomains[static_cast<int>(facts.domain)], ", but got ", dtype,
                  ". Use cast() first.");
}

Specs infer_function(const FunctionInfo& facts, Inputs inputs) {
  const TensorSpec& last = inputs.back().spec();
  const kernels::Type type = kernel_type(last.dtype);
  if (!facts.accepts(type)) refuse_dtype(facts, last.dtype);
  Specs result(1);
  result[0].dtype = dtype_of_kernel(facts.result_type(type));
  for (int i = 0; i < facts.arity(); ++i) {
    const TensorSpec& spec = inputs[i].spec();
    if (const DType wanted = dtype_of_kernel(facts.operand_type(i, type)); spec.dtype != wanted) {
      throw TypeError("expected ", wanted, " for operand ", i, ", but got ", spec.dtype,
                      ". Use cast() first.");
    }
    Shape& shape = result[0].shape;
    if (spec.shape.dims().empty() || spec.shape == shape) continue;
    shape = shape.dims().empty() ? spec.shape : broadcast_shapes(shape, spec.shape);
  }
  return result;
}

/// A range of arguments on which `function` is defined and tame.
Sample::Input sample_range(Function function) {
  switch (function) {
    case Function::reciprocal:
    case Function::sqrt:
    case Function::rsqrt:
    case Function::log:
    case Function::divide:
    case Function::floor_divide:
    case Function::mod:
    case Function::power:
    case Function::arctan2:
      return {.low = 0.5, .high = 3};
    case Function::log1p:
    case Function::tan:
    case Function::arcsin:
    case Function::arccos:
    case Function::arctanh:
    case Function::erfinv:
      return {.low = -0.8, .high = 0.8};
    case Function::arccosh:
      return {.low = 1.5, .high = 4};
    case Function::relu6:
      return {.low = -3, .high = 9};
    default:
      return {};
  }
}

std::vector<Sample> samples_of(Function function) {
  const FunctionInfo& facts = info(function);
  const Shape shapes[] = {{2, 1, 3}, {4, 1}, {}};
  const Sample::Input range = sample_range(function);
  std::vector<Sample> samples;
  for (const DType dtype : {DType::float32, DType::int32, DType::boolean}) {
    if (!facts.accepts(kernel_type(dtype))) continue;
    Sample& sample = samples.emplace_back();
    for (int i = 0; i < facts.arity(); ++i) {
      const DType operand = dtype_of_kernel(facts.operand_type(i, kernel_type(dtype)));
      sample.inputs.push_back(operand == DType::boolean
                                  ? Sample::Input{shapes[i], operand, 0, 2}
                                  : Sample::Input{shapes[i], operand, range.low, range.high});
    }
  }
  return samples;
}

constexpr bool is_piecewise_constant(Function function) {
  return info(function).result_type(kernels::Type::float32) == kernels::Type::boolean ||
         function == Function::sign || function == Function::floor || function == Function::ceil ||
         function == Function::round || function == Function::trunc ||
         function == Function::floor_divide;
}

template <Function kFunction>
constexpr Op record() {
  constexpr bool kFlat = is_piecewise_constant(kFunction);
  return {
      // People look for a layer's output under TensorFlow's name for it, "dense/Relu".
      .name = kFunction == Function::relu ? "Relu" : info(kFunction).name,
      .traits = kElementwise | (kFlat ? kNoGradient : 0U),
      .infer = [](Inputs inputs, const Attrs&) { return infer_function(info(kFunction), inputs); },
      .partial = kFlat ? nullptr : elementwise_partial,
      .samples = [] { return samples_of(kFunction); },
  };
}

constexpr Op kFunctionOps[] = {
#define CORNU_RECORD(name, ...) record<Function::name>(),
    CORNU_ELEMENTWISE_FUNCTIONS(CORNU_RECORD)
#undef CORNU_RECORD
};

/// A kernel that is one call of `loop`, where no broadcast needs tiles and no thread would help.
/// Its state fits inside a `std::function`, so an eager op allocates nothing for it.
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

SmallVector<kernels::Program::Value, 3> read_inputs(const Signature& signature,
                                                    kernels::Program& program) {
  SmallVector<kernels::Program::Value, 3> values;
  for (int argument = 0; const TensorSpec& input : signature.inputs) {
    values.push_back(program.input(argument++, kernel_type(input.dtype), input.shape.dims()));
  }
  return values;
}

kernels::Program program_over(const Shape& shape) {
  return kernels::Program({shape.begin(), shape.end()});
}

Kernel bind_function(const Signature& signature) {
  const Function function = *function_of(signature.op);
  const kernels::Loop loop = loop_for(function, kernel_type(signature.inputs.back().dtype));
  if (Kernel kernel = bind_loop(signature, loop, info(function).cost)) return kernel;
  kernels::Program program = program_over(signature.outputs[0].shape);
  program.output(program.apply(function, read_inputs(signature, program)));
  return bind_program(program, signature);
}

Kernel bind_cast(const Signature& signature) {
  const kernels::Type to = kernel_type(signature.outputs[0].dtype);
  const kernels::Loop loop = cast_loop_for(kernel_type(signature.inputs[0].dtype), to);
  if (Kernel kernel = bind_loop(signature, loop, 1)) return kernel;
  kernels::Program program = program_over(signature.outputs[0].shape);
  program.output(program.cast(read_inputs(signature, program)[0], to));
  return bind_program(program, signature);
}

}  // namespace

const Op& elementwise_op(Function function) { return kFunctionOps[static_cast<int>(function)]; }

std::optional<Function> function_of(const Op& op) {
  if (std::less()(&op, +kFunctionOps) || !std::less()(&op, std::end(kFunctionOps))) return {};
  return static_cast<Function>(&op - kFunctionOps);
}

// Its derivative changes the dtype, in opposite directions for the two modes, so no partial fits.
const Op kCast = {
    .name = "cast",
    .traits = kElementwise | kLinear,
    .infer = [](Inputs inputs, const Attrs& attrs) -> Specs {
      return {{inputs[0].shape(), attrs.as<DType>()}};
    },
    .reverse = [](const Call& call, Inputs cotangents, const Flags& wanted) -> Tensors {
      return {wanted[0] ? cast(cotangents[0], call.inputs[0].dtype()) : Tensor()};
    },
    .samples = []() -> std::vector<Sample> {
      return {{{{.shape = {2, 3}}}, DType::float64},
              {{{.shape = {5}, .low = -9, .high = 9}}, DType::int32},
              {{{.shape = {5}, .dtype = DType::uint8, .low = 0, .high = 256}}, DType::float32}};
    },
};

void add_elementwise_ops(OpRegistry& registry) {
  for (const Op& op : kFunctionOps) registry.add(op, bind_function);
  registry.add(kCast, bind_cast);
  registry.add(kFused, bind_fused);
}

}  // namespace cornu::detail
