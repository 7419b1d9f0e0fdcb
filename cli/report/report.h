#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "commands/training/validation.h"

namespace cornu::cli {

/// A finished run of `fit`.
struct ReportedRun {
  std::string title;
  const Model& model;  ///< The one that was saved.
  std::span<const Trial> trials;
  const Verdict& verdict;
  std::int64_t batch_size;
};

/// An HTML page that needs no other file and runs no script: the learning curves, the errors by
/// class or the residuals, the columns that mattered, the worst mistakes and the network.
std::string report_page(const ReportedRun& run);

}  // namespace cornu::cli
