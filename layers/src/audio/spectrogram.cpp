#include "cornu/layers/spectrogram.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/checks.h"
#include "core/trees.h"
#include "cornu/framework/numbers.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/ops/fft.h"
#include "serialization/builtin_layers.h"

namespace cornu {

CORNU_FIELDS(MelSpectrogramOptions, fft_length, sequence_stride, sequence_length, window,
             sampling_rate, num_mel_bins, min_freq, max_freq, power_to_db, top_db, mag_exp,
             min_power, ref_power)
CORNU_FIELDS(STFTSpectrogramOptions, mode, frame_length, frame_step, fft_length, window, periodic,
             scaling, padding, expand_dims, data_format)

namespace {

/// With the next, it bounds what a config can allocate: no stored weight vouches for mel filters.
constexpr int kMaxFftLength = 1 << 20;
constexpr int kMaxMelWeights = 1 << 26;

double upper_edge(const MelSpectrogramOptions& o) {
  return o.max_freq.value_or(0) != 0 ? *o.max_freq : std::floor(o.sampling_rate / 2);
}

/// (frequencies, bands): triangles that are evenly spaced on HTK's mel scale, and overlap by half.
Tensor mel_filters(const MelSpectrogramOptions& o, DType dtype) {
  constexpr double kBreakHertz = 700;
  const double low = std::log1p(o.min_freq / kBreakHertz);
  const double spacing = (std::log1p(upper_edge(o) / kBreakHertz) - low) / (o.num_mel_bins + 1);
  const Tensor hertz = linspace(0, o.sampling_rate / 2, o.fft_length / 2 + 1, true, DType::float64);
  // Band i peaks at the position i + 1.
  const Tensor position = expand_dims((log1p(hertz / kBreakHertz) - low) / spacing, 1);
  return cast(relu(1 - abs(position - 1 - arange(o.num_mel_bins, DType::float64))), dtype);
}

Tensor to_decibels(const Tensor& power, const MelSpectrogramOptions& o) {
  const double reference = std::log10(std::max(std::abs(o.ref_power), o.min_power));
  const Tensor level = 10 * (log10(maximum(power, o.min_power)) - reference);
  return maximum(level, max(level) - o.top_db);
}

/// What `mode` makes of the two parts of a transform, whose last axis is the frequencies.
Tensor spectrum_as(const std::string& mode, const Tensor& real, const Tensor& imag) {
  if (mode == "real") return real;
  if (mode == "imag") return imag;
  if (mode == "angle") return arctan2(imag, real);
  if (mode == "stft") return concatenate({real, imag}, -1);
  const Tensor power = square(real) + square(imag);
  if (mode == "psd") {
    // All but the two ends also stand for a negative frequency.
    const Tensor bin = arange(power.dim(-1));
    return where(logical_and(bin > 0, bin < power.dim(-1) - 1), 2 * power, power);
  }
  constexpr double kMinPower = 1e-7;
  const Tensor magnitude = sqrt(maximum(power, kMinPower));
  return mode == "magnitude" ? magnitude : log(magnitude);
}

/// The symbolic `output`, with its frames unknown if the `samples` are. Tracing cannot tell that,
/// since all its trial lengths may fit into one long stride.
Tensor with_open_frames(const Tensor& output, int axis, std::int64_t samples) {
  if (samples != Shape::unknown) return output;
  return detail::placeholder({output.shape().with(axis, Shape::unknown), output.dtype()});
}

}  // namespace

MelSpectrogram::MelSpectrogram(const Options& options, const LayerOptions& common)
    : LayerWith(options, common, {.autocast = false}) {
  detail::require_between("fft_length", options.fft_length, 1, kMaxFftLength);
  detail::require_between("sequence_length", options.sequence_length.value_or(1), 1,
                          options.fft_length);
  detail::require_positive("sequence_stride", options.sequence_stride);
  const int frequencies = options.fft_length / 2 + 1;
  const int max_bands = kMaxMelWeights / frequencies;
  detail::require_between("num_mel_bins", options.num_mel_bins, 1, max_bands);
  if (const auto& name = options.window.name) {
    detail::require_one_of("window", *name, {"hann", "hamming"});
  }
  detail::require_positive("sampling_rate", options.sampling_rate);
  detail::require_non_negative("min_freq", options.min_freq);
  detail::require_positive("max_freq - min_freq", upper_edge(options) - options.min_freq);
  set_input_spec({.min_ndim = 1});
}

Tensor MelSpectrogram::call(const Tensor& audio) {
  const Options& o = options();
  const DType wide = promote(compute_dtype(), DType::float32);
  const Tensor weights = o.window.values.empty() ? Tensor() : Numbers(o.window.values).as(wide);
  const auto [real, imag] =
      stft(cast(audio, wide), o.sequence_length.value_or(o.fft_length), o.sequence_stride,
           o.fft_length, {.window = o.window.name, .weights = weights});
  const Tensor squares = square(real) + square(imag);
  const Tensor bands =
      matmul(o.mag_exp == 2 ? squares : power(squares, o.mag_exp / 2), mel_filters(o, wide));
  return cast(swapaxes(o.power_to_db ? to_decibels(bands, o) : bands, -1, -2), compute_dtype());
}

Tree MelSpectrogram::compute_output_spec(const Tree& inputs) {
  return with_open_frames(Layer::compute_output_spec(inputs), -1, inputs.flatten()[0].shape()[-1]);
}

STFTSpectrogram::STFTSpectrogram(const Options& options, const LayerOptions& common)
    : LayerWith(options, common) {
  const int length = options.frame_length;
  detail::require_one_of("mode", options.mode,
                         {"log", "magnitude", "psd", "real", "imag", "angle", "stft"});
  detail::require_between("frame_length", length, 1, kMaxFftLength);
  detail::require_between("frame_step", options.frame_step.value_or(length / 2), 1, length);
  detail::require_between("fft_length", options.fft_length.value_or(length), length, kMaxFftLength);
  detail::require_one_of("padding", options.padding, {"valid", "same"});
  detail::is_channels_first(options.data_format);
  set_input_spec({.ndim = 3});
}

void STFTSpectrogram::build(const Shape& /*input*/) {
  const Options& o = options();
  const int fft_length = o.fft_length.value_or(std::bit_ceil<unsigned>(o.frame_length));
  const auto add_kernel = [&](const std::string& side) {
    return add_weight(side + "_kernel", {o.frame_length, 1, fft_length / 2 + 1},
                      {.initializer = initializers::STFT{side, o.window, o.scaling, o.periodic}});
  };
  if (o.mode != "imag") real_kernel_ = add_kernel("real");
  if (o.mode != "real") imag_kernel_ = add_kernel("imag");
}

Tensor STFTSpectrogram::call(const Tensor& audio) {
  const Options& o = options();
  const bool channels_first = detail::is_channels_first(o.data_format);
  const Tensor x = cast(channels_first ? audio : swapaxes(audio, 1, 2), compute_dtype());
  const std::int64_t batch = x.dim(0);
  const std::int64_t channels = x.dim(1);
  const Tensor signals = reshape(x, {batch * channels, x.dim(2), 1});
  const auto transform = [&](const Variable& kernel) {
    if (!kernel.defined()) return Tensor();
    return conv(signals, kernel,
                {.strides = o.frame_step.value_or(o.frame_length / 2), .padding = o.padding});
  };
  const Tensor real = transform(real_kernel_);
  const Tensor each = spectrum_as(o.mode, real, transform(imag_kernel_));
  const std::int64_t frames = each.dim(1);
  const std::int64_t frequencies = each.dim(2);
  const Tensor y = reshape(each, {batch, channels, frames, frequencies});
  if (o.expand_dims) return channels_first ? y : moveaxis(y, 1, -1);
  const Tensor joined = reshape(swapaxes(y, 1, 2), {batch, frames, channels * frequencies});
  return detail::from_channels_last(joined, o.data_format);
}

Tree STFTSpectrogram::compute_output_spec(const Tree& inputs) {
  const int axis = detail::is_channels_first(options().data_format) ? 2 : 1;
  return with_open_frames(Layer::compute_output_spec(inputs), axis,
                          inputs.flatten()[0].shape()[axis]);
}

void detail::add_spectrogram_layers(BuiltinLayers& layers) {
  layers.add<MelSpectrogram>("MelSpectrogram");
  layers.add<STFTSpectrogram>("STFTSpectrogram");
}

}  // namespace cornu
