#pragma once

#include "cornu/framework/internal/op.h"

namespace cornu::detail {

/// The attribute of the ops that pick and place entries by int32 or int64 indices.
struct GatherAttrs {
  int axis;
  int batch_dims = 0;  ///< Leading axes that the table and the indices share.
  bool wraps = false;  ///< Whether a negative index counts from the end, or is an error.

  bool operator==(const GatherAttrs&) const = default;
};

/// Its inputs are the table and the indices.
extern const Op kGather;
/// Its inputs are the table, the indices, and updates in the shape that `kGather` would give.
extern const Op kScatterAdd;
/// Its inputs are those of `kScatterAdd`.
extern const Op kScatterUpdate;

/// The attribute of `kArgsort`.
struct SortAttrs {
  std::int64_t kept;  ///< How many positions to give.
  bool descending;

  bool operator==(const SortAttrs&) const = default;
};

/// The int32 positions that sort its input along the last axis.
extern const Op kArgsort;

/// The shape of the entries that `indices` pick from `table`.
Shape gathered_shape(const Shape& table, const Shape& indices, const GatherAttrs& attrs);

}  // namespace cornu::detail
