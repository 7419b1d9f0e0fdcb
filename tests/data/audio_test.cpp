#include "cornu/data/audio.h"

#include <numbers>

#include "cornu/framework/ops.h"
#include "support/expect.h"
#include "support/files.h"
#include "support/wav.h"

namespace cornu::testing {
namespace {

using ::testing::HasSubstr;

Tensor tone(double hertz, int rate, int frames) {
  return 0.5 * sin(2 * std::numbers::pi * hertz / rate * arange(frames, DType::float64));
}

TEST(Audio, ChannelsAreAveragedAndTheEndIsCutOrPadded) {
  const TemporaryFolder folder;
  const std::string path = folder.write("a.wav", wav_of_tone(440, 8000, 5000, 2));
  const Tensor expected = tone(440, 8000, 5000) / 2;
  EXPECT_EQ(describe_audio(path).sampling_rate, 8000);
  EXPECT_EQ(describe_audio(path).length, 5000);
  EXPECT_TRUE(near(load_audio(path), expected, 1e-4));
  EXPECT_TRUE(near(load_audio(path, {.length = 70}), slice(expected, {{0, 70}}), 1e-4));
  EXPECT_TRUE(near(load_audio(path, {.length = 5010}), pad(expected, {{0, 10}}), 1e-4));
}

TEST(Audio, ResamplingKeepsLowTonesAndDropsThoseThatWouldAlias) {
  const TemporaryFolder folder;
  const auto resampled = [&](double hertz, int rate) {
    const std::string path = folder.write("a.wav", wav_of_tone(hertz, rate, rate / 10));
    return slice(load_audio(path, {.sampling_rate = 16000, .length = 1000}), {{50, 1000}});
  };
  const Tensor expected = slice(tone(1000, 16000, 1000), {{50, 1000}});
  EXPECT_TRUE(near(resampled(1000, 44100), expected, 2e-3));
  EXPECT_TRUE(near(resampled(1000, 8000), expected, 2e-3));
  EXPECT_LT(max(abs(resampled(12000, 44100))).item(), 2e-3);
}

TEST(Audio, BadFilesAreRefused) {
  const TemporaryFolder folder;
  const auto refusal = [&](const std::string& content, const AudioOptions& options = {}) {
    return error_of([&] { load_audio(folder.write("a.wav", content), options); });
  };
  EXPECT_THAT(refusal("ID3 and then an MP3"), HasSubstr("no WAV file"));
  EXPECT_THAT(refusal(wav_of_tone(1, 8000, 9).substr(0, 30)), HasSubstr("cannot read"));
  EXPECT_THAT(refusal(wav_of_tone(1, 1, 9000), {.sampling_rate = 48000}), HasSubstr("more than"));
}

}  // namespace
}  // namespace cornu::testing
