#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "cornu/kernels/base.h"

// Reductions and scans of row-major arrays. None takes a 16-bit float.

namespace cornu::kernels {

/// Reduces an array along some axes. Sums are pairwise, so their error grows only with the
/// logarithm of their length.
class Reduction {
 public:
  /// Plans the reduction of `shape` over the ascending `axes`.
  Reduction(ReduceOp op, Type type, std::span<const std::int64_t> shape,
            std::span<const std::int64_t> axes);

  /// The memory that `run` needs.
  std::size_t scratch_bytes() const { return scratch_bytes_; }

  /// Writes one element for each position along the other axes.
  void run(const void* input, void* output, void* scratch) const;

 private:
  /// The reduction of one run of adjacent axes.
  struct Pass {
    Lines lines;
    int parts;
    bool splits_lines;     // Whether the parts split the reduced axis, rather than the results.
    std::size_t partials;  // Where in the scratch their partial results then go.
    std::size_t results;   // Where its results go, unless it is the last pass.
  };

  void run_pass(const Pass& pass, const std::byte* input, std::byte* output,
                std::byte* scratch) const;

  ReduceOp op_;
  Type type_;
  std::vector<Pass> passes_;
  std::size_t scratch_bytes_ = 0;
};

/// Argmax or argmin: for each line, the position of its first largest or smallest element, or of
/// its first NaN.
void arg_reduce(Type type, const void* input, Lines lines, bool largest, std::int32_t* positions);

/// A cumulative sum or linear recurrence along each line: y[i] = factors[i] * y[i - 1] + terms[i],
/// from y[0] = terms[0]. Null factors are ones. `backwards` starts at each line's end.
void scan(Type type, const void* factors, const void* terms, Lines lines, bool backwards,
          void* output);

}  // namespace cornu::kernels
