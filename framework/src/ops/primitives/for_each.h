#pragma once

#include "cornu/framework/internal/op.h"

namespace cornu::detail {

/// The attribute of `kForEach`.
struct ForEachAttrs {
  const Op* op;
  Attrs attrs;

  bool operator==(const ForEachAttrs&) const = default;
};

/// Runs another op's kernel on each entry of a batch. It is the vmap of ops such as random draws,
/// and keeps a graph's size independent of the batch's.
extern const Op kForEach;

}  // namespace cornu::detail
