#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "cornu/kernels/type.h"
#include "cornu/kernels/window.h"

namespace cornu::kernels {

/// Input (batch, spatial..., channels) gives output (batch, spatial..., channels).
struct PoolingShape {
  std::int64_t batch = 1;     ///< How many images.
  Window window = {};         ///< Every window has a tap inside the input, and none is dilated.
  std::int64_t channels = 1;  ///< Pooled apart.
};

/// What a pooling computes from its `values`. The max passes look for the winner of each window in
/// `input`: its first NaN, or else its first maximum. Padding counts in neither kind.
enum class PoolingPass : std::uint8_t {
  max,               ///< The value at each winner. Max pooling passes the input as `values` too.
  max_gradient,      ///< Adds each value to its window's winner, in an array like the input.
  average,           ///< The mean of each window.
  average_gradient,  ///< Spreads each value over its window, in an array like the input.
};

/// One pass of a pooling, planned for fixed sizes.
class Pooling {
 public:
  virtual ~Pooling() = default;

  /// How much scratch memory `run` needs: none for a window of at most 256 taps.
  virtual std::size_t scratch_bytes() const { return 0; }

  /// Computes `result`, which overlaps no other argument. The average passes ignore `input`.
  ///
  /// `winners`, for float32 and at most 256 taps, has a byte for each pooled element. Max pooling
  /// fills it if it is given, and its gradient then reads it instead of `input`.
  virtual void run(const void* input, const void* values, void* result, std::uint8_t* winners,
                   void* scratch) const = 0;
};

/// Plans one pass in float32, or in float64, which runs the plain reference.
std::unique_ptr<Pooling> plan_pooling(Type type, const PoolingShape& shape, PoolingPass pass);

}  // namespace cornu::kernels
