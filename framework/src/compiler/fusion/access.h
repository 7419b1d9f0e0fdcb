#pragma once

#include <cstdint>
#include <optional>

#include "cornu/framework/internal/graph.h"

namespace cornu::detail {

/// An access pattern: the order in which a node reads the elements of a value. It has no shape, so
/// it survives a reshape.
class Access {
 public:
  /// Each of the `size` elements of `source` in turn.
  Access(ValueId source, std::int64_t size);

  /// `source[offset + dot(index, strides)]` for each index of `shape` in turn.
  Access(ValueId source, std::int64_t offset, const Shape& shape, const Ints& strides);

  ValueId source() const { return source_; }
  std::int64_t offset() const { return offset_; }

  /// The strides that give this order over `shape`; none if the pattern jumps within an axis.
  std::optional<Ints> strides_over(const Shape& shape) const;

  /// After how many elements the pattern jumps, ascending: {4} for a row of 4 that is repeated. A
  /// shape fits the pattern if it has an axis boundary at each period.
  Ints periods() const;

  bool operator==(const Access&) const = default;

 private:
  struct Axis {
    std::int64_t extent;
    std::int64_t stride;
    bool operator==(const Axis&) const = default;
  };

  ValueId source_;
  std::int64_t offset_ = 0;
  SmallVector<Axis, 3> axes_;  // The fastest first, and as few as possible.
};

/// The union of two lists of periods; none if one does not divide the next, as no shape fits both.
std::optional<Ints> merge_periods(const Ints& a, const Ints& b);

/// The shape of `size` elements that has an axis for each period.
Shape shape_with_periods(std::int64_t size, const Ints& periods);

}  // namespace cornu::detail
