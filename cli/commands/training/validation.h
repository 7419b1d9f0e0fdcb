#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cornu/features/options.h"
#include "cornu/features/samples.h"

// How a run learns what its model is worth on samples that it has not seen.

namespace cornu::cli {

/// With fewer rows, the figures of one fifth are mostly chance, so a table is cross-validated.
inline constexpr std::int64_t kFewRows = 1000;

/// The trainings that come before the last one, or in its place.
struct ValidationPlan {
  std::vector<Holdout> trials = {};  ///< What each holds out.
  /// Whether the model is then trained on all samples, or is the last trial's.
  bool refits = true;
  /// One more trial, which has a say only in the number of epochs. How well a model meets the
  /// latest rows depends on drift, so its best epoch there is often an early one, by luck.
  std::optional<Holdout> second_opinion = {};
};

/// Cross-validation.
ValidationPlan plan_folds(int folds, bool keeps_order);
/// What an architecture gets without flags; no trials if there are too few `samples`.
ValidationPlan plan_by_default(const DataDescription& data, std::int64_t samples, bool has_groups,
                               bool keeps_order);

/// One finished training.
struct Trial {
  /// The validation samples, or the training samples if there are none.
  const Samples& judged_samples() const {
    return data.validation ? *data.validation : data.training;
  }

  std::unique_ptr<Model> model;
  TrainingData data;
  History history;
  std::int64_t kept_epoch = 0;  ///< The one whose weights the model has.
};

/// What the trials show together.
struct Verdict {
  /// The means, over the epochs that all trials have. `by_loss` keeps the epoch with the least mean
  /// validation loss, and not the median of those that the trials kept.
  Verdict(std::span<const Trial> trials, bool by_loss);

  /// Adds the same figures to every epoch, such as a baseline's.
  void add(const Logs& figures);
  /// The figures of the epoch that is kept; none if there was no epoch.
  Logs kept() const { return history.logs.empty() ? Logs() : history.logs[kept_epoch]; }

  History history;
  std::int64_t kept_epoch = 0;
};

/// The mean of each entry.
Logs mean_of(std::span<const Logs> logs);

/// The loss and metrics of `model`, each after "baseline_", as a `guess` would score on `batches`.
Logs score_baseline(const Model& model, const std::function<Tensor(const Tensor&)>& guess,
                    const Dataset& batches);

}  // namespace cornu::cli
