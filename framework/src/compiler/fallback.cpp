#include "compiler/fallback.h"

#include <algorithm>

#include "cornu/framework/internal/kernel.h"
#include "cornu/framework/internal/kernel_type.h"
#include "cornu/framework/internal/trace.h"
#include "cornu/framework/ops/math.h"

namespace cornu::detail {

bool has_fallback(const Signature& signature) {
  return signature.op.decompose != nullptr ||
         std::ranges::any_of(signature.inputs, is_storage_only, &TensorSpec::dtype);
}

Tensors apply_fallback(const Op& op, Inputs inputs, std::span<const TensorSpec> outputs,
                       const Attrs& attrs) {
  if (!op.has(kInlined) && std::ranges::any_of(inputs, is_storage_only, &Tensor::dtype)) {
    Tensors wide;
    for (const Tensor& x : inputs) wide.push_back(cast(x, widened(x.dtype())));
    Tensors results = apply_all(op, wide, attrs);
    for (std::size_t i = 0; i < results.size(); ++i)
      results[i] = cast(results[i], outputs[i].dtype);
    return results;
  }
  if (op.decompose != nullptr) return op.decompose(inputs, attrs);
  refuse_missing_kernel(op.name, specs_of(inputs));
}

}  // namespace cornu::detail
