#pragma once

#include <optional>

#include "cornu/io/bytes.h"
#include "hdf5/cursor.h"

namespace cornu::io::hdf5 {

/// The header of a file, from which all else is found.
struct Superblock {
  ByteSpan image;  ///< From the superblock to the end that it declares.
  FieldSizes sizes = {};
  Address root = kUndefined;
  Address extension = kUndefined;
};

/// Where the superblock starts: at 0, or after a user block of 512, 1024, ... bytes.
std::optional<std::size_t> find_superblock(ByteSpan file);

/// Throws `Error` for a file that is cut off or is not HDF5, and `CorruptionError` for a damaged
/// one.
Superblock read_superblock(const Bytes& file);

}  // namespace cornu::io::hdf5
