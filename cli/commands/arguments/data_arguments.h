#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "command.h"
#include "cornu/features/encoder.h"

namespace cornu::cli {

/// What a command does with its data, which decides the flags that it has.
enum class Purpose : std::uint8_t { fit, evaluate, predict };

/// --data, and the flags that say how to read it. Notes on what was done go to standard error.
struct DataArguments {
  void declare(Arguments& arguments, Purpose purpose);

  /// --data, or `other_path` if there is one, in the given dialect.
  DataSource source(const std::string& other_path = "") const;
  EncoderOptions options() const;
  /// Reads all samples as `model` takes them.
  Samples read_for(const Model& model, Purpose purpose) const;

  std::string path;
  // Columns, between commas.
  std::string target, ignore, categories, numbers, words;
  // Words that stand for a choice.
  std::string na, task, decimal, header, image_recipe;
  std::string delimiter;
  CsvOptions csv;           ///< The options that need no translation.
  EncoderOptions encoding;  ///< Likewise.
  bool quiet = false;
};

}  // namespace cornu::cli
