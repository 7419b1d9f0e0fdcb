#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cornu/framework/config.h"
#include "cornu/saving/internal/saved_weights.h"

// Keras's files as configs and arrays. Whichever Keras wrote a file, its configs come out in the
// dialect of Keras 3, and they go in that way whichever Keras is to read it.

namespace cornu::detail::saving {

/// The version of what cornu adds to Keras's formats. A file of a later version is refused.
inline constexpr int kFormatVersion = 2;

/// What a file says about a model, apart from its arrays. Null stands for absent.
struct ModelConfigs {
  Config architecture = {};
  Config compile = {};
  Config metadata = {};  ///< The user's.

  /// For writing only: the same model with its call rules as ops, which Keras 3 gets in its place.
  Config with_explicit_calls = {};
  /// For writing only: whether no result depends on how Keras 3 passes masks on.
  bool masks_are_settled = false;
};

/// The content of a model file, an architecture file or a weights file.
struct ModelFile {
  std::string name = {};
  ModelConfigs configs = {};
  std::optional<SavedWeights> weights = {};
  std::vector<std::string> problems = {};  ///< What the architecture says but Keras 3 cannot.
  std::string compile_problem = {};        ///< Why its compile config cannot be read, if so.
};

/// Reads a file or folder of any of Keras's formats, chosen by content. Throws `FileError`.
ModelFile read_model_file(const std::string& path);

/// The same from memory, which must outlive the result.
ModelFile read_model_file(const std::string& name, std::span<const std::byte> content);

/// The formats that cornu writes.
enum class ModelFormat : std::uint8_t { archive, weights, legacy, legacy_keras2 };

/// The format that the ending of `path` asks for. Throws `ValueError` if there is none.
ModelFormat format_for(const std::string& path, int keras_version);

/// The architecture with its layers called as Keras 2 calls them when it opens the file. That can
/// change their order, in which the file must list their weights.
Config with_keras2_calls(Config architecture);

/// The names of the layers whose rules on masks and axes Keras 3 would not follow.
std::vector<std::string> layers_with_disputed_rules(const Config& architecture);

/// Throws what `write_model_file` would throw for these configs and this path. Changes nothing.
void check_model_file(const std::string& path, ModelFormat format, const ModelConfigs& configs);

/// Writes the file atomically. Throws `UnsupportedError` for what the format cannot say.
void write_model_file(const std::string& path, ModelFormat format, const ModelConfigs& configs,
                      const ModelVariables& state);

}  // namespace cornu::detail::saving
