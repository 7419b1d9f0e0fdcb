#include "tables/table_inputs.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <set>
#include <unordered_set>

#include "cornu/data/text.h"

namespace cornu::detail {
namespace {

ColumnKind kind_of(const InputColumn& column) {
  return column.reads_dates() ? ColumnKind::dates : ColumnKind::numbers;
}

double calendar_feature(double days, Feature feature) {
  using namespace std::chrono;
  constexpr double kFarthestDay = 1e7;  // The calendar ends soon after.
  if (!(std::abs(days) < kFarthestDay)) return NAN;
  const sys_days day{std::chrono::days(static_cast<int>(std::floor(days)))};
  if (feature == Feature::hour) return 24 * (days - std::floor(days));
  if (feature == Feature::weekday) return weekday(day).iso_encoding() - 1;
  return static_cast<double>((day - sys_days(year_month_day(day).year() / 1 / 1)).count());
}

/// The odd cells of a column that are words, such as "unknown" or a recurring "<0.5". Any other,
/// such as "1O5" or "2 lb", is a mistake.
std::unordered_set<std::string_view> words_among(SampleTable& table, const InputColumn& column) {
  constexpr std::int64_t kRecurring = 3;
  constexpr std::size_t kFewRecurring = 5;
  const std::size_t index = table.csv().column(column.name);
  std::map<std::string_view, std::int64_t> counts;
  for (const std::int64_t row : parsed_cells(table, column).odd_rows)
    ++counts[table.csv().cell(row, index)];
  const auto has_digit = [](std::string_view cell) {
    return cell.find_first_of("0123456789") != cell.npos;
  };
  const auto with_digits = static_cast<std::size_t>(
      std::ranges::count_if(counts, [&](const auto& entry) { return has_digit(entry.first); }));
  const auto is_known = [&](std::string_view cell) {
    return std::ranges::any_of(table.request().state.columns, [&](const InputColumn& labels) {
      return labels.name == column.name && labels.ids.contains(category_key(cell));
    });
  };
  std::unordered_set<std::string_view> words;
  for (const auto& [cell, count] : counts) {
    // A cell that starts with a digit is an amount in some unit, however often it comes.
    const bool is_bound = cell.ends_with('+') || !has_digit(cell.substr(0, 1));
    const bool recurs = count >= kRecurring && with_digits <= kFewRecurring && is_bound;
    if (!has_digit(cell) || recurs || is_known(cell)) words.insert(cell);
  }
  return words;
}

/// Among codes such as EU and APAC, NA is one more.
bool takes_na_as_label(const SampleTable& table, const InputColumn& column) {
  const DataRequest& request = table.request();
  if (!request.is_new()) return column.ids.contains("na");
  if (request.is_version1() || column.is_mixed) return false;
  if (request.options.na_is_label) return *request.options.na_is_label;
  const std::size_t index = table.csv().column(column.name);
  return std::ranges::all_of(table.rows(), [&](std::int64_t row) {
    const std::string_view cell = table.csv().cell(row, index);
    return cell.size() != 1 &&
           std::ranges::all_of(cell, [](char letter) { return letter >= 'A' && letter <= 'Z'; });
  });
}

/// A label as a spreadsheet saves it again: 2.5 for 2.50, and 7 for 007.
std::string as_number(std::string label) {
  if (label.find_first_not_of("-.0123456789") != std::string::npos) return label;
  if (std::ranges::count(label, '.') == 1) label.resize(label.find_last_not_of('0') + 1);
  while (label.size() > 1 && label[0] == '0' && label[1] != '.') label.erase(0, 1);
  return label;
}

/// The id of each of a table's labels.
std::vector<std::int32_t> ids_in_vocabulary(const DataRequest& request, const InputColumn& column,
                                            const std::vector<std::string>& names) {
  std::vector<std::int32_t> ids;
  for (const std::string& name : names) {
    const auto exact = column.ids.find(category_key(name));
    ids.push_back(exact != column.ids.end() ? exact->second : 0);
  }
  if (request.is_new() || std::ranges::count(ids, 0) == 0) return ids;
  // A respelt number stands for a known label, unless for several.
  std::map<std::string, std::int32_t> respelt;
  for (const auto& [key, id] : column.ids) {
    const auto [entry, is_first] = respelt.emplace(as_number(key), id);
    if (!is_first) entry->second = 0;
  }
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (ids[i] == 0) ids[i] = respelt[category_key(names[i])];
  }
  return ids;
}

/// Fills the matrix of inputs feature by feature, and notes what the model will change.
class InputWriter {
 public:
  InputWriter(SampleTable& table, std::span<float> cells, std::int64_t width)
      : table_(table), request_(table.request()), cells_(cells), width_(width) {}

