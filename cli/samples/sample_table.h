#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "cornu/data/csv.h"
#include "samples/data_request.h"

namespace cornu::cli {

/// The table that a request names: its cells, read as the model's first table was, and which of its
/// rows are samples.
class SampleTable {
 public:
  /// At first, every row is a sample. `request` must outlive the table.
  explicit SampleTable(const DataRequest& request);

  const DataRequest& request() const { return request_; }
  const CsvTable& csv() const { return csv_; }

  /// The row of each sample, ascending.
  const std::vector<std::int64_t>& rows() const { return rows_; }
  /// Leaves out the rows that are no samples, and says how many those were.
  std::int64_t drop_rows(FunctionRef<bool(std::int64_t)> is_no_sample);

  /// A value for each row, sample or not: days for dates, and NaN for an empty cell.
  std::vector<double> numbers(std::size_t column, ColumnKind kind) const;

  /// The samples' values in `count` columns, of which only one is in memory twice at a time.
  Tensor matrix(std::size_t count, FunctionRef<std::vector<double>(std::size_t)> column) const;

 private:
  const DataRequest& request_;
  CsvTable csv_;
  std::map<std::string, ColumnFormat> formats_;  // The stored ones, by folded name.
  std::vector<std::int64_t> rows_;
};

}  // namespace cornu::cli
