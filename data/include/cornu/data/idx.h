#pragma once

#include <cstdint>
#include <string>

#include "cornu/framework/tensor.h"

namespace cornu {

/// Reads a file in IDX, the format of MNIST, gzipped or not. Throws `FileError`.
Tensor load_idx(const std::string& path);

/// One half of a folder of IDX files.
enum class IdxPart : std::uint8_t { train, test };

/// Images and their labels, as the files hold them.
struct LabelledImages {
  Tensor images = {};  ///< For MNIST, uint8 of shape (count, 28, 28).
  Tensor labels = {};  ///< One for each image.
};

/// Reads a folder laid out like MNIST's, in which the file names have "train", or "t10k" or "test",
/// and "images" or "labels".
///
///     auto [images, labels] = load_idx_folder("fashion-mnist", IdxPart::train);
LabelledImages load_idx_folder(const std::string& folder, IdxPart part);

}  // namespace cornu
