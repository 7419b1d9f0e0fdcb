#include "ops/primitives/bitcast.h"

#include "cornu/framework/internal/tensor_body.h"

namespace cornu::detail {
namespace {

Specs infer_bitcast(Inputs inputs, const Attrs& attrs) {
  const auto& [shape, from] = inputs[0].spec();
  const DType to = attrs.as<DType>();
  if (size_of(from) == size_of(to)) return {{shape, to}};
  const std::size_t row = shape.rank() == 0 ? 0 : byte_size({{shape[-1]}, from});
  if (shape.rank() == 0 || row % size_of(to) != 0) {
    throw ShapeError("expected a last axis that holds whole elements of ", to, ", but got ",
                     inputs[0].spec(), ".");
  }
  return {{shape.with(-1, static_cast<std::int64_t>(row / size_of(to))), to}};
}

/// A derivative, carried from one side to the other. Only complex numbers and their parts keep
/// their values; any other change of dtype scrambles them.
Tensors carry_across_bitcast(const Tensor& derivative, DType to) {
  const DType from = derivative.dtype();
  const bool keeps_values =
      (is_complex(from) && to == DType::float32) || (is_complex(to) && from == DType::float32);
  return {keeps_values ? detail::apply(kBitcast, {derivative}, to) : Tensor()};
}

}  // namespace

const Op kBitcast = {
    .name = "view",
    .traits = kAnyDType,
    .infer = infer_bitcast,
    .vjp =
        [](const Call& call, Inputs cotangents, const Flags& wanted) {
          return wanted[0] ? carry_across_bitcast(cotangents[0], call.inputs[0].dtype())
                           : Tensors(1);
        },
    .jvp =
        [](const Call& call, Inputs tangents) {
          return carry_across_bitcast(tangents[0], call.outputs[0].dtype());
        },
    .vmap = [](Inputs inputs, const Flags&,
               const Attrs& attrs) { return apply_all(kBitcast, inputs, attrs); },
    .samples = []() -> std::vector<Sample> {
      return {{{{.shape = {2, 3}, .dtype = DType::int32, .low = -1e9, .high = 1e9}}, DType::uint8},
              {{{.shape = {2, 4}, .dtype = DType::uint8, .low = 0, .high = 256}}, DType::int32}};
    },
};

}  // namespace cornu::detail
