#pragma once

#include <map>

#include "hdf5/superblock.h"

namespace cornu::io::hdf5 {

/// One pass over some of a file's structures. In a sound file no two of them overlap, so a pass
/// claims the bytes of each, and refuses bytes that it has met before. That ends every cycle, and
/// keeps its time and memory in proportion to the file.
class Walk {
 public:
  explicit Walk(const Superblock& superblock) : superblock_(superblock) {}

  const Superblock& superblock() const { return superblock_; }
  const FieldSizes& sizes() const { return superblock_.sizes; }
  std::size_t file_size() const { return superblock_.image.size(); }

  /// A cursor from `address` to the end of the file.
  Cursor at(Address address) const;
  /// The same for a structure that starts with `signature`, which is passed over.
  Cursor open(Address address, std::string_view signature) const;

  /// Claims what `cursor` has read.
  void close(const Cursor& cursor);
  /// The same for a structure that ends with a checksum, which is read and verified.
  void close_checked(Cursor& cursor);

  /// Claims a block of a known size.
  Cursor claim(Address address, std::uint64_t size);

 private:
  const Superblock& superblock_;
  std::map<const std::byte*, const std::byte*> claimed_;  // From each start to its end.
};

}  // namespace cornu::io::hdf5
