#pragma once

#include <cstdint>
#include <string>

#include "command.h"
#include "cornu/models/model.h"

namespace cornu::cli {

/// What a command does with its data, which decides the parts that it needs.
enum class Purpose : std::uint8_t { fit, evaluate, predict };

/// --data.
struct DataArguments {
  void declare(Arguments& arguments);
  /// Reads the samples, in the structure of the model's inputs and outputs.
  Batch read(const Model& model, Purpose purpose) const;

  std::string path;
};

}  // namespace cornu::cli
