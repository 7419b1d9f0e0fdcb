#pragma once

#include <memory>

#include "cornu/framework/internal/kernel.h"
#include "cornu/kernels/program.h"

namespace cornu::detail {

/// The kernel that runs `program`, whose arguments and outputs are those of `signature`.
Kernel bind_program(const kernels::Program& program, const Signature& signature);

/// The attribute of `kFused`.
struct FusedAttrs {
  std::shared_ptr<const kernels::Program> program;
  Specs outputs;

  bool operator==(const FusedAttrs&) const = default;
};

/// A group of elementwise ops that runs as one program.
extern const Op kFused;

/// The binder of `kFused`.
Kernel bind_fused(const Signature& signature);

}  // namespace cornu::detail
