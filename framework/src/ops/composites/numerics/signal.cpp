#include "cornu/framework/ops/signal.h"

#include <array>
#include <numbers>
#include <string>

#include "cornu/framework/internal/checks.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/nn.h"
#include "cornu/framework/ops/reduce.h"
#include "cornu/framework/ops/special.h"
#include "ops/composites/composite.h"
#include "ops/primitives/elementwise.h"

namespace cornu {
namespace {

/// The places of a window's samples, from -1 to 1.
Tensor window_places(std::string_view name, std::int64_t size) {
  if (size < 0) throw ValueError(name, ": the size must be at least 0, but is ", size, ".");
  if (size <= 1) return zeros({size}, DType::float64);
  return (2 * arange(size, DType::float64) - (size - 1)) / (size - 1);
}

Tensor cosine_window(std::string_view name, std::int64_t size, std::array<double, 3> weights,
                     DType dtype) {
  const Tensor angles = window_places(name, size) * std::numbers::pi;
  return cast(weights[0] + weights[1] * cos(angles) + weights[2] * cos(2 * angles), dtype);
}

/// `correlate`, where `a` is at least as long as `b`.
Tensor slide_over(const Tensor& a, const Tensor& b, std::string_view mode) {
  const std::int64_t overhang = b.size() - 1;
  const std::int64_t after = mode == "full" ? overhang : mode == "same" ? overhang / 2 : 0;
  const std::int64_t before = mode == "same" ? overhang - after : after;
  return ravel(conv(reshape(pad(a, {{before, after}}), {1, -1, 1}), reshape(b, {-1, 1, 1})));
}

/// The mean of each sample and the next.
Tensor mean_heights(const Tensor& y, int axis) {
  const Tensor real = detail::as_floating(y);
  return slice_axis(real, axis, {.start = 1}) * 0.5 + slice_axis(real, axis, {.stop = -1}) * 0.5;
}

}  // namespace

Tensor bartlett(std::int64_t size, DType dtype) {
  return cast(1 - abs(window_places("bartlett", size)), dtype);
}

Tensor blackman(std::int64_t size, DType dtype) {
  return cosine_window("blackman", size, {0.42, 0.5, 0.08}, dtype);
}

Tensor hamming(std::int64_t size, DType dtype) {
  return cosine_window("hamming", size, {0.54, 0.46, 0}, dtype);
}

Tensor hanning(std::int64_t size, DType dtype) {
  return cosine_window("hanning", size, {0.5, 0.5, 0}, dtype);
}

Tensor kaiser(std::int64_t size, const Operand& beta, DType dtype) {
  const Tensor peak = beta.as(DType::float64);
  return cast(i0(peak * sqrt(1 - square(window_places("kaiser", size)))) / i0(peak), dtype);
}

Tensor extract_sequences(const Tensor& x, std::int64_t sequence_length,
                         std::int64_t sequence_stride) {
  const auto body = [=](const Tensor& x) {
    detail::require_positive("sequence_length", static_cast<double>(sequence_length));
    detail::require_positive("sequence_stride", static_cast<double>(sequence_stride));
    const std::int64_t last_start = x.dim(-1) - sequence_length;
    if (last_start < 0) return zeros(x.shape().with(-1, 0) + Shape{sequence_length}, x.dtype());
    const Tensor starts = arange(last_start / sequence_stride + 1, DType::int64) * sequence_stride;
    return gather(x, expand_dims(starts, 1) + arange(sequence_length, DType::int64), -1);
  };
  return detail::compose("extract_sequences", x, body, sequence_length, sequence_stride);
}

Tensor correlate(const Tensor& a, const Tensor& b, std::string_view mode) {
  const auto body = [mode = std::string(mode)](detail::Inputs in) {
    detail::require_one_of("mode", mode, {"valid", "same", "full"});
    if (in[0].rank() != 1 || in[1].rank() != 1 || in[0].size() == 0 || in[1].size() == 0) {
      throw ShapeError("expected two vectors that are not empty, but the shapes are ",
                       in[0].shape(), " and ", in[1].shape(), ".");
    }
    const DType dtype = promote(in[0].dtype(), in[1].dtype());
    if (is_complex(dtype)) throw UnsupportedError("complex vectors are not supported.");
    const DType real = is_floating(dtype) ? dtype : DType::float32;
    const Tensor first = cast(in[0], real);
    const Tensor second = cast(in[1], real);
    return first.size() >= second.size() ? slide_over(first, second, mode)
                                         : flip(slide_over(second, first, mode));
  };
  return detail::compose_all("correlate", std::array{a, b}, body, Config(std::string(mode)));
}

Tensor trapezoid(const Tensor& y, double dx, int axis) {
  return sum(mean_heights(y, axis), axis) * dx;
}

Tensor trapezoid(const Tensor& y, const Tensor& x, int axis) {
  const Tensor heights = moveaxis(mean_heights(y, axis), axis, -1);
  const Tensor places = cast(x, promote(heights.dtype(), x.dtype()));
  return sum(heights * diff(x.rank() == 1 ? places : moveaxis(places, axis, -1)), -1);
}

}  // namespace cornu
