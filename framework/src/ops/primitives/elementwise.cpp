// The record of each elementwise function, made from its row in the table of base/elementwise.h.

#include "ops/primitives/elementwise.h"

#include <functional>

#include "cornu/framework/internal/kernel_type.h"
#include "cornu/framework/ops/math.h"
#include "ops/fusion_rule.h"
#include "ops/tiling_rule.h"

namespace cornu::detail {
namespace {

using base::Function;
using base::FunctionInfo;

DType dtype_of_kernel(base::Type type) { return static_cast<DType>(type); }

[[noreturn]] void refuse_dtype(const FunctionInfo& facts, DType dtype) {
  constexpr const char* kDomains[] = {"floating-point numbers", "numbers", "bools", "integers"};
  throw TypeError("expected ", kDomains[static_cast<int>(facts.domain)], ", but got ", dtype,
                  ". Use cast() first.");
}

Specs infer_function(const FunctionInfo& facts, Inputs inputs) {
  const TensorSpec& last = inputs.back().spec();
  const base::Type type = kernel_type(last.dtype);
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

std::optional<FusionRule> fuse_function(const Signature& signature) {
  return FusionRule{FusionRule::Kind::function, *function_of(signature.op)};
}

template <Function kFunction>
constexpr Op elementwise_record() {
  constexpr bool kFlat = info(kFunction).is_piecewise_constant;
  return {
      // People look for a layer's output under TensorFlow's name for it, "dense/Relu".
      .name = kFunction == Function::relu ? "Relu" : info(kFunction).name,
      .traits = kElementwise | (kFlat ? kNoGradient : 0U),
      .infer = [](Inputs inputs, const Attrs&) { return infer_function(info(kFunction), inputs); },
      .partial = kFlat ? nullptr : elementwise_partial,
      .fuse = fuse_function,
      .tile = tile_per_element,
      .samples = [] { return samples_of(kFunction); },
  };
}

constexpr Op kFunctionOps[] = {
#define CORNU_RECORD(name, ...) elementwise_record<Function::name>(),
    CORNU_ELEMENTWISE_FUNCTIONS(CORNU_RECORD)
#undef CORNU_RECORD
};

}  // namespace

const Op& elementwise_op(Function function) { return kFunctionOps[static_cast<int>(function)]; }

std::span<const Op> elementwise_ops() { return kFunctionOps; }

std::optional<Function> function_of(const Op& op) {
  if (std::less()(&op, +kFunctionOps) || !std::less()(&op, std::end(kFunctionOps))) return {};
  return static_cast<Function>(&op - kFunctionOps);
}

// It has no `partial`, since its vjp and its jvp cast in opposite directions.
const Op kCast = {
    .name = "cast",
    .traits = kElementwise | kLinear,
    .infer = [](Inputs inputs, const Attrs& attrs) -> Specs {
      return {{inputs[0].shape(), attrs.as<DType>()}};
    },
    .vjp = [](const Call& call, Inputs cotangents, const Flags& wanted) -> Tensors {
      return {wanted[0] ? cast(cotangents[0], call.inputs[0].dtype()) : Tensor()};
    },
    .fuse = fuse_as<FusionRule::Kind::cast>,
    .tile = tile_per_element,
    .samples = []() -> std::vector<Sample> {
      return {{{{.shape = {2, 3}}}, DType::float64},
              {{{.shape = {5}, .low = -9, .high = 9}}, DType::int32},
              {{{.shape = {5}, .dtype = DType::uint8, .low = 0, .high = 256}}, DType::float32}};
    },
};

Tensor as_floating(const Tensor& x) { return is_floating(x.dtype()) ? x : cast(x, DType::float32); }

}  // namespace cornu::detail
