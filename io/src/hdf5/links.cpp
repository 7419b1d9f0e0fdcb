#include "hdf5/links.h"

#include <algorithm>

#include "hdf5/btrees.h"

namespace cornu::io::hdf5 {
namespace {

class LinkList {
 public:
  explicit LinkList(Walk& walk) : walk_(walk), room_for_names_(walk.file_size()) {}

  // The old format: a B-tree of nodes with entries, whose names are in a heap.
  void add_symbol_table(Cursor message) {
    constexpr std::uint64_t kSoftLink = 2;
    const Address tree = message.address();
    const LocalHeap names(walk_, message.address());
    visit_btree1(walk_, tree, walk_.sizes().length, [&](Cursor, Address child) {
      Cursor node = walk_.open(child, "SNOD");
      node.version(1, 1);
      node.skip(1);
      for (std::uint64_t count = node.number(2); count > 0; --count) {
        Link link = {names.string_at(node.length()), node.address()};
        if (node.number(4) == kSoftLink) link.target.reset();
        node.skip(20);  // A cache of what the target's header says.
        add(link);
      }
      walk_.close(node);
    });
  }

  // The new format: messages in the group's header or, if there are many, in a heap.
  void add_heap(Cursor info) {
    info.version(0, 0);
    if ((info.number(1) & 1) != 0) info.skip(8);  // The count of links ever made.
    const Address address = info.address();
    if (address == kUndefined) return;
    const FractalHeap heap(walk_, address);
    visit_btree2(walk_, info.address(), [&](Cursor record) {
      record.skip(4);  // The hash of the name.
      add_message(heap.object(record));
    });
  }

  void add_message(Cursor message) {
    message.version(1, 1);
    const std::uint64_t flags = message.number(1);
    const bool is_hard = (flags & 8) == 0 || message.number(1) == 0;
    if ((flags & 4) != 0) message.skip(8);     // Its creation order.
    if ((flags & 0x10) != 0) message.skip(1);  // Its character set.
    const std::string_view name = as_text(message.take(message.number(1 << (flags & 3))));
    add({name, is_hard ? std::optional(message.address()) : std::nullopt});
  }

  std::vector<Link> sorted() && {
    std::ranges::sort(links_, {}, &Link::name);
    require(std::ranges::adjacent_find(links_, {}, &Link::name) == links_.end(),
            "a group has two entries of one name");
    return std::move(links_);
  }

 private:
  void add(const Link& link) {
    require(!link.name.empty() && link.name.size() <= room_for_names_ &&
                link.name.find('/') == std::string_view::npos,
            "a group has an entry of an impossible name");
    room_for_names_ -= link.name.size();
    links_.push_back(link);
  }

  Walk& walk_;
  std::size_t room_for_names_;
  std::vector<Link> links_;
};

}  // namespace

std::vector<Link> links_of(const Object& group) {
  LinkList links(group.walk());
  if (group.has(MessageType::kLinkInfo)) {
    links.add_heap(group.only(MessageType::kLinkInfo));
    for (const Cursor& message : group.all(MessageType::kLink)) links.add_message(message);
  } else {
    links.add_symbol_table(group.only(MessageType::kSymbolTable));
  }
  return std::move(links).sorted();
}

}  // namespace cornu::io::hdf5