  void write(const InputColumn& column) {
    if (column.is_numeric()) write_amounts(column);
    if (column.feature == Feature::labels) write_labels(column);
    if (column.feature == Feature::words) write_words(column);
    position_ += column.width;
  }

  void note_empty_cells() const {
    if (empty_cells_ == 0) return;
    request_.note(concat("The model fills in ", counted(empty_cells_, "empty cell"), " of ",
                         listed(with_empty_cells_), '.'));
  }

 private:
  float& cell(std::size_t sample) { return cells_[sample * width_ + position_]; }

  void write_amounts(const InputColumn& column) {
    const std::vector<double> values = amounts_of(table_, column);
    // A forecast starts from the target's last value, wherever that lies.
    const bool is_target =
        std::ranges::count(strings_of(request_.stored.get("targets")), column.name) > 0;
    const bool is_cell = column.feature <= Feature::dates;
    const Range bounds = column.range && is_cell && !is_target && !request_.is_new()
                             ? column.range->widened()
                             : Range{-HUGE_VAL, HUGE_VAL};
    std::int64_t empty = 0;
    std::vector<std::int64_t> clipped;
    for (std::size_t sample = 0; const std::int64_t row : table_.rows()) {
      const double value = values[row] - column.origin;
      cell(sample++) = static_cast<float>(value);
      empty += std::isnan(value) && is_cell ? 1 : 0;
      if (value < bounds.low || value > bounds.high) clipped.push_back(row);
    }
    empty_cells_ += empty;
    if (empty > 0) with_empty_cells_.push_back(column.name);
    if (!clipped.empty()) note_clipped(column, clipped, values[clipped[0]]);
  }

  void note_clipped(const InputColumn& column, std::span<const std::int64_t> rows,
                    double first) const {
    const std::string example = concat("row ", table_.csv().row_number(rows[0]));
    if (column.feature == Feature::dates) {
      request_.note(concat("In ", quote(column.name), ", the model holds its trend level for ",
                           counted(std::ssize(rows), "date"), " far from those of training, as in ",
                           example, '.'));
      return;
    }
    request_.note(
        concat("In ", quote(column.name), ", the model clips ", counted(std::ssize(rows), "value"),
               " far outside the training range of ", column.range->low + column.origin, " to ",
               column.range->high + column.origin, ", such as ", first, " in ", example, '.'));
  }

  void write_labels(const InputColumn& column) {
    const Categories labels = labels_of(table_, column);
    for (const std::string& text : labels.notes) request_.note(text);
    const std::vector<std::int32_t> ids = ids_in_vocabulary(request_, column, labels.names);
    std::set<std::int32_t> unknown_labels;
    for (std::size_t sample = 0; const std::int64_t row : table_.rows()) {
      const std::int32_t label = labels.ids[row];
      cell(sample++) = label < 0 ? 0 : static_cast<float>(ids[label]);
      if (label >= 0 && ids[label] == 0) unknown_labels.insert(label);
    }
    if (unknown_labels.empty()) return;
    std::vector<std::string> unknown;
    for (const std::int32_t label : unknown_labels) unknown.push_back(labels.names[label]);
    request_.note(concat("In ", quote(column.name), ", these ",
                         request_.is_new() ? "rare or held-out" : "unknown",
                         " labels count as empty: ", listed(unknown), '.'));
  }

