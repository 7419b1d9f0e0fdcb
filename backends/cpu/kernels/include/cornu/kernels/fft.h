#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "cornu/kernels/base.h"

namespace cornu::kernels {

/// The forward discrete Fourier transform of each row, in O(n log n) for every length. It takes
/// float32 or float64, and computes in float64.
class Fft {
 public:
  /// Plans for `rows` rows of `length` elements, from 1 to 2^28.
  Fft(Type type, std::int64_t rows, std::int64_t length);

  /// The memory that `run` needs, aligned to 16 bytes.
  std::size_t scratch_bytes() const;

  /// Transforms rows whose real and imaginary parts lie apart.
  void run(const void* real, const void* imag, void* real_result, void* imag_result,
           void* scratch) const;

 private:
  class Plan;

  Type type_;
  std::int64_t rows_;
  std::int64_t length_;
  int parts_;
  std::shared_ptr<const Plan> plan_;
};

}  // namespace cornu::kernels
