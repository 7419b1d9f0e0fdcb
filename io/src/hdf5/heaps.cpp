#include "hdf5/heaps.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <vector>

#include "hdf5/btrees.h"
#include "hdf5/checksums.h"

namespace cornu::io::hdf5 {

LocalHeap::LocalHeap(Walk& walk, Address address) {
  Cursor header = walk.open(address, "HEAP");
  header.version(0, 0);
  header.skip(3);
  const std::uint64_t size = header.length();
  header.length();  // Its free list.
  data_ = walk.claim(header.address(), size).rest();
}

std::string_view LocalHeap::string_at(std::uint64_t offset) const {
  require(offset < data_.size(), "a name is outside its heap");
  return until_null(data_.subspan(offset));
}

std::string_view GlobalHeap::string_at(Cursor element) {
  const std::uint64_t length = element.number(4);
  const Address address = element.address();
  if (length == 0) return {};
  if (!collections_.contains(address)) collections_[address] = read_collection(address);
  const ByteSpan object = collections_[address][element.number(4)];
  require(object.size() == length, "a string does not have its declared length");
  return until_null(object);
}

GlobalHeap::Collection GlobalHeap::read_collection(Address address) {
  const std::size_t header_size = 8 + walk_.sizes().length;  // Of a collection, and of an object.
  Cursor header = walk_.open(address, "GCOL");
  header.version(1, 1);
  header.skip(3);
  Cursor objects = walk_.claim(address, header.length());
  objects.skip(header_size);
  objects.skip_padding(header_size);

  Collection collection;
  while (objects.rest().size() >= header_size) {
    const std::uint64_t index = objects.number(2);
    if (index == 0) break;  // The free space.
    objects.skip(6);        // Its reference count.
    const std::uint64_t size = objects.length();
    objects.skip_padding(header_size);
    collection[index] = objects.take(size);
    objects.skip_padding(size);
  }
  return collection;
}

FractalHeap::FractalHeap(Walk& walk, Address address) : file_(walk.at(0)) {
  const FieldSizes& sizes = walk.sizes();
  Cursor header = walk.open(address, "FRHP");
  header.version(0, 0);
  id_size_ = header.number(2);
  require(header.number(2) == 0, "a heap of links is compressed, which is not supported");
  has_checksums_ = (header.number(1) & 2) != 0;
  const std::uint64_t largest_object = header.number(4);
  header.length();  // The next id for a huge object.
  const Address huge_index = header.address();
  header.skip(9 * sizes.length + sizes.address);  // Free space and statistics.
  table_width_ = header.number(2);
  first_block_size_ = header.length();
  largest_direct_block_ = header.length();
  offset_size_ = ceil_div(header.number(2), 8);
  header.skip(2);  // The rows that a new root gets.
  const Address root = header.address();
  const std::uint64_t root_rows = header.number(2);
  walk.close_checked(header);
  require(std::has_single_bit(table_width_) && std::has_single_bit(first_block_size_) &&
              std::has_single_bit(largest_direct_block_) && offset_size_ <= 8,
          "a heap has blocks of an impossible size");
  length_size_ =
      std::min(bytes_to_count(largest_direct_block_ - 1), bytes_to_count(largest_object));

  if (root != kUndefined && root_rows == 0) read_direct_block(walk, root, first_block_size_);
  if (root != kUndefined && root_rows > 0) read_indirect_block(walk, root, root_rows);
  if (huge_index == kUndefined) return;
  visit_btree2(walk, huge_index, [&](Cursor record) {
    const Address start = record.address();
    const ByteSpan object = walk.claim(start, record.length()).rest();
    if (!record.rest().empty()) huge_objects_[record.length()] = object;
  });
}

void FractalHeap::read_direct_block(Walk& walk, Address address, std::uint64_t size) {
  const ByteSpan block = walk.claim(address, size).rest();
  Cursor header = walk.open(address, "FHDB");
  header.skip(1 + walk.sizes().address);  // Its version and heap.
  direct_blocks_[header.number(offset_size_)] = block;
  if (!has_checksums_) return;
  // The checksum covers the whole block, with zeros in its own place.
  const std::uint64_t checksum = header.number(4);
  require(header.consumed().size() <= size, "a heap has blocks of an impossible size");
  std::vector<std::byte> checked(block.begin(), block.end());
  std::fill_n(&checked[header.consumed().size() - 4], 4, std::byte{0});
  verify_lookup3(checked, checksum);
}

void FractalHeap::read_indirect_block(Walk& walk, Address address, std::uint64_t rows) {
  Cursor block = walk.open(address, "FHIB");
  block.skip(1 + walk.sizes().address + offset_size_);  // Its version, heap and offset.
  Cursor children = block.part(rows * table_width_ * walk.sizes().address);
  walk.close_checked(block);

  std::uint64_t size = first_block_size_;
  for (std::uint64_t row = 0; row < rows; ++row) {
    if (row > 1) size = multiply(size, 2);
    for (std::uint64_t column = 0; column < table_width_; ++column) {
      const Address child = children.address();
      if (child == kUndefined) continue;
      if (size <= largest_direct_block_) {
        read_direct_block(walk, child, size);
      } else {  // It has fewer rows than this block, so the recursion ends.
        read_indirect_block(walk, child, std::bit_width(size / first_block_size_ / table_width_));
      }
    }
  }
}

Cursor FractalHeap::object(Cursor id) const {
  constexpr std::uint64_t kManaged = 0;
  constexpr std::uint64_t kHuge = 1;
  constexpr std::uint64_t kTiny = 2;
  id = id.part(id_size_);
  const std::uint64_t first_byte = id.number(1);
  const std::uint64_t kind = first_byte >> 4;
  if (kind == kTiny) return id.part((first_byte & 0xf) + 1);
  if (kind == kManaged) {
    const std::uint64_t offset = id.number(offset_size_);
    const auto next = direct_blocks_.upper_bound(offset);
    require(next != direct_blocks_.begin(), "an object is outside its heap");
    const auto& [start, bytes] = *std::prev(next);
    Cursor block(bytes, id.sizes());
    block.skip(offset - start);
    return block.part(id.number(length_size_));
  }
  require(kind == kHuge, "an object of a heap is of an unknown kind");
  if (id.rest().size() >= id.sizes().address + id.sizes().length) {  // The id says where it is.
    Cursor file = file_;
    file.skip(id.address());
    return file.part(id.length());
  }
  const auto found = huge_objects_.find(id.number(std::min<std::size_t>(id.rest().size(), 8)));
  require(found != huge_objects_.end(), "an object is missing from its heap");
  return {found->second, id.sizes()};
}

}  // namespace cornu::io::hdf5
