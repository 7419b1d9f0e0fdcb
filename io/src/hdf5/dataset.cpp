#include "hdf5/dataset.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace cornu::io::hdf5 {
namespace {

// A mapped file gives its pages back each time that this much has been read.
constexpr std::size_t kReleaseInterval = std::size_t{1} << 20;
// Touching one page maps its neighbours too.
constexpr std::size_t kMappedAround = std::size_t{64} << 10;
// Decoded chunks are kept for the next read until they exceed this.
constexpr std::size_t kMostKept = std::size_t{8} << 20;

enum class Layout : std::uint8_t { kCompact, kContiguous, kChunked, kVirtual };

[[noreturn]] void refuse_outside(const std::string& what) {
  throw UnsupportedFeatureError(
      what +
      ", which is refused since it can lead outside the file. Save a copy that holds the "
      "data itself.");
}

std::vector<std::size_t> strides_of(std::span<const std::uint64_t> shape, std::size_t stride) {
  std::vector<std::size_t> strides(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) strides[axis] = stride;
  return strides;
}

}  // namespace

void StreamedFile::count_as_read(std::size_t size) {
  read_since_release_ += size + kMappedAround;
  if (read_since_release_ < kReleaseInterval) return;
  bytes_.release_pages();
  read_since_release_ = 0;
}

Dataset::Dataset(StreamedFile& file, const Object& object) : file_(file) {
  const Datatype type = read_datatype(object.only(MessageType::kDatatype));
  if (!type.element)
    throw UnsupportedFeatureError("does not hold integers or IEEE floating-point numbers.");
  const Dataspace space = read_dataspace(object.only(MessageType::kDataspace));
  if (space.is_null) throw UnsupportedFeatureError("has no shape and no values.");
  info_ = {*type.element, {space.shape.begin(), space.shape.end()}};
  is_big_endian_ = type.is_big_endian;
  require(info_.byte_size().has_value(), "its shape is impossibly large");

  read_layout(object, space);
  if (!holds_all_values()) {
    throw UnsupportedFeatureError(
        "declares " + std::to_string(*info_.byte_size()) +
        " bytes, which the file does not hold. It is damaged, or was never fully written.");
  }
  if (!grid_) return;
  if (filters_.compresses() && std::max(*info_.byte_size(), grid_->chunk_size) > kMaxUnpackedSize) {
    throw UnsupportedFeatureError("unpacks to more than the limit of " +
                                  std::to_string(kMaxUnpackedSize) + " bytes.");
  }
  strides_ = strides_of(space.shape, type.size);
  chunk_strides_ = strides_of(grid_->chunk_shape, type.size);
}

void Dataset::read_layout(const Object& object, const Dataspace& space) {
  Cursor message = object.only(MessageType::kLayout);
  const std::uint64_t version = message.version(1, 5);
  const std::uint64_t old_rank = version < 3 ? message.number(1) : 0;
  const auto layout = static_cast<Layout>(message.number(1));
  if (version < 3) message.skip(5);
  if (layout == Layout::kVirtual) refuse_outside("is a virtual dataset");
  if (object.has(MessageType::kExternalFiles)) refuse_outside("has external storage");
  if (info_.byte_size() == 0) return;

  if (layout == Layout::kCompact) {
    message.skip(4 * old_rank);
    contiguous_ = message.take(message.number(version < 3 ? 4 : 2));
  } else if (layout == Layout::kContiguous) {
    const Address address = message.address();
    const std::uint64_t size = version < 3 ? *info_.byte_size() : message.length();
    if (address != kUndefined) contiguous_ = object.walk().claim(address, size).rest();
  } else {
    require(layout == Layout::kChunked, "it is stored in an unknown way");
    if (object.has(MessageType::kFilters)) filters_ = Filters(object.only(MessageType::kFilters));
    grid_ = read_chunk_grid(object.walk(), message, version, space, size_of(info_.element));
  }
}

// libhdf5 would make up zeros for whatever was declared but never written.
bool Dataset::holds_all_values() const {
  if (!grid_) return info_.byte_size() == contiguous_.size();
  return !grid_->chunks.empty() && std::ranges::all_of(grid_->chunks, [&](const Chunk& chunk) {
    return filters_.could_hold(chunk, grid_->chunk_size);
  });
}

void Dataset::read(std::span<std::byte> target) { read_range(0, info_, target); }

