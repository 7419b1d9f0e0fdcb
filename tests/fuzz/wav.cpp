#include "cornu/data/audio.h"
#include "input_file.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  cornu::load_audio(cornu::fuzz::input_file(data, size), {.sampling_rate = 16000, .length = 4000});
  return 0;
} catch (const cornu::Error&) {
  return 0;
}
