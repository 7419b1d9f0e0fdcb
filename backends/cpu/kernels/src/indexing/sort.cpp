#include "cornu/kernels/sort.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <compare>
#include <span>
#include <utility>

#include "cornu/kernels/base.h"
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

/// How many keys have each value of a byte, and then where the next of them goes.
using Tally = std::array<std::int32_t, 256>;

/// From this length on, a row is sorted faster by digits than by comparisons.
constexpr std::int64_t kShortestByDigits = 128;

/// A radix sort, from the lowest byte up, on a part for each tally. Gives `keys` or `spare`.
SortKey* sort_by_digits(SortKey* keys, SortKey* spare, std::int64_t count,
                        std::span<Tally> tallies) {
  const auto parts = static_cast<int>(tallies.size());
  std::uint64_t varying = 0;
  for (std::int64_t i = 1; i < count; ++i) varying |= keys[i].order ^ keys[0].order;
  for (int shift = 0; shift < 64; shift += 8) {
    if ((varying >> shift & 0xFF) == 0) continue;
    const auto for_each_key = [&](int part, const auto& visit) {
      const Range share = share_of(count, part, parts);
      for (const SortKey& key : std::span(keys + share.begin, keys + share.end)) {
        visit(key, tallies[part][(key.order ^ INT64_MIN) >> shift & 0xFF]);
      }
    };
    run_parts(parts, [&](int part) {
      tallies[part] = {};
      for_each_key(part, [](const SortKey&, std::int32_t& tally) { ++tally; });
    });
    std::int32_t place = 0;
    for (std::size_t digit = 0; digit < Tally().size(); ++digit) {
      for (Tally& tally : tallies) place += std::exchange(tally[digit], place);
    }
    run_parts(parts, [&](int part) {
      for_each_key(part, [spare](const SortKey& key, std::int32_t& next) { spare[next++] = key; });
    });
    std::swap(keys, spare);
  }
  return keys;
}

}  // namespace

RowSorter::RowSorter(Type type, std::int64_t rows, std::int64_t count, std::int64_t kept,
                     bool descending)
    : type_(type),
      rows_(rows),
      count_(count),
      kept_(kept),
      descending_(descending),
      by_digits_(count >= kShortestByDigits && 32 * kept > count),
      row_parts_(static_cast<int>(
          std::clamp<std::int64_t>(rows, 1, parts_for(rows * count, kScalarStepsPerPart / 4)))),
      element_parts_(by_digits_ ? parts_for(count, kScalarStepsPerPart) : 1) {
  (element_parts_ > row_parts_ ? row_parts_ : element_parts_) = 1;
}

std::size_t RowSorter::part_bytes() const {
  const std::size_t keys = count_ * sizeof(SortKey);
  return by_digits_ ? 2 * keys + element_parts_ * sizeof(Tally) : keys;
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
      if (by_digits_) {
        const std::span tallies(reinterpret_cast<Tally*>(keys + 2 * count_), element_parts_);
        sorted = sort_by_digits(keys, keys + count_, count_, tallies);
      } else if (4 * kept_ < count_) {
        std::partial_sort(keys, keys + kept_, keys + count_);
      } else {
        std::sort(keys, keys + count_);
      }
      for (std::int64_t i = 0; i < kept_; ++i) positions[row * kept_ + i] = sorted[i].position;
    }
  });
}

}  // namespace cornu::kernels
