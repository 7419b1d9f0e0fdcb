#include "cornu/framework/internal/kernel.h"

#include <algorithm>
#include <string>

namespace cornu::detail {

bool has_work(const Signature& signature) {
  const auto is_empty = [](const TensorSpec& spec) { return spec.shape.size() == 0; };
  return signature.op.has(kEffect) || !std::ranges::all_of(signature.outputs, is_empty);
}

void refuse_missing_kernel(std::string_view name, std::span<const TensorSpec> inputs) {
  std::string given;
  for (const TensorSpec& input : inputs) given += concat(given.empty() ? "" : ", ", input);
  throw UnsupportedError(name, ": there is no kernel for ", given, ". Cast to float32 first.");
}

}  // namespace cornu::detail
