#pragma once

#include <cstddef>
#include <cstdint>

#include "cornu/kernels/base.h"

namespace cornu::kernels {

/// A stable argsort or top-k of each row. NaN is the largest value. It takes no 16-bit floats.
class RowSorter {
 public:
  /// Plans to find the first `k` positions, in sorted order, in each of `rows` rows of `count`
  /// elements.
  RowSorter(Type type, std::int64_t rows, std::int64_t count, std::int64_t k, bool descending);

  /// The memory that `run` needs, aligned to 8 bytes.
  std::size_t scratch_bytes() const;

  /// Writes `k` positions for each row.
  void run(const void* input, std::int32_t* positions, void* scratch) const;

 private:
  std::size_t part_bytes() const;

  Type type_;
  std::int64_t rows_;
  std::int64_t count_;
  std::int64_t k_;
  bool descending_;
  bool uses_radix_;
  int row_parts_;
  int element_parts_;  // Either this or `row_parts_` is 1.
};

}  // namespace cornu::kernels
