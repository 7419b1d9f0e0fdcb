#include "backends/gpu/host_libraries.h"

#include <cblas.h>

#include <cmath>
#include <stdexcept>

#include "cornu/kernels/cast.h"

namespace cornu::detail::gpu {
namespace {

using Doubles = std::vector<double>;

Doubles widened(Real type, const void* data, std::int64_t first, std::int64_t count) {
  const auto from = static_cast<base::Type>(type);
  Doubles values(count);
  kernels::cast(from, static_cast<const std::byte*>(data) + first * size_of(from),
                base::Type::float64, values.data(), count);
  return values;
}

void narrow(const Doubles& values, Real type, void* data, std::int64_t first = 0) {
  const auto to = static_cast<base::Type>(type);
  kernels::cast(base::Type::float64, values.data(), to,
                static_cast<std::byte*>(data) + first * size_of(to), std::ssize(values));
}

std::int64_t volume(const DnnDescriptor::Sizes& sizes) {
  return std::int64_t{sizes[0]} * sizes[1] * sizes[2];
}

struct Tap {
  std::int64_t number;
  std::int64_t pixel;
};

/// The taps of the window of an output `pixel`, counted over the whole batch, that are not padding.
std::vector<Tap> taps_of(const DnnDescriptor& w, std::int64_t pixel) {
  std::vector<Tap> taps = {{0, pixel / volume(w.output)}};
  std::int64_t period = volume(w.output);
  for (int axis = 0; axis < 3; ++axis) {
    period /= w.output[axis];
    const std::int64_t start = pixel / period % w.output[axis] * w.strides[axis] - w.padding[axis];
    std::vector<Tap> longer;
    for (const Tap& outer : taps) {
      for (std::int64_t tap = 0; tap < w.taps[axis]; ++tap) {
        const std::int64_t at = start + tap * w.dilations[axis];
        if (at < 0 || at >= w.input[axis]) continue;
        longer.push_back({outer.number * w.taps[axis] + tap, outer.pixel * w.input[axis] + at});
      }
    }
    taps = std::move(longer);
  }
  return taps;
}

void convolve(const DnnDescriptor& w, std::int64_t pixel, Doubles& input, Doubles& filter,
              Doubles& output) {
  const std::int64_t depth = w.input_channels / w.groups;
  for (const Tap& tap : taps_of(w, pixel)) {
    for (std::int64_t k = 0; k < w.output_channels; ++k) {
      double* const x =
          &input[tap.pixel * w.input_channels + k / (w.output_channels / w.groups) * depth];
      double* const f = &filter[(k * volume(w.taps) + tap.number) * depth];
      double& y = output[pixel * w.output_channels + k];
      for (std::int64_t c = 0; c < depth; ++c) {
        if (w.pass == DnnPass::convolution) y += x[c] * f[c];
        if (w.pass == DnnPass::input_gradient) x[c] += y * f[c];
        if (w.pass == DnnPass::filter_gradient) f[c] += x[c] * y;
      }
    }
  }
}

void pool(const DnnDescriptor& w, std::int64_t pixel, const Doubles& input, Doubles& output) {
  const std::vector<Tap> taps = taps_of(w, pixel);
  const auto count = static_cast<double>(taps.size());
  for (std::int64_t c = 0; c < w.input_channels; ++c) {
    double& y = output[pixel * w.output_channels + c];
    if (w.pass == DnnPass::max_pool) y = -HUGE_VAL;
    for (const Tap& tap : taps) {
      const double x = input[tap.pixel * w.input_channels + c];
      if (w.pass == DnnPass::max_pool && (x > y || std::isnan(x))) y = x;
      if (w.pass == DnnPass::average_pool) y += x / count;
    }
  }
}

}  // namespace

void gemm_on_host(const Gemm& g, const void* a, const void* b, void* c) {
  if (g.lda < (g.transpose_a ? g.k : g.m) || g.ldb < (g.transpose_b ? g.n : g.k) || g.ldc < g.m) {
    throw std::runtime_error("a leading dimension is too small.");
  }
  openblas_set_num_threads(1);
  const auto op = [](bool transposes) { return transposes ? CblasTrans : CblasNoTrans; };
  for (std::int64_t i = 0; i < g.batch; ++i) {
    const Doubles left =
        widened(g.type, a, i * g.stride_a, std::int64_t{g.lda} * (g.transpose_a ? g.m : g.k));
    const Doubles right =
        widened(g.type, b, i * g.stride_b, std::int64_t{g.ldb} * (g.transpose_b ? g.k : g.n));
    Doubles result(std::int64_t{g.ldc} * g.n);
    cblas_dgemm(CblasColMajor, op(g.transpose_a), op(g.transpose_b), g.m, g.n, g.k, 1, left.data(),
                g.lda, right.data(), g.ldb, 0, result.data(), g.ldc);
    narrow(result, g.type, c, i * g.stride_c);
  }
}

void dnn_on_host(const DnnDescriptor& w, const void* a, const void* b, void* result) {
  Doubles input(w.batch * volume(w.input) * w.input_channels);
  Doubles output(w.batch * volume(w.output) * w.output_channels);
  Doubles filter(w.output_channels * volume(w.taps) * (w.input_channels / w.groups));
  const auto read = [&](Doubles& values, const void* data) {
    values = widened(w.type, data, 0, std::ssize(values));
  };
  const bool is_input_gradient = w.pass == DnnPass::input_gradient;
  const bool convolves = w.pass < DnnPass::max_pool;
  const bool is_filter_gradient = w.pass == DnnPass::filter_gradient;
  read(is_input_gradient ? output : input, a);
  if (convolves) read(is_filter_gradient ? output : filter, b);
  for (std::int64_t pixel = 0; pixel < w.batch * volume(w.output); ++pixel) {
    convolves ? convolve(w, pixel, input, filter, output) : pool(w, pixel, input, output);
  }
  if (is_filter_gradient) return narrow(filter, w.type, result);
  narrow(is_input_gradient ? input : output, w.type, result);
}

}  // namespace cornu::detail::gpu
