// A Lambda's marshalled code in any Python's layout, or its expression, as far as its output's
// shape.

#include <cstdint>
#include <span>
#include <string>

#include "cornu/layers/network.h"
#include "cornu/layers/registry.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  using namespace cornu;
  // Code has zeros. Keras 1 stored each of its bytes as a character.
  std::string text;
  for (const std::uint8_t byte : std::span(data, size)) {
    if (byte >= 0x80) text += static_cast<char>(0xc0 | byte >> 6);
    text += static_cast<char>(byte >= 0x80 ? byte & 0xbf : byte);
  }
  const bool is_code = text.find('\0') != std::string::npos;
  const Config closure = size % 2 == 0 ? Config() : Config::list({0.5, 4});
  const Config options = is_code
                             ? Config::dict({{"function", Config::list({text, Config(), closure})}})
                             : Config::dict({{"expression", text}});
  const Ref<Layer> layer =
      deserialize_layer(Config::dict({{"class_name", "Lambda"}, {"config", options}}));
  layer(input({3}));
  layer->get_config();
  return 0;
} catch (const cornu::Error&) {
  return 0;
}
