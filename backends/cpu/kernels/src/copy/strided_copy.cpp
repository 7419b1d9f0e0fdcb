#include "cornu/kernels/strided_copy.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "cornu/kernels/base.h"
#include "grain.h"

namespace cornu::kernels {
namespace {

using Axis = StridedCopy::Axis;

/// Copies item by item. `kBytes` is their size, or 0 to take `item_bytes` at run time.
template <int kBytes>
void copy_items(const std::byte* from, std::byte* to, Axis rows, Axis columns,
                std::int64_t item_bytes) {
  for (std::int64_t r = 0; r < rows.size; ++r) {
    const std::byte* const source = from + r * rows.from;
    std::byte* const target = to + r * rows.to;
    for (std::int64_t c = 0; c < columns.size; ++c) {
      std::memcpy(target + c * columns.to, source + c * columns.from,
                  kBytes == 0 ? item_bytes : kBytes);
    }
  }
}

/// Broadcasts one item along each row. The copied pattern doubles while it fits the L1 cache.
void repeat_items(const std::byte* from, std::byte* to, Axis rows, Axis columns,
                  std::int64_t item_bytes) {
  constexpr std::int64_t kLargestPattern = 8192;
  const std::int64_t total = columns.size * item_bytes;
  for (std::int64_t r = 0; r < rows.size; ++r) {
    std::byte* const row = to + r * rows.to;
    std::memcpy(row, from + r * rows.from, item_bytes);
    for (std::int64_t done = item_bytes, pattern = done; done < total;) {
      std::memcpy(row + done, row, std::min(pattern, total - done));
      done += pattern;
      if (done <= kLargestPattern) pattern = done;
    }
  }
}

// 128-bit vectors need no dispatch, and a transpose is bound by memory anyway.
using Quad = std::uint32_t __attribute__((vector_size(16)));

inline Quad load_quad(const std::byte* from) {
  Quad quad;
  std::memcpy(&quad, from, sizeof quad);
  return quad;
}

inline void transpose_quads(const std::byte* from, std::int64_t from_step, std::byte* to,
                            std::int64_t to_step) {
  const auto in = [=](int i) { return load_quad(from + i * from_step); };
  const auto put = [=](int i, Quad quad) { std::memcpy(to + i * to_step, &quad, sizeof quad); };
  const Quad low01 = __builtin_shufflevector(in(0), in(1), 0, 4, 1, 5);
  const Quad low23 = __builtin_shufflevector(in(2), in(3), 0, 4, 1, 5);
  const Quad high01 = __builtin_shufflevector(in(0), in(1), 2, 6, 3, 7);
  const Quad high23 = __builtin_shufflevector(in(2), in(3), 2, 6, 3, 7);
  put(0, __builtin_shufflevector(low01, low23, 0, 1, 4, 5));
  put(1, __builtin_shufflevector(low01, low23, 2, 3, 6, 7));
  put(2, __builtin_shufflevector(high01, high23, 0, 1, 4, 5));
  put(3, __builtin_shufflevector(high01, high23, 2, 3, 6, 7));
}

/// Transposes 4-byte items, in tiles that use whole cache lines of both the source and the target.
void transpose_words(const std::byte* from, std::byte* to, Axis rows, Axis columns, std::int64_t) {
  constexpr std::int64_t kTile = 16;
  const std::int64_t height = rows.size / 4 * 4;
  const std::int64_t width = columns.size / 4 * 4;
  for (std::int64_t top = 0; top < height; top += kTile) {
    for (std::int64_t left = 0; left < width; left += kTile) {
      for (std::int64_t r = top; r < std::min(top + kTile, height); r += 4) {
        for (std::int64_t c = left; c < std::min(left + kTile, width); c += 4) {
          transpose_quads(from + 4 * r + c * columns.from, columns.from, to + r * rows.to + 4 * c,
                          rows.to);
        }
      }
    }
  }
  if (width < columns.size) {
    copy_items<4>(from + width * columns.from, to + 4 * width,
                  {columns.size - width, columns.from, 4}, {height, 4, rows.to}, 4);
  }
  if (height < rows.size) {
    copy_items<4>(from + 4 * height, to + height * rows.to, {rows.size - height, 4, rows.to},
                  columns, 4);
  }
}

/// Like `transpose_words`, for two columns and a dense target.
void interleave_words(const std::byte* from, std::byte* to, Axis rows, Axis columns, std::int64_t) {
  const std::int64_t height = columns.size == 2 ? rows.size / 4 * 4 : 0;
  for (std::int64_t r = 0; r < height; r += 4) {
    const Quad first = load_quad(from + 4 * r);
    const Quad second = load_quad(from + 4 * r + columns.from);
    const Quad pairs[] = {__builtin_shufflevector(first, second, 0, 4, 1, 5),
                          __builtin_shufflevector(first, second, 2, 6, 3, 7)};
    std::memcpy(to + 8 * r, pairs, sizeof pairs);
  }
  copy_items<4>(from + 4 * height, to + 8 * height, {rows.size - height, 4, 8}, columns, 4);
}

decltype(&repeat_items) block_function(Axis rows, Axis columns, std::int64_t item_bytes) {
  constexpr std::int64_t kShortestRepeat = 64;  // Below it, the calls of memcpy cost more.
  if (columns.to == item_bytes) {
    if (columns.from == 0 && columns.size >= kShortestRepeat) return repeat_items;
    if (item_bytes == 4 && rows.from == 4)
      return columns.size == 2 && rows.to == 8 ? interleave_words : transpose_words;
  }
  switch (item_bytes) {
    case 1:
      return copy_items<1>;
    case 2:
      return copy_items<2>;
    case 4:
      return copy_items<4>;
    case 8:
      return copy_items<8>;
    case 12:  // A pixel of three channels.
      return copy_items<12>;
    case 16:
      return copy_items<16>;
    case 32:
      return copy_items<32>;
    case 64:
      return copy_items<64>;
    default:
      return copy_items<0>;
  }
}

Axis take_last(std::vector<Axis>& axes) {
  if (axes.empty()) return {};
  const Axis last = axes.back();
  axes.pop_back();
  return last;
}

}  // namespace

StridedCopy::StridedCopy(std::span<const std::int64_t> shape, std::size_t element_bytes,
                         Layout from, Layout to)
    : item_bytes_(static_cast<std::int64_t>(element_bytes)),
      from_offset_(from.offset * item_bytes_),
      to_offset_(to.offset * item_bytes_) {
  if (std::ranges::count(shape, 0) > 0) {
    blocks_ = 0;
    return;
  }
  stack_.reserve(shape.size());
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] == 1) continue;
    Axis axis{shape[i], from.strides[i] * item_bytes_, to.strides[i] * item_bytes_};
    if (!stack_.empty() && stack_.back().from == axis.size * axis.from &&
        stack_.back().to == axis.size * axis.to) {
      axis.size *= take_last(stack_).size;
    }
    stack_.push_back(axis);
  }
  if (!stack_.empty() && stack_.back().from == item_bytes_ && stack_.back().to == item_bytes_) {
    item_bytes_ *= take_last(stack_).size;
  }
  columns_ = take_last(stack_);
  // Rows that are adjacent in the source share the cache lines that strided columns pull in.
  const auto adjacent = std::ranges::find(stack_, item_bytes_, &Axis::from);
  if (adjacent != stack_.end()) std::rotate(adjacent, adjacent + 1, stack_.end());
  rows_ = take_last(stack_);
  for (const Axis& axis : stack_) blocks_ *= axis.size;
  copy_block_ = block_function(rows_, columns_, item_bytes_);
}

