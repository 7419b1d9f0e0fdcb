#include "cornu/framework/internal/shape_rules.h"
#include "ops/primitives/numerics/numerics.h"
#include "ops/vmap_rule.h"

namespace cornu::detail {
namespace {

[[noreturn]] Tensors refuse_beam_derivative() {
  throw UnsupportedError("ctc_decode: the scores of a beam search have no gradient. Score the ",
                         "labels with ctc_loss, or put stop_gradient before it.");
}

}  // namespace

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

const Op kBeamScores = {
    .name = "ctc_beam_scores",
    .traits = kInlined,
    .infer = like_first,
    .vjp = [](const Call&, Inputs, const Flags&) { return refuse_beam_derivative(); },
    .jvp = [](const Call&, Inputs) { return refuse_beam_derivative(); },
    .vmap = [](Inputs inputs, const Flags& batched,
               const Attrs&) { return apply_all(kBeamScores, all_batched(inputs, batched)); },
    .decompose = [](Inputs inputs, const Attrs&) -> Tensors { return {inputs[0]}; },
};

}  // namespace cornu::detail
