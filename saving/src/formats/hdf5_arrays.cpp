#include "formats/hdf5_arrays.h"

#include <algorithm>

#include "cornu/io/error.h"
#include "formats/marks.h"

namespace cornu::detail::saving {
namespace {

std::string within(const std::string& group, const std::string& name) {
  return group.empty() ? name : group + "/" + name;
}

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

// The path that Keras 3 would have used.
std::string modern_path(std::string path) {
  std::ranges::replace(path, '\\', '/');  // Keras 2.15 on Windows.
  constexpr std::string_view kOldLayers = "_layer_checkpoint_dependencies";  // Keras 2.13.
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
  for (const std::string& name : *names) arrays.push_back(array_at(file, within(group, name)));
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

bool comes_from_keras(const Hdf5File& file) {
  return !file->text("", kVersionKey) || file->text("", kOriginKey) == "keras";
}

}  // namespace

void list_by_path(const Hdf5File& file, SavedWeights& saved) {
  saved.from_keras = comes_from_keras(file);
  for (const auto& [path, kind] : file->objects()) {
    if (kind != io::Hdf5Reader::Kind::kDataset) continue;
    if (!saved.by_path.emplace(modern_path(path), array_at(file, path)).second) {
      throw io::Error(saved.file, "it holds \"" + path + "\" twice.");
    }
  }
}

void separate_optimizer(SavedWeights& saved) {
  for (int i = 0; auto found = saved.by_path.extract(concat("optimizer/vars/", i)); ++i) {
    saved.optimizer.push_back(std::move(found.mapped()));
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
  saved.optimizer = listed_arrays(file, "optimizer_weights");
  saved.from_keras = comes_from_keras(file);
  saved.from_theano = is_from_theano(file, group, saved);
  return saved;
}

}  // namespace cornu::detail::saving
