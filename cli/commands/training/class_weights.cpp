#include "commands/training/class_weights.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include "cornu/data/csv.h"
#include "cornu/framework/ops.h"

namespace cornu::cli {
namespace {

/// Every class counts as much in all, and the mean weight is 1.
std::vector<float> balanced_weights(std::span<const std::int64_t> counts) {
  const auto samples = static_cast<float>(std::reduce(counts.begin(), counts.end()));
  const auto classes = static_cast<float>(std::ssize(counts) - std::ranges::count(counts, 0));
  std::vector<float> weights;
  for (const std::int64_t count : counts)
    weights.push_back(count == 0 ? 1 : samples / classes / static_cast<float>(count));
  return weights;
}

std::vector<float> listed_weights(std::string_view text, const std::vector<std::string>& classes) {
  std::vector<float> weights(classes.size(), 1);
  while (!text.empty()) {
    // A class may have a comma or an equals sign itself, as in "<=50K".
    std::size_t equals = text.find('=');
    const auto class_before = [&](std::size_t end) {
      return std::ranges::find(classes, category_key(text.substr(0, end)), category_key);
    };
    while (equals != text.npos && class_before(equals) == classes.end())
      equals = text.find('=', equals + 1);
    if (equals == text.npos) {
      throw ValueError("--class-weight must be balanced, or such as \"", classes[0],
                       "=5\" between commas, but no class is named in \"", text, '"');
    }
    const std::string_view number = text.substr(equals + 1, text.find(',', equals) - equals - 1);
    float& weight = weights[class_before(equals) - classes.begin()];
    const auto [end, error] = std::from_chars(number.data(), number.data() + number.size(), weight);
    if (error != std::errc() || end != number.data() + number.size() || !std::isfinite(weight) ||
        weight <= 0)
      throw ValueError("--class-weight needs weights above 0, but one is \"", number, '"');
    text.remove_prefix(std::min(equals + number.size() + 2, text.size()));
  }
  return weights;
}

}  // namespace

ClassWeights::ClassWeights(const std::string& text, const std::vector<std::string>& classes,
                           std::span<const std::int64_t> counts) {
  if (text.empty()) return;
  if (counts.empty())
    throw ValueError("--class-weight applies only to a model with named classes.");
  const std::vector<float> weights =
      text == "balanced" ? balanced_weights(counts) : listed_weights(text, classes);
  weights_ = Tensor::copy_of(weights, {std::ssize(weights)});
}

Dataset ClassWeights::applied_to(const Dataset& batches) const {
  if (!weights_.defined()) return batches;
  return batches.map([weights = weights_](const Tree& batch) {
    const Tensor y = batch[1];
    const bool is_one_hot = y.rank() == 2 && y.dim(1) > 1;
    Tensor of_samples =
        gather(weights, is_one_hot ? argmax(y, 1) : cast(reshape(y, {-1}), DType::int32));
    if (batch.size() > 2) of_samples = of_samples * reshape(batch[2], {-1});
    return Tree{batch[0], y, of_samples};
  });
}

Tensor ClassWeights::shifted(const Tensor& probabilities) const {
  if (!weights_.defined()) return probabilities;
  const Tensor weighted = probabilities * weights_;
  return weighted / sum(weighted, -1, /*keepdims=*/true);
}

}  // namespace cornu::cli
