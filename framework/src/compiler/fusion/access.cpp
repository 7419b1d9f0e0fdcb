#include "compiler/fusion/access.h"

#include <algorithm>
#include <iterator>

namespace cornu::detail {

Access::Access(ValueId source, std::int64_t size) : source_(source) {
  if (size != 1) axes_.push_back({size, 1});
}

Access::Access(ValueId source, std::int64_t offset, const Shape& shape, const Ints& strides)
    : source_(source), offset_(offset) {
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (shape[axis] == 1) continue;
    if (!axes_.empty() && strides[axis] == axes_.back().extent * axes_.back().stride) {
      axes_.back().extent *= shape[axis];
    } else {
      axes_.push_back({shape[axis], strides[axis]});
    }
  }
}

std::optional<Ints> Access::strides_over(const Shape& shape) const {
  Ints strides = Ints::repeat(0, shape.rank());
  const Axis* next = axes_.begin();
  Axis rest = {1, 0};
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    const std::int64_t extent = shape[axis];
    if (extent == 1) continue;
    if (rest.extent == 1) rest = *next++;
    if (rest.extent % extent != 0) return {};
    strides[axis] = rest.stride;
    rest = {rest.extent / extent, rest.stride * extent};
  }
  return strides;
}

Ints Access::periods() const {
  Ints periods;
  for (std::size_t i = 0; i + 1 < axes_.size(); ++i) {
    periods.push_back(axes_[i].extent * (i == 0 ? 1 : periods.back()));
  }
  return periods;
}

std::optional<Ints> merge_periods(const Ints& a, const Ints& b) {
  Ints both;
  std::set_union(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(both));
  for (std::size_t i = 1; i < both.size(); ++i) {
    if (both[i] % both[i - 1] != 0) return {};
  }
  return both;
}

Shape shape_with_periods(std::int64_t size, const Ints& periods) {
  Ints extents;
  for (std::size_t i = periods.size(); i-- > 0; size = periods[i]) {
    extents.push_back(size / periods[i]);
  }
  extents.push_back(size);
  return Shape(std::span<const std::int64_t>(extents));
}

}  // namespace cornu::detail
