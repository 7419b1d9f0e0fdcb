#include "elementwise/fused_tiles.h"

#include <algorithm>
#include <cstring>
#include <numeric>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "elementwise/fused_tiles.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "simd_math-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace cornu::kernels::HWY_NAMESPACE {
namespace {

using namespace simd;

// Elements are moved as integers of their size, by memcpy, whatever their type.
template <typename Bits>
HWY_INLINE void gather_row(const Bits* from, std::int64_t count, std::int64_t stride, Bits* out) {
  const hn::ScalableTag<Bits> tag;
  constexpr std::int64_t kStep = hn::MaxLanes(tag);
  if (stride == 0) {
    Bits element;
    std::memcpy(&element, from, sizeof(Bits));
    for (std::int64_t i = 0; i < count; i += kStep) hn::StoreU(hn::Set(tag, element), tag, out + i);
  } else if (stride == 1 && count >= kStep) {
    const std::int64_t last = count - kStep;
    for (std::int64_t i = 0; i < last; i += kStep)
      hn::StoreU(hn::LoadU(tag, from + i), tag, out + i);
    hn::StoreU(hn::LoadU(tag, from + last), tag, out + last);
  } else {
    for (std::int64_t i = 0; i < count; ++i) std::memcpy(out + i, from + i * stride, sizeof(Bits));
  }
}

/// Returns the end of what it wrote.
template <typename Bits>
Bits* gather_axes(const Bits* from, std::int64_t count, const std::int64_t* extents,
                  const std::int64_t* strides, int rank, Bits* out) {
  if (rank == 1) {
    gather_row(from, count, strides[0], out);
    return out + count;
  }
  if (strides[0] == 0) {
    const std::int64_t row =
        gather_axes(from, extents[1], extents + 1, strides + 1, rank - 1, out) - out;
    for (std::int64_t done = row; done < row * count; done *= 2) {
      gather_row(out, std::min(done, row * count - done), 1, out + done);
    }
    return out + row * count;
  }
  const std::int64_t step = strides[0];
  const std::int64_t length = extents[1];
  const std::int64_t stride = strides[1];
  for (std::int64_t i = 0; i < count; ++i, from += step) {
    if (rank == 2) {
      gather_row(from, length, stride, out);
      out += length;
    } else {
      out = gather_axes(from, length, extents + 1, strides + 1, rank - 1, out);
    }
  }
  return out;
}

template <typename Bits>
void gather_as(const StridedTile& tile, std::byte* out) {
  gather_axes(reinterpret_cast<const Bits*>(tile.data), tile.count, tile.extents, tile.strides,
              tile.rank, reinterpret_cast<Bits*>(out));
}

/// The sum of `count` vectors that lie `stride` apart. Four accumulators hide the latency.
HWY_INLINE Vec sum_of_vectors(const float* from, std::int64_t count, std::int64_t stride) {
  Vec a = splat(0);
  Vec b = a;
  Vec c = a;
  Vec d = a;
  for (; count >= 4; count -= 4, from += 4 * stride) {
    a = a + load(from);
    b = b + load(from + stride);
    c = c + load(from + 2 * stride);
    d = d + load(from + 3 * stride);
  }
  for (; count > 0; --count, from += stride) a = a + load(from);
  return (a + b) + (c + d);
}

HWY_INLINE float sum_of_elements(const float* from, std::int64_t count) {
  // A horizontal sum takes about as long as eight scalar additions.
  if (count < 8) return std::accumulate(from, from + count, 0.0F);
  const std::int64_t rest = count % kLanes;
  const Vec lanes = sum_of_vectors(from, count / kLanes, kLanes);
  return lane_sum(rest == 0 ? lanes : lanes + load_first(from + count - rest, rest));
}

/// The sums of a matrix's last `width` < kLanes columns, which start at `from`; other lanes are
/// junk.
HWY_INLINE Vec sum_of_last_columns(const float* from, std::int64_t rows, std::int64_t columns,
                                   std::int64_t width) {
  // A whole vector may be read wherever the rows after it cover the excess.
  const std::int64_t whole =
      std::max<std::int64_t>(rows - (kLanes - width + columns - 1) / columns, 0);
  Vec total = sum_of_vectors(from, whole, columns);
  for (std::int64_t row = whole; row < rows; ++row) {
    total = total + load_first(from + row * columns, width);
  }
  return total;
}

}  // namespace

void gather_any(const StridedTile& tile, std::byte* out) {
  switch (tile.element_size) {
    case 1:
      return gather_as<std::uint8_t>(tile, out);
    case 2:
      return gather_as<std::uint16_t>(tile, out);
    case 4:
      return gather_as<std::uint32_t>(tile, out);
    default:
      return gather_as<std::uint64_t>(tile, out);
  }
}

void sum_matrix_rows(const Matrices& matrices, float scale, bool accumulate, float* out) {
  const auto [data, count, rows, columns] = matrices;
  for (std::int64_t matrix = 0; matrix < count; ++matrix, out += columns) {
    const float* from = data + matrix * rows * columns;
    if (columns == 1) {
      *out = sum_of_elements(from, rows) * scale + (accumulate ? *out : 0);
      continue;
    }
    std::int64_t i = 0;
    for (; i + kLanes <= columns; i += kLanes) {
      const Vec total = sum_of_vectors(from + i, rows, columns) * splat(scale);
      store(accumulate ? total + load(out + i) : total, out + i);
    }
    if (const std::int64_t width = columns - i; width > 0) {
      const Vec total = sum_of_last_columns(from + i, rows, columns, width) * splat(scale);
      store_first(accumulate ? total + load_first(out + i, width) : total, out + i, width);
    }
  }
}

}  // namespace cornu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::kernels {

HWY_EXPORT(gather_any);
HWY_EXPORT(sum_matrix_rows);

void gather_tile(const StridedTile& tile, std::byte* out) {
  HWY_DYNAMIC_DISPATCH(gather_any)(tile, out);
}

void sum_rows(const Matrices& matrices, float scale, bool accumulate, float* out) {
  HWY_DYNAMIC_DISPATCH(sum_matrix_rows)(matrices, scale, accumulate, out);
}

}  // namespace cornu::kernels
#endif
