#pragma once

#include <optional>
#include <string>

#include "cornu/framework/config.h"
#include "cornu/framework/support/function_ref.h"
#include "cornu/io/bytes.h"
#include "keras/formats/hdf5_arrays.h"

namespace cornu::detail::saving {

/// Reads a member of an archive, or a file in a folder; nothing if it is absent. A member may not
/// unpack to more than `limit` bytes.
using MemberReader =
    FunctionRef<std::optional<io::Bytes>(const std::string& name, std::size_t limit)>;

/// Keras keeps the vocabulary of an adapted lookup among the archive's assets, and its idf weights
/// among the weights. This moves both into the layer's config.
void inline_vocabularies(Config& architecture, MemberReader members, const Hdf5File& weights);

/// A legacy file of Keras 2 lists idf weights as their layer's, though its config has them too.
void drop_idf_weights(Config& architecture, SavedWeights& saved);

/// Keras reads a lookup's idf weights from the weights, even if its config has them.
void write_idf_weights(Config& architecture, io::Hdf5Writer& weights);

}  // namespace cornu::detail::saving
