#pragma once

#include <map>

#include "hdf5/walk.h"

namespace cornu::io::hdf5 {

/// Holds the names in a group of the old format.
class LocalHeap {
 public:
  LocalHeap(Walk& walk, Address address);
  std::string_view string_at(std::uint64_t offset) const;

 private:
  ByteSpan data_;
};

/// Holds the strings of variable length, in collections that are read when first needed.
class GlobalHeap {
 public:
  explicit GlobalHeap(Walk& walk) : walk_(walk) {}
  /// The string that an attribute's `element` refers to.
  std::string_view string_at(Cursor element);

 private:
  using Collection = std::map<std::uint64_t, ByteSpan>;
  Collection read_collection(Address address);

  Walk& walk_;
  std::map<Address, Collection> collections_;
};

/// Holds the links or attributes of an object that has many, and messages that objects share.
class FractalHeap {
 public:
  /// Finds and verifies all its blocks.
  FractalHeap(Walk& walk, Address address);
  Cursor object(Cursor id) const;

 private:
  void read_direct_block(Walk& walk, Address address, std::uint64_t size);
  void read_indirect_block(Walk& walk, Address address, std::uint64_t rows);

  std::size_t id_size_ = 0;
  std::size_t offset_size_ = 0;  // Of the two fields in the id of an ordinary object.
  std::size_t length_size_ = 0;
  bool has_checksums_ = false;
  // Blocks form a table. Those of the first two rows are the smallest, and each later row doubles.
  std::uint64_t table_width_ = 0;
  std::uint64_t first_block_size_ = 0;
  std::uint64_t largest_direct_block_ = 0;

  Cursor file_;
  std::map<std::uint64_t, ByteSpan> direct_blocks_;  // By their offset in the heap.
  std::map<std::uint64_t, ByteSpan> huge_objects_;   // By their id.
};

}  // namespace cornu::io::hdf5
