#include "ops/primitives/numerics/numerics.h"
#include "ops/vmap_rule.h"

namespace cornu::detail {

const Op kBeamSearch = {
    .name = "ctc_beam_search",
    .traits = kNoGradient,
    .infer = [](Inputs inputs, const Attrs& attrs) -> Specs {
      const Shape paths = inputs[1].shape() + Shape{attrs.as<BeamSearchAttrs>().top_paths};
      return {{paths + Shape{inputs[0].dim(-2)}, DType::int32}, {paths, inputs[0].dtype()}};
    },
    .vmap =
        [](Inputs inputs, const Flags& batched, const Attrs& attrs) {
          return apply_all(kBeamSearch, all_batched(inputs, batched), attrs);
        },
    .samples = []() -> std::vector<Sample> {
      return {{{{.shape = {2, 5, 3}, .low = -3, .high = 0}, {{2}, DType::int32, 3, 6}},
               BeamSearchAttrs{4, 2, 0}}};
    },
};

}  // namespace cornu::detail
