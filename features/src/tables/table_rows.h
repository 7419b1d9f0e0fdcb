#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "cornu/data/csv.h"

// What a table's rows are: which are no samples, and whether they follow each other in time.

namespace cornu::detail {

/// The rows that add up others, ascending, given the values of the columns that hold numbers.
///
/// Such a row says "total" or the like, and one of its numbers is the sum of several rows beside
/// it, as far as the table's edge or another total. If all its numbers are sums, it is enough that
/// it is the last, or has no text or date where the others do. Without `subtotals`, only the last
/// row can be one.
std::vector<std::int64_t> find_totals(const CsvTable& table,
                                      std::span<const std::span<const double>> columns,
                                      bool subtotals);

/// Whether the steps between these `times` go one way. Unless `is_strict`, that allows for late
/// entries, and for many short series below each other. NaN is passed over.
bool is_in_order(std::span<const double> times, bool is_strict);

}  // namespace cornu::detail
