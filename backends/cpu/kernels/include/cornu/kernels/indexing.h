#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "cornu/kernels/base.h"

namespace cornu::kernels {

/// The sizes of a gather or scatter. The table is (batches, outer, entries, inner), the indices are
/// (batches, lookups), and the gathered values or the updates are (batches, outer, lookups, inner).
struct GatherShape {
  Type type;        ///< Of the table's elements.
  Type index_type;  ///< int32 or int64.
  std::int64_t batches;
  std::int64_t outer;
  std::int64_t entries;
  std::int64_t lookups;
  std::int64_t inner;
};

/// The bounds check for `gather` and `scatter`, which do none: the first index outside [lowest,
/// entries), if any. A negative index counts from the end.
std::optional<std::int64_t> find_bad_index(const GatherShape& sizes, const void* indices,
                                           std::int64_t lowest);

/// Copies the indexed entries of `table` to `gathered`.
void gather(const GatherShape& sizes, const void* table, const void* indices, void* gathered);

/// The memory that `scatter` needs in order to add.
std::size_t scatter_add_scratch_bytes(const GatherShape& sizes);

/// Adds `updates` to the indexed entries of `table`, or replaces those, in the order of the
/// indices. Adding takes neither 16-bit floats nor bools.
void scatter(const GatherShape& sizes, const void* updates, const void* indices, bool add,
             void* table, void* scratch);

}  // namespace cornu::kernels
