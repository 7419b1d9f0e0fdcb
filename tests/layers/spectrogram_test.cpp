#include "cornu/layers/spectrogram.h"

#include <numbers>

#include "cornu/framework/ops.h"
#include "cornu/framework/ops/fft.h"
#include "cornu/framework/ops/signal.h"
#include "cornu/layers/network.h"
#include "support/expect.h"

namespace cornu::testing {
namespace {

using ::testing::HasSubstr;

TEST(Spectrogram, FreshKernelsComputeTheFourierTransform) {
  const Tensor audio = random::normal({2, 40});
  const auto [real, imag] = stft(audio, 16, 4, 16, {.window = "hamming", .center = false});
  const Ref<Layer> layer = make<STFTSpectrogram>({.mode = "stft",
                                                  .frame_length = 16,
                                                  .frame_step = 4,
                                                  .window = "hamming",
                                                  .periodic = true,
                                                  .scaling = std::nullopt});
  EXPECT_TRUE(near(layer(expand_dims(audio, -1)), concatenate({real, imag}, -1)));
}

TEST(Spectrogram, TheInitializerScalesSymmetricWindows) {
  // At the frequency 0 the real side is the window itself.
  const auto window_of = [](const initializers::STFT& initializer) {
    return reshape(take(initializer({7, 1, 5}, DType::float32), 0, -1), {7});
  };
  EXPECT_TRUE(near(window_of({}), hanning(7) * rsqrt(sum(square(hanning(7))))));
  EXPECT_TRUE(near(window_of({.window = "blackman", .scaling = "spectrum"}),
                   blackman(7) / sum(abs(blackman(7)))));
  EXPECT_TRUE(near(window_of({.window = "bartlett", .scaling = std::nullopt}), bartlett(7)));
  EXPECT_THAT(error_of([&] { window_of({.window = "parzen"}); }), HasSubstr("parzen"));
}

TEST(Spectrogram, AToneLiesInItsMelBand) {
  // 1000 Hz is 1000 mel, and the 41 steps from 0 to 8000 Hz are 69.3 mel each.
  const Tensor tone = sin(2 * std::numbers::pi * 1000 / 16000 * arange(4000, DType::float32));
  const Tensor bands = make<MelSpectrogram>({.num_mel_bins = 40, .min_freq = 0})(tone);
  EXPECT_EQ(bands.shape(), Shape({40, 8}));
  EXPECT_EQ(argmax(take(bands, 4, 1), 0).item<int>(), 13);
  EXPECT_NEAR((max(bands) - min(bands)).item(), 80, 1e-3);
}

TEST(Spectrogram, TheLengthMayBeUnknown) {
  constexpr std::int64_t kAny = Shape::unknown;
  EXPECT_EQ(make<MelSpectrogram>()(input({kAny})).tensor().shape(), Shape({kAny, 128, kAny}));
  EXPECT_EQ(make<STFTSpectrogram>({.frame_length = 2048})(input({kAny, 2})).tensor().shape(),
            Shape({kAny, kAny, 2050}));
}

TEST(Spectrogram, HugeFiltersAreRefused) {
  EXPECT_THAT(error_of([] { make<MelSpectrogram>({.num_mel_bins = 1 << 30}); }),
              HasSubstr("num_mel_bins"));
}

}  // namespace
}  // namespace cornu::testing
