#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "cornu/io/bytes.h"

namespace cornu::io {

/// Writes a file that takes the place of `path` only once it is whole and on disk. Without a
/// successful `commit`, whatever was at `path` stays as it was.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  const std::string& path() const { return path_; }
  void write_at(std::size_t offset, std::span<const std::byte> content);
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  std::string target_;  // path_ with symbolic links resolved, so that they survive.
  std::string temporary_;
  int descriptor_ = -1;
};

/// Atomically replaces or creates the file at `path`.
void replace_file(const std::string& path, std::span<const std::byte> content);

/// The same, without holding all of a mapped file in memory.
void replace_file(const std::string& path, const Bytes& content);

/// Throws what `replace_file` would throw for a path that cannot be written. Changes nothing.
void check_writable(const std::string& path);

}  // namespace cornu::io
