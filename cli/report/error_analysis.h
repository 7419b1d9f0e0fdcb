#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "cornu/features/samples.h"

namespace cornu::cli {

/// A sample's target and the model's prediction. For a classifier both are class ids.
struct Prediction {
  std::int64_t sample = 0;
  double expected = 0;
  double predicted = 0;
  double error = 0;      ///< The distance, or the probability that went to the wrong class.
  std::size_t part = 0;  ///< Which samples it is one of.
};

/// The samples that a classifier gave about the same probability.
struct ProbabilityBin {
  double samples = 0;
  double hits = 0;         ///< Those of which it was true.
  double probability = 0;  ///< The sum of what they were given.
};

/// How a model's predictions compare with the targets. Its size does not grow with the samples.
struct ErrorAnalysis {
  /// Runs the model on `samples`, which are the `part`th that it is given. Gives false unless it
  /// has one output, which is a class or numbers for each sample.
  bool add(const Model& model, const Samples& samples, std::int64_t batch_size,
           std::size_t part = 0);

  /// How many samples are of a class, were said to be, and both.
  std::int64_t actual(std::int64_t id) const;
  std::int64_t predicted(std::int64_t id) const;
  std::int64_t hits(std::int64_t id) const;

  bool classifies = false;
  std::int64_t count = 0;
  /// The number of samples for each pair of an expected and a predicted class.
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> confusion = {};
  std::optional<std::int64_t> positive = {};  ///< If there are two classes, the one that matters.
  /// By the probability of that class, or with more classes that of the predicted one; ascending.
  std::vector<ProbabilityBin> bins = {};
  std::vector<Prediction> scatter = {};  ///< For a regression, evenly spaced samples.
  std::vector<Prediction> worst = {};    ///< The largest errors first.
};

/// If the model has a threshold other than one half, adds the accuracy, precision and recall at
/// that to `logs`.
void add_figures_at_threshold(const Model& model, const Samples& samples, std::int64_t batch_size,
                              std::string_view prefix, Logs& logs);

}  // namespace cornu::cli
