#include "report/error_analysis.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "console.h"
#include "cornu/features/encoder.h"
#include "cornu/framework/ops.h"

namespace cornu::cli {
namespace {

constexpr std::size_t kWorstCount = 12;
constexpr std::int64_t kScatterCount = 1000;
constexpr std::size_t kProbabilityBins = 10'000;

using Numbers = std::span<const double>;

std::int64_t index_of_largest(Numbers values) {
  return std::ranges::max_element(values) - values.begin();
}

/// `target` is a class number or has one entry for each class.
Prediction class_prediction(const Encoder& encoder, Numbers target, Numbers probabilities) {
  const std::size_t predicted =
      encoder.choose(std::vector<float>(probabilities.begin(), probabilities.end()));
  return {
      0, target.size() == 1 ? std::round(target[0]) : static_cast<double>(index_of_largest(target)),
      static_cast<double>(predicted), probabilities[predicted]};
}

void count_class(ErrorAnalysis& analysis, const Prediction& prediction, Numbers probabilities) {
  ++analysis.confusion[{std::llround(prediction.expected), std::llround(prediction.predicted)}];
  const std::int64_t claimed = analysis.positive.value_or(std::llround(prediction.predicted));
  const double probability = probabilities[claimed];
  if (!(probability >= 0 && probability <= 1)) return;
  analysis.bins.resize(kProbabilityBins + 1);
  ProbabilityBin& bin = analysis.bins[static_cast<std::size_t>(probability * kProbabilityBins)];
  bin = {bin.samples + 1, bin.hits + (std::llround(prediction.expected) == claimed ? 1 : 0),
         bin.probability + probability};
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

bool ErrorAnalysis::add(const Model& model, const Samples& samples, std::int64_t batch_size,
                        std::size_t part) {
  const Encoder encoder(model);
  const std::string loss = model.get_compile_config().get("loss").to_json();
  const auto loss_says = [&](std::string_view part) {
    return loss.find(part) != std::string::npos;
  };
  const bool is_binary = loss_says("binary") || loss_says("Binary");
  const bool is_categorical =
      loss_says("categorical") || loss_says("Categorical") || loss_says("\"crossentropy\"");
  classifies = is_binary || is_categorical || !encoder.classes().empty();
  count += samples.count();

  const std::int64_t stride = (samples.count() - 1) / kScatterCount + 1;
  const Ref<DatasetIterator> batches = samples.batches(batch_size).iterator();
  for (std::int64_t sample = 0; const std::optional<Tree> batch = batches->next();) {
    const std::vector<Tensor> outputs = model.predict_on_batch((*batch)[0]).flatten();
    const std::vector<Tensor> targets =
        batch->size() > 1 ? (*batch)[1].flatten() : std::vector<Tensor>();
    if (outputs.size() != 1 || targets.size() != 1 || outputs[0].size() == 0) return false;
    Tensor output = outputs[0];
    const std::int64_t rows = targets[0].dim(0);
    const std::int64_t width = output.size() / rows;
    const std::int64_t target_width = targets[0].size() / rows;
    const bool has_labels = classifies && target_width == 1;
    const bool has_many_classes = output.rank() > 2 || (is_binary && width > 1);
    if ((target_width != width && !has_labels) || (classifies && has_many_classes)) {
      return false;
    }
    if (loss_says("\"from_logits\": true")) output = width == 1 ? sigmoid(output) : softmax(output);

    if (classifies && width == 1)
      output = stack({1 - reshape(output, {-1}), reshape(output, {-1})}, 1);
    const std::int64_t columns = output.size() / rows;
    if (classifies && columns == 2) {
      const std::optional<Threshold> threshold = encoder.threshold();
      positive = threshold && threshold->positive == encoder.classes()[0] ? 0 : 1;
    }

    const std::vector<double> all_outputs = output.to_vector<double>();
    const std::vector<double> all_targets = targets[0].to_vector<double>();
    for (std::int64_t row = 0; row < rows; ++row, ++sample) {
      const Numbers target = Numbers(all_targets).subspan(row * target_width, target_width);
      const Numbers values = Numbers(all_outputs).subspan(row * columns, columns);
      Prediction prediction =
          classifies ? class_prediction(encoder, target, values) : value_prediction(target, values);
      prediction.sample = sample;
      prediction.part = part;
      keep_if_among_worst(worst, prediction);
      if (classifies) {
        count_class(*this, prediction, values);
      } else if (sample % stride == 0) {
        scatter.push_back(prediction);
      }
    }
  }
  return true;
}

std::int64_t ErrorAnalysis::actual(std::int64_t id) const {
  std::int64_t total = 0;
  for (const auto& [pair, samples] : confusion) total += pair.first == id ? samples : 0;
  return total;
}

std::int64_t ErrorAnalysis::predicted(std::int64_t id) const {
  std::int64_t total = 0;
  for (const auto& [pair, samples] : confusion) total += pair.second == id ? samples : 0;
  return total;
}

std::int64_t ErrorAnalysis::hits(std::int64_t id) const {
  const auto found = confusion.find({id, id});
  return found == confusion.end() ? 0 : found->second;
}

void add_figures_at_threshold(const Model& model, const Samples& samples, std::int64_t batch_size,
                              std::string_view prefix, Logs& logs) {
  ErrorAnalysis analysis;
  if (Encoder(model).threshold().value_or(Threshold()).probability == 0.5 ||
      !analysis.add(model, samples, batch_size))
    return;
  const auto add = [&](const char* name, std::int64_t part, std::int64_t whole) {
    logs.set(concat(prefix, name, "_at_threshold"),
             static_cast<double>(part) / static_cast<double>(std::max<std::int64_t>(whole, 1)));
  };
  const std::int64_t id = analysis.positive.value();
  add("accuracy", analysis.hits(0) + analysis.hits(1), analysis.count);
  add("precision", analysis.hits(id), analysis.predicted(id));
  add("recall", analysis.hits(id), analysis.actual(id));
}

}  // namespace cornu::cli
