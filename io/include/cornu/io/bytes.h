#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace cornu::io {

/// The most that one compressed file, ZIP member or HDF5 dataset may unpack to.
inline constexpr std::size_t kMaxUnpackedSize = std::size_t{16} << 30;

/// Deflate cannot shrink anything further than this, so a larger declared size is false.
inline constexpr std::size_t kMaxDeflateRatio = 1032;

/// The read-only content of a file, or a part of it, with the name that messages call it by.
/// Cheap to copy.
class Bytes {
 public:
  /// Views `content`, which `owner` keeps alive; without an owner the caller does.
  Bytes(std::string name, std::span<const std::byte> content,
        std::shared_ptr<const void> owner = nullptr);

  /// Takes over `content`.
  static Bytes from_string(std::string name, std::string content);

  /// Reads a file, or maps it if it is large.
  static Bytes from_file(const std::string& path);

  /// Views a mapping of a file from its start, which `owner` keeps alive.
  static Bytes from_mapping(std::string name, std::span<std::byte> mapping,
                            std::shared_ptr<const void> owner);

  const std::string& name() const { return name_; }
  const std::byte* data() const { return content_.data(); }
  std::size_t size() const { return content_.size(); }
  std::span<const std::byte> span() const { return content_; }
  std::string_view text() const { return {reinterpret_cast<const char*>(data()), size()}; }

  /// A range of these bytes, which must lie within them, under another name.
  Bytes part(std::string name, std::size_t offset, std::size_t size) const;

  /// Gives the pages of a mapped file back to the system, so that reading through it does not
  /// hold it all in memory. The content stays readable.
  void release_pages() const;

 private:
  std::string name_;
  std::span<const std::byte> content_;
  std::shared_ptr<const void> owner_;
  std::span<std::byte> mapping_;
};

/// Whether `path` names anything.
bool exists(const std::string& path);

/// Whether `path` names a folder.
bool is_folder(const std::string& path);

}  // namespace cornu::io
