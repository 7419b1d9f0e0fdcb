#pragma once

#include "cornu/framework/internal/op.h"

// The primitive ops that rearrange elements. Their settings are resolved: sizes are known, and
// axes count from 0.

namespace cornu::detail {

/// Its attribute is the output's `Shape`.
extern const Op kReshape;
/// Its attribute is the output's `Shape`. `full` and `zeros` are this, of a scalar.
extern const Op kBroadcastTo;
/// Its attribute is `Ints`: for each axis of the output, the input's.
extern const Op kTranspose;

/// A regular grid of elements within a larger array.
struct GridAttrs {
  Ints starts;  ///< For each axis, the index of the grid's first element in the larger array.
  Ints steps;   ///< For each axis, the distance between neighbours; may be negative.
  Shape shape;  ///< Of the op's output.

  bool operator==(const GridAttrs&) const = default;
};

/// Where the elements of a grid of these `sizes` lie, given the layout of the `whole` array.
StridedLayout grid_layout(StridedLayout whole, const GridAttrs& grid, const Shape& sizes);

/// Picks a grid out of its input. `flip` and `take` are this too.
extern const Op kSlice;
/// The transpose of `kSlice`: its input is the grid, and zeros fill the rest.
extern const Op kPad;
/// For the compiler: input 0 with the grid replaced by input 1, in place where it can.
extern const Op kSetSlice;

/// Its attribute is the axis, as an `int`.
extern const Op kConcatenate;

/// The attribute of `kSplit`.
struct SplitAttrs {
  int axis;
  Ints sizes;  ///< Of each output along the axis.

  bool operator==(const SplitAttrs&) const = default;
};

/// The transpose of `kConcatenate`.
extern const Op kSplit;

/// The distance in elements between neighbours along each axis of a row-major array.
Ints strides_of(const Shape& shape);

/// The layout that repeats an array of shape `from` to the shape `to`.
StridedLayout broadcast_layout(const StridedLayout& layout, const Shape& from, const Shape& to);

}  // namespace cornu::detail
