#include "cornu/framework/ops/fft.h"

#include <algorithm>
#include <array>
#include <vector>

#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/signal.h"
#include "cornu/framework/options.h"
#include "ops/composites/composite.h"
#include "ops/primitives/numerics/numerics.h"

namespace cornu {
namespace {

using Parts = std::vector<Tensor>;

void require_fft_length(std::int64_t length) {
  if (length < 1 || length > detail::kMaxFftLength) {
    throw ValueError("the transform's length must be from 1 to ", detail::kMaxFftLength,
                     ", but is ", length, ".");
  }
}

/// The real and the imaginary part, checked and in one dtype.
Parts checked_parts(const Tensor& real, const Tensor& imag, int rank) {
  if (!is_floating(real.dtype()) || !is_floating(imag.dtype())) {
    throw TypeError("expected floating-point parts, but got ", real.dtype(), " and ", imag.dtype(),
                    ".");
  }
  if (real.shape() != imag.shape() || real.rank() < rank) {
    throw ShapeError("expected a real and an imaginary part of one shape and of rank ", rank,
                     " or more, but got ", real.shape(), " and ", imag.shape(), ".");
  }
  const DType dtype = promote(real.dtype(), imag.dtype());
  return {cast(real, dtype), cast(imag, dtype)};
}

Parts last_axis_dft(const Parts& x, bool inverse) {
  const std::int64_t length = x[0].dim(-1);
  require_fft_length(length);
  if (!inverse) {
    const detail::Tensors result = detail::apply_all(detail::kFft, x);
    return {result[0], result[1]};
  }
  // The sums would overflow 16 bits before they are scaled.
  const DType wide = promote(x[0].dtype(), DType::float32);
  const Parts result = last_axis_dft({cast(x[1], wide), cast(x[0], wide)}, false);
  return {cast(result[1] / length, x[0].dtype()), cast(result[0] / length, x[0].dtype())};
}

SplitComplex complex_dft(std::string_view name, const SplitComplex& x, int rank, bool inverse) {
  const auto exchanged = [](const Parts& z) {
    return Parts{swapaxes(z[0], -1, -2), swapaxes(z[1], -1, -2)};
  };
  const Parts result =
      detail::compose_all(name, std::array{x.real, x.imag}, [=](detail::Inputs in) {
        const Parts rows = last_axis_dft(checked_parts(in[0], in[1], rank), inverse);
        return rank == 1 ? rows : exchanged(last_axis_dft(exchanged(rows), inverse));
      });
  return {result[0], result[1]};
}

Tensor pad_last_axis(const Tensor& x, std::int64_t before, std::int64_t after,
                     std::string_view mode = "constant") {
  PadWidths widths(x.rank());
  widths[x.shape().axis(-1)] = {before, after};
  return pad(x, widths, mode);
}

/// `x`, cut or padded with zeros to `length` along the last axis.
Tensor fitted(const Tensor& x, std::int64_t length) {
  if (x.dim(-1) >= length) return slice_axis(x, -1, {.stop = length});
  return pad_last_axis(x, 0, length - x.dim(-1));
}

/// The sizes of a short-time transform.
struct Framing {
  Framing(std::int64_t sequence_length, std::int64_t sequence_stride, std::int64_t fft_length)
      : window_length(sequence_length), stride(sequence_stride), length(fft_length) {
    require_fft_length(length);
    if (window_length < 1 || stride < 1 || stride > detail::kMaxFftLength) {
      throw ValueError("`sequence_length` and `sequence_stride` must be from 1 to ",
                       detail::kMaxFftLength, ", but are ", window_length, " and ", stride, ".");
    }
    if (length < window_length) {
      throw ValueError("`fft_length` must equal or exceed `sequence_length`, which is ",
                       window_length, ", but is ", length, ".");
    }
  }

  /// The weights of a whole frame; undefined without a window.
  Tensor window(const StftOptions& options, DType dtype) const {
    Tensor weights = options.weights;
    if (!weights.defined()) {
      if (!options.window) return {};
      if (options.window != "hann" && options.window != "hamming") {
        throw ValueError(R"(If a string is passed to `window`, it must be "hann" or "hamming", )",
                         "but it is \"", *options.window, "\".");
      }
      const auto symmetric = options.window == "hann" ? hanning : hamming;
      weights = window_length == 1 ? ones({1}, dtype)
                                   : slice(symmetric(window_length + 1, dtype), {{.stop = -1}});
    }
    if (weights.shape() != Shape{window_length}) {
      throw ShapeError("The shape of `window` must be equal to ", Shape{window_length},
                       " for this `sequence_length`, but is ", weights.shape(), ".");
    }
    const std::int64_t spare = length - window_length;
    return pad_last_axis(cast(weights, dtype), spare / 2, spare - spare / 2);
  }

  /// The window that undoes `analysis`: it is divided by the sum of its overlapping squares.
  Tensor synthesis_window(const Tensor& analysis) const {
    const std::int64_t period = std::min(stride, length);
    const Tensor phases = mod(arange(length), period);
    const Tensor energy = segment_sum(square(analysis), phases, period);
    return divide_no_nan(analysis, gather(energy, phases));
  }

