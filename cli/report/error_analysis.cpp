#include "report/error_analysis.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "cornu/framework/ops.h"

namespace cornu::cli {
namespace {

constexpr std::size_t kWorstCount = 12;
constexpr std::int64_t kScatterCount = 1000;

using Numbers = std::span<const double>;

std::int64_t index_of_largest(Numbers values) {
  return std::ranges::max_element(values) - values.begin();
}

/// `target` is a class number or has one entry for each class.
Prediction class_prediction(Numbers target, Numbers probabilities) {
  if (probabilities.size() == 1) {
    const double yes = probabilities[0];
    return {0, std::round(target[0]), yes > 0.5 ? 1.0 : 0.0, std::max(yes, 1 - yes)};
  }
  const std::int64_t predicted = index_of_largest(probabilities);
  return {0, target.size() == 1 ? target[0] : static_cast<double>(index_of_largest(target)),
          static_cast<double>(predicted), probabilities[predicted]};
}

/// The one among a sample's values that is furthest off.
Prediction value_prediction(Numbers targets, Numbers values) {
  Prediction worst = {0, targets[0], values[0], 0};
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double error = std::abs(values[i] - targets[i]);
    if (error > worst.error) worst = {0, targets[i], values[i], error};
  }
  return worst;
}

void keep_if_among_worst(std::vector<Prediction>& worst, const Prediction& prediction) {
  if (prediction.expected == prediction.predicted || std::isnan(prediction.error)) return;
  worst.insert(
      std::ranges::upper_bound(worst, prediction.error, std::greater(), &Prediction::error),
      prediction);
  if (worst.size() > kWorstCount) worst.pop_back();
}

}  // namespace

std::optional<ErrorAnalysis> analyze_errors(const Model& model, const Samples& samples,
                                            std::int64_t batch_size) {
  const std::string loss = model.get_compile_config().get("loss").to_json();
  const auto loss_says = [&](std::string_view part) {
    return loss.find(part) != std::string::npos;
  };
  const bool is_binary = loss_says("binary") || loss_says("Binary");
  const bool is_categorical =
      loss_says("categorical") || loss_says("Categorical") || loss_says("\"crossentropy\"");
  ErrorAnalysis result = {.classifies =
                              is_binary || is_categorical || !class_names_of(model).empty()};

  const std::int64_t stride = (samples.count() - 1) / kScatterCount + 1;
  const Ref<DatasetIterator> batches = samples.batches(batch_size).iterator();
  for (std::int64_t sample = 0; const std::optional<Tree> batch = batches->next();) {
    const std::vector<Tensor> outputs = model.predict_on_batch((*batch)[0]).flatten();
    const std::vector<Tensor> targets =
        batch->size() > 1 ? (*batch)[1].flatten() : std::vector<Tensor>();
    if (outputs.size() != 1 || targets.size() != 1 || outputs[0].size() == 0) return std::nullopt;
    Tensor output = outputs[0];
    const std::int64_t rows = targets[0].dim(0);
    const std::int64_t width = output.size() / rows;
    const std::int64_t target_width = targets[0].size() / rows;
    const bool has_labels = result.classifies && target_width == 1;
    const bool has_many_classes = output.rank() > 2 || (is_binary && width > 1);
    if ((target_width != width && !has_labels) || (result.classifies && has_many_classes)) {
      return std::nullopt;
    }
    if (loss_says("\"from_logits\": true")) output = width == 1 ? sigmoid(output) : softmax(output);

    const std::vector<double> predicted = output.to_vector<double>();
    const std::vector<double> expected = targets[0].to_vector<double>();
    for (std::int64_t row = 0; row < rows; ++row, ++sample) {
      Prediction prediction = (result.classifies ? class_prediction : value_prediction)(
          Numbers(expected).subspan(row * target_width, target_width),
          Numbers(predicted).subspan(row * width, width));
      prediction.sample = sample;
      keep_if_among_worst(result.worst, prediction);
      if (result.classifies) {
        ++result.confusion[{std::llround(prediction.expected), std::llround(prediction.predicted)}];
      } else if (sample % stride == 0) {
        result.scatter.push_back(prediction);
      }
    }
  }
  return result;
}

}  // namespace cornu::cli
