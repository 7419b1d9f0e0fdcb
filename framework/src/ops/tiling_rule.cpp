#include "ops/tiling_rule.h"

namespace cornu::detail {

TilingRule tile_like(const Signature& signature, const Shape& batch) {
  const auto is_tiled = [&](const TensorSpec& spec) {
    return spec.shape.rank() == batch.rank() && spec.shape[0] == batch[0];
  };
  TilingRule rule;
  for (const TensorSpec& input : signature.inputs) rule.tiles_input.push_back(is_tiled(input));
  for (const TensorSpec& output : signature.outputs) rule.tiles_output.push_back(is_tiled(output));
  return rule;
}

std::optional<TilingRule> tile_elementwise(const Signature& signature) {
  const Shape& output = signature.outputs[0].shape;
  if (output.rank() == 0) return {};
  TilingRule rule = tile_like(signature, output);
  rule.is_light = true;
  return rule;
}

std::optional<TilingRule> tile_per_sample(const Signature& signature) {
  const Shape& samples = signature.inputs[0].shape;
  if (samples.rank() < 2) return {};
  return tile_like(signature, samples);
}

std::optional<TilingRule> tile_per_element(const Signature& signature) {
  std::optional<TilingRule> rule = tile_elementwise(signature);
  if (!rule) return {};
  rule->cuts_samples = true;
  for (std::size_t i = 0; i < signature.inputs.size(); ++i) {
    const Shape& shape = signature.inputs[i].shape;
    const bool is_one_row = shape.rank() == 0 || shape.size() == shape[-1];
    if (!rule->tiles_input[i] && !is_one_row) rule->cuts_samples = false;
  }
  return rule;
}

std::optional<TilingRule> tile_per_row(const Signature& signature) {
  std::optional<TilingRule> rule = tile_per_sample(signature);
  if (rule) rule->cuts_samples = true;
  return rule;
}

}  // namespace cornu::detail
