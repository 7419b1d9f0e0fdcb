#pragma once

#include <cstddef>
#include <cstdint>

#include "cornu/kernels/gemm.h"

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

  /// How much scratch memory any pass or stage needs.
  std::size_t scratch_bytes() const;

  /// Writes the statistics and `output`, which may be the input.
  void forward(const float* input, const float* scale, const float* offset, float* output,
               float* mean, float* variance, void* scratch) const;

  /// Takes the statistics that `forward` gave, and the output's gradient `grad`.
  void backward(const float* input, const float* scale, const float* mean, const float* variance,
                const float* grad, const NormalizationGradients& gradients, void* scratch) const;

  // Each pass is three stages, which the compiler can run as separate ops: reduce, finalize and
  // elementwise. `sums` is (2, channels), and the sums of batch tiles can be added.

  /// Sums the input and its square.
  void forward_reduce(const float* input, double* sums, void* scratch) const;
  /// Turns those sums into the statistics, and `gain`: the scale over the standard deviation.
  void forward_finalize(const double* sums, const float* scale, float* mean, float* variance,
                        float* gain) const;
  /// output = (input - mean) * gain + offset, and the epilogue.
  void forward_elementwise(const float* input, const float* mean, const float* gain,
                           const float* offset, const Epilogue& epilogue, float* output) const;

  /// Sums grad and grad * (input - mean).
  void backward_reduce(const float* input, const float* grad, const float* mean, double* sums,
                       void* scratch) const;
  /// Turns those sums into the gradients of the scale and the offset, and into the (3, channels)
  /// `factors` that `backward_elementwise` needs.
  void backward_finalize(const double* sums, const float* scale, const float* variance,
                         float* factors, float* scale_gradient, float* offset_gradient) const;
  /// Writes the gradient of the input.
  void backward_elementwise(const float* input, const float* grad, const float* mean,
                            const float* factors, float* result) const;

 private:
  template <typename Sum>
  void sum_blocks(double* sums, void* scratch, const Sum& sum) const;

  std::int64_t rows_;
  std::int64_t channels_;
  std::int64_t stride_;  // Between the per-channel arrays in the scratch.
  double epsilon_;
  int parts_;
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

  /// Takes the output's gradient `grad`.
  void backward(const float* input, const float* scale, const float* grad,
                const NormalizationGradients& gradients, void* scratch) const;

 private:
  std::int64_t rows_;
  std::int64_t channels_;
  std::int64_t stride_;  // Between the per-channel arrays in the scratch.
  float epsilon_;
  int parts_;
};

}  // namespace cornu::kernels
