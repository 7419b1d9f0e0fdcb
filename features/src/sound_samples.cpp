// How WAV files become a model's input.

#include <algorithm>
#include <bit>
#include <cmath>

#include "cornu/data/audio.h"
#include "cornu/framework/ops/array.h"
#include "cornu/layers/basic.h"
#include "cornu/layers/reshaping.h"
#include "cornu/layers/spectrogram.h"
#include "data_request.h"

namespace cornu::detail {
namespace {

/// A new model hears up to 8 kHz, as models of speech do, for at most this long.
constexpr int kHighestRate = 16'000;
constexpr int kLowestRate = 4'000;
constexpr double kLongestSeconds = 10;
constexpr double kShortestSeconds = 0.1;
constexpr std::size_t kSoundsToMeasure = 256;

/// The median rate, unless one is `given`, and a length that holds nine sounds in ten.
AudioOptions usual_format(const std::vector<std::string>& paths, int given) {
  std::vector<int> rates;
  std::vector<double> durations;
  for (std::size_t i = 0; i < paths.size(); i += 1 + paths.size() / kSoundsToMeasure) {
    const AudioOptions sound = describe_audio(paths[i]);
    rates.push_back(sound.sampling_rate);
    durations.push_back(static_cast<double>(sound.length) / sound.sampling_rate);
  }
  std::ranges::sort(rates);
  std::ranges::sort(durations);
  const int rate =
      given > 0 ? given : std::clamp(rates[rates.size() / 2], kLowestRate, kHighestRate);
  const double seconds =
      std::clamp(durations[durations.size() * 9 / 10], kShortestSeconds, kLongestSeconds);
  return {rate, std::llround(seconds * rate)};
}

/// The rate that the first `MelSpectrogram` within `layer` expects; 0 if there is none.
int rate_within(const Ref<Layer>& layer) {
  if (const auto mel = layer.as<MelSpectrogram>()) {
    return static_cast<int>(std::min(mel->options().sampling_rate, 1e9));
  }
  for (const Ref<Layer>& inner : layer->layers()) {
    if (const int rate = rate_within(inner)) return rate;
  }
  return 0;
}

AudioOptions format_for(const DataRequest& request, const std::vector<std::string>& paths) {
  if (request.was_made_for("audio")) {
    AudioOptions stored;
    from_config(request.stored["sampling_rate"], stored.sampling_rate);
    from_config(request.stored["length"], stored.length);
    if (stored.length < 1) throw FileError("the model's metadata give sounds no length.");
    return stored;
  }
  const Tree inputs = request.inputs();
  AudioOptions format;
  if (inputs.is_none()) {
    format = usual_format(paths, 0);
  } else {
    const Shape shape = inputs.is_tensor() ? inputs.tensor().shape() : Shape();
    if (shape.rank() != 2 && (shape.rank() != 3 || shape[2] != 1)) {
      throw ShapeError(
          "sounds need a model that takes (samples,) or (samples, 1), but this one takes ",
          describe(inputs), '.');
    }
    // Unless the model tells, the sounds are taken to come as it was trained on them.
    const int expected = rate_within(request.state.model->network);
    format = usual_format(paths, expected > 0 ? expected : describe_audio(paths[0]).sampling_rate);
    if (shape[1] != Shape::unknown) format.length = shape[1];
  }
  request.note(concat(counted(std::ssize(paths), "sound"), ", read at ", format.sampling_rate,
                      " Hz and cut or padded to ", format.length, " samples."));
  return format;
}

/// (batch, frames, bands), with values of about -1 to 3.
Tensor log_mel_frames(const Tensor& sounds, const AudioOptions& format) {
  constexpr int kMostFrames = 256;
  // Frames of at least 25 ms, every 10 ms or as the length demands.
  const int stride = std::max<int>(format.sampling_rate / 100, format.length / kMostFrames);
  const int window = std::bit_ceil<unsigned>(std::max(format.sampling_rate / 40, stride));
  // `top_db` is out of reach, since it would make an answer depend on the rest of its batch.
  const Tensor decibels = make<MelSpectrogram>({.fft_length = window,
                                                .sequence_stride = stride,
                                                .sampling_rate = 1.0 * format.sampling_rate,
                                                .num_mel_bins = 40,
                                                .top_db = 1000,
                                                .min_power = 1e-6})(sounds);
  return make<Rescaling>({.scale = 1.0 / 30, .offset = 1})(
      make<Permute>({.dims = {2, 1}})(decibels));
}

}  // namespace

ReadFile sound_reader(const DataRequest& request, const std::vector<std::string>& paths,
                      Findings& findings) {
  if (!request.options.image_size.empty())
    throw ValueError("--image-size applies only to folders of pictures.");
  if (request.options.image_recipe) throw ValueError("--image-recipe applies only to pictures.");
  if (!request.csv_options().encoding.empty())
    throw ValueError("--encoding applies only to tables and texts.");
  const AudioOptions format = format_for(request, paths);
  findings.modality = Modality::audio;
  findings.decisions.update(Config::dict(
      {{"kind", "audio"}, {"sampling_rate", format.sampling_rate}, {"length", format.length}}));
  findings.input = {{format.length}, DType::float32};
  findings.preprocess = [=](const Tensor& sounds) { return log_mel_frames(sounds, format); };
  const bool has_channel = request.inputs().is_tensor() && request.inputs().tensor().rank() == 3;
  return [=](const std::string& path) {
    const Tensor samples = load_audio(path, format);
    return has_channel ? expand_dims(samples, 1) : samples;
  };
}

}  // namespace cornu::detail
