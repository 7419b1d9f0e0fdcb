#pragma once

#include <optional>
#include <string>

#include "command.h"
#include "commands/arguments/threshold.h"
#include "cornu/models/model.h"

namespace cornu::cli {

/// The flags that change how a model is scored and trained. What they leave out stays as it is.
struct CompileArguments {
  /// --loss, --metrics, --threshold and --positive.
  void declare_scoring(Arguments& arguments);
  /// --optimizer, --learning-rate, --freeze and --unfreeze.
  void declare_training(Arguments& arguments);
  /// A model that was never compiled stays so unless there is a --loss.
  void apply(Model& model) const;

  std::string loss;
  std::string metrics;
  ThresholdArguments threshold;  ///< `apply` leaves it to the caller, since it needs the classes.
  std::string optimizer;
  std::optional<double> learning_rate;
  std::string freeze;
  std::string unfreeze;
  /// A checkpoint of format version 1 holds the state of pooled metrics.
  bool resumes_version1 = false;
};

/// Throws `ValueError` if neither its file nor --loss has given the model a loss.
void require_loss(const Model& model);

/// Compiles `model` again with an optimizer of the same class and options, but without state.
void restart_optimizer(Model& model);

}  // namespace cornu::cli
