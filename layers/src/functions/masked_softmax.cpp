#include "functions/masked_softmax.h"

#include "core/checks.h"

namespace cornu::detail {

void require_mask_mode(std::string_view mode) {
  require_one_of("mask_mode", mode, {"exclude", "replace", "add"});
}

Config without_default_mask_mode(Config config) {
  // A user's subclass has none of the options in its config.
  const Config& mode = config.get("mask_mode");
  if (mode.is_string() && excludes_masked(mode.string())) config.erase("mask_mode");
  return config;
}

Tensor softmax_over(const Tensor& scores, const Axes& axes) {
  const Ints listed = axes.in(scores.shape());
  if (listed.size() == 1) return softmax(scores, static_cast<int>(listed[0]));
  const Tensor powers = exp(scores - stop_gradient(max(scores, axes, true)));
  return powers / sum(powers, axes, true);
}

Tensor masked_softmax(const Tensor& scores, const Tensor& mask, std::string_view mode,
                      const Axes& axes) {
  if (!mask.defined()) return softmax_over(scores, axes);
  const Tensor visible = mask.dtype() == DType::boolean ? mask : mask > 0.5;
  const double lowest = scores.dtype() == DType::float16 ? -3e4 : -1e9;
  const Tensor probabilities = softmax_over(
      mode == "add" ? where(visible, scores, scores + lowest) : where(visible, scores, lowest),
      axes);
  return excludes_masked(mode) ? where(visible, probabilities, 0) : probabilities;
}

}  // namespace cornu::detail
