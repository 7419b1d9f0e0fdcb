#include "samples/sample_table.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cornu/data/text.h"
#include "samples/table_columns.h"

namespace cornu::cli {
namespace {

/// The square of anything larger, which normalization needs, is beyond float32.
constexpr double kLargestValue = 1e18;

CsvTable open_table(const DataRequest& request) {
  const DataArguments& given = request.arguments;
  CsvOptions options;
  if (!given.decimal.empty()) options.decimal = given.decimal == "point" ? '.' : ',';
  if (!given.header.empty()) options.header = given.header == "yes";
  CsvTable table = CsvTable::from_file(given.path, options);
  for (const std::string& text : table.notes()) request.note(text);
  if (table.size() == 0)
    throw FileError('"', given.path, "\": it has a header, but no rows below it.");
  return table;
}

}  // namespace

SampleTable::SampleTable(const DataRequest& request)
    : request_(request), csv_(open_table(request)), rows_(csv_.size()) {
  std::iota(rows_.begin(), rows_.end(), 0);
  if (const Config* formats = request.stored.find("formats")) {
    for (const Config& format : formats->items()) {
      formats_[fold_text(format["name"].string())] = format_from(format);
    }
  }
}

std::int64_t SampleTable::drop_rows(FunctionRef<bool(std::int64_t)> is_no_sample) {
  return static_cast<std::int64_t>(std::erase_if(rows_, is_no_sample));
}

std::vector<double> SampleTable::numbers(std::size_t column, ColumnKind kind) const {
  const auto found = formats_.find(fold_text(csv_.names()[column]));
  ColumnFormat earlier = found != formats_.end() ? found->second : ColumnFormat();
  if (!request_.is_new() && !earlier.unit) earlier.unit = "";
  earlier.whole_seconds =
      request_.is_new() ? request_.is_version1() : request_.stored.get("version") == Config(1);
  std::vector<double> values =
      kind == ColumnKind::dates ? csv_.days(column, earlier) : csv_.numbers(column, earlier);
  const auto huge =
      std::ranges::find_if(values, [](double value) { return std::abs(value) > kLargestValue; });
  if (huge == values.end()) return values;
  throw FileError(csv_.place(huge - values.begin(), column), ": ", *huge,
                  " is too large to learn from. Correct the cell, or empty it.");
}

Tensor SampleTable::matrix(std::size_t count,
                           FunctionRef<std::vector<double>(std::size_t)> column) const {
  const Shape shape = {std::ssize(rows_), static_cast<std::int64_t>(count)};
  return Tensor::written_by({shape, DType::float32}, [&](std::span<std::byte> bytes) {
    auto* const cells = reinterpret_cast<float*>(bytes.data());
    for (std::size_t j = 0; j < count; ++j) {
      const std::vector<double> values = column(j);
      for (std::size_t i = 0; i < rows_.size(); ++i)
        cells[i * count + j] = static_cast<float>(values[rows_[i]]);
    }
  });
}

}  // namespace cornu::cli
