#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "command.h"
#include "cornu/models/model.h"

// Arguments that several commands take, each group with what it stands for.

namespace cornu::cli {

/// MODEL and --weights.
struct ModelArguments {
  void declare(Arguments& arguments);
  /// Reads the model, with its optimizer, losses and metrics if `compile` is true.
  Model load(bool compile) const;

  std::string path;
  std::string weights;
};

/// How to compute.
struct RunArguments {
  void declare(Arguments& arguments);
  /// Sets the seed, the threads and the mode. Call it before loading a model.
  void apply() const;

  std::int64_t batch_size = 32;
  std::optional<std::int64_t> seed;
  int threads = 0;
  bool eager = false;
};

/// --keras-version.
void declare_save_options(Arguments& arguments, SaveOptions& options);

}  // namespace cornu::cli
