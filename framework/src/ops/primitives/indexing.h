#pragma once

#include "cornu/framework/internal/op.h"

namespace cornu::detail {

/// The attribute of gather and scatter, whose indices are int32 or int64.
struct GatherAttrs {
  int axis;
  int batch_dims = 0;  ///< Leading axes that the table and the indices share.
  bool wraps = false;  ///< Whether a negative index counts from the end, or is an error.

  bool operator==(const GatherAttrs&) const = default;
};

/// Takes entries of a table along one axis. Inputs: the table and the indices.
extern const Op kGather;
/// Adds updates to entries of a table. Inputs: the table, the indices, and updates in the shape
/// that `kGather` would give.
extern const Op kScatterAdd;
/// As `kScatterAdd`, but replaces the entries. Of several updates to one entry, the last wins.
extern const Op kScatterUpdate;

/// The attribute of `kArgsort`.
struct SortAttrs {
  std::int64_t count;  ///< How many of the first positions to give, as for `top_k`.
  bool descending;

  bool operator==(const SortAttrs&) const = default;
};

/// The int32 positions that sort its input along the last axis.
extern const Op kArgsort;

/// The shape of `kGather`'s output.
Shape gathered_shape(const Shape& table, const Shape& indices, const GatherAttrs& attrs);

}  // namespace cornu::detail
