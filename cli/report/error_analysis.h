#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "samples/data_arguments.h"

namespace cornu::cli {

/// A sample's target and the model's prediction. For a classifier both are class ids.
struct Prediction {
  std::int64_t sample = 0;
  double expected = 0;
  double predicted = 0;
  double error = 0;  ///< The distance, or the probability that went to the wrong class.
};

/// How a model's predictions compare with the targets. Its size does not grow with the samples.
struct ErrorAnalysis {
  bool classifies = false;
  /// The number of samples for each pair of an expected and a predicted class.
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> confusion = {};
  std::vector<Prediction> scatter = {};  ///< For a regression, evenly spaced samples.
  std::vector<Prediction> worst = {};    ///< The largest errors first.
};

/// Runs the model on `samples`. Gives nothing unless it has one output, which is a class or numbers
/// for each sample.
std::optional<ErrorAnalysis> analyze_errors(const Model& model, const Samples& samples,
                                            std::int64_t batch_size);

}  // namespace cornu::cli
