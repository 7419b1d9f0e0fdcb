#pragma once

#include <cstdint>
#include <string>

#include "cornu/framework/tensor.h"

// Connectionist temporal classification, on logits of (batch, steps, classes). Lengths are vectors
// with an entry for each sequence. `mask_index` is the blank class, from the end if negative.

namespace cornu {

/// The negative log likelihood of each row of labels in `target`, in at least float32. What lies
/// beyond the lengths is not read. A target that its steps cannot hold costs about 1e5.
Tensor ctc_loss(const Tensor& target, const Tensor& output, const Tensor& target_length,
                const Tensor& output_length, std::int64_t mask_index = 0);

/// Options of `ctc_decode`.
struct CtcDecodeOptions {
  std::string strategy = "greedy";  ///< "greedy" or "beam_search".
  std::int64_t beam_width = 100;    ///< How many prefixes the beam search keeps; at most 65,536.
  std::int64_t top_paths = 1;       ///< How many of those it returns.
  bool merge_repeated = true;       ///< Whether greedy decoding merges runs of one label.
  std::int64_t mask_index = 0;      ///< The blank class.
};

/// The result of `ctc_decode`.
struct CtcPaths {
  Tensor labels;  ///< int32 of (paths, batch, steps), best first and padded with -1.
  /// (batch, paths). As in Keras, greedy decoding gives minus the sum of the largest logits, and
  /// beam search gives log probabilities, which have no derivative.
  Tensor scores;
};

/// The likeliest label sequences.
CtcPaths ctc_decode(const Tensor& inputs, const Tensor& sequence_lengths,
                    const CtcDecodeOptions& options = {});

}  // namespace cornu
