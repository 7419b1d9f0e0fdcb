#include <libdeflate.h>

#include <algorithm>
#include <utility>

#include "cornu/base/fork_guard.h"
#include "cornu/io/error.h"
#include "cornu/io/sniff.h"
#include "cornu/io/zip.h"
#include "zip/source.h"

namespace cornu::io {
namespace {

[[noreturn]] void throw_damaged_archive(const std::string& name, const std::string& cause) {
  throw Error(name, "the ZIP archive is damaged (" + cause + "). Download or copy it again.");
}

// Whether the archive has its end-of-central-directory record. Each version of libzip reports its
// absence with other error codes.
bool has_end_record(std::string_view archive) {
  constexpr std::size_t kRecordBytes = 22;
  constexpr std::size_t kLongestComment = 0xffff;
  const std::size_t tail = std::min(archive.size(), kRecordBytes + kLongestComment);
  const std::size_t start = archive.find("PK\5\6", archive.size() - tail);
  return start != std::string_view::npos && archive.size() - start >= kRecordBytes;
}

// The CRC-32 of a stored member. libzip would copy the bytes first, and use zlib, which is several
// times slower.
std::uint32_t checksum_of(const Bytes& content) {
  constexpr std::size_t kStep = std::size_t{8} << 20;
  std::uint32_t checksum = 0;
  for (std::size_t done = 0; done < content.size(); done += kStep) {
    checksum =
        libdeflate_crc32(checksum, content.data() + done, std::min(kStep, content.size() - done));
    content.release_pages();
  }
  return checksum;
}

// One member, open for reading.
class Member {
 public:
  Member(const Bytes& bytes, zip_t* archive, zip_uint64_t index, std::string name)
      : bytes_(bytes),
        name_(std::move(name)),
        file_(zip_fopen_index(archive, index, 0), zip_fclose) {
    if (!file_) throw Error(name_, std::string("cannot be read: ") + zip_strerror(archive) + ".");
  }

  void read(std::span<std::byte> target) {
    constexpr std::size_t kStep = std::size_t{1} << 18;  // Still in cache for the checksum.
    for (std::size_t done = 0; done < target.size();) {
      const std::size_t count = read_some(&target[done], std::min(kStep, target.size() - done));
      if (count == 0) throw_damaged_archive(name_, "a member is shorter than it declares");
      done += count;
      release_pages_after(count);
    }
  }

  // libzip compares checksums only when asked to read past the end.
  void verify() {
    std::byte extra;
    if (read_some(&extra, 1) != 0)
      throw_damaged_archive(name_, "a member is longer than it declares");
  }

 private:
  void release_pages_after(std::size_t count) {
    constexpr std::size_t kInterval = std::size_t{4} << 20;
    read_since_release_ += count;
    if (read_since_release_ < kInterval) return;
    bytes_.release_pages();
    read_since_release_ = 0;
  }

  std::size_t read_some(std::byte* target, std::size_t size) {
    const zip_int64_t count = zip_fread(file_.get(), target, size);
    if (count < 0) throw_damaged_archive(name_, zip_file_strerror(file_.get()));
    return count;
  }

  const Bytes& bytes_;
  std::size_t read_since_release_ = 0;
  std::string name_;
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file_;
};

}  // namespace

struct ZipReader::Archive {
  explicit Archive(Bytes content) : bytes(std::move(content)), source(bytes.span()) {}

  Bytes bytes;
  ZipSource source;
  ZipHandle handle{nullptr, zip_discard};
};

ZipReader::ZipReader(Bytes archive) : archive_(std::make_unique<Archive>(std::move(archive))) {
  const Bytes& bytes = archive_->bytes;
  if (sniff(bytes) != Content::kZip) throw Error(bytes.name(), "this is not a ZIP archive.");
  const base::ForkGuard no_fork;  // libzip converts dates, under the lock of libc's time zone.
  zip_error_t error;
  archive_->handle = archive_->source.open(ZIP_RDONLY, error);
  zip_t* handle = archive_->handle.get();
  if (!handle) {
    const std::string cause = take_message(error);
    if (!has_end_record(bytes.text())) {
      throw_cut_off(bytes, "the directory that ends a ZIP archive is missing");
    }
    throw_damaged_archive(bytes.name(), cause);
  }
  for (zip_int64_t i = 0; i < zip_get_num_entries(handle, 0); ++i) {
    const char* name = zip_get_name(handle, i, 0);
    if (!name) throw_damaged_archive(bytes.name(), zip_strerror(handle));
    names_.emplace_back(name);
  }
}

ZipReader::~ZipReader() = default;

bool ZipReader::contains(const std::string& name) const {
  return zip_name_locate(archive_->handle.get(), name.c_str(), 0) >= 0;
}

Bytes ZipReader::read(const std::string& name, std::size_t max_size) const {
  const Bytes& bytes = archive_->bytes;
  zip_stat_t entry;
  if (zip_stat(archive_->handle.get(), name.c_str(), 0, &entry) != 0) {
    throw Error(bytes.name(), "the archive has no member \"" + name + "\".");
  }
  const std::string full_name = bytes.name() + ":" + name;
  const bool stored = entry.comp_method == ZIP_CM_STORE;
  if (entry.comp_size > bytes.size() || (stored && entry.size != entry.comp_size) ||
      (entry.comp_method == ZIP_CM_DEFLATE && entry.size / kMaxDeflateRatio > entry.comp_size)) {
    throw_damaged_archive(full_name, "a member declares " + std::to_string(entry.size) +
                                         " bytes, which the archive cannot hold");
  }
  if (!stored && entry.size > max_size) {
    throw Error(full_name, "it unpacks to " + std::to_string(entry.size) +
                               " bytes, more than the limit of " + std::to_string(max_size) + ".");
  }

  Member member(bytes, archive_->handle.get(), entry.index, full_name);
  if (stored && entry.size > 0) {
    std::byte first;
    member.read({&first, 1});  // Which shows where the member starts.
    const std::size_t start = archive_->source.position() - 1;
    if (entry.size > bytes.size() - start)
      throw_damaged_archive(full_name, "a member is shorter than it declares");
    Bytes content = bytes.part(full_name, start, entry.size);
    if (checksum_of(content) != entry.crc) throw_damaged_archive(full_name, "CRC error");
    return content;
  }
  const std::shared_ptr<std::byte[]> content(new std::byte[entry.size]);
  member.read({content.get(), entry.size});
  member.verify();
  bytes.release_pages();
  return {full_name, {content.get(), entry.size}, content};
}

}  // namespace cornu::io
