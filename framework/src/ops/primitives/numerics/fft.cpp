#include "ops/primitives/numerics/numerics.h"
#include "ops/vmap_rule.h"

namespace cornu::detail {

const Op kFft = {
    .name = "fft",
    .traits = kLinear,
    .infer = [](Inputs inputs, const Attrs&) -> Specs {
      if (inputs[0].dim(-1) > kMaxFftLength) {
        throw ShapeError("expected at most ", kMaxFftLength, " elements along the last axis, but ",
                         "the shape is ", inputs[0].shape(), ".");
      }
      return {inputs[0].spec(), inputs[0].spec()};
    },
    .vjp = [](const Call& call, Inputs cotangents, const Flags&) -> Tensors {
      Tensors exchanged = {cotangents[1], cotangents[0]};
      for (Tensor& part : exchanged) part = part.defined() ? part : zeros_like(call.inputs[0]);
      const Tensors results = apply_all(kFft, exchanged);
      return {results[1], results[0]};
    },
    .vmap = [](Inputs inputs, const Flags& batched,
               const Attrs&) { return apply_all(kFft, all_batched(inputs, batched)); },
    .samples = []() -> std::vector<Sample> {
      return {{{{.shape = {2, 6}, .low = -1, .high = 1}, {.shape = {2, 6}, .low = -1, .high = 1}}},
              {{{.shape = {7}, .low = -1, .high = 1}, {.shape = {7}, .low = -1, .high = 1}}}};
    },
};

}  // namespace cornu::detail
