#include "hdf5/object.h"

#include <algorithm>

namespace cornu::io::hdf5 {
namespace {

// The heap in which a file keeps the shared messages of one type. `table` says where they are
// listed.
Address shared_heap_address(Walk& walk, Cursor table, MessageType type) {
  table.version(0, 0);
  Cursor indexes = walk.open(table.address(), "SMTB");
  Address found = kUndefined;
  for (std::uint64_t count = table.number(1); count > 0; --count) {
    indexes.skip(2);  // Its version and kind.
    const std::uint64_t types = indexes.number(2);
    indexes.skip(10 + walk.sizes().address);  // Its limits, and the index itself.
    const Address heap = indexes.address();
    if ((types >> static_cast<int>(type) & 1) != 0) found = heap;
  }
  walk.close_checked(indexes);
  return found;
}

}  // namespace

Object::Object(Walk& walk, Address address) : walk_(walk) {
  if (as_text(walk.at(address).rest()).starts_with("OHDR")) {
    read_version2(walk.open(address, "OHDR"));
  } else {
    read_version1(walk.at(address));
  }
}

void Object::read_version1(Cursor header) {
  header.version(1, 1);
  header.skip(7);  // The numbers of messages and of links to it.
  const std::uint64_t size = header.number(4);
  header.skip(4);
  const Cursor first_block = header.part(size);
  walk_.close(header);
  read_messages(first_block, 2, 3);
  // By index, since each block may add further continuations.
  for (std::size_t i = 0; i < messages_.size(); ++i) {
    if (messages_[i].type != MessageType::kContinuation) continue;
    Cursor continuation = messages_[i].body;
    const Address address = continuation.address();
    read_messages(walk_.claim(address, continuation.length()), 2, 3);
  }
}

void Object::read_version2(Cursor header) {
  header.version(2, 2);
  const std::uint64_t flags = header.number(1);
  if ((flags & 0x20) != 0) header.skip(16);  // Times.
  if ((flags & 0x10) != 0) header.skip(4);   // When attributes move to a heap.
  const std::size_t creation_order_size = (flags & 4) != 0 ? 2 : 0;
  const Cursor first_block = header.part(header.number(1 << (flags & 3)));
  walk_.close_checked(header);
  read_messages(first_block, 1, creation_order_size);
  // By index, since each block may add further continuations.
  for (std::size_t i = 0; i < messages_.size(); ++i) {
    if (messages_[i].type != MessageType::kContinuation) continue;
    Cursor continuation = messages_[i].body;
    Cursor cursor = walk_.open(continuation.address(), "OCHK");
    const Cursor block = cursor.part(continuation.length() - 8);  // Less signature and checksum.
    walk_.close_checked(cursor);
    read_messages(block, 1, creation_order_size);
  }
}

// A message starts with its type, two bytes of size, one of flags, and some that we do not need.
void Object::read_messages(Cursor block, std::size_t type_size, std::size_t spare_size) {
  while (block.rest().size() >= type_size + 3 + spare_size) {
    const std::uint64_t type = block.number(type_size);
    const std::uint64_t size = block.number(2);
    const bool is_shared = (block.number(1) & kSharedFlag) != 0;
    block.skip(spare_size);
    const Cursor body = block.part(size);
    if (type == 0 || type > static_cast<std::uint64_t>(MessageType::kAttributeInfo)) continue;
    messages_.push_back({static_cast<MessageType>(type), is_shared, body});
  }
}

bool Object::has(MessageType type) const {
  return std::ranges::find(messages_, type, &Message::type) != messages_.end();
}

std::vector<Cursor> Object::all(MessageType type) const {
  std::vector<Cursor> bodies;
  for (const Message& message : messages_) {
    if (message.type != type) continue;
    bodies.push_back(message.is_shared ? follow(type, message.body) : message.body);
  }
  return bodies;
}

Cursor Object::only(MessageType type) const {
  require(std::ranges::count(messages_, type, &Message::type) == 1,
          "a part of an object's header is missing, or is there twice");
  return all(type).front();
}

// Pointers never lead to further pointers, which could form a cycle.
Cursor Object::unshared(MessageType type) const {
  const auto found = std::ranges::find(messages_, type, &Message::type);
  require(found != messages_.end() && !found->is_shared, "a shared message is missing");
  return found->body;
}

Cursor Object::follow(MessageType type, Cursor pointer) const {
  constexpr std::uint64_t kInHeap = 1;
  const std::uint64_t version = pointer.version(1, 3);
  if (pointer.number(1) == kInHeap && version == 3) return in_shared_heap(type, pointer);
  require(type == MessageType::kDatatype, "a message is wrongly marked as shared");
  if (version == 1) pointer.skip(6 + walk_.sizes().length);
  Walk elsewhere(walk_.superblock());
  return Object(elsewhere, pointer.address()).unshared(type);
}

Cursor Object::in_shared_heap(MessageType type, Cursor id) const {
  if (!shared_heaps_.contains(type)) {
    Walk elsewhere(walk_.superblock());
    const Object extension(elsewhere, walk_.superblock().extension);
    const Cursor table = extension.unshared(MessageType::kSharedMessageTable);
    shared_heaps_.try_emplace(type, elsewhere, shared_heap_address(elsewhere, table, type));
  }
  return shared_heaps_.at(type).object(id);
}

}  // namespace cornu::io::hdf5
