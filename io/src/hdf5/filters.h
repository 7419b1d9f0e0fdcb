#pragma once

#include <memory>
#include <vector>

#include "hdf5/chunk_index.h"

namespace cornu::io::hdf5 {

/// A chunk's elements, in the file itself or in `buffer`.
struct DecodedChunk {
  ByteSpan bytes = {};
  std::unique_ptr<std::byte[]> buffer = {};
};

/// What was done to a dataset's chunks before they were stored: gzip, shuffle and Fletcher-32.
class Filters {
 public:
  Filters() = default;
  /// Refuses any other filter.
  explicit Filters(Cursor message);

  bool compresses() const;
  /// Whether `chunk` could decode to `size` bytes, told without reading it.
  bool could_hold(const Chunk& chunk, std::uint64_t size) const;
  /// Undoes the filters on a chunk that `could_hold` its size.
  DecodedChunk decode(const Chunk& chunk, std::uint64_t size) const;

 private:
  enum class Id : std::uint8_t { kDeflate = 1, kShuffle = 2, kFletcher32 = 3 };
  struct Filter {
    Id id;
    std::uint64_t parameter;
  };

  /// How many of the first `count` filters are of this kind and were applied to `chunk`.
  std::size_t applied(const Chunk& chunk, Id id, std::size_t count) const;

  std::vector<Filter> filters_;
};

}  // namespace cornu::io::hdf5
