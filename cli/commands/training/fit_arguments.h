#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "commands/arguments/compile_arguments.h"
#include "commands/arguments/data_arguments.h"
#include "commands/arguments/distribution.h"
#include "commands/arguments/shared_arguments.h"
#include "commands/training/model_output.h"
#include "console.h"

namespace cornu::cli {

/// All that `fit` is told.
struct FitArguments {
  void declare(Arguments& arguments);
  /// Throws `ValueError` for what makes no sense, and `FileError` for what could not be saved.
  void check(bool is_architecture) const;
  /// The flags that decide a run's result, under their names.
  Config settings() const;

  /// Whether a flag says what to validate on, even if that is nothing.
  bool says_how_to_validate() const {
    return validation_split || !validation_path.empty() || folds;
  }
  std::string monitored() const { return monitor.empty() ? "val_loss" : monitor; }

  /// Shows progress, unless --quiet.
  template <typename... Parts>
  void note(const Parts&... parts) const {
    if (!quiet) print_note(concat(parts...));
  }

  ModelArguments model;
  DataArguments data;
  std::optional<double> validation_split;
  std::string validation_path;
  std::optional<std::int64_t> folds;
  bool keeps_order = false;

  std::optional<std::int64_t> epochs;
  std::optional<std::int64_t> patience;
  std::string monitor;
  std::string class_weight;
  CompileArguments compile;

  ModelOutput out;
  std::string checkpoint_dir;
  double checkpoint_seconds = 60;
  std::string report;
  std::string tensorboard;
  bool json = false;
  bool quiet = false;

  RunArguments computing;
  Distribution distribution;
};

}  // namespace cornu::cli
