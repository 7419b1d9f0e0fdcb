#pragma once

#include <cstdint>
#include <string_view>

#include "cornu/framework/operand.h"

// Sampled signals: windows, frames, correlation and integration.

namespace cornu {

/// The triangular window. Like the others here it is symmetric, as NumPy's are.
Tensor bartlett(std::int64_t size, DType dtype = DType::float32);
/// The Blackman window.
Tensor blackman(std::int64_t size, DType dtype = DType::float32);
/// The Hamming window.
Tensor hamming(std::int64_t size, DType dtype = DType::float32);
/// The Hann window.
Tensor hanning(std::int64_t size, DType dtype = DType::float32);
/// The Kaiser window, which narrows as `beta` grows.
Tensor kaiser(std::int64_t size, const Operand& beta, DType dtype = DType::float32);

/// The last axis cut into all whole frames, which may overlap: (..., frames, `sequence_length`).
Tensor extract_sequences(const Tensor& x, std::int64_t sequence_length,
                         std::int64_t sequence_stride);

/// The cross-correlation of two vectors, in floating point. The `mode` "valid" keeps the shifts at
/// which one lies within the other, "full" all at which they overlap, and "same" as many as the
/// longer has elements.
Tensor correlate(const Tensor& a, const Tensor& b, std::string_view mode = "valid");

/// The integral along `axis` by the trapezoidal rule, for samples that are `dx` apart.
Tensor trapezoid(const Tensor& y, double dx = 1, int axis = -1);
/// The same for samples at the positions `x`: a vector, or a tensor that broadcasts to `y`.
Tensor trapezoid(const Tensor& y, const Tensor& x, int axis = -1);

}  // namespace cornu
