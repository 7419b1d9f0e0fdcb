#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cornu/data/csv.h"
#include "data_request.h"

namespace cornu::detail {

/// The table that a request names: its values, which of its rows are samples, and what is wrong
/// with it. Problems are gathered, so that one run can name them all.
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

  /// `Samples::name_of` for samples in these `rows`. It outlives the table.
  std::function<std::string(std::int64_t)> names_of(std::vector<std::int64_t> rows) const;
  /// Joins predictions to rows by a column of ids that is no input, or else by the row's number.
  void add_ids(Samples& samples, const std::vector<bool>& is_input) const;

  /// The column of this name. That there is none is a problem.
  std::optional<std::size_t> require_column(const std::string& name);
  /// The columns that an option names.
  std::vector<std::size_t> columns_named(const std::vector<std::string>& names);

  /// Makes a column be read as in an `earlier` table, where it leaves something open.
  void set_format(std::size_t column, const ColumnFormat& earlier) { formats_[column] = earlier; }
  /// A column's numbers or days in all rows, parsed once. All are NaN if its format is in doubt.
  const ParsedColumn& values(std::size_t column, ColumnKind kind);
  /// The same, but it is a problem if the format is in doubt, or a sample's value is huge, or its
  /// cell is odd and not `is_allowed`. `advice` ends the message.
  const ParsedColumn& require_values(std::size_t column, ColumnKind kind,
                                     FunctionRef<bool(std::int64_t row)> is_allowed,
                                     std::string_view advice);
  /// Of a column whose values have been asked for: the rows that have none, but something else.
  const std::vector<std::int64_t>& odd_rows(std::size_t column) const;
  /// Likewise, whether its format is in doubt.
  bool is_in_doubt(std::size_t column) const;

  void add_problem(std::string message);
  /// Throws `FileError` with all problems so far, if there are any.
  void throw_problems() const;

 private:
  struct Parsed {
    ColumnKind kind = ColumnKind::empty;
    ParsedColumn cells = {};
    std::string failure = {};
  };

  const Parsed& parsed(std::size_t column, ColumnKind kind);

  const DataRequest& request_;
  CsvTable csv_;
  std::vector<std::int64_t> rows_;
  std::map<std::size_t, ColumnFormat> formats_;
  std::map<std::size_t, Parsed> parsed_;
  std::vector<std::string> problems_;
  std::vector<std::string> absent_columns_;
};

}  // namespace cornu::detail