void StridedCopy::run(const void* source, void* destination) const {
  if (blocks_ == 0) return;
  const std::byte* const from = static_cast<const std::byte*>(source) + from_offset_;
  std::byte* const to = static_cast<std::byte*>(destination) + to_offset_;
  if (columns_.size == 1) return copy_bytes(from, to, item_bytes_);

  const auto copy_rows = [&](Range range, Range span) {
    for (std::int64_t row = range.begin; row < range.end;) {
      const std::int64_t first = row % rows_.size;
      const std::int64_t count = std::min(rows_.size - first, range.end - row);
      std::int64_t read = first * rows_.from + span.begin * columns_.from;
      std::int64_t written = first * rows_.to + span.begin * columns_.to;
      std::int64_t block = row / rows_.size;
      for (auto axis = stack_.rbegin(); axis != stack_.rend(); block /= axis->size, ++axis) {
        read += block % axis->size * axis->from;
        written += block % axis->size * axis->to;
      }
      copy_block_(from + read, to + written, {count, rows_.from, rows_.to},
                  {span.end - span.begin, columns_.from, columns_.to}, item_bytes_);
      row += count;
    }
  };
  const std::int64_t rows = blocks_ * rows_.size;
  const int parts = parts_for(rows * columns_.size * item_bytes_, kBytesPerPart);
  run_parts(parts, [&](int part) {
    if (rows >= std::min<std::int64_t>(8 * parts, columns_.size)) {
      copy_rows(share_of(rows, part, parts), {0, columns_.size});
    } else if (const Range span = share_of(columns_.size, part, parts); span.begin < span.end) {
      copy_rows({0, rows}, span);
    }
  });
}

