#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

namespace cornu::kernels {

/// The elementwise ops that are fused into a float32 kernel, and applied to each result while it is
/// still in a register. Their order is: bias, scale, shift, residual, clamp, gate.
struct Epilogue {
  static constexpr float kInfinity = std::numeric_limits<float>::infinity();  ///< No limit.

  const float* bias = nullptr;      ///< Adds one value for each column, or channel.
  const float* residual = nullptr;  ///< Adds an array that is laid out like the result.
  float low = -kInfinity;           ///< Raises lesser values to this: 0 for a ReLU. NaN stays.
  float high = kInfinity;           ///< Lowers greater values to this.
  /// A ReLU's backward pass, given the ReLU's input or output, laid out like the result. The result
  /// becomes zero unless 0 < gate, and also where gate >= gate_high.
  const float* gate = nullptr;
  float gate_high = std::numeric_limits<float>::quiet_NaN();  ///< NaN for no upper limit.
  const float* scale = nullptr;  ///< Multiplies by one value for each column.
  const float* shift = nullptr;  ///< Then adds one for each column. Needs a scale.
  bool divides = false;          ///< Divides by the scale instead.

  /// Whether `low` or `high` is set.
  bool clamps() const { return low > -kInfinity || high < kInfinity; }

  /// The epilogue of a block of the result that starts at element `offset`, which is in `column`.
  Epilogue from(std::int64_t offset, std::int64_t column) const {
    Epilogue part = *this;
    if (bias) part.bias += column;
    if (scale) part.scale += column;
    if (shift) part.shift += column;
    if (residual) part.residual += offset;
    if (gate) part.gate += offset;
    return part;
  }
};

/// A matmul or a convolution, planned for fixed sizes, the current thread count and the current
/// instruction set.
class Gemm {
 public:
  virtual ~Gemm() = default;

  /// How much scratch memory `run` needs.
  virtual std::size_t scratch_bytes() const { return 0; }

  /// The size of the prepacked b, or 0 if the plan takes b unpacked. The packed layout depends on
  /// the sizes of b and on the algorithm, but not on the batch, the rows or the threads.
  virtual std::int64_t packed_floats() const { return 0; }

  /// Prepacks b for `run`.
  virtual void pack(const float* /*b*/, float* /*packed*/) const {}

  /// Computes `result`, which overlaps no other argument. Only float32 has an epilogue. Concurrent
  /// callers each need their own scratch.
  virtual void run(const void* a, const void* b, void* result, const Epilogue& epilogue,
                   void* scratch) const = 0;
};

}  // namespace cornu::kernels
