// Every member of a ZIP archive.

#include "cornu/io/zip.h"

#include <cstdint>

#include "cornu/io/error.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  using namespace cornu::io;
  const ZipReader archive(Bytes("input", std::as_bytes(std::span(data, size))));
  for (const std::string& name : archive.names()) archive.read(name);
  return 0;
} catch (const cornu::io::Error&) {
  return 0;
}
