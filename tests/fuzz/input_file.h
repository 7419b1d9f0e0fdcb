#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <string>
#include <utility>

namespace cornu::fuzz {

/// The path of a file in memory that holds the fuzzer's input until the next call.
inline std::string input_file(const std::uint8_t* data, std::size_t size) {
  static const int kFile = ::memfd_create("input", 0);
  if (::ftruncate(kFile, 0) != 0 || std::cmp_not_equal(::pwrite(kFile, data, size, 0), size))
    std::abort();
  return "/proc/self/fd/" + std::to_string(kFile);
}

}  // namespace cornu::fuzz
