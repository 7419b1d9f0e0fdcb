#include "commands/training/validation.h"

#include <algorithm>
#include <cmath>

#include "cornu/framework/ops.h"
#include "cornu/layers/basic.h"

namespace cornu::cli {

ValidationPlan plan_folds(int folds, bool keeps_order) {
  ValidationPlan plan;
  for (int fold = 0; fold < folds; ++fold)
    plan.trials.push_back({.folds = folds, .fold = fold, .keeps_order = keeps_order});
  return plan;
}

ValidationPlan plan_by_default(const DataDescription& data, std::int64_t samples, bool has_groups,
                               bool keeps_order) {
  constexpr std::int64_t kFewestToValidate = 20;
  // From here on, a tenth is enough to judge by, and is not worth a second training.
  constexpr std::int64_t kPlentySamples = 5000;
  if (samples < kFewestToValidate) return {};
  const bool is_table = data.modality == Modality::table;
  const bool is_free = !data.is_in_time_order && !has_groups && !keeps_order;
  if (is_table && samples < kFewRows && is_free) return plan_folds(5, keeps_order);
  // The latest samples of a series are those that a forecast can least do without.
  const bool refits = is_table || data.is_in_time_order || samples < kPlentySamples;
  ValidationPlan plan = {{{.share = refits ? 0.2 : 0.1, .keeps_order = keeps_order}}, refits};
  if (is_table && data.is_in_time_order) plan.second_opinion = {.share = 0.2, .ignores_time = true};
  return plan;
}

Logs mean_of(std::span<const Logs> logs) {
  if (logs.size() == 1) return logs[0];
  Logs means;
  for (const auto& [name, first] : logs[0]) {
    Tensor total = first;
    for (const Logs& other : logs.subspan(1)) total = total + other.tensor(name);
    means.set(name, total / std::ssize(logs));
  }
  return means;
}

Verdict::Verdict(std::span<const Trial> trials, bool by_loss) {
  const auto length = [](const Trial& trial) { return std::ssize(trial.history.logs); };
  const Trial& shortest = *std::ranges::min_element(trials, {}, length);
  history.epoch = shortest.history.epoch;
  for (std::int64_t epoch = 0; epoch < length(shortest); ++epoch) {
    std::vector<Logs> logs;
    for (const Trial& trial : trials) logs.push_back(trial.history.logs[epoch]);
    history.logs.push_back(mean_of(logs));
  }
  // Most folds of an easy table have no hard sample, and would each go on growing surer.
  if (by_loss && trials.size() > 1 && !history.logs.empty()) {
    const std::vector<double> losses = history["val_loss"];
    kept_epoch = std::ranges::min_element(losses) - losses.begin();
    return;
  }
  std::vector<std::int64_t> epochs;
  for (const Trial& trial : trials) epochs.push_back(trial.kept_epoch);
  std::ranges::sort(epochs);
  kept_epoch = std::min(epochs[epochs.size() / 2], length(shortest) - 1);
}

void Verdict::add(const Logs& figures) {
  for (Logs& logs : history.logs) {
    for (const auto& [name, value] : figures) logs.set(name, value);
  }
}

Logs score_baseline(const Model& model, const std::function<Tensor(const Tensor&)>& guess,
                    const Dataset& batches) {
  Model baseline(make<Lambda>({.function = [guess](const Tree& x) -> Tree { return guess(x); }}));
  baseline.compile_from_config(model.get_compile_config());
  Logs logs;
  for (const auto& [name, value] : baseline.evaluate(batches)) logs.set("baseline_" + name, value);
  return logs;
}

}  // namespace cornu::cli
