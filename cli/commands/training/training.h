#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "commands/training/architectures.h"
#include "commands/training/class_weights.h"
#include "commands/training/divergence.h"
#include "commands/training/fit_arguments.h"
#include "commands/training/validation.h"

namespace cornu::cli {

/// How long one training is, and what it leaves behind.
struct Schedule {
  std::int64_t epochs = 1;
  std::optional<std::int64_t> patience = {};  ///< Unless --early-stopping gives one.
  bool is_refit = false;                      ///< If so, no figure is watched.
  double share_of_peak = 1;                   ///< Of an architecture's learning rate.
  std::string checkpoint_dir = {};
  std::string tensorboard = {};
  bool shows_progress = false;
};

/// One model with its samples, from before its first step to after its last.
class Training {
 public:
  /// Reads the samples, and holds out those that are asked for. `architecture` is null for a model
  /// file. `sized_for` is the number of samples that it is sized for, if not that of its own.
  Training(const FitArguments& arguments, const Architecture* architecture,
           const DataSource& source, const EncoderOptions& options,
           std::optional<std::int64_t> sized_for = {});

  const TrainingData& data() const { return data_; }
  /// The model before its first step.
  const Model& model() const { return *model_; }
  /// The architecture's defaults; null for a model file.
  const Design* design() const { return design_ ? &*design_ : nullptr; }

  /// Trains. If the numbers cease to be finite, throws `Divergence` with where that began.
  Trial run(const Schedule& schedule) &&;

 private:
  TrainingData read(const Architecture* architecture, const DataSource& source,
                    EncoderOptions options, std::optional<std::int64_t> sized_for);
  std::unique_ptr<Model> starting_model() const;
  History train(Model& model, const Schedule& schedule, std::vector<Ref<Callback>> callbacks,
                std::int64_t& kept_epoch) const;
  void explain(Divergence& divergence, const Schedule& schedule, bool may_repeat) const;

  const FitArguments& arguments_;
  Encoder encoder_;
  std::optional<Design>
      design_;  // Its model is cloned for each start, which keeps the layers' names.
  std::unique_ptr<Model> model_;
  TrainingData data_;
};

/// --class-weight for a model that is trained on `data`.
ClassWeights class_weights_for(const FitArguments& arguments, const Model& model,
                               const TrainingData& data);

}  // namespace cornu::cli