void Dataset::read_rows(std::int64_t first, std::int64_t count, std::span<std::byte> target) {
  if (info_.shape.empty() || first < 0 || count < 0 || count > info_.shape[0] - first) {
    throw UnsupportedFeatureError("does not have the expected rows.");
  }
  ArrayInfo part = info_;
  part.shape[0] = count;
  read_range(first, part, target);
}

void Dataset::read_range(std::uint64_t first_row, const ArrayInfo& part,
                         std::span<std::byte> target) {
  const Element element = part.element;
  if (ArrayInfo{tensor_element(element), part.shape}.byte_size() != target.size()) {
    throw UnsupportedFeatureError("does not have the expected size.");
  }
  if (target.empty()) return;
  const bool is_direct = tensor_element(element) == element && element != Element::kBool;
  std::vector<std::byte> buffer(is_direct ? 0 : *part.byte_size());
  const std::span<std::byte> stored = is_direct ? target : buffer;

  const std::uint64_t rows = part.shape.empty() ? 1 : part.shape[0];
  if (grid_) {
    copy_chunked(first_row, rows, stored);
  } else {
    copy_contiguous(first_row * (stored.size() / rows), stored);
  }
  const std::size_t size = size_of(element);
  for (std::size_t at = 0; is_big_endian_ && at < stored.size(); at += size) {
    std::ranges::reverse(stored.subspan(at, size));
  }
  if (!is_direct) copy_as_tensor_elements(file_.bytes().name(), element, stored, target.data());
}

void Dataset::copy_contiguous(std::uint64_t offset, std::span<std::byte> target) {
  for (std::size_t done = 0; done < target.size(); done += kReleaseInterval) {
    const std::size_t size = std::min(kReleaseInterval, target.size() - done);
    std::memcpy(&target[done], &contiguous_[offset + done], size);
    file_.count_as_read(size);
  }
}

void Dataset::copy_chunked(std::uint64_t first_row, std::uint64_t rows,
                           std::span<std::byte> target) {
  const auto& [chunk_shape, chunk_size, counts, chunks] = *grid_;
  const std::uint64_t end_row = first_row + rows;
  const std::size_t band = chunks.size() / counts[0];  // The chunks that share their rows.
  std::map<std::size_t, DecodedChunk> kept = std::exchange(unfinished_, {});
  std::vector<std::uint64_t> box(counts.size());
  for (std::size_t index = first_row / chunk_shape[0] * band;
       index < ceil_div(end_row, chunk_shape[0]) * band; ++index) {
    // The box is the part of this chunk that is wanted.
    const std::uint64_t top = index / band * chunk_shape[0];
    const std::uint64_t bottom = std::min<std::uint64_t>(top + chunk_shape[0], info_.shape[0]);
    const std::uint64_t start_row = std::max(top, first_row);
    box[0] = std::min(bottom, end_row) - start_row;
    std::size_t offset = (start_row - first_row) * strides_[0];
    for (std::size_t axis = box.size(), rest = index; axis-- > 1; rest /= counts[axis]) {
      const std::uint64_t start = rest % counts[axis] * chunk_shape[axis];
      box[axis] = std::min(chunk_shape[axis], info_.shape[axis] - start);
      offset += start * strides_[axis];
    }

    auto known = kept.extract(index);
    DecodedChunk chunk =
        known ? std::move(known.mapped()) : filters_.decode(chunks[index], chunk_size);
    copy_box(0, box, &chunk.bytes[(start_row - top) * chunk_strides_[0]], &target[offset]);
    file_.count_as_read(known ? box[0] * chunk_strides_[0] : chunks[index].stored.size());
    if (end_row < bottom && unfinished_.size() * chunk_size < kMostKept) {
      unfinished_.emplace(index, std::move(chunk));
    }
  }
}

void Dataset::copy_box(std::size_t axis, std::span<const std::uint64_t> box, const std::byte* chunk,
                       std::byte* target) const {
  bool is_one_run = true;
  for (std::size_t inner = axis + 1; inner < box.size(); ++inner) {
    is_one_run &=
        box[inner] == grid_->chunk_shape[inner] && std::cmp_equal(box[inner], info_.shape[inner]);
  }
  if (is_one_run) {
    std::memcpy(target, chunk, box[axis] * strides_[axis]);
    return;
  }
  for (std::uint64_t i = 0; i < box[axis]; ++i) {
    copy_box(axis + 1, box, chunk + i * chunk_strides_[axis], target + i * strides_[axis]);
  }
}

}  // namespace cornu::io::hdf5
