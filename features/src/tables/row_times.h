#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "tables/sample_table.h"

// The column that says when each of a table's rows is.

namespace cornu::detail {

struct RowTimes {
  std::string column = {};         ///< Empty if there is none.
  std::vector<double> times = {};  ///< For each of `SampleTable::rows`.
  /// Whether another column, such as "month" beside "year", can tell rows of equal time apart.
  bool is_coarse = false;
};

/// The first column by which the rows are in order, apart from those to pass over.
RowTimes find_time_order(SampleTable& table, const std::vector<std::size_t>& passed_over);

/// That of a forecast: the one that it was made with, or else one that dates the rows in any order.
RowTimes find_series_times(SampleTable& table, const std::vector<std::size_t>& passed_over);

}  // namespace cornu::detail