RowParts::RowParts(std::int64_t rows, std::vector<std::int64_t> bytes)
    : rows_(rows),
      bytes_(std::move(bytes)),
      row_bytes_(std::accumulate(bytes_.begin(), bytes_.end(), std::int64_t{0})) {}

bool RowParts::is_efficient() const {
  constexpr std::int64_t kLineBytes = 64;
  return std::ranges::min(bytes_) >= kLineBytes &&
         rows_ >= 8 * parts_for(rows_ * row_bytes_, kBytesPerPart);
}

// Calls `copy(part, offset in the part, offset in the whole)`.
template <typename Copy>
void RowParts::for_each_piece(const Copy& copy) const {
  parallel_for(rows_, kBytesPerPart / row_bytes_, [&](std::int64_t begin, std::int64_t end) {
    std::int64_t offset = begin * row_bytes_;
    for (std::int64_t row = begin; row < end; ++row) {
      for (std::size_t part = 0; part < bytes_.size(); offset += bytes_[part++])
        copy(part, row * bytes_[part], offset);
    }
  });
}

void RowParts::join(const void* const* parts, void* whole) const {
  for_each_piece([&](std::size_t part, std::int64_t own, std::int64_t offset) {
    std::memcpy(static_cast<std::byte*>(whole) + offset,
                static_cast<const std::byte*>(parts[part]) + own, bytes_[part]);
  });
}

void RowParts::split(const void* whole, void* const* parts) const {
  for_each_piece([&](std::size_t part, std::int64_t own, std::int64_t offset) {
    std::memcpy(static_cast<std::byte*>(parts[part]) + own,
                static_cast<const std::byte*>(whole) + offset, bytes_[part]);
  });
}

void zero_bytes(void* destination, std::int64_t bytes) {
  if (bytes == 0) return;
  parallel_for(bytes, kBytesPerPart, [&](std::int64_t begin, std::int64_t end) {
    std::memset(static_cast<std::byte*>(destination) + begin, 0, end - begin);
  });
}

void copy_bytes(const void* source, void* destination, std::int64_t bytes) {
  if (bytes == 0 || source == destination) return;
  parallel_for(bytes, kBytesPerPart, [&](std::int64_t begin, std::int64_t end) {
    std::memcpy(static_cast<std::byte*>(destination) + begin,
                static_cast<const std::byte*>(source) + begin, end - begin);
  });
}

}  // namespace cornu::kernels
