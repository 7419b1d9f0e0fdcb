#pragma once

#include <cstddef>
#include <string>

namespace cornu::io {

/// The growing buffer in which libhdf5 builds a file. Once it is large it moves to a nameless file,
/// so that saving a model does not take as much memory again. Where no such file can be made or
/// grown it stays in memory, and libhdf5 never meets a full disk.
class ImageBuffer {
 public:
  /// The nameless file goes in the folder of `path`.
  explicit ImageBuffer(const std::string& path);
  ImageBuffer(const ImageBuffer&) = delete;
  ImageBuffer& operator=(const ImageBuffer&) = delete;
  ~ImageBuffer();

  /// Like `realloc`: returns the content's new address, or null if there is no room.
  void* resize(std::size_t size) noexcept;

  std::byte* data() const { return static_cast<std::byte*>(data_); }
  bool is_mapped() const { return is_mapped_; }

 private:
  void* map(std::size_t size) noexcept;
  void release() noexcept;

  std::string folder_;
  int descriptor_ = -1;
  bool may_map_ = true;
  bool is_mapped_ = false;
  void* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace cornu::io
