#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "cornu/data/csv.h"
#include "samples/holdout.h"

// What a table's rows are: which are no samples, and whether they follow each other in time.

namespace cornu::cli {

/// The rows that add up others, ascending, given the values of the columns that hold numbers.
///
/// Such a row says "total" or the like, and one of its numbers is the sum of the rows above it,
/// back to the top or to an earlier total. The last row needs no such word if all its numbers are
/// sums. Without `subtotals`, only that last rule applies.
std::vector<std::int64_t> find_totals(const CsvTable& table,
                                      std::span<const std::vector<double>> columns, bool subtotals);

/// Where the latest of these `days` are, if they are in order. NaN is passed over.
std::optional<Holdout> latest_end(std::span<const double> days);

}  // namespace cornu::cli
