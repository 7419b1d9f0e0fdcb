#include "cornu/data/idx.h"

#include "input_file.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  cornu::load_idx(cornu::fuzz::input_file(data, size));
  return 0;
} catch (const cornu::Error&) {
  return 0;
}
