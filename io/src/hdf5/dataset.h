#pragma once

#include <map>
#include <utility>

#include "hdf5/filters.h"
#include "hdf5/object.h"

namespace cornu::io::hdf5 {

/// A file that gives its mapped pages back as they are read, so that few stay in memory.
class StreamedFile {
 public:
  explicit StreamedFile(Bytes bytes) : bytes_(std::move(bytes)) {}
  const Bytes& bytes() const { return bytes_; }
  void count_as_read(std::size_t size);

 private:
  Bytes bytes_;
  std::size_t read_since_release_ = 0;
};

/// An array of numbers, all of which are known to be in the file.
class Dataset {
 public:
  Dataset(StreamedFile& file, const Object& object);

  const ArrayInfo& info() const { return info_; }

  /// Reads the elements as `tensor_element` of their type. `target` must be of exactly that size.
  void read(std::span<std::byte> target);
  /// The same for `count` entries of the first axis.
  void read_rows(std::int64_t first, std::int64_t count, std::span<std::byte> target);

 private:
  void read_layout(const Object& object, const Dataspace& space);
  bool holds_all_values() const;

  void read_range(std::uint64_t first_row, const ArrayInfo& part, std::span<std::byte> target);
  void copy_contiguous(std::uint64_t offset, std::span<std::byte> target);
  void copy_chunked(std::uint64_t first_row, std::uint64_t rows, std::span<std::byte> target);
  void copy_box(std::size_t axis, std::span<const std::uint64_t> box, const std::byte* chunk,
                std::byte* target) const;

  StreamedFile& file_;
  ArrayInfo info_;
  bool is_big_endian_ = false;

  ByteSpan contiguous_;
  std::optional<ChunkGrid> grid_;
  Filters filters_;
  std::vector<std::size_t> strides_;  // In bytes.
  std::vector<std::size_t> chunk_strides_;
  // The chunks within which the last read ended, since the next one often goes on from there.
  std::map<std::size_t, DecodedChunk> unfinished_;
};

}  // namespace cornu::io::hdf5