  Tensor overlap_add(const Tensor& frames) const {
    const std::int64_t count = frames.dim(-2);
    const std::int64_t total = count == 0 ? 0 : length + stride * (count - 1);
    const Tensor places =
        expand_dims(arange(count, DType::int64) * stride, 1) + arange(length, DType::int64);
    return index_add(zeros(frames.shape().without(-1).with(-1, total), frames.dtype()), places,
                     frames, -1);
  }

  std::int64_t window_length;
  std::int64_t stride;
  std::int64_t length;
};

/// The inputs of a composite: `x`, and any window that is a tensor.
Parts with_weights(Parts x, const StftOptions& options) {
  if (options.weights.defined()) x.push_back(options.weights);
  return x;
}

}  // namespace

SplitComplex fft(const SplitComplex& x) { return complex_dft("fft", x, 1, false); }
SplitComplex ifft(const SplitComplex& x) { return complex_dft("ifft", x, 1, true); }
SplitComplex fft2(const SplitComplex& x) { return complex_dft("fft2", x, 2, false); }
SplitComplex ifft2(const SplitComplex& x) { return complex_dft("ifft2", x, 2, true); }

SplitComplex rfft(const Tensor& x, std::optional<std::int64_t> fft_length) {
  const auto body = [=](const Tensor& x) {
    const std::int64_t length = fft_length.value_or(x.dim(-1));
    require_fft_length(length);
    const bool is_whole = is_integer(x.dtype()) || x.dtype() == DType::boolean;
    const Tensor real = fitted(is_whole ? cast(x, DType::float32) : x, length);
    const Parts all = last_axis_dft(checked_parts(real, zeros_like(real), 1), false);
    return Parts{fitted(all[0], length / 2 + 1), fitted(all[1], length / 2 + 1)};
  };
  const Parts result = detail::compose("rfft", x, body, to_config(fft_length));
  return {result[0], result[1]};
}

Tensor irfft(const SplitComplex& x, std::optional<std::int64_t> fft_length) {
  const auto body = [=](detail::Inputs in) {
    Parts parts = checked_parts(in[0], in[1], 1);
    const std::int64_t length = fft_length.value_or(2 * (parts[0].dim(-1) - 1));
    require_fft_length(length);
    // Each missing term is the conjugate of a given one, and adds as much to the real part.
    const Tensor terms = arange(length / 2 + 1);
    const Tensor has_twin = logical_and(terms > 0, terms * 2 < length);
    for (Tensor& part : parts) {
      part = fitted(part, length / 2 + 1);
      part = fitted(where(has_twin, part * 2, part), length);
    }
    return last_axis_dft(parts, true)[0];
  };
  return detail::compose_all("irfft", std::array{x.real, x.imag}, body, to_config(fft_length));
}

SplitComplex stft(const Tensor& x, std::int64_t sequence_length, std::int64_t sequence_stride,
                  std::int64_t fft_length, const StftOptions& options) {
  const auto body = [=, window = options.window, center = options.center](detail::Inputs in) {
    const Framing framing(sequence_length, sequence_stride, fft_length);
    if (in[0].dtype() != DType::float32 && in[0].dtype() != DType::float64) {
      throw TypeError("expected `float32` or `float64`, but the signal is ", in[0].spec(), ".");
    }
    const Tensor weights =
        framing.window({window, in.size() > 1 ? in[1] : Tensor()}, in[0].dtype());
    const Tensor signal =
        center ? pad_last_axis(in[0], fft_length / 2, fft_length / 2, "reflect") : in[0];
    const Tensor frames = extract_sequences(signal, fft_length, sequence_stride);
    const auto [real, imag] = rfft(weights.defined() ? frames * weights : frames);
    return Parts{real, imag};
  };
  const Parts result =
      detail::compose_all("stft", with_weights({x}, options), body, sequence_length,
                          sequence_stride, fft_length, to_config(options.window), options.center);
  return {result[0], result[1]};
}

Tensor istft(const SplitComplex& x, std::int64_t sequence_length, std::int64_t sequence_stride,
             std::int64_t fft_length, const StftOptions& options,
             std::optional<std::int64_t> length) {
  const auto body = [=, window = options.window, center = options.center](detail::Inputs in) {
    const Framing framing(sequence_length, sequence_stride, fft_length);
    if (length && *length < 0)
      throw ValueError("`length` must be at least 0, but is ", *length, ".");
    const Parts parts = checked_parts(in[0], in[1], 2);
    const Tensor weights =
        framing.window({window, in.size() > 2 ? in[2] : Tensor()}, parts[0].dtype());
    Tensor frames = irfft({parts[0], parts[1]}, fft_length);
    if (weights.defined()) frames *= framing.synthesis_window(weights);
    const std::int64_t margin = center ? fft_length / 2 : 0;
    const Tensor signal = slice_axis(framing.overlap_add(frames), -1, {.start = margin});
    const std::int64_t unpadded = std::max<std::int64_t>(signal.dim(-1) - margin, 0);
    return slice_axis(signal, -1, {.stop = length.value_or(unpadded)});
  };
  return detail::compose_all("istft", with_weights({x.real, x.imag}, options), body,
                             sequence_length, sequence_stride, fft_length, to_config(length),
                             to_config(options.window), options.center);
}

}  // namespace cornu
