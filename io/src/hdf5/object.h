#pragma once

#include <map>
#include <optional>
#include <vector>

#include "hdf5/heaps.h"

namespace cornu::io::hdf5 {

/// The messages that we read. Others, such as times and fill values, are passed over.
enum class MessageType : std::uint16_t {
  kDataspace = 0x01,
  kLinkInfo = 0x02,
  kDatatype = 0x03,
  kLink = 0x06,
  kExternalFiles = 0x07,
  kLayout = 0x08,
  kFilters = 0x0b,
  kAttribute = 0x0c,
  kSharedMessageTable = 0x0f,
  kContinuation = 0x10,
  kSymbolTable = 0x11,
  kAttributeInfo = 0x15,
};

/// A group, a dataset or a named datatype, as the messages in its header describe it.
class Object {
 public:
  /// The bit in a message's flags that says that its body only points to the real one.
  static constexpr std::uint64_t kSharedFlag = 2;

  Object(Walk& walk, Address address);

  Walk& walk() const { return walk_; }
  bool has(MessageType type) const;
  bool is_group() const { return has(MessageType::kSymbolTable) || has(MessageType::kLinkInfo); }
  bool is_dataset() const { return has(MessageType::kDataspace) || has(MessageType::kLayout); }

  /// The bodies of the messages of one type.
  std::vector<Cursor> all(MessageType type) const;
  /// The body of the only such message.
  Cursor only(MessageType type) const;

  /// The body that a shared message points to: in another object, or in the file's heap for them.
  Cursor follow(MessageType type, Cursor pointer) const;
  Cursor in_shared_heap(MessageType type, Cursor id) const;

 private:
  struct Message {
    MessageType type;
    bool is_shared;
    Cursor body;
  };

  void read_version1(Cursor header);
  void read_version2(Cursor header);
  void read_messages(Cursor block, std::size_t type_size, std::size_t spare_size);
  Cursor unshared(MessageType type) const;

  Walk& walk_;
  std::vector<Message> messages_;
  mutable std::map<MessageType, FractalHeap> shared_heaps_;
};

}  // namespace cornu::io::hdf5
