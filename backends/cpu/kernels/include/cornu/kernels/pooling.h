#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "cornu/kernels/base.h"

namespace cornu::kernels {

/// One pass of a pooling, planned for fixed sizes.
class Pooling {
 public:
  virtual ~Pooling() = default;

  /// How much scratch memory `run` needs: none for a window of at most 256 taps.
  virtual std::size_t scratch_bytes() const { return 0; }

  /// Computes `result`, which overlaps no other argument. The average passes ignore `input`.
  ///
  /// `argmax` is optional, and needs float32 and at most 256 taps. It has a byte for each pooled
  /// element: max pooling writes the tap of the maximum there, and its gradient reads that instead
  /// of `input`.
  virtual void run(const void* input, const void* values, void* result, std::uint8_t* argmax,
                   void* scratch) const = 0;
};

/// Plans one pass in float32 or float64. Float64 runs the reference kernel.
std::unique_ptr<Pooling> plan_pooling(Type type, const PoolingShape& shape, PoolingPass pass);

}  // namespace cornu::kernels
