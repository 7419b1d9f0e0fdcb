#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "samples/data_arguments.h"

namespace cornu::cli {

/// A finished run of `fit`.
struct ReportedRun {
  std::string title;
  const Model& model;
  const History& history;
  std::int64_t kept_epoch;  ///< The one whose weights the model has.
  Samples training;
  std::optional<Samples> validation;
  std::int64_t batch_size;
};

/// An HTML page that needs no other file and runs no script: the learning curves, the confusion
/// matrix or the residuals, the worst mistakes and the network.
std::string report_page(const ReportedRun& run);

}  // namespace cornu::cli
