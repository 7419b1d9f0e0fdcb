#include "hdf5/btrees.h"

#include <bit>
#include <utility>
#include <vector>

namespace cornu::io::hdf5 {

std::size_t bytes_to_count(std::uint64_t largest) {
  return ceil_div(std::bit_width(largest | 1), 8);
}

void visit_btree1(Walk& walk, Address root, std::size_t key_size,
                  const std::function<void(Cursor, Address)>& visit) {
  for (std::vector<Address> pending = {root}; !pending.empty();) {
    Cursor node = walk.open(pending.back(), "TREE");
    pending.pop_back();
    node.skip(1);  // Its type.
    const bool is_leaf = node.number(1) == 0;
    const std::uint64_t count = node.number(2);
    node.skip(2 * walk.sizes().address);  // Its siblings.
    Cursor entries = node.part(count * (key_size + walk.sizes().address));
    walk.close(node);
    while (!entries.rest().empty()) {
      const Cursor key = entries.part(key_size);
      if (is_leaf) {
        visit(key, entries.address());
      } else {
        pending.push_back(entries.address());
      }
    }
  }
}

void visit_btree2(Walk& walk, Address header, const std::function<void(Cursor)>& visit) {
  constexpr std::size_t kNodeOverhead = 10;  // Signature, version, type and checksum.
  struct Node {
    Address address;
    std::uint64_t records;
    std::uint64_t depth;
  };
  Cursor cursor = walk.open(header, "BTHD");
  cursor.version(0, 0);
  cursor.skip(1);  // Its type.
  const std::uint64_t node_size = cursor.number(4);
  const std::uint64_t record_size = cursor.number(2);
  const std::uint64_t depth = cursor.number(2);
  cursor.skip(2);  // When to split and merge nodes.
  const Node root = {cursor.address(), cursor.number(2), depth};
  cursor.length();  // The number of records.
  walk.close_checked(cursor);
  require(record_size > 0 && node_size > kNodeOverhead, "a B-tree has no room for records");
  if (root.address == kUndefined) return;

  // A pointer holds a child's address, its number of records and, unless it is a leaf, the number
  // in its whole subtree. Each count is as wide as its largest possible value needs.
  const std::uint64_t room = node_size - kNodeOverhead;
  std::uint64_t subtree_capacity = room / record_size;
  const std::size_t count_size = bytes_to_count(subtree_capacity);
  std::vector<std::size_t> pointer_sizes = {0};
  for (std::uint64_t level = 1; level <= depth; ++level) {
    const std::size_t size =
        walk.sizes().address + count_size + (level > 1 ? bytes_to_count(subtree_capacity) : 0);
    require(room >= record_size + 2 * size, "a B-tree has no room for pointers");
    const std::uint64_t capacity = (room - size) / (record_size + size);
    subtree_capacity = multiply(capacity + 1, subtree_capacity) + capacity;
    pointer_sizes.push_back(size);
  }

  for (std::vector<Node> pending = {root}; !pending.empty();) {
    const Node node = pending.back();
    pending.pop_back();
    cursor = walk.open(node.address, node.depth == 0 ? "BTLF" : "BTIN");
    cursor.skip(2);  // Its version and type.
    Cursor records = cursor.part(node.records * record_size);
    Cursor pointers = cursor.part((node.records + 1) * pointer_sizes[node.depth]);
    walk.close_checked(cursor);
    while (!records.rest().empty()) visit(records.part(record_size));
    while (!pointers.rest().empty()) {
      Cursor pointer = pointers.part(pointer_sizes[node.depth]);
      pending.push_back({pointer.address(), pointer.number(count_size), node.depth - 1});
    }
  }
}

}  // namespace cornu::io::hdf5
