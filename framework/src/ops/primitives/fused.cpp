#include "ops/primitives/fused.h"

namespace cornu::detail {

const Op kFused = {
    .name = "fused",
    .traits = kCompilerOnly,
    .infer = [](Inputs, const Attrs& attrs) { return attrs.as<FusedAttrs>().outputs; },
};

}  // namespace cornu::detail
