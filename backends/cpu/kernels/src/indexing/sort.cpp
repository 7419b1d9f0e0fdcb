#include "cornu/kernels/sort.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <compare>
#include <span>
#include <utility>

#include "cornu/kernels/base.h"
#include "grain.h"
#include "type_dispatch.h"

namespace cornu::kernels {
namespace {

/// An element as an integer with the same order, and its position to break ties.
struct SortKey {
  std::int64_t order;
  std::int32_t position;

  auto operator<=>(const SortKey&) const = default;
};

template <typename T>
std::int64_t order_of(T value) {
  if constexpr (std::integral<T>) {
    return value;
  } else {
    if (std::isnan(value)) return INT64_MAX;
    const auto magnitude = std::bit_cast<std::int64_t>(std::abs(static_cast<double>(value)));
    return value < 0 ? -magnitude : magnitude;
  }
}

/// The count of each value of one byte of the keys. A prefix sum turns it into output offsets.
using Histogram = std::array<std::int32_t, 256>;

/// From this row length on, radix sort beats comparison sort.
constexpr std::int64_t kMinRadixLength = 128;

/// An LSD radix sort, with one part for each histogram. Returns whichever of `keys` and `spare`
/// holds the result.
SortKey* radix_sort(SortKey* keys, SortKey* spare, std::int64_t count,
                    std::span<Histogram> histograms) {
  const auto parts = static_cast<int>(histograms.size());
  std::uint64_t varying = 0;
  for (std::int64_t i = 1; i < count; ++i) varying |= keys[i].order ^ keys[0].order;
  for (int shift = 0; shift < 64; shift += 8) {
    if ((varying >> shift & 0xFF) == 0) continue;
    const auto for_each_key = [&](int part, const auto& visit) {
      const Range share = share_of(count, part, parts);
      for (const SortKey& key : std::span(keys + share.begin, keys + share.end)) {
        visit(key, histograms[part][(key.order ^ INT64_MIN) >> shift & 0xFF]);
      }
    };
    run_parts(parts, [&](int part) {
      histograms[part] = {};
      for_each_key(part, [](const SortKey&, std::int32_t& bin) { ++bin; });
    });
    std::int32_t place = 0;
    for (std::size_t digit = 0; digit < Histogram().size(); ++digit) {
      for (Histogram& histogram : histograms) place += std::exchange(histogram[digit], place);
    }
    run_parts(parts, [&](int part) {
      for_each_key(part, [spare](const SortKey& key, std::int32_t& next) { spare[next++] = key; });
    });
    std::swap(keys, spare);
  }
  return keys;
}

}  // namespace

RowSorter::RowSorter(Type type, std::int64_t rows, std::int64_t count, std::int64_t k,
                     bool descending)
    : type_(type),
      rows_(rows),
      count_(count),
      k_(k),
      descending_(descending),
      uses_radix_(count >= kMinRadixLength && 32 * k > count),
      row_parts_(static_cast<int>(
          std::clamp<std::int64_t>(rows, 1, parts_for(rows * count, kScalarStepsPerPart / 4)))),
      element_parts_(uses_radix_ ? parts_for(count, kScalarStepsPerPart) : 1) {
  (element_parts_ > row_parts_ ? row_parts_ : element_parts_) = 1;
}

std::size_t RowSorter::part_bytes() const {
  const std::size_t keys = count_ * sizeof(SortKey);
  return uses_radix_ ? 2 * keys + element_parts_ * sizeof(Histogram) : keys;
}

std::size_t RowSorter::scratch_bytes() const { return row_parts_ * part_bytes(); }

void RowSorter::run(const void* input, std::int32_t* positions, void* scratch) const {
  run_parts(row_parts_, [&](int part) {
    auto* const keys =
        reinterpret_cast<SortKey*>(static_cast<std::byte*>(scratch) + part * part_bytes());
    const Range rows = share_of(rows_, part, row_parts_);
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      with_number_type(type_, [&]<typename T>(T) {
        for (std::int32_t i = 0; i < count_; ++i) {
          const std::int64_t order = order_of(static_cast<const T*>(input)[row * count_ + i]);
          keys[i] = {descending_ ? ~order : order, i};
        }
      });
      const SortKey* sorted = keys;
      if (uses_radix_) {
        const std::span histograms(reinterpret_cast<Histogram*>(keys + 2 * count_), element_parts_);
        sorted = radix_sort(keys, keys + count_, count_, histograms);
      } else if (4 * k_ < count_) {
        std::partial_sort(keys, keys + k_, keys + count_);
      } else {
        std::sort(keys, keys + count_);
      }
      for (std::int64_t i = 0; i < k_; ++i) positions[row * k_ + i] = sorted[i].position;
    }
  });
}

}  // namespace cornu::kernels
