#include "cornu/data/audio.h"

#include <sndfile.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <mutex>
#include <numbers>
#include <numeric>
#include <vector>

#include "cornu/framework/error.h"
#include "cornu/io/bytes.h"
#include "cornu/io/error.h"

namespace cornu {
namespace {

constexpr int kMaxSamplingRate = 768'000;
/// A gibibyte, or 100 minutes of a CD.
constexpr std::int64_t kMaxSamples = std::int64_t{1} << 28;

/// The resampling filter reaches over this many zeros of its sinc on each side.
constexpr int kFilterZeros = 8;
constexpr int kFilterResolution = 1024;

class WavFile {
 public:
  explicit WavFile(const std::string& path) : path_(path) {
    // libsndfile would also try its dozens of other formats, whatever the file's name.
    const auto bytes = io::rethrow_as<FileError>([&] { return io::Bytes::from_file(path); });
    if (bytes.size() < 12 || bytes.text().substr(8, 4) != "WAVE") refuse("it is no WAV file");
    static std::mutex opening;  // A failure leaves its message in a global.
    const std::scoped_lock lock(opening);
    file_.reset(sf_open(path.c_str(), SFM_READ, &info_));
    if (!file_) refuse("cannot read this WAV file: ", sf_strerror(nullptr));
    if (info_.samplerate < 1 || info_.samplerate > kMaxSamplingRate) {
      refuse("expected a sampling rate up to ", kMaxSamplingRate, " Hz, found ", info_.samplerate);
    }
  }

  AudioOptions describe() const { return {info_.samplerate, info_.frames}; }

  /// The mean of the channels in the next `count` frames, or in those that the file really has.
  std::vector<float> read_mono(std::int64_t count) {
    constexpr std::int64_t kChunk = 4096;
    std::vector<float> frames(kChunk * info_.channels);
    std::vector<float> mono;
    while (const sf_count_t got = sf_readf_float(file_.get(), frames.data(),
                                                 std::min(kChunk, count - std::ssize(mono)))) {
      for (sf_count_t i = 0; i < got; ++i) {
        const float* const frame = &frames[i * info_.channels];
        mono.push_back(std::accumulate(frame, frame + info_.channels, 0.0F) / info_.channels);
        if (!std::isfinite(mono.back())) refuse("sample ", mono.size(), " is ", mono.back());
      }
    }
    return mono;
  }

  template <typename... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    throw FileError('"', path_, "\": ", parts...);
  }

 private:
  std::string path_;
  SF_INFO info_ = {};
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file_{nullptr, sf_close};
};

/// One side of a sinc under a Hann window, with `kFilterResolution` entries from zero to zero.
std::vector<float> windowed_sinc() {
  std::vector<float> table = {1};
  for (int i = 1; i <= kFilterZeros * kFilterResolution; ++i) {
    const double x = std::numbers::pi * i / kFilterResolution;
    table.push_back(static_cast<float>(std::sin(x) / x * (1 + std::cos(x / kFilterZeros)) / 2));
  }
  return table;
}

/// `count` values of `signal`, `step` samples apart, without the frequencies that would alias.
std::vector<float> resample(const std::vector<float>& signal, double step, std::int64_t count) {
  static const std::vector<float> kFilter = windowed_sinc();
  const double stretch = std::max(step, 1.0);
  const double reach = kFilterZeros * stretch;
  std::vector<float> result(count);
  for (std::int64_t i = 0; i < count; ++i) {
    const double centre = i * step;
    const std::int64_t end = std::min<std::int64_t>(std::ceil(centre + reach), std::ssize(signal));
    double total = 0;
    for (std::int64_t j = std::max<std::int64_t>(std::ceil(centre - reach), 0); j < end; ++j) {
      total += signal[j] * kFilter[std::lround(std::abs(j - centre) / stretch * kFilterResolution)];
    }
    result[i] = static_cast<float>(total / stretch);
  }
  return result;
}

}  // namespace

Tensor load_audio(const std::string& path, const AudioOptions& options) {
  const auto [rate, length] = options;
  if (rate < 0 || rate > kMaxSamplingRate || length < 0 || length > kMaxSamples) {
    throw ValueError("expected a `sampling_rate` up to ", kMaxSamplingRate,
                     " and a `length` up to ", kMaxSamples, ", found ", rate, " and ", length);
  }
  WavFile file(path);
  const AudioOptions own = file.describe();
  const double step = rate == 0 ? 1 : static_cast<double>(own.sampling_rate) / rate;
  double needed = own.length;
  if (length > 0)
    needed = std::min(needed, std::ceil((length + kFilterZeros) * step) + kFilterZeros);
  if (std::max(needed, length > 0 ? 0 : needed / step) > kMaxSamples) {
    file.refuse("it gives more than ", kMaxSamples, " samples. Cut it into pieces.");
  }
  std::vector<float> samples = file.read_mono(std::llround(needed));
  if (step != 1) {
    const std::int64_t count = std::llround(std::ssize(samples) / step);
    samples = resample(samples, step, length > 0 ? std::min(count, length) : count);
  }
  if (length > 0) samples.resize(length);
  return Tensor::copy_of(samples, {std::ssize(samples)});
}

AudioOptions describe_audio(const std::string& path) { return WavFile(path).describe(); }

}  // namespace cornu
