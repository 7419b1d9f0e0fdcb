#pragma once

#include <memory>

#include "cornu/io/hdf5.h"
#include "cornu/saving/internal/saved_weights.h"

namespace cornu::detail::saving {

/// An open HDF5 file. Its arrays keep it open.
using Hdf5File = std::shared_ptr<const io::Hdf5Reader>;

/// The dataset at `path`.
SavedArray array_at(const Hdf5File& file, const std::string& path);

/// Adds the arrays of a `.weights.h5` file, or of one of its shards, to `saved.by_path`.
void list_by_path(const Hdf5File& file, SavedWeights& saved);

/// Moves the optimizer's arrays from `saved.by_path` to `saved.optimizer`.
void separate_optimizer(SavedWeights& saved);

/// Whether `group` lists layers in the legacy way.
bool lists_layers(const Hdf5File& file, const std::string& group);

/// The weights of the layers that `group` lists, with the state of the file's optimizer.
SavedWeights list_by_layer(const Hdf5File& file, const std::string& group);

}  // namespace cornu::detail::saving
