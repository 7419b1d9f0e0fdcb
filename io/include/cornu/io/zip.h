#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cornu/io/bytes.h"

namespace cornu::io {

/// Reads a ZIP or ZIP64 archive.
class ZipReader {
 public:
  explicit ZipReader(Bytes archive);
  ~ZipReader();

  /// The members' names, in the archive's order.
  const std::vector<std::string>& names() const { return names_; }
  bool contains(const std::string& name) const;

  /// A member's content, with its checksum verified. An uncompressed one is not copied.
  Bytes read(const std::string& name, std::size_t max_size = kMaxUnpackedSize) const;

 private:
  struct Archive;
  std::unique_ptr<Archive> archive_;
  std::vector<std::string> names_;
};

/// A member to write, as pieces that follow each other.
struct ZipMember {
  std::string name;
  std::vector<std::span<const std::byte>> pieces;
  const Bytes* source = nullptr;  ///< Where they lie, if its pages should be released on the way.
};

/// Atomically writes an uncompressed archive. The same members give the same bytes.
void write_zip(const std::string& path, std::span<const ZipMember> members);

}  // namespace cornu::io
