#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "samples/data_arguments.h"

namespace cornu::cli {

/// A sample's target beside the model's answer. For a classifier both are class numbers.
struct Answer {
  std::int64_t sample = 0;
  double expected = 0;
  double predicted = 0;
  double error = 0;  ///< The distance, or the probability that went to the wrong class.
};

/// How a model's answers compare with the targets. Its size does not grow with the samples.
struct Assessment {
  bool classifies = false;
  /// The number of samples for each pair of an expected and a predicted class.
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> confusion = {};
  std::vector<Answer> spread = {};  ///< For a regression, evenly spaced samples.
  std::vector<Answer> worst = {};   ///< The largest errors first.
};

/// Nothing unless the model has one output, which is a class or numbers for each sample.
std::optional<Assessment> assess(const Model& model, const Samples& samples,
                                 std::int64_t batch_size);

}  // namespace cornu::cli
