#pragma once

#include <map>
#include <string>
#include <vector>

#include "cornu/framework/config.h"
#include "cornu/framework/tensor.h"
#include "cornu/io/atomic_file.h"
#include "cornu/io/hdf5.h"

namespace cornu::testing {

/// The content of one of Keras's HDF5 files, less all that only cornu writes. A test edits it into
/// what another release, or an accident, would have left.
struct EditedFile {
  explicit EditedFile(const std::string& path) {
    const io::Hdf5Reader file(io::Bytes::from_file(path));
    for (const char* key : {"keras_version", "model_config", "training_config"}) {
      if (const auto text = file.text("", key)) texts[key] = *text;
    }
    for (const auto& entry : file.objects()) {
      const std::string& object = entry.first;
      if (entry.second == io::Hdf5Reader::Kind::kGroup) {
        for (const char* key : {"layer_names", "weight_names"}) {
          if (const auto names = file.strings(object, key)) lists[object][key] = *names;
        }
        continue;
      }
      const io::ArrayInfo info = file.describe(object);
      const TensorSpec spec = {Shape(info.shape), dtype_named(io::name_of(info.element))};
      arrays[object] =
          Tensor::written_by(spec, [&](std::span<std::byte> to) { file.read(object, to); });
    }
  }

  std::vector<std::string>& weight_names(const std::string& group) {
    return lists[group]["weight_names"];
  }

  /// Replaces the arrays that a group of a legacy file lists.
  void set_arrays(const std::string& group, const std::vector<std::string>& names,
                  const std::vector<Tensor>& values) {
    std::erase_if(arrays, [&](const auto& entry) { return entry.first.starts_with(group + '/'); });
    weight_names(group) = names;
    for (std::size_t i = 0; i < names.size(); ++i) arrays[group + '/' + names[i]] = values[i];
  }

  void set_optimizer_arrays(const std::vector<Tensor>& values) {
    std::vector<std::string> names(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) names[i] = "slot_" + std::to_string(i);
    set_arrays("optimizer_weights", names, values);
  }

  std::string write(const std::string& path) const {
    io::Hdf5Writer file(path);
    for (const auto& [key, text] : texts) file.set_text("", key, text);
    for (const auto& [group, attributes] : lists) {
      file.add_group(group);
      for (const auto& [key, names] : attributes) file.set_strings(group, key, names);
    }
    for (const auto& [object, value] : arrays) {
      const io::ArrayInfo info = {*io::element_named(to_string(value.dtype())),
                                  {value.shape().begin(), value.shape().end()}};
      file.add_dataset(object, info, value.bytes());
    }
    io::replace_file(path, std::move(file).finish().span());
    return path;
  }

  std::map<std::string, std::string> texts;  ///< The root's attributes.
  std::map<std::string, std::map<std::string, std::vector<std::string>>> lists;  ///< By group.
  std::map<std::string, Tensor> arrays;
};

}  // namespace cornu::testing
