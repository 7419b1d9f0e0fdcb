#include "zip/source.h"

#include <algorithm>
#include <cstring>

namespace cornu::io {

ZipSource::ZipSource(std::span<const std::byte> input) : input_(input), size_(input.size()) {
  zip_error_init(&error_);
}

ZipSource::ZipSource(AtomicFile& output) : output_(&output) { zip_error_init(&error_); }

ZipSource::~ZipSource() { zip_error_fini(&error_); }

ZipHandle ZipSource::open(int flags, zip_error_t& error) {
  const auto callback = [](void* self, void* data, zip_uint64_t length, zip_source_cmd_t command) {
    return static_cast<ZipSource*>(self)->run(data, length, command);
  };
  zip_error_init(&error);
  zip_source_t* source = zip_source_function_create(callback, this, &error);
  zip_t* archive = source ? zip_open_from_source(source, flags, &error) : nullptr;
  if (!archive) zip_source_free(source);
  return {archive, zip_discard};
}

void ZipSource::rethrow_write_error() const {
  if (write_error_) std::rethrow_exception(write_error_);
}

zip_int64_t ZipSource::run(void* data, zip_uint64_t length, zip_source_cmd_t command) {
  switch (command) {
    case ZIP_SOURCE_SUPPORTS:
      return output_ ? ZIP_SOURCE_SUPPORTS_WRITABLE : ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_STAT: {
      auto* status = static_cast<zip_stat_t*>(data);
      zip_stat_init(status);
      status->size = size_;
      status->valid = ZIP_STAT_SIZE;
      return sizeof *status;
    }
    case ZIP_SOURCE_READ: {
      if (position_ >= input_.size()) return 0;
      const std::size_t count = std::min<std::size_t>(length, input_.size() - position_);
      std::memcpy(data, &input_[position_], count);
      position_ += count;
      return count;
    }
    case ZIP_SOURCE_WRITE:
      return write({static_cast<const std::byte*>(data), length});
    case ZIP_SOURCE_SEEK:
    case ZIP_SOURCE_SEEK_WRITE: {
      const zip_int64_t offset =
          zip_source_seek_compute_offset(position_, size_, data, length, &error_);
      if (offset < 0) return -1;
      position_ = offset;
      return 0;
    }
    case ZIP_SOURCE_TELL:
    case ZIP_SOURCE_TELL_WRITE:
      return position_;
    case ZIP_SOURCE_ERROR:
      return zip_error_to_data(&error_, data, length);
    default:  // Opening, closing, committing and freeing are our callers' business.
      return 0;
  }
}

zip_int64_t ZipSource::write(std::span<const std::byte> content) {
  try {
    output_->write_at(position_, content);
  } catch (...) {  // No exception may pass through C code.
    write_error_ = std::current_exception();
    zip_error_set(&error_, ZIP_ER_WRITE, 0);
    return -1;
  }
  position_ += content.size();
  size_ = std::max(size_, position_);
  return content.size();
}

std::string take_message(zip_error_t& error) {
  std::string message = zip_error_strerror(&error);
  zip_error_fini(&error);
  return message;
}

}  // namespace cornu::io
