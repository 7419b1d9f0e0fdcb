#include "commands/training/model_output.h"

#include <unistd.h>

#include <filesystem>

#include "commands/arguments/shared_arguments.h"
#include "console.h"

namespace cornu::cli {
namespace {

namespace fs = std::filesystem;

/// "a.weights.h5" with "x" gives "a.x.weights.h5".
std::string with_infix(const std::string& path, std::string_view infix) {
  const std::size_t ending = path.rfind(path.ends_with(".weights.h5") ? ".weights.h5" : ".");
  return concat(path.substr(0, ending), '.', infix, path.substr(ending));
}

}  // namespace

void ModelOutput::declare(Arguments& arguments) {
  arguments.optional("--out", &path, "Where to save the model: .keras, .h5 or .weights.h5");
  declare_save_options(arguments, options);
}

void ModelOutput::save(const Model& model, bool has_checkpoint) const {
  if (path.empty()) return;
  try {
    model.save(path, options);
    if (!quiet) print_note(concat("Saved \"", path, "\"."));
  } catch (FileError& error) {
    if (has_checkpoint) {
      error.add_note("Run the same command again to save the model from its checkpoint.");
      throw;
    }
    try {
      const std::string name = with_infix(fs::path(path).filename(), concat(::getpid()));
      const std::string spare = fs::temp_directory_path() / name;
      model.save(spare, options);
      error.add_note(concat("The model was saved as \"", spare, "\" instead."));
    } catch (const std::exception&) {
      error.add_note("With --checkpoint-dir, a run survives this.");
    }
    throw;
  }
}

void ModelOutput::save_interrupted(const Model& model, bool has_checkpoint) const {
  if (path.empty() || !model.layer()->built()) return;
  ModelOutput beside = *this;
  if (fs::exists(path)) beside.path = with_infix(path, "interrupted");
  beside.save(model, has_checkpoint);
}

}  // namespace cornu::cli
