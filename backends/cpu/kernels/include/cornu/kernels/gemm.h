#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>

#include "cornu/kernels/elementwise.h"

namespace cornu::kernels {

/// The elementwise ops that are fused into a float32 kernel, and applied to each result while it is
/// still in a register. Their order is: bias, scale, shift, residual, clamp, gate. An
/// activation comes last, and is applied to finished results while they are still in the cache.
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
  Loop activation = nullptr;     ///< A unary function. Only for a `Gemm` that `applies_activation`.

  /// Applies the activation, if any, to `count` finished results.
  void activate(float* results, std::int64_t count) const {
    if (activation != nullptr) activation(results, nullptr, nullptr, results, count, 0);
  }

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

/// Describes how a plan prepacks its b. Plans with equal layouts can share one packed copy. A
/// layout depends on the sizes of b and on the algorithm, but not on the batch, the rows or the
/// threads.
struct PackedLayout {
  /// The order of the packed elements, outermost first.
  enum class Order : std::uint8_t {
    none,      ///< The plan takes b as it is.
    panels,    ///< (panel, depth, column)
    columns,   ///< (tap, column, depth), for a few columns.
    gates,     ///< (panel, gate, depth, column), for a recurrence.
    winograd,  ///< The transformed kernel, then its taps.
  };

  Order order = Order::none;
  std::int64_t floats = 0;  ///< The size of the packed array.
  std::int64_t width = 0;   ///< The multiple to which the innermost axis is padded.
  std::int64_t groups = 1;  ///< A convolution's.
  bool transposed = false;  ///< Whether the columns are the rows of b.
  bool flipped = false;     ///< Whether the taps are reversed.
  /// The part of the packed array that holds each element of b as it is, and else only zeros.
  std::int64_t copies_begin = 0;
  std::int64_t copies_end = floats;  ///< One past its last float.

  /// Whether they pack a b of the same shape alike.
  bool operator==(const PackedLayout&) const = default;
};

/// Prepacks the weights b of a kernel, for the instruction set that it was planned on.
class Packer {
 public:
  virtual ~Packer() = default;

  /// How `pack` lays b out.
  virtual PackedLayout packed_layout() const { return {}; }

  /// The size of the prepacked b, or 0 if the plan takes b unpacked.
  std::int64_t packed_floats() const { return packed_layout().floats; }

  /// Prepacks b.
  virtual void pack(const float* /*b*/, float* /*packed*/) const {}
};

/// A matmul or a convolution, planned for fixed sizes, the current thread count and the current
/// instruction set.
class Gemm : public Packer {
 public:
  /// A word for profiles, such as "winograd"; empty for a plain convolution.
  virtual std::string_view algorithm() const { return ""; }

  /// Whether `run` heeds `Epilogue::activation`. Otherwise that is left to the caller.
  virtual bool applies_activation() const { return false; }

  /// How much scratch memory `run` needs.
  virtual std::size_t scratch_bytes() const { return 0; }

  /// Computes `result`, which overlaps no other argument. Only float32 has an epilogue. Concurrent
  /// callers each need their own scratch.
  virtual void run(const void* a, const void* b, void* result, const Epilogue& epilogue,
                   void* scratch) const = 0;
};

}  // namespace cornu::kernels
