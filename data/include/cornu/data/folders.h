#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cornu/data/dataset.h"
#include "cornu/data/images.h"

namespace cornu {

/// The samples in a folder that has a subfolder for each class.
struct LabelledFiles {
  std::vector<std::string> paths = {};  ///< Sorted.
  /// For each path, an index into `class_names`; -1 for a file that is in no subfolder.
  std::vector<std::int32_t> labels = {};
  std::vector<std::string> class_names = {};  ///< The subfolders that hold samples, sorted.
  std::vector<std::string> strays = {};       ///< The files of other kinds, apart from hidden ones.
};

/// Finds the files that end in .png, .jpg or .jpeg, at any depth. Throws `FileError`.
LabelledFiles list_images(const std::string& folder);

/// Finds the files that end in .txt, likewise.
LabelledFiles list_texts(const std::string& folder);

/// Finds the files that end in .wav, likewise.
LabelledFiles list_audio(const std::string& folder);

/// The elements `{picture, label}` of the files that have a class, each read when it is needed.
///
///     Dataset photos = image_dataset(list_images("photos"), {.height = 64, .width = 64});
///     model.fit(photos.shuffle().batch(32).prefetch());
Dataset image_dataset(const LabelledFiles& files, const ImageOptions& options);

}  // namespace cornu
