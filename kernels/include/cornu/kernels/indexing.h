#pragma once

#include <cstdint>
#include <optional>

#include "cornu/kernels/type.h"

namespace cornu::kernels {

/// The sizes of a gather or scatter between a table of shape (batches, outer, entries, inner) and
/// picked entries of shape (batches, outer, picks, inner), by indices of shape (batches, picks).
struct Picking {
  Type type;        ///< Of the table's elements.
  Type index_type;  ///< int32 or int64.
  std::int64_t batches;
  std::int64_t outer;
  std::int64_t entries;
  std::int64_t picks;
  std::int64_t inner;
};

/// The first index outside [lowest, entries), if any. The kernels below need there to be none, and
/// count a negative index from the end.
std::optional<std::int64_t> find_bad_index(const Picking& sizes, const void* indices,
                                           std::int64_t lowest);

/// Copies the indexed entries of `table` to `picked`.
void gather(const Picking& sizes, const void* table, const void* indices, void* picked);

/// Adds `updates` to the indexed entries of `table`, or replaces those, in the order of the
/// indices. Adding takes neither 16-bit floats nor bools.
void scatter(const Picking& sizes, const void* updates, const void* indices, bool add, void* table);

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
  Type type_;
  std::int64_t rows_;
  std::int64_t count_;
  std::int64_t kept_;
  bool descending_;
  int parts_;
};

}  // namespace cornu::kernels
