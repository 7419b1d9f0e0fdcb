#pragma once

#include <zip.h>

#include <cstddef>
#include <exception>
#include <memory>
#include <span>
#include <string>

#include "cornu/io/atomic_file.h"

namespace cornu::io {

/// An open libzip archive, whose unwritten changes are dropped with it.
using ZipHandle = std::unique_ptr<zip_t, void (*)(zip_t*)>;

/// Connects libzip to bytes in memory or to an `AtomicFile`. libzip's own sources hide a member's
/// offset, which we need to use it uncopied, and do not sync a file before renaming it.
class ZipSource {
 public:
  explicit ZipSource(std::span<const std::byte> input);
  explicit ZipSource(AtomicFile& output);
  ZipSource(const ZipSource&) = delete;
  ZipSource& operator=(const ZipSource&) = delete;
  ~ZipSource();

  /// The archive, which must not outlive this source; null, with `error` set, on failure.
  ZipHandle open(int flags, zip_error_t& error);

  /// The offset just after the last byte read or written.
  std::size_t position() const { return position_; }

  /// Rethrows the output's own error, if that is what stopped libzip.
  void rethrow_write_error() const;

 private:
  zip_int64_t run(void* data, zip_uint64_t length, zip_source_cmd_t command);
  zip_int64_t write(std::span<const std::byte> content);

  std::span<const std::byte> input_;
  AtomicFile* output_ = nullptr;
  std::size_t position_ = 0;
  std::size_t size_ = 0;
  zip_error_t error_ = {};
  std::exception_ptr write_error_;
};

/// libzip's words for `error`, which it then releases.
std::string take_message(zip_error_t& error);

}  // namespace cornu::io
