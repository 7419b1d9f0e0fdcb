#pragma once

#include <memory>

#include "cornu/base/program.h"
#include "cornu/framework/internal/op.h"

namespace cornu::detail {

/// The attribute of `kFused`.
struct FusedAttrs {
  std::shared_ptr<const base::Program> program;
  Specs outputs;

  bool operator==(const FusedAttrs& other) const {
    return *program == *other.program && outputs == other.outputs;
  }
};

/// A group of elementwise ops that runs as one program.
extern const Op kFused;

}  // namespace cornu::detail
