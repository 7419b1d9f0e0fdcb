#pragma once

#include <string>

#include "command.h"
#include "cornu/models/model.h"

namespace cornu::cli {

/// --out and --keras-version, and the saving of a model that took long to train.
struct ModelOutput {
  void declare(Arguments& arguments);

  /// Saves the model, if there is a path. If that fails and there is no checkpoint,
  /// it tries the temporary folder, whose disk may still have room.
  void save(const Model& model, bool has_checkpoint) const;
  /// Saves a half-trained model, which never replaces an existing file.
  void save_interrupted(const Model& model, bool has_checkpoint) const;

  std::string path;
  SaveOptions options;
  bool quiet = false;
};

}  // namespace cornu::cli
