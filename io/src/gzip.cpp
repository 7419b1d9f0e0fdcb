#include "cornu/io/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <utility>

#include "cornu/io/error.h"
#include "cornu/io/sniff.h"

namespace cornu::io {
namespace {

constexpr std::size_t kMaxStep = std::size_t{1} << 30;  // zlib counts in 32 bits.
constexpr int kGzipWrapper = 16;

// The trailer gives the last stream's size modulo 2^32. In a cut-off file it is noise, so it only
// serves as a first guess, and only up to a usual ratio.
std::size_t guess_size(const Bytes& packed) {
  std::uint32_t size = 0;
  if (packed.size() < sizeof size) return 0;
  std::memcpy(&size, packed.data() + packed.size() - sizeof size, sizeof size);
  return std::min<std::size_t>(size, 16 * packed.size());
}

}  // namespace

Bytes gunzip(const Bytes& packed, std::size_t max_size) {
  z_stream stream = {};
  if (inflateInit2(&stream, MAX_WBITS + kGzipWrapper) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, inflateEnd);

  std::string content(std::min(guess_size(packed), max_size) + 1, '\0');
  std::size_t consumed = 0;
  std::size_t size = 0;
  while (true) {
    if (size == content.size()) content.resize(std::min(2 * size, max_size) + 1);
    const std::size_t offered = std::min(packed.size() - consumed, kMaxStep);
    const std::size_t room = std::min(content.size() - size, kMaxStep);
    stream.next_in = reinterpret_cast<const Bytef*>(packed.data() + consumed);
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<Bytef*>(content.data() + size);
    stream.avail_out = room;
    const int status = inflate(&stream, Z_NO_FLUSH);
    consumed += offered - stream.avail_in;
    size += room - stream.avail_out;

    if (size > max_size) {
      throw Error(packed.name(),
                  "it unpacks to more than the limit of " + std::to_string(max_size) + " bytes.");
    }
    if (status == Z_STREAM_END) {
      // Tape and block devices pad with zeros.
      if (packed.text().find_first_not_of('\0', consumed) == std::string_view::npos) break;
      inflateReset(&stream);
    } else if (status == Z_BUF_ERROR) {
      throw_cut_off(packed, "its gzip stream has no end");
    } else if (status != Z_OK) {
      throw Error(packed.name(), std::string("the gzip stream is damaged (") +
                                     (stream.msg ? stream.msg : "unknown cause") +
                                     "). Download or copy it again.");
    }
  }
  content.resize(size);
  return Bytes::from_string(packed.name(), std::move(content));
}

}  // namespace cornu::io
