#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cornu/framework/tensor.h"

// Discrete Fourier transforms, scaled as NumPy's. They take O(n log n) time at every length, and
// compute in float64, on the CPU.

namespace cornu {

/// Complex numbers as two real tensors of one shape, as Keras's transforms take and give them.
struct SplitComplex {
  Tensor real;  ///< The real parts.
  Tensor imag;  ///< The imaginary parts.
};

/// The transform along the last axis.
SplitComplex fft(const SplitComplex& x);
/// The inverse of `fft`.
SplitComplex ifft(const SplitComplex& x);
/// The transform along the last two axes.
SplitComplex fft2(const SplitComplex& x);
/// The inverse of `fft2`.
SplitComplex ifft2(const SplitComplex& x);

/// The first `fft_length / 2 + 1` terms of the transform of real signals, which are first cut or
/// padded with zeros to `fft_length`.
SplitComplex rfft(const Tensor& x, std::optional<std::int64_t> fft_length = {});
/// The inverse of `rfft`. By default `fft_length` is even.
Tensor irfft(const SplitComplex& x, std::optional<std::int64_t> fft_length = {});

/// Options of `stft` and `istft`.
struct StftOptions {
  std::optional<std::string> window = "hann";  ///< "hann" or "hamming", both periodic; or none.
  Tensor weights = {};  ///< A window of `sequence_length` values, which replaces the named one.
  bool center = true;   ///< Reflects the signal's ends, to centre frame i on sample i * stride.
};

/// The short-time Fourier transform along the last axis: (..., frames, `fft_length` / 2 + 1). The
/// window lies in the middle of each frame of `fft_length` samples.
SplitComplex stft(const Tensor& x, std::int64_t sequence_length, std::int64_t sequence_stride,
                  std::int64_t fft_length, const StftOptions& options = {});

/// The inverse of `stft`, cut to at most `length` samples. As in TensorFlow, the result fades at
/// the ends, where fewer frames overlap, and without a window the frames only add up.
Tensor istft(const SplitComplex& x, std::int64_t sequence_length, std::int64_t sequence_stride,
             std::int64_t fft_length, const StftOptions& options = {},
             std::optional<std::int64_t> length = {});

}  // namespace cornu
