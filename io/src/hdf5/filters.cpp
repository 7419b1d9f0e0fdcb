#include "hdf5/filters.h"

#include <libdeflate.h>

#include <algorithm>
#include <new>
#include <utility>

#include "hdf5/checksums.h"

namespace cornu::io::hdf5 {
namespace {

constexpr std::size_t kMaxFilters = 32;
constexpr std::size_t kChecksumSize = 4;

// Left unwritten, so that a false size costs no memory.
DecodedChunk allocate(std::size_t size) {
  DecodedChunk chunk;
  chunk.buffer = std::make_unique_for_overwrite<std::byte[]>(size);
  chunk.bytes = {chunk.buffer.get(), size};
  return chunk;
}

DecodedChunk inflate(ByteSpan packed, std::size_t size) {
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor) throw std::bad_alloc();
  DecodedChunk result = allocate(size);
  require(libdeflate_zlib_decompress(decompressor.get(), packed.data(), packed.size(),
                                     result.buffer.get(), size, nullptr) == LIBDEFLATE_SUCCESS,
          "a chunk cannot be unpacked");
  return result;
}

// Shuffling stores the first bytes of all elements, then the second bytes, and so on.
DecodedChunk unshuffle(ByteSpan shuffled, std::size_t element_size) {
  require(element_size > 0 && element_size <= shuffled.size(), "a filter is malformed");
  DecodedChunk result = allocate(shuffled.size());
  std::byte* const target = result.buffer.get();
  const std::byte* source = shuffled.data();
  const std::size_t whole = shuffled.size() / element_size * element_size;
  for (std::size_t byte = 0; byte < element_size; ++byte) {
    for (std::size_t at = byte; at < whole; at += element_size) target[at] = *source++;
  }
  std::ranges::copy(shuffled.subspan(whole), target + whole);
  return result;
}

}  // namespace

Filters::Filters(Cursor message) {
  const std::uint64_t version = message.version(1, 2);
  const std::uint64_t count = message.number(1);
  require(count <= kMaxFilters, "it has too many filters");
  if (version == 1) message.skip(6);
  while (filters_.size() < count) {
    const std::uint64_t id = message.number(2);
    if (id == 0 || id > static_cast<std::uint64_t>(Id::kFletcher32)) {
      throw UnsupportedFeatureError(
          "uses HDF5 filter " + std::to_string(id) +
          ", but only gzip compression is supported. Rewrite it with `h5repack -f NONE`.");
    }
    const std::uint64_t name_size = version == 1 ? message.number(2) : 0;
    message.skip(2);  // Whether it is optional.
    const std::uint64_t parameters_size = 4 * message.number(2);
    message.skip(name_size);
    Cursor parameters = message.part(parameters_size);
    if (version == 1) message.skip_padding(parameters_size);
    filters_.push_back({static_cast<Id>(id), parameters_size > 0 ? parameters.number(4) : 0});
  }
}

bool Filters::compresses() const { return applied({}, Id::kDeflate, filters_.size()) > 0; }

std::size_t Filters::applied(const Chunk& chunk, Id id, std::size_t count) const {
  std::size_t found = 0;
  for (std::size_t i = 0; i < count; ++i) {
    if (filters_[i].id == id && (chunk.skipped_filters >> i & 1) == 0) ++found;
  }
  return found;
}

bool Filters::could_hold(const Chunk& chunk, std::uint64_t size) const {
  if (applied(chunk, Id::kDeflate, filters_.size()) > 0) {
    return size / kMaxDeflateRatio <= chunk.stored.size();
  }
  return size <= chunk.stored.size();
}

DecodedChunk Filters::decode(const Chunk& chunk, std::uint64_t size) const {
  DecodedChunk decoded = {chunk.stored};
  for (std::size_t i = filters_.size(); i-- > 0;) {
    if ((chunk.skipped_filters >> i & 1) != 0) continue;
    switch (filters_[i].id) {
      case Id::kDeflate:
        decoded = inflate(decoded.bytes, size + kChecksumSize * applied(chunk, Id::kFletcher32, i));
        break;
      case Id::kShuffle:
        decoded = unshuffle(decoded.bytes, filters_[i].parameter);
        break;
      case Id::kFletcher32:
        decoded.bytes = verify_fletcher32(decoded.bytes);
        break;
    }
  }
  require(decoded.bytes.size() == size, "a chunk does not have its declared size");
  return decoded;
}

}  // namespace cornu::io::hdf5
