#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "cornu/features/samples.h"

namespace cornu::cli {

/// A model that is sized to its data, with the defaults for training it.
struct Design {
  Model model;  ///< Compiled, and of stock layers.
  std::int64_t batch_size;
  std::int64_t epochs;
  /// Ends a run that validates after so many epochs without a gain, unless --epochs is given.
  std::optional<std::int64_t> patience = {};
};

/// A built-in model, which `fit` sizes to its data, with its training recipe.
struct Architecture {
  /// The layers between the prepared inputs and the last `Dense`. They give a vector.
  using Body = Tensor (*)(const Tensor& x, const DataDescription& data, std::int64_t samples);

  /// The model for so many `samples`. Format version 1 had no ensemble for tables.
  Design design(const DataDescription& data, std::int64_t samples, bool is_version1 = false) const;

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

}  // namespace cornu::cli
