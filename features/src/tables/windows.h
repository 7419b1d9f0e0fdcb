#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "tables/row_times.h"
#include "tables/sample_table.h"
#include "tables/table_targets.h"

// Forecasting: each sample is a window of consecutive rows, and its target lies some rows later.

namespace cornu::detail {

/// The windows of a table's rows. A row's index here is that among `SampleTable::rows`.
class Windows {
 public:
  /// `groups` tells the series of each row apart, and `when` which way they run; either may be
  /// empty. Without `targets` a window ends at each row, and repeats the first of its series if
  /// need be.
  Windows(SampleTable& table, std::int64_t length, std::int64_t horizon,
          std::span<const std::int32_t> groups, const RowTimes& when, const TableTargets* targets);

  std::int64_t count() const { return std::ssize(windows_); }
  /// For each window, the table's row at which it ends, and the one that has its target.
  std::vector<std::int64_t> last_rows() const;
  std::vector<std::int64_t> target_rows() const;
  /// For each window, when its target is: by the table's times, or else by its place in its series.
  const std::vector<double>& target_times() const { return target_times_; }
  /// The indices of the rows that these windows hold, ascending.
  std::vector<std::int64_t> rows_within(std::span<const std::int64_t> windows) const;

  /// The samples, from the `inputs` of each row. An empty cell gets the value before it.
  Samples samples(const Tensor& inputs, const Tensor& targets) const;

 private:
  struct Window {
    std::int64_t series_start;  ///< A place in `order_`.
    std::int64_t last;          ///< Likewise.
  };

  void add_series(std::vector<std::int64_t> rows, const RowTimes& when,
                  const TableTargets* targets);

  void check_steps(std::span<const std::int64_t> dated, const RowTimes& when);

  SampleTable& table_;
  std::int64_t gaps_ = 0;
  std::int64_t row_after_gap_ = 0;
  std::int64_t length_;
  std::int64_t horizon_;
  std::vector<std::int64_t> order_;  // The rows, series after series, each oldest first.
  std::vector<std::int64_t> series_starts_;
  std::vector<Window> windows_;
  std::vector<double> target_times_;
};

/// Describes a model that forecasts from such windows. One of amounts learns their change from the
/// last value, so it follows a series beyond the range that it was trained on.
void describe_forecast(const std::vector<InputColumn>& columns, const Tensor& training_rows,
                       const Samples& samples, Findings& findings);

}  // namespace cornu::detail
