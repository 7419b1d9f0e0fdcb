#pragma once

#include <cstdint>

// Softmax and cross-entropy over the rows of a float32 array of (rows, classes), with at least one
// class. A result of that shape may alias an input.

namespace cornu::kernels {

/// exp(logits), with each row scaled to sum to 1.
void softmax(const float* logits, std::int64_t rows, std::int64_t classes, float* result);

/// The logarithm of that, without overflow.
void log_softmax(const float* logits, std::int64_t rows, std::int64_t classes, float* result);

/// The gradient of the logits, from the softmax's result and its gradient `grad`.
void softmax_gradient(const float* probabilities, const float* grad, std::int64_t rows,
                      std::int64_t classes, float* result);

/// For each row, minus the log-softmax at its label, which is in [0, classes).
void sparse_crossentropy(const std::int32_t* labels, const float* logits, std::int64_t rows,
                         std::int64_t classes, float* losses);

/// The gradient of the logits, from one `grad` for each of those losses.
void sparse_crossentropy_gradient(const std::int32_t* labels, const float* logits,
                                  const float* grad, std::int64_t rows, std::int64_t classes,
                                  float* result);

}  // namespace cornu::kernels
