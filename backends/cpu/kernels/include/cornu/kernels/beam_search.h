#pragma once

#include <cstddef>
#include <cstdint>

#include "cornu/kernels/base.h"

namespace cornu::kernels {

/// CTC prefix beam search. It takes float32 or float64.
struct BeamSearch {
  Type type;
  std::int64_t sequences;
  std::int64_t steps;
  std::int64_t classes;
  std::int64_t beam_width;
  std::int64_t top_paths;
  std::int64_t blank;
  int parts;  ///< Among how many threads the sequences are split.

  /// The memory that `run` needs, aligned to 8 bytes.
  std::size_t scratch_bytes() const;

  /// Takes log probabilities of (sequences, steps, classes). Writes `labels` of (sequences,
  /// top_paths, steps), padded with -1, and their log probabilities, best first. A path that does
  /// not exist scores minus infinity, and all paths of a sequence with a NaN score NaN.
  void run(const void* log_probabilities, const std::int32_t* lengths, std::int32_t* labels,
           void* scores, void* scratch) const;
};

}  // namespace cornu::kernels
