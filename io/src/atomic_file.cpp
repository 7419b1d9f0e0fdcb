#include "cornu/io/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>
#include <utility>

#include "cornu/io/error.h"

namespace cornu::io {
namespace {

std::string resolve_links(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> real(::realpath(path.c_str(), nullptr), std::free);
  return real ? real.get() : path;
}

// With its trailing slash.
std::string folder_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "./" : path.substr(0, slash + 1);
}

// Makes a rename durable. Some file systems cannot, and the new file is whole either way.
void sync_folder(const std::string& folder) {
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  ::fsync(descriptor);
  ::close(descriptor);
}

}  // namespace

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)), target_(resolve_links(path_)) {
  if (path_.empty()) throw Error(path_, "cannot be written: the path is empty.");
  struct stat old = {};
  const bool exists = ::stat(target_.c_str(), &old) == 0;
  if (!exists && errno != ENOENT) fail();
  if (exists && !S_ISREG(old.st_mode)) {
    throw Error(path_, std::string("cannot be written: it is ") +
                           (S_ISDIR(old.st_mode) ? "a folder" : "not a regular file") +
                           ". Give the path of a file.");
  }
  // Renaming would replace a read-only file, which its owner did not intend.
  if (exists && ::access(target_.c_str(), W_OK) != 0) fail();

  static std::atomic<unsigned> counter = 0;
  do {
    temporary_ = folder_of(target_) + ".cornu-" + std::to_string(::getpid()) + "-" +
                 std::to_string(counter++) + ".tmp";
    descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (descriptor_ < 0 && errno == EEXIST);
  if (descriptor_ < 0 && errno == ENOENT) {
    throw Error(path_, "cannot be written: there is no folder \"" + folder_of(path_) +
                           "\" that takes files. Create it first.");
  }
  if (descriptor_ < 0) fail();
  if (exists) ::fchmod(descriptor_, old.st_mode & 0777);
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void AtomicFile::write_at(std::size_t offset, std::span<const std::byte> content) {
  while (!content.empty()) {
    const ssize_t count = ::pwrite(descriptor_, content.data(), content.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail();
    offset += count;
    content = content.subspan(count);
  }
}

void AtomicFile::commit() {
  // A full disk may show only here.
  if (::fsync(descriptor_) != 0 || ::close(std::exchange(descriptor_, -1)) != 0) fail();
  if (std::rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  temporary_.clear();
  sync_folder(folder_of(target_));
}

void AtomicFile::fail() const {
  throw Error(path_, "cannot be written: " + std::generic_category().message(errno) +
                         ". Nothing at that path was changed.");
}

void replace_file(const std::string& path, std::span<const std::byte> content) {
  AtomicFile file(path);
  file.write_at(0, content);
  file.commit();
}

void replace_file(const std::string& path, const Bytes& content) {
  constexpr std::size_t kPiece = 4 << 20;
  AtomicFile file(path);
  for (std::size_t offset = 0; offset < content.size(); offset += kPiece) {
    file.write_at(offset,
                  content.span().subspan(offset, std::min(kPiece, content.size() - offset)));
    content.release_pages();
  }
  file.commit();
}

void check_writable(const std::string& path) { const AtomicFile abandoned(path); }

}  // namespace cornu::io
