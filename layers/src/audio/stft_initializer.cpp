#include "audio/stft_initializer.h"

#include <map>
#include <numbers>

#include "core/checks.h"
#include "cornu/framework/numbers.h"
#include "cornu/framework/ops.h"

namespace cornu {
namespace {

/// SciPy's window of this name, in float64.
Tensor named_window(const std::string& name, std::int64_t size, bool periodic) {
  // Most windows are sums of cosines, with these amplitudes.
  static const std::map<std::string, std::vector<double>> kCosineSums = {
      {"boxcar", {1}},
      {"hann", {0.5, -0.5}},
      {"hamming", {0.54, -0.46}},
      {"blackman", {0.42, -0.5, 0.08}},
      {"blackmanharris", {0.35875, -0.48829, 0.14128, -0.01168}},
      {"nuttall", {0.3635819, -0.4891775, 0.1365995, -0.0106411}},
      {"flattop", {0.21557895, -0.41663158, 0.277263158, -0.083578947, 0.006947368}},
  };
  detail::require_one_of("window", name,
                         {"hann", "hamming", "blackman", "blackmanharris", "nuttall", "flattop",
                          "bartlett", "boxcar"});
  if (size == 1) return ones({1}, DType::float64);
  const Tensor position = linspace(0, 1, size, !periodic, DType::float64);
  if (name == "bartlett") return 1 - abs(2 * position - 1);
  Tensor window = zeros_like(position);
  for (int harmonic = 0; const double amplitude : kCosineSums.at(name)) {
    window += amplitude * cos(2 * std::numbers::pi * harmonic++ * position);
  }
  return window;
}

}  // namespace

Config to_config(const WindowFunction& window) {
  return window.values.empty() ? to_config(window.name) : to_config(window.values);
}

void from_config(const Config& config, WindowFunction& window) {
  Numbers numbers;
  if (!config.is_string()) from_config(config, numbers);
  window = config.is_string() ? WindowFunction(config.string()) : numbers.values();
}

Tensor initializers::STFT::operator()(const Shape& shape, DType dtype) const {
  detail::require_one_of("side", side, {"real", "imag"});
  if (scaling) detail::require_one_of("scaling", *scaling, {"density", "spectrum"});
  if (shape.rank() != 3 || shape[1] != 1 || shape[2] < 2) {
    throw ShapeError("STFT: expected (frame length, 1, 2 frequencies or more), found ", shape);
  }
  const std::int64_t length = shape[0];
  const Tensor time = reshape(arange(length, DType::float64), {length, 1, 1});
  const Tensor phase = time * linspace(0, -std::numbers::pi, shape[2], true, DType::float64);
  const Tensor basis = side == "real" ? cos(phase) : sin(phase);
  if (!window.name && window.values.empty()) return cast(basis, dtype);

  Tensor taper = window.name ? named_window(*window.name, length, periodic)
                             : Numbers(window.values).as(DType::float64);
  if (taper.size() != length) {
    throw ValueError("STFT: expected a `window` of ", length, " values, found ", taper.size());
  }
  if (scaling) taper /= *scaling == "density" ? sqrt(sum(square(taper))) : sum(abs(taper));
  return cast(basis * reshape(taper, time.shape()), dtype);
}

}  // namespace cornu
