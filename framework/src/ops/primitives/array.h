#pragma once

#include "cornu/framework/internal/op.h"

// The primitive ops that rearrange elements. Their attributes are resolved: sizes are known, and
// axes count from 0. The public functions that resolve them are in composites/array.cpp.

namespace cornu::detail {

/// The same elements in another shape. Its attribute is the output's `Shape`.
extern const Op kReshape;
/// Repeats its input to the `Shape` that is its attribute. `full` and `zeros` broadcast a scalar.
extern const Op kBroadcastTo;
/// Permutes the axes. Its attribute is `Ints`: for each axis of the output, the input's.
extern const Op kTranspose;

/// A strided region of a larger array: the attribute of `kSlice`, `kPad` and `kSetSlice`.
struct SliceAttrs {
  Ints starts;  ///< For each axis, the index of the region's first element.
  Ints steps;   ///< For each axis, the distance between neighbours; may be negative.
  Shape shape;  ///< Of the op's output.

  bool operator==(const SliceAttrs&) const = default;
};

/// Where the elements of a region of these `sizes` lie, given the layout of the `whole` array.
StridedLayout slice_layout(StridedLayout whole, const SliceAttrs& region, const Shape& sizes);

/// A strided slice of its input. `flip`, and `take` of one index, are this too.
extern const Op kSlice;
/// The transpose of `kSlice`: its input is the region, and zeros fill the rest.
extern const Op kPad;
/// For the compiler: input 0 with the region replaced by input 1, in place where it can.
extern const Op kSetSlice;

/// Joins its inputs along one axis. Its attribute is that axis, as an `int`.
extern const Op kConcatenate;

/// The attribute of `kSplit`.
struct SplitAttrs {
  int axis;
  Ints sizes;  ///< Of each output along the axis.

  bool operator==(const SplitAttrs&) const = default;
};

/// Cuts its input along one axis: the transpose of `kConcatenate`.
extern const Op kSplit;

/// The distance in elements between neighbours along each axis of a row-major array.
Ints strides_of(const Shape& shape);

/// The layout that repeats an array of shape `from` to the shape `to`.
StridedLayout broadcast_layout(const StridedLayout& layout, const Shape& from, const Shape& to);

}  // namespace cornu::detail
