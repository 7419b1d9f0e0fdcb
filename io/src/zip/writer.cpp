#include "cornu/base/fork_guard.h"
#include "cornu/io/atomic_file.h"
#include "cornu/io/error.h"
#include "cornu/io/zip.h"
#include "zip/source.h"

namespace cornu::io {
namespace {

constexpr zip_uint16_t kEarliestDate = (1 << 5) | 1;  // 1 January 1980, as MS-DOS writes it.

bool add_member(zip_t* archive, const ZipMember& member) {
  std::vector<zip_buffer_fragment_t> fragments;
  for (const std::span<const std::byte> piece : member.pieces) {
    if (piece.empty()) continue;
    auto* data = reinterpret_cast<zip_uint8_t*>(const_cast<std::byte*>(piece.data()));
    fragments.push_back({data, piece.size()});
  }
  zip_source_t* source = zip_source_buffer_fragment(archive, fragments.data(), fragments.size(), 0);
  if (!source) return false;
  const zip_int64_t index = zip_file_add(archive, member.name.c_str(), source, ZIP_FL_ENC_UTF_8);
  if (index < 0) {
    zip_source_free(source);
    return false;
  }
  return zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0 &&
         zip_file_set_dostime(archive, index, 0, kEarliestDate, 0) == 0;
}

}  // namespace

void write_zip(const std::string& path, std::span<const ZipMember> members) {
  if (members.empty()) {  // libzip writes no file for this; it is an end record of zeros.
    constexpr char kEmptyArchive[22] = "PK\x05\x06";
    return replace_file(path, std::as_bytes(std::span(kEmptyArchive)));
  }
  const base::ForkGuard no_fork;  // libzip converts dates, under the lock of libc's time zone.
  AtomicFile file(path);
  ZipSource output(file);
  zip_error_t error;
  ZipHandle archive = output.open(ZIP_CREATE | ZIP_TRUNCATE, error);
  if (!archive) throw Error(path, "cannot be written: " + take_message(error) + ".");

  const auto release_pages = [](zip_t*, double, void* all) {
    for (const ZipMember& member : *static_cast<std::span<const ZipMember>*>(all)) {
      if (member.source != nullptr) member.source->release_pages();
    }
  };
  constexpr double kEveryPercent = 0.01;
  zip_register_progress_callback_with_state(archive.get(), kEveryPercent, release_pages, nullptr,
                                            &members);

  bool written = true;
  for (const ZipMember& member : members) written = written && add_member(archive.get(), member);
  if (!written || zip_close(archive.get()) != 0) {
    output.rethrow_write_error();
    throw Error(path, std::string("cannot be written: ") + zip_strerror(archive.get()) + ".");
  }
  [[maybe_unused]] const zip_t* freed_by_closing = archive.release();
  file.commit();
}

}  // namespace cornu::io
