#pragma once

#include <vector>

#include "hdf5/types.h"
#include "hdf5/walk.h"

namespace cornu::io::hdf5 {

/// One chunk as the file stores it.
struct Chunk {
  ByteSpan stored;
  std::uint32_t skipped_filters = 0;  ///< A bit for each filter that was not applied to it.
};

/// How a dataset is cut into chunks.
struct ChunkGrid {
  std::vector<std::uint64_t> chunk_shape = {};
  std::uint64_t chunk_size = 0;            ///< In bytes, before any filter.
  std::vector<std::uint64_t> counts = {};  ///< Of chunks along each axis.
  /// In row-major order. Empty if any was never written.
  std::vector<Chunk> chunks = {};
};

/// Reads the rest of a chunked dataset's layout message, and the index that it points to. The
/// dataset must not be empty.
ChunkGrid read_chunk_grid(Walk& walk, Cursor layout, std::uint64_t layout_version,
                          const Dataspace& space, std::uint64_t element_size);

}  // namespace cornu::io::hdf5
