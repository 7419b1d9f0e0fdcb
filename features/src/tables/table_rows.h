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
/// Such a row says "total" or the like, or has no text or date where the others do. One of its
/// numbers is the sum of several rows beside it, as far as the table's edge or another total. The
/// last row needs no such mark if all its numbers are sums. Without `subtotals`, only that rule
/// applies.
std::vector<std::int64_t> find_totals(const CsvTable& table,
                                      std::span<const std::span<const double>> columns,
                                      bool subtotals);

/// Whether nine in ten of the steps between these `times` go one way. That allows for a few late
/// entries, and for one series below another. NaN is passed over.
bool is_in_order(std::span<const double> times);

}  // namespace cornu::detail
