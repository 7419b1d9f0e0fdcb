// A model's JSON, in any dialect, as far as its layers.

#include <cstdint>
#include <span>

#include "cornu/layers/internal/loading.h"
#include "cornu/layers/registry.h"
#include "cornu/saving/internal/model_file.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  using namespace cornu;
  // An architecture may rightly ask for more weights than the fuzzer has memory for.
  constexpr std::int64_t kMostWeights = 1 << 20;
  if (size == 0 || data[0] != '{') return -1;  // Anything else is for model.cpp.
  set_warning_handler([](std::string_view) {});
  const auto file = detail::saving::read_model_file("input", std::as_bytes(std::span(data, size)));
  serialize_layer(*detail::deserialize_uninitialized(file.configs.architecture, kMostWeights))
      .to_json();
  return 0;
} catch (const cornu::Error&) {
  return 0;
}
