#include "cornu/io/bytes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "cornu/io/error.h"

namespace cornu::io {
namespace {

// Mapping spares a copy, but faults if someone shortens the file meanwhile. Below this size the
// copy costs too little to take that chance.
constexpr std::size_t kSmallestMappedFile = std::size_t{4} << 20;

[[noreturn]] void throw_unreadable(const std::string& path) {
  if (errno == ENOENT) throw Error(path, "there is no such file. Check the path.");
  throw Error(path, "cannot be read: " + std::generic_category().message(errno) + ".");
}

struct OpenFile {
  int descriptor;
  ~OpenFile() {
    if (descriptor >= 0) ::close(descriptor);
  }
};

// Reads to the end, so that pipes work too.
std::string read_all(const std::string& path, int descriptor, std::size_t expected_size) {
  std::string content(expected_size + 1, '\0');
  std::size_t size = 0;
  while (true) {
    if (size == content.size()) {
      if (size > kMaxUnpackedSize / 2) throw Error(path, "is too long to read from a stream.");
      content.resize(2 * size + 4096);
    }
    const ssize_t count = ::read(descriptor, content.data() + size, content.size() - size);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw_unreadable(path);
    if (count > 0) size += count;
  }
  content.resize(size);
  return content;
}

}  // namespace

Bytes::Bytes(std::string name, std::span<const std::byte> content,
             std::shared_ptr<const void> owner)
    : name_(std::move(name)), content_(content), owner_(std::move(owner)) {}

Bytes Bytes::from_string(std::string name, std::string content) {
  const auto owner = std::make_shared<const std::string>(std::move(content));
  return {std::move(name), std::as_bytes(std::span(*owner)), owner};
}

Bytes Bytes::from_file(const std::string& path) {
  const OpenFile file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  struct stat status = {};
  if (file.descriptor < 0 || ::fstat(file.descriptor, &status) != 0) throw_unreadable(path);
  if (S_ISDIR(status.st_mode)) throw Error(path, "expected a file, but this is a folder.");
  if (S_ISCHR(status.st_mode)) throw Error(path, "expected a file, but this is a device.");

  const std::size_t size = S_ISREG(status.st_mode) ? status.st_size : 0;
  if (size < kSmallestMappedFile) return from_string(path, read_all(path, file.descriptor, size));

  void* address = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.descriptor, 0);
  if (address == MAP_FAILED) throw_unreadable(path);
  return from_mapping(
      path, {static_cast<std::byte*>(address), size},
      std::shared_ptr<void>(address, [size](void* start) { ::munmap(start, size); }));
}

Bytes Bytes::from_mapping(std::string name, std::span<std::byte> mapping,
                          std::shared_ptr<const void> owner) {
  Bytes bytes(std::move(name), mapping, std::move(owner));
  bytes.mapping_ = mapping;
  return bytes;
}

Bytes Bytes::part(std::string name, std::size_t offset, std::size_t size) const {
  Bytes part = *this;
  part.name_ = std::move(name);
  part.content_ = content_.subspan(offset, size);
  return part;
}

void Bytes::release_pages() const {
  if (!mapping_.empty()) ::madvise(mapping_.data(), mapping_.size(), MADV_DONTNEED);
}

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

bool is_folder(const std::string& path) {
  struct stat status = {};
  return ::stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

}  // namespace cornu::io
