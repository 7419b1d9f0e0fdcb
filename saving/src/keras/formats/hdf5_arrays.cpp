#include "keras/formats/hdf5_arrays.h"

#include <algorithm>

#include "cornu/io/error.h"
#include "keras/formats/names.h"
#include "keras/weights/layouts.h"

namespace cornu::detail::saving {
namespace {

constexpr std::string_view kOptimizerGroup = "optimizer/vars";

// The path of what is called `name` in `group`. As HDF5 reads names, a leading slash starts at the
// root, and repeated slashes count once.
std::string within(const std::string& group, const std::string& name) {
  std::string path;
  for (const char letter : name.starts_with('/') ? name : group + "/" + name) {
    if (letter != '/' || !(path.empty() || path.ends_with('/'))) path += letter;
  }
  if (path.ends_with('/')) path.pop_back();
  return path;
}

// The path that Keras 3 would have used.
std::string modern_path(std::string path) {
  std::ranges::replace(path, '\\', '/');  // Keras 2.15 on Windows.
  constexpr std::string_view kOldLayers = kOldLayersName;
  for (std::size_t at = 0; (at = path.find(kOldLayers, at)) != std::string::npos;) {
    path.replace(at, kOldLayers.size(), "layers");
  }
  return path;
}

// Keras cuts a long list into "name0", "name1" and so on.
std::optional<std::vector<std::string>> name_list(const Hdf5File& file, const std::string& group,
                                                  const std::string& attribute) {
  std::optional<std::vector<std::string>> names = file->strings(group, attribute);
  if (names) return names;
  for (int i = 0; const auto piece = file->strings(group, concat(attribute, i)); ++i) {
    if (!names) names.emplace();
    names->insert(names->end(), piece->begin(), piece->end());
  }
  return names;
}

std::vector<SavedArray> listed_arrays(const Hdf5File& file, const std::string& group) {
  std::vector<SavedArray> arrays;
  const auto names = name_list(file, group, "weight_names");
  if (!names) return arrays;
  for (const std::string& name : *names) {
    arrays.emplace_back(array_at(file, within(group, name))).name = name;
  }
  return arrays;
}

// Keras 1 recorded no back end, but TensorFlow ended the name of every weight in ":0".
bool is_from_theano(const Hdf5File& file, const std::string& group, const SavedWeights& saved) {
  if (const auto backend = file->text(group, "backend")) return *backend == "theano";
  const std::string version = file->text("", "keras_version").value_or("1");
  return version.starts_with('1') &&
         std::ranges::none_of(saved.layers, [](const SavedLayer& layer) {
           return layer.arrays[0].path.ends_with(":0");
         });
}

// Keras 3 names the object to which each group "vars" belongs.
void note_name(const Hdf5File& file, const std::string& stored, std::string_view path,
               SavedWeights& saved) {
  if (!path.ends_with("/vars")) return;
  const std::optional<std::string> name = file->text(stored, "name");
  if (!name) return;
  if (path == kOptimizerGroup) saved.optimizer_name = *name;
  saved.names.emplace(path.substr(0, path.rfind('/') + 1), *name);
}

bool comes_from_keras(const Hdf5File& file) {
  return !file->text("", kVersionKey) || file->text("", kOriginKey) == "keras";
}

}  // namespace

SavedArray array_at(const Hdf5File& file, const std::string& path) {
  const io::ArrayInfo info = file->describe(path);
  const TensorSpec spec = {Shape(info.shape),
                           dtype_named(io::name_of(io::tensor_element(info.element)))};
  return {path, spec, [file, path, spec] {
            return io::rethrow_as<FileError>([&] {
              return Tensor::written_by(spec,
                                        [&](std::span<std::byte> to) { file->read(path, to); });
            });
          }};
}

void list_by_path(const Hdf5File& file, SavedWeights& saved) {
  saved.from_keras = comes_from_keras(file);
  for (const auto& [stored, kind] : file->objects()) {
    const std::string path = modern_path(stored);
    try {
      if (kind != io::Hdf5Reader::Kind::kDataset) {
        note_name(file, stored, path, saved);
      } else if (!saved.by_path.emplace(path, array_at(file, stored)).second) {
        throw io::Error(saved.file, "it holds \"" + stored + "\" twice.");
      }
    } catch (const io::Error& error) {
      if (!is_training_state(path)) throw;
      if (path.starts_with(kOptimizerGroup)) saved.optimizer_problem = error.what();
    }
  }
}

void separate_optimizer(SavedWeights& saved) {
  const std::string prefix = concat(kOptimizerGroup, '/');
  while (auto found = saved.by_path.extract(concat(prefix, saved.optimizer.size()))) {
    saved.optimizer.push_back(std::move(found.mapped()));
  }
  const auto later = saved.by_path.lower_bound(prefix);
  if (later != saved.by_path.end() && later->first.starts_with(prefix) &&
      saved.optimizer_problem.empty()) {
    saved.optimizer_problem = concat('"', saved.file, "\": there is no dataset \"", prefix,
                                     saved.optimizer.size(), "\".");
  }
}

bool lists_layers(const Hdf5File& file, const std::string& group) {
  return name_list(file, group, "layer_names").has_value();
}

SavedWeights list_by_layer(const Hdf5File& file, const std::string& group) {
  SavedWeights saved = {.file = file->name(), .is_legacy = true};
  const auto names = name_list(file, group, "layer_names");
  for (std::string name : names.value()) {
    std::vector<SavedArray> arrays = listed_arrays(file, within(group, name));
    std::ranges::replace(name, '/', '_');  // As in the upgraded config.
    if (!arrays.empty()) saved.layers.push_back({std::move(name), std::move(arrays)});
  }
  saved.top_level = listed_arrays(file, within(group, "top_level_model_weights"));
  try {
    saved.optimizer = listed_arrays(file, "optimizer_weights");
  } catch (const io::Error& error) {
    saved.optimizer_problem = error.what();
  }
  saved.from_keras = comes_from_keras(file);
  saved.from_theano = is_from_theano(file, group, saved);
  return saved;
}

}  // namespace cornu::detail::saving
