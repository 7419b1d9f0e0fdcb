// From a model's outputs back to the user's words.

#include <algorithm>
#include <cmath>

#include "cornu/features/encoder.h"
#include "cornu/framework/ops.h"
#include "encoder_state.h"
#include "messages.h"

namespace cornu {
namespace {

/// All of a model's outputs side by side, in one row for each sample.
Tensor as_rows(const Tree& outputs) {
  std::vector<Tensor> parts;
  outputs.for_each([&](const Tensor& output) {
    if (output.rank() == 0)
      throw ShapeError("an output is a single number for a whole batch, so it has no rows.");
    parts.push_back(
        reshape(cast(output, DType::float32), {output.dim(0), output.shape().slice(1).size()}));
  });
  return concatenate(parts, 1);
}

Tensor as_probabilities(Tensor scores, std::int64_t classes, bool are_logits) {
  const bool is_binary = scores.dim(1) == 1;
  if (are_logits) scores = is_binary ? sigmoid(scores) : softmax(scores);
  if (is_binary) scores = concatenate({1 - scores, scores}, 1);
  if (scores.dim(1) == classes) return scores;
  throw ShapeError("the model names ", classes, " classes, but gives ", scores.dim(1),
                   " values for a sample.");
}

std::vector<std::string> names_of_values(std::vector<std::string> targets, std::int64_t width) {
  if (std::ssize(targets) == width) return targets;
  targets.clear();
  for (std::int64_t i = 0; i < width; ++i) targets.push_back(detail::concat("output_", i));
  return targets;
}

}  // namespace

double Answer::operator[](std::string_view name) const {
  if (values.empty()) throw NotFoundError("an empty row has no answer.");
  auto found = std::ranges::find(*names, name);
  if (found == names->end()) found = std::ranges::find(*names, category_key(name), category_key);
  if (found != names->end()) return values[found - names->begin()];
  throw NotFoundError("the answer has no \"", name, "\", but ", detail::listed(*names), '.');
}

std::size_t Encoder::choose(std::span<const float> probabilities) const {
  if (const std::optional<Threshold> rule = threshold(); rule && probabilities.size() == 2) {
    const std::size_t positive = classes().at(0) == rule->positive ? 0 : 1;
    return probabilities[positive] > rule->probability ? positive : 1 - positive;
  }
  return std::ranges::max_element(probabilities) - probabilities.begin();
}

std::vector<Answer> Encoder::decode(const Tree& outputs) const {
  Tensor rows = as_rows(outputs);
  auto names = state_->classes;
  if (classes().empty()) {
    names =
        std::make_shared<const std::vector<std::string>>(names_of_values(targets(), rows.dim(1)));
  } else {
    rows =
        as_probabilities(rows, std::ssize(classes()), state_->stored.get("logits") == Config(true));
  }
  rows = rows.to({});
  std::vector<Answer> answers(rows.dim(0));
  for (std::size_t i = 0; i < answers.size(); ++i) {
    const std::span values = rows.values<float>().subspan(i * names->size(), names->size());
    answers[i] = {.values = {values.begin(), values.end()}, .names = names};
    const bool has_nan = std::ranges::any_of(values, [](float value) { return std::isnan(value); });
    if (!classes().empty() && !has_nan) answers[i].label = classes()[choose(values)];
  }
  return answers;
}

Answer Encoder::predict(const Model& model, const Row& row, const EncoderOptions& options) const {
  return decode(model.predict_on_batch(encode_inputs({&row, 1}, options))).at(0);
}

std::vector<Answer> Encoder::predict_all(const Model& model, const DataSource& data,
                                         const EncoderOptions& options) const {
  constexpr std::int64_t kBatchSize = 32;
  std::vector<Answer> answers;
  predict_each(model, read_inputs(data, options), kBatchSize,
               [&](const Answer& answer) { answers.push_back(answer); });
  return answers;
}

void Encoder::predict_each(const Model& model, const Samples& samples, std::int64_t batch_size,
                           FunctionRef<void(const Answer&)> use) const {
  const bool counts_rows = !samples.id_name.empty() && !samples.id_of;
  std::int64_t sample = 0;
  std::int64_t row = 0;  // From 1, with the empty ones.
  const auto next_row = [&] { return counts_rows ? detail::concat(++row) : ""; };
  auto next_empty = samples.empty_rows.begin();
  predict_in_pieces(model, samples, batch_size, [&](const Tree& outputs) {
    for (Answer& answer : decode(outputs)) {
      for (; next_empty != samples.empty_rows.end() && *next_empty == sample; ++next_empty)
        use({.id = next_row(), .names = answer.names});
      answer.id = samples.id_of ? samples.id_of(sample) : next_row();
      use(answer);
      ++sample;
    }
  });
}

}  // namespace cornu