  void write_words(const InputColumn& column) {
    const std::size_t index = table_.csv().column(column.name);
    for (std::size_t sample = 0; const std::int64_t row : table_.rows()) {
      const std::span ids(&cell(sample++), column.width);
      auto next = ids.begin();
      for (const std::string& word : distinct_words(table_.csv().cell(row, index))) {
        const auto known = column.ids.find(word);
        if (known != column.ids.end() && next != ids.end())
          *next++ = static_cast<float>(known->second);
      }
      std::fill(next, ids.end(), 0);
    }
  }

  SampleTable& table_;
  const DataRequest& request_;
  std::span<float> cells_;
  std::int64_t width_;
  std::int64_t position_ = 0;
  std::int64_t empty_cells_ = 0;
  std::vector<std::string> with_empty_cells_;
};

}  // namespace

const ParsedColumn& parsed_cells(SampleTable& table, const InputColumn& column) {
  return table.values(table.csv().column(column.name), kind_of(column));
}

std::vector<double> amounts_of(SampleTable& table, const InputColumn& column) {
  std::vector<double> values = parsed_cells(table, column).values;
  if (column.feature > Feature::dates) {
    for (double& value : values) value = calendar_feature(value, column.feature);
  }
  return values;
}

Categories labels_of(SampleTable& table, const InputColumn& column) {
  const std::size_t index = table.csv().column(column.name);
  Categories labels = table.csv().categories(
      index, {table.request().labels_by_value(), takes_na_as_label(table, column)});
  if (!column.is_mixed) return labels;
  std::vector<std::int32_t> ids(labels.ids.size(), -1);
  for (const std::int64_t row : table.odd_rows(index)) ids[row] = labels.ids[row];
  labels.ids = std::move(ids);
  return labels;
}

std::vector<std::string> distinct_words(std::string_view text) {
  std::vector<std::string> words = split_words(text);
  std::unordered_set<std::string> seen;
  std::erase_if(words, [&](const std::string& word) { return !seen.insert(word).second; });
  return words;
}

void check_inputs(SampleTable& table, const std::vector<InputColumn>& columns) {
  const DataRequest& request = table.request();
  for (const InputColumn& column : columns) {
    const std::optional<std::size_t> index = table.require_column(column.name);
    if (!index || !column.is_numeric()) continue;
    const auto words =
        column.is_mixed ? words_among(table, column) : std::unordered_set<std::string_view>();
    const ParsedColumn& parsed = table.require_values(
        *index, kind_of(column),
        [&](std::int64_t row) { return words.contains(table.csv().cell(row, *index)); },
        request.is_new()
            ? " For the whole column, --categories reads labels and --ignore leaves it out."
            : "");
    if (request.imputes()) continue;
    const auto empty = std::ranges::find_if(table.rows(), [&](std::int64_t row) {
      return std::isnan(parsed.values[row]) && !std::ranges::binary_search(parsed.odd_rows, row);
    });
    if (empty == table.rows().end() || table.is_in_doubt(*index)) continue;
    table.add_problem(concat(table.csv().place(*empty, *index),
                             ": it has no value, and this model has no layer that fills one in."));
  }
}

Tensor read_inputs(SampleTable& table, const std::vector<InputColumn>& columns) {
  std::int64_t width = 0;
  for (const InputColumn& column : columns) width += column.width;
  const TensorSpec spec = {{std::ssize(table.rows()), width}, DType::float32};
  return Tensor::written_by(spec, [&](std::span<std::byte> bytes) {
    InputWriter writer(
        table, {reinterpret_cast<float*>(bytes.data()), bytes.size() / sizeof(float)}, width);
    for (const InputColumn& column : columns) writer.write(column);
    writer.note_empty_cells();
  });
}

}  // namespace cornu::detail
