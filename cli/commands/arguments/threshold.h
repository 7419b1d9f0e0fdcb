#pragma once

#include <optional>
#include <string>

#include "command.h"
#include "cornu/models/model.h"

namespace cornu::cli {

/// --threshold and --positive.
struct ThresholdArguments {
  void declare(Arguments& arguments);
  /// The class of --positive, or else that of the model's threshold; empty if there is neither.
  std::string positive_for(const Model& model) const;
  /// Stores what was given in the model's encoder.
  void apply(Model& model) const;

  std::optional<double> probability;
  std::string positive;
};

}  // namespace cornu::cli
