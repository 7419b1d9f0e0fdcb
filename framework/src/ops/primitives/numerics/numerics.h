#pragma once

#include <cstdint>

#include "cornu/framework/internal/op.h"

namespace cornu::detail {

/// The forward discrete Fourier transform along the last axis. Inputs and outputs: a real and an
/// imaginary part. With the parts exchanged on both sides, it is the inverse but for the scale.
extern const Op kFft;

/// The longest transform. Its convolution's length still fits the int that Eigen takes.
inline constexpr std::int64_t kMaxFftLength = 1 << 28;

enum class SpecialFunction : std::uint8_t { lgamma, bessel_i, gammainc };

/// The attribute of `kSpecial`.
struct SpecialAttrs {
  SpecialFunction function;
  /// A Bessel function's order. For the others, how often they are differentiated by input 0.
  int order = 0;

  bool operator==(const SpecialAttrs&) const = default;
};

/// An elementwise function that is too long and too rare to be fused. Inputs have one shape.
extern const Op kSpecial;

/// The attribute of `kBeamSearch`.
struct BeamSearchAttrs {
  std::int64_t beam_width;
  std::int64_t top_paths;
  std::int64_t blank;

  bool operator==(const BeamSearchAttrs&) const = default;
};

/// CTC prefix beam search. Inputs: log probabilities of (..., steps, classes), and int32 lengths of
/// (...). Outputs: labels of (..., paths, steps), and their scores.
extern const Op kBeamSearch;

/// Passes on those scores, its first input, and refuses their derivative by the logits, its second.
/// It would not be zero. The registry lacks this op, since its checks take derivatives.
extern const Op kBeamScores;

}  // namespace cornu::detail
