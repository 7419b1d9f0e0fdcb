#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "samples/data_arguments.h"

namespace cornu::cli {

/// A built-in model, which `fit` sizes to its data, with its training recipe.
struct Architecture {
  /// The layers between the prepared inputs and the last `Dense`. They give a vector.
  using Body = Tensor (*)(const Tensor& x, const DataDescription& data, std::int64_t samples);

  /// A compiled model of stock layers, with the data's description as its metadata.
  Model make_model(const DataDescription& data, std::int64_t samples) const;
  /// The default of --batch-size.
  std::int64_t batch_size_for(std::int64_t samples) const;
  /// The default of --epochs.
  std::int64_t epochs_for(std::int64_t samples) const;

  std::string_view name;
  std::string_view summary;
  std::string_view example;  ///< A command line.
  Body body;
  double learning_rate;      ///< At its peak.
  std::int64_t batch_size;   ///< For many samples.
  std::int64_t steps;        ///< How many a run aims at.
  std::int64_t most_epochs;  ///< Limits those steps, so that a small set is not overfitted.
};

/// All built-in architectures.
std::span<const Architecture> architectures();

/// The architecture that MODEL names; null if it names a file or nothing.
const Architecture* find_architecture(const std::string& model);

/// Raises the learning rate from 0 to `peak` over the first tenth of a run, and lowers it to 0
/// along half a cosine wave. A schedule in the optimizer would stay at 0 in the saved file; this
/// leaves a tenth of the peak there, with which the model can train on.
Ref<Callback> make_one_cycle(double peak);

}  // namespace cornu::cli
