#include "hdf5/walk.h"

#include <iterator>

#include "hdf5/checksums.h"

namespace cornu::io::hdf5 {

Cursor Walk::at(Address address) const {
  require(address <= file_size(), "an address is beyond the end of the file");
  return {superblock_.image.subspan(address), sizes()};
}

Cursor Walk::open(Address address, std::string_view signature) const {
  Cursor cursor = at(address);
  if (as_text(cursor.take(signature.size())) != signature) {
    throw CorruptionError("expected the signature " + std::string(signature) + " at address " +
                          std::to_string(address));
  }
  return cursor;
}

void Walk::close(const Cursor& cursor) {
  const std::byte* const start = cursor.consumed().data();
  const std::byte* const end = cursor.rest().data();
  const auto next = claimed_.lower_bound(start);
  require((next == claimed_.end() || (next->first >= end && next->first != start)) &&
              (next == claimed_.begin() || std::prev(next)->second <= start),
          "two of its structures overlap");
  claimed_.emplace_hint(next, start, end);
}

void Walk::close_checked(Cursor& cursor) {
  const ByteSpan checked = cursor.consumed();
  verify_lookup3(checked, cursor.number(4));
  close(cursor);
}

Cursor Walk::claim(Address address, std::uint64_t size) {
  Cursor cursor = at(address);
  const Cursor block = cursor.part(size);
  close(cursor);
  return block;
}

}  // namespace cornu::io::hdf5
