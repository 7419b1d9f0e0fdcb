#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cornu/framework/config.h"
#include "cornu/saving/internal/saved_weights.h"

// Reads and writes Keras's files as configs and arrays. Configs on this side of the interface are
// always in Keras 3's dialect, whichever Keras wrote the file or is to read it.

namespace cornu::detail::saving {

/// The version of what cornu adds to Keras's formats. A file of a later version is refused.
inline constexpr int kFormatVersion = 2;

/// What a file says about a model, apart from its arrays. Null stands for absent.
struct ModelConfigs {
  Config architecture = {};
  Config compile = {};
  Config metadata = {};  ///< The user's.

  /// For writing only: an equivalent architecture in which ops do the work of the call rules. If
  /// there is one, Keras 3 gets it in place of `architecture`.
  Config with_explicit_calls = {};
  /// For writing only: whether results are independent of how Keras 3 propagates masks.
  bool masks_are_explicit = false;
};

/// The content of a model file, an architecture file or a weights file.
struct ModelFile {
  std::string name = {};
  ModelConfigs configs = {};
  std::optional<SavedWeights> weights = {};
  std::vector<std::string> problems = {};  ///< What has no equivalent in Keras 3's dialect.
  std::string compile_problem = {};        ///< Why its compile config cannot be read, if so.
};

/// Reads a file or folder of any of Keras's formats, chosen by content. Throws `FileError`.
ModelFile read_model_file(const std::string& path);

/// The same from memory, which must outlive the result.
ModelFile read_model_file(const std::string& name, std::span<const std::byte> content);

/// Makes each `Lambda` of this name compute `expression`. Throws `NotFoundError` if there is none.
void define_lambda(ModelFile& file, const std::string& name, const std::string& expression);

/// The formats that cornu writes.
enum class ModelFormat : std::uint8_t { archive, weights, legacy, legacy_keras2 };

/// The format that the ending of `path` asks for. Throws `ValueError` if there is none.
ModelFormat format_for(const std::string& path, int keras_version);

/// The architecture with the arguments of its calls as Keras 2 passes them on loading. That can
/// change the order of the layers, and the file must list their weights in the new order.
Config with_keras2_calls(Config architecture);

/// The names of the layers whose call rules for masks or `time_major` Keras 3 would not follow.
std::vector<std::string> layers_with_incompatible_rules(const Config& architecture);

/// Throws what `write_model_file` would throw for these configs and this path. Changes nothing.
void check_model_file(const std::string& path, ModelFormat format, const ModelConfigs& configs);

/// Writes the file atomically. Throws `UnsupportedError` for what the format cannot say.
void write_model_file(const std::string& path, ModelFormat format, const ModelConfigs& configs,
                      const ModelVariables& state);

}  // namespace cornu::detail::saving
