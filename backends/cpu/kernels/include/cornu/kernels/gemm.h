#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

namespace cornu::kernels {

/// What a float32 kernel does to each result while it is still in a register: the bias, the scale
/// and its shift, the residual, the limits and then the gate.
struct Epilogue {
  static constexpr float kInfinity = std::numeric_limits<float>::infinity();  ///< No limit.

  const float* bias = nullptr;      ///< Adds one value for each column, or channel.
  const float* residual = nullptr;  ///< Adds an array that is laid out like the result.
  float low = -kInfinity;           ///< Raises lesser values to this: 0 for a ReLU. NaN stays.
  float high = kInfinity;           ///< Lowers greater values to this.
  /// Laid out like the result, which becomes zero except where 0 < gate and not gate >= gate_high:
  /// the backward pass of a ReLU.
  const float* gate = nullptr;
  float gate_high = std::numeric_limits<float>::quiet_NaN();  ///< NaN for no upper limit.
  const float* scale = nullptr;  ///< Multiplies by one value for each column.
  const float* shift = nullptr;  ///< Then adds one for each column. Needs a scale.
  bool divides = false;          ///< Divides by the scale instead.

  /// Whether `low` or `high` is set.
  bool clamps() const { return low > -kInfinity || high < kInfinity; }

  /// The epilogue of the part of the result that starts `offset` elements in, in `column`.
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

/// A matrix product or a convolution, planned for fixed sizes, the current thread count and the
/// current instruction set.
class Gemm {
 public:
  virtual ~Gemm() = default;

  /// How much scratch memory `run` needs.
  virtual std::size_t scratch_bytes() const { return 0; }

  /// For a plan that takes b packed, the size of that; else 0. The layout depends on the sizes of b
  /// and on the method, but not on the batch, the rows or the threads.
  virtual std::int64_t packed_floats() const { return 0; }

  /// Lays b out as `run` takes it.
  virtual void pack(const float* /*b*/, float* /*packed*/) const {}

  /// Computes `result`, which overlaps no other argument. Only float32 has an epilogue.
  /// Callers with their own scratch may run one plan at the same time.
  virtual void run(const void* a, const void* b, void* result, const Epilogue& epilogue,
                   void* scratch) const = 0;
};

}  // namespace cornu::kernels
