#pragma once

#include <cstdint>
#include <string>

#include "cornu/framework/tensor.h"

namespace cornu {

/// Options of `load_audio`.
struct AudioOptions {
  int sampling_rate = 0;    ///< In hertz, to resample to. By default the file's own.
  std::int64_t length = 0;  ///< The samples to cut or pad the end to. By default all.
};

/// Reads a WAV file as a float32 vector, in which full scale is -1 to 1. Several channels are
/// averaged. Throws `FileError`.
Tensor load_audio(const std::string& path, const AudioOptions& options = {});

/// The file's own sampling rate and length, told from its header.
AudioOptions describe_audio(const std::string& path);

}  // namespace cornu
