#pragma once

#include <cstddef>
#include <memory>

#include "cornu/base/program.h"
#include "cornu/kernels/elementwise.h"
#include "cornu/kernels/random.h"

namespace cornu::kernels {

using base::Program;

struct FusedPlan;

/// Interprets a fused `Program`: runs one precompiled loop for each instruction, over tiles that
/// stay in the L1 cache. Results have the same bits as the unfused ops, except that sums add in
/// another order.
class FusedKernel {
 public:
  /// Plans tiles, buffers and threads.
  explicit FusedKernel(const Program& program);

  /// The memory that `run` needs; it may be unaligned.
  std::size_t scratch_bytes() const;

  /// Whether `output` may be the same memory as `argument`.
  bool can_overwrite(int output, int argument) const;

  /// Computes all outputs.
  void run(const void* const* arguments, void* const* outputs, void* scratch) const;

 private:
  std::shared_ptr<const FusedPlan> plan_;
};

}  // namespace cornu::kernels
