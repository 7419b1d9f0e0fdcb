#include "hdf5/image_buffer.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace cornu::io {
namespace {

constexpr std::size_t kLargestImageInMemory = 4 << 20;

}  // namespace

ImageBuffer::ImageBuffer(const std::string& path)
    : folder_(path.substr(0, path.rfind('/') + 1) + ".") {}

ImageBuffer::~ImageBuffer() {
  release();
  if (descriptor_ >= 0) ::close(descriptor_);
}

void* ImageBuffer::resize(std::size_t size) noexcept {
  // Mapping the file anew also gives back the pages that have been written.
  void* const mapped = size > kLargestImageInMemory ? map(size) : nullptr;
  const bool maps = mapped != nullptr;
  void* const next = maps ? mapped : std::realloc(is_mapped_ ? nullptr : data_, size);
  if (next == nullptr) return nullptr;
  if (maps != is_mapped_ && size_ > 0) std::memcpy(next, data_, std::min(size, size_));
  if (maps || is_mapped_) release();
  is_mapped_ = maps;
  size_ = size;
  return data_ = next;
}

void* ImageBuffer::map(std::size_t size) noexcept {
  if (!may_map_) return nullptr;
  if (descriptor_ < 0) descriptor_ = ::open(folder_.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
  // With its blocks reserved, no write to the mapping can fault.
  const std::size_t reserved = is_mapped_ ? size_ : 0;
  may_map_ = descriptor_ >= 0 &&
             (size <= reserved || ::fallocate(descriptor_, 0, static_cast<off_t>(reserved),
                                              static_cast<off_t>(size - reserved)) == 0);
  if (!may_map_) return nullptr;
  void* const address = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, 0);
  may_map_ = address != MAP_FAILED;
  return may_map_ ? address : nullptr;
}

void ImageBuffer::release() noexcept {
  if (is_mapped_) {
    ::munmap(data_, size_);
  } else {
    std::free(data_);
  }
}

}  // namespace cornu::io
