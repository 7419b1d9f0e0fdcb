#pragma once

#include <cstddef>
#include <cstdint>

#include "cornu/kernels/base.h"

namespace cornu::kernels {

/// Finds, for each row, the positions of its first elements in sorted order. Equal elements keep
/// their order, and NaN is the largest. It takes no 16-bit floats.
class RowSorter {
 public:
  /// Plans to find `kept` positions in each of `rows` rows of `count` elements.
  RowSorter(Type type, std::int64_t rows, std::int64_t count, std::int64_t kept, bool descending);

  /// The memory that `run` needs, aligned to 8 bytes.
  std::size_t scratch_bytes() const;

  /// Writes `kept` positions for each row.
  void run(const void* input, std::int32_t* positions, void* scratch) const;

 private:
  std::size_t part_bytes() const;

  Type type_;
  std::int64_t rows_;
  std::int64_t count_;
  std::int64_t kept_;
  bool descending_;
  bool by_digits_;
  int row_parts_;
  int element_parts_;  // Either this or the last is 1.
};

}  // namespace cornu::kernels
