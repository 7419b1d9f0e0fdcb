#include "elementwise/tiles.h"

#include <algorithm>
#include <cstring>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "elementwise/tiles.cpp"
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
    for (std::int64_t i = 0; i < last; i += kStep) hn::StoreU(hn::LoadU(tag, from + i), tag, out + i);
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
    const std::int64_t row = gather_axes(from, extents[1], extents + 1, strides + 1, rank - 1, out) - out;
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

void add_up_rows(const float* tile, std::int64_t rows, std::int64_t columns, float scale,
                 float* out) {
  // Folding a vector's lanes takes about as long as eight scalar additions.
  const bool narrow = columns < 8;
  for (std::int64_t row = 0; row < rows; ++row, tile += columns) {
    float total = 0;
    if (narrow) {
      for (std::int64_t i = 0; i < columns; ++i) total += tile[i];
    } else {
      Vec lanes = splat(0);
      std::int64_t i = 0;
      for (; i + kLanes <= columns; i += kLanes) lanes = lanes + load(tile + i);
      if (i < columns) lanes = lanes + load_first(tile + i, columns - i);
      total = lane_sum(lanes);
    }
    out[row] = total * scale;
  }
}

}  // namespace cornu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::kernels {

HWY_EXPORT(gather_any);
HWY_EXPORT(add_up_rows);

void gather_tile(const StridedTile& tile, std::byte* out) {
  HWY_DYNAMIC_DISPATCH(gather_any)(tile, out);
}

void sum_tile_rows(const float* tile, std::int64_t rows, std::int64_t columns, float scale,
                   float* out) {
  HWY_DYNAMIC_DISPATCH(add_up_rows)(tile, rows, columns, scale, out);
}

}  // namespace cornu::kernels
#endif
