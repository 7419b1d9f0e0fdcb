#include "tables/row_times.h"

#include <algorithm>

#include "cornu/data/text.h"
#include "tables/identifiers.h"
#include "tables/table_rows.h"

namespace cornu::detail {
namespace {

bool is_named_as_time(const std::string& name) {
  return is_named_as_date(name) || is_named_as_period(name);
}

RowTimes times_in(SampleTable& table, std::size_t column) {
  const CsvTable& csv = table.csv();
  const ColumnKind kind =
      csv.kind(column) == ColumnKind::dates ? ColumnKind::dates : ColumnKind::numbers;
  const std::vector<double>& all = table.values(column, kind).values;
  RowTimes found = {csv.names()[column]};
  for (const std::int64_t row : table.rows()) found.times.push_back(all[row]);
  found.is_coarse = std::ranges::any_of(csv.names(), [&](const std::string& other) {
    // Beside a date, a year or a month says nothing more.
    const bool is_finer = kind != ColumnKind::dates || fold_text(other).ends_with("time") ||
                          fold_text(other).ends_with("hour");
    return other != found.column && is_named_as_time(other) && is_finer;
  });
  return found;
}

}  // namespace

RowTimes find_time_order(SampleTable& table, const std::vector<std::size_t>& passed_over) {
  const CsvTable& csv = table.csv();
  for (std::size_t column = 0; column < csv.names().size(); ++column) {
    const std::string& name = csv.names()[column];
    const bool has_dates = csv.kind(column) == ColumnKind::dates;
    const bool has_times = csv.kind(column) == ColumnKind::numbers && is_named_as_time(name);
    if ((!has_dates && !has_times) || std::ranges::count(passed_over, column) > 0) continue;
    RowTimes found = times_in(table, column);
    if (is_in_order(found.times, /*is_strict=*/!has_dates && is_named_as_period(name)))
      return found;
  }
  return {};
}

RowTimes find_series_times(SampleTable& table, const std::vector<std::size_t>& passed_over) {
  const CsvTable& csv = table.csv();
  if (const DataRequest& request = table.request(); !request.is_new()) {
    const Config& name = request.stored.get("time");
    const auto column = name.is_null() ? std::nullopt : csv.find(name.string());
    return column ? times_in(table, *column) : RowTimes();
  }
  if (RowTimes found = find_time_order(table, passed_over); !found.column.empty()) return found;
  for (std::size_t column = 0; column < csv.names().size(); ++column) {
    const bool has_years =
        csv.kind(column) == ColumnKind::numbers && fold_text(csv.names()[column]) == "year";
    if ((has_years || csv.kind(column) == ColumnKind::dates) &&
        std::ranges::count(passed_over, column) == 0)
      return times_in(table, column);
  }
  return {};
}

}  // namespace cornu::detail
