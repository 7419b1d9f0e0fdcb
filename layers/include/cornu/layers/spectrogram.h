#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cornu/layers/layer.h"

// Layers that turn sound into pictures of its frequencies over time.

namespace cornu {

/// The window that tapers each frame of a signal: a name, its values, or `nullptr` for none.
struct WindowFunction {
  /// None.
  WindowFunction(std::nullptr_t = nullptr) {}
  /// The one with this name.
  WindowFunction(const char* window) : name(window) {}
  /// The one with this name.
  WindowFunction(std::string window) : name(std::move(window)) {}
  /// One value for each sample of a frame.
  WindowFunction(std::vector<double> weights) : values(std::move(weights)) {}

  std::optional<std::string> name;  ///< Its name, if it has one.
  std::vector<double> values;       ///< Its values, if they were given.
};

/// Null, a name, or a list of numbers.
Config to_config(const WindowFunction& window);
/// Reads those, and the arrays that Keras serializes.
void from_config(const Config& config, WindowFunction& window);

/// Options of `MelSpectrogram`.
struct MelSpectrogramOptions {
  int fft_length = 2048;                    ///< The samples in each transform.
  int sequence_stride = 512;                ///< The samples from one frame to the next.
  std::optional<int> sequence_length = {};  ///< The window's samples; by default `fft_length`.
  WindowFunction window = "hann";           ///< Or "hamming".
  double sampling_rate = 16000;             ///< In hertz.
  int num_mel_bins = 128;                   ///< The bands of the output.
  double min_freq = 20;                     ///< The lower edge of the first band, in hertz.
  std::optional<double> max_freq = {};  ///< The upper edge of the last; by default half the rate.
  bool power_to_db = true;              ///< Whether the output is in decibels.
  double top_db = 80;        ///< Its range, down from the largest value in the whole batch.
  double mag_exp = 2;        ///< The exponent of the magnitudes: 2 for power.
  double min_power = 1e-10;  ///< The floor under the logarithm's argument.
  double ref_power = 1;      ///< The power of 0 dB.
};

/// The power in bands that are evenly spaced on the mel scale. It computes in 32 bits or more.
///
/// Input: (batch, samples) or (samples,). Output: (batch, `num_mel_bins`, frames), with frame i
/// centred on sample i * `sequence_stride`.
class MelSpectrogram : public LayerWith<MelSpectrogramOptions> {
 public:
  /// Checks the options.
  explicit MelSpectrogram(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tensor call(const Tensor& audio) override;
  Tree compute_output_spec(const Tree& inputs) override;
};

/// Options of `STFTSpectrogram`.
struct STFTSpectrogramOptions {
  /// Or "magnitude", "psd", "real", "imag", "angle", or "stft" for the real and then the imaginary
  /// parts.
  std::string mode = "log";
  int frame_length = 256;              ///< The samples in each frame.
  std::optional<int> frame_step = {};  ///< From one frame to the next; by default half a frame.
  std::optional<int> fft_length = {};  ///< By default the least power of two that holds a frame.
  WindowFunction window = "hann";      ///< As for `initializers::STFT`.
  bool periodic = false;               ///< Likewise.
  std::optional<std::string> scaling = "density";  ///< Likewise.
  std::string padding = "valid";                   ///< Or "same".
  bool expand_dims = false;  ///< Whether frequencies and channels are separate axes, as in images.
  std::string data_format = "channels_last";  ///< Or "channels_first".
};

/// A short-time Fourier transform as a convolution, whose kernels can be trained.
///
/// Input: (batch, samples, channels). Output: (batch, frames, channels * frequencies), or with
/// `expand_dims` (batch, frames, frequencies, channels).
class STFTSpectrogram : public LayerWith<STFTSpectrogramOptions> {
 public:
  /// Checks the options.
  explicit STFTSpectrogram(const Options& options = {}, const LayerOptions& common = {});

 private:
  void build(const Shape& input) override;
  Tensor call(const Tensor& audio) override;
  Tree compute_output_spec(const Tree& inputs) override;

  Variable real_kernel_;
  Variable imag_kernel_;
};

namespace initializers {

/// A windowed Fourier basis, for a kernel of (frame length, 1, FFT length / 2 + 1).
struct STFT {
  std::string side = "real";  ///< Or "imag".
  /// Or "hamming", "blackman", "blackmanharris", "nuttall", "flattop", "bartlett" or "boxcar".
  WindowFunction window = "hann";
  /// Divides the window by its L2 norm, or for "spectrum" by its L1 norm.
  std::optional<std::string> scaling = "density";
  bool periodic = false;  ///< Whether a named window is periodic rather than symmetric.

  /// The first value of a weight.
  Tensor operator()(const Shape& shape, DType dtype) const;
};

}  // namespace initializers
}  // namespace cornu
