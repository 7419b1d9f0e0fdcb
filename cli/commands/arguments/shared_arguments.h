#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "command.h"
#include "cornu/framework/device.h"
#include "cornu/models/model.h"

// Arguments that several commands take, each group with what it stands for.

namespace cornu::cli {

/// MODEL, --weights and --lambda.
struct ModelArguments {
  void declare(Arguments& arguments);
  /// Reads the model, with its optimizer, losses and metrics if `compile` is true.
  Model load(bool compile) const;
  /// Reads --weights into a model that comes from no file.
  void load_weights_into(Model& model) const;

  std::string path;
  std::string weights;
  std::vector<std::string> lambdas;
};

/// The flags for the batch size, device, seed, threads and eager mode.
struct RunArguments {
  void declare(Arguments& arguments);
  /// Sets the seed, the threads and the mode. Load and run models while the result lives.
  [[nodiscard]] DeviceScope apply() const;
  /// --batch-size or its default.
  std::int64_t batch() const { return batch_size.value_or(32); }

  std::optional<std::int64_t> batch_size;
  std::string device = "cpu";
  std::optional<std::int64_t> seed;
  int threads = 0;
  bool eager = false;
};

/// --keras-version.
void declare_save_options(Arguments& arguments, SaveOptions& options);

}  // namespace cornu::cli
