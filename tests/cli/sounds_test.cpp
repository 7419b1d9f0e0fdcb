#include <filesystem>

#include "cli/program.h"
#include "cornu/layers/basic.h"
#include "cornu/layers/dense.h"
#include "cornu/layers/sequential.h"
#include "cornu/layers/spectrogram.h"
#include "cornu/models/model.h"
#include "support/wav.h"

namespace cornu::testing {
namespace {

using ::testing::HasSubstr;

TEST(Sounds, AModelLearnsPitchAndHearsItAtAnyRate) {
  const TemporaryFolder folder;
  for (const auto& [name, hertz] : {std::pair("low", 300), std::pair("high", 1500)}) {
    std::filesystem::create_directories(folder / "tones/" + name);
    for (int i = 0; i < 8; ++i) {
      folder.write(detail::concat("tones/", name, '/', i, ".wav"),
                   wav_of_tone(hertz + 20 * i, 8000, 800));
    }
  }
  const std::string model = folder / "tones.keras";
  const Outcome fit = run_cornu({"fit", "convnet", "--data", folder / "tones", "--epochs", "60",
                                 "--seed", "1", "--out", model});
  ASSERT_EQ(fit.status, 0) << fit.err;
  EXPECT_THAT(fit.err, HasSubstr("16 sounds, read at 8000 Hz"));
  const auto answer = [&](double hertz) {
    const std::string path = folder.write("new.wav", wav_of_tone(hertz, 40000, 9000));
    return run_cornu({"predict", model, "--data", path}).out;
  };
  // Read at the wrong rate, the high tone would sound like the low one.
  EXPECT_THAT(answer(1550), HasSubstr("new.wav,high,"));
  EXPECT_THAT(answer(350), HasSubstr("new.wav,low,"));
}

TEST(Sounds, AModelOfOnesOwnTellsTheRateAndTheLength) {
  const TemporaryFolder folder;
  Model(make<Sequential>({input({500}),
                          make<MelSpectrogram>({.fft_length = 64, .sampling_rate = 6000}),
                          make<Flatten>(), make<Dense>({.units = 2})}))
      .save(folder / "own.keras");
  const std::string path = folder.write("a.wav", wav_of_tone(440, 8000, 100));
  const Outcome outcome = run_cornu({"predict", folder / "own.keras", "--data", path});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("6000 Hz and cut or padded to 500 samples"));
}

}  // namespace
}  // namespace cornu::testing
