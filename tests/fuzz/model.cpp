// A model's file in any format, as far as a model with its weights and optimizer.

#include "cornu/models/model.h"

#include <cstdint>
#include <span>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  // JSON alone has no weights to limit the model's size. It is for config.cpp.
  if (size == 0 || (data[0] != 0x89 && data[0] != 'P')) return -1;
  cornu::set_warning_handler([](std::string_view) {});
  cornu::load_model(std::as_bytes(std::span(data, size)));
  return 0;
} catch (const cornu::Error&) {
  return 0;
}
