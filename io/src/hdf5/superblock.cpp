#include "hdf5/superblock.h"

#include <algorithm>

#include "cornu/io/error.h"
#include "cornu/io/sniff.h"
#include "hdf5/checksums.h"

namespace cornu::io::hdf5 {
namespace {

constexpr std::string_view kSignature = "\x89HDF\r\n\x1a\n";
constexpr std::size_t kSmallestUserBlock = 512;
constexpr std::size_t kShortestFile = 96;  // No superblock and root group fit in less.

FieldSizes read_field_sizes(Cursor& cursor) {
  const FieldSizes sizes = {cursor.number(1), cursor.number(1)};
  for (const std::size_t size : {sizes.address, sizes.length}) {
    require(size == 2 || size == 4 || size == 8 || size == 16, "its addresses have an odd size");
  }
  return sizes;
}

}  // namespace

std::optional<std::size_t> find_superblock(ByteSpan file) {
  for (std::size_t at = 0; at < file.size(); at = std::max(2 * at, kSmallestUserBlock)) {
    if (as_text(file.subspan(at)).starts_with(kSignature)) return at;
  }
  return std::nullopt;
}

Superblock read_superblock(const Bytes& file) {
  const std::optional<std::size_t> start = find_superblock(file.span());
  if (!start) {
    sniff(file);  // It has better messages for LFS pointers, web pages and the like.
    throw Error(file.name(), "this is not an HDF5 file.");
  }
  const ByteSpan image = file.span().subspan(*start);
  if (image.size() < kShortestFile) throw_cut_off(file, "it ends within its HDF5 header");

  Cursor prefix(image, {});
  prefix.skip(kSignature.size());
  const std::uint64_t version = prefix.version(0, 3);
  if (version < 2) prefix.skip(4);  // The versions of other structures.
  Superblock superblock = {image, read_field_sizes(prefix)};
  prefix.skip(version < 2 ? 9 + 4 * version : 1);  // The widths of B-trees, and flags.

  Cursor cursor(image, superblock.sizes);
  cursor.skip(prefix.consumed().size());
  const Address base = cursor.address();
  const Address extension = cursor.address();
  const Address end = cursor.address();
  // The driver's block, and the root's name.
  if (version < 2) cursor.skip(superblock.sizes.address + superblock.sizes.length);
  superblock.root = cursor.address();
  if (version >= 2) {
    superblock.extension = extension;
    const ByteSpan checked = cursor.consumed();
    verify_lookup3(checked, cursor.number(4));
  }

  // `base` is where the superblock was written. A user block may have been put before it since.
  require(base <= end, "it ends before it starts");
  if (end - base > image.size()) {
    throw_cut_off(file, "its header declares " + std::to_string(*start + end - base));
  }
  superblock.image = image.first(end - base);
  return superblock;
}

}  // namespace cornu::io::hdf5
