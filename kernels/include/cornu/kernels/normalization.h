#pragma once

#include <cstddef>
#include <cstdint>

#include "cornu/kernels/product.h"

// Normalizations of a float32 array of (rows, channels), neither of which is 0. `scale`, `offset`
// and their gradients have one value for each channel.

namespace cornu::kernels {

/// Where a normalization's backward pass writes.
struct NormalizationGradients {
  float* input;   ///< May be the input, or the output's gradient.
  float* scale;   ///< The gradient of the scale.
  float* offset;  ///< The gradient of the offset.
};

/// Normalizes each channel by its mean and variance over the rows.
class BatchNormalization {
 public:
  /// Plans for these sizes and the current thread count.
  BatchNormalization(std::int64_t rows, std::int64_t channels, double epsilon);

  /// How much scratch memory either pass needs.
  std::size_t scratch_bytes() const;

  /// Writes the statistics and `output`, which may be the input or the epilogue's residual.
  void forward(const float* input, const float* scale, const float* offset,
               const Epilogue& epilogue, float* output, float* mean, float* variance,
               void* scratch) const;

  /// Takes the statistics that `forward` gave, and the output's gradient `slope`.
  void backward(const float* input, const float* scale, const float* mean, const float* variance,
                const float* slope, const NormalizationGradients& gradients, void* scratch) const;

 private:
  std::int64_t rows_;
  std::int64_t channels_;
  std::int64_t stride_;  // Between the per-channel arrays in the scratch.
  double epsilon_;
  int parts_;
  int slices_;  // Of the rows, each with sums of its own.
};

/// Normalizes each row by its own mean and variance.
class LayerNormalization {
 public:
  /// Plans for these sizes and the current thread count.
  LayerNormalization(std::int64_t rows, std::int64_t channels, double epsilon);

  /// How much scratch memory `backward` needs.
  std::size_t scratch_bytes() const;

  /// Writes `output`, which may be the input.
  void forward(const float* input, const float* scale, const float* offset, float* output) const;

  /// Takes the output's gradient `slope`.
  void backward(const float* input, const float* scale, const float* slope,
                const NormalizationGradients& gradients, void* scratch) const;

 private:
  std::int64_t rows_;
  std::int64_t channels_;
  std::int64_t stride_;  // Between the per-channel arrays in the scratch.
  float epsilon_;
  int parts_;
};

}  // namespace cornu::kernels
