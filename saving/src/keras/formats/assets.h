#pragma once

#include <optional>
#include <string>

#include "cornu/framework/config.h"
#include "cornu/framework/support/function_ref.h"
#include "cornu/io/bytes.h"
#include "cornu/io/hdf5.h"

namespace cornu::detail::saving {

/// Reads a member of an archive, or a file in a folder; nothing if it is absent. A member may not
/// unpack to more than `limit` bytes.
using MemberReader =
    FunctionRef<std::optional<io::Bytes>(const std::string& name, std::size_t limit)>;

/// Keras keeps the vocabulary of an adapted IntegerLookup among the archive's assets. This moves
/// each into its layer's config.
void inline_vocabularies(Config& architecture, MemberReader members, const io::Hdf5Reader& weights);

}  // namespace cornu::detail::saving
