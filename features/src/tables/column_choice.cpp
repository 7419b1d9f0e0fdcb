#include "tables/column_choice.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "cornu/data/text.h"
#include "tables/identifiers.h"
#include "tables/table_inputs.h"

namespace cornu::detail {
namespace {

/// Each label is one more input of the first layer, and the rare ones teach it little.
constexpr std::size_t kMostLabels = 200;
constexpr std::size_t kMostColumnWords = 20'000;
constexpr std::int64_t kMostWordsInCell = 200;
constexpr std::size_t kAllColumns = -1;

bool is_one_of(const std::vector<std::size_t>& columns, std::size_t column) {
  return std::ranges::count(columns, column) > 0;
}

/// Whether most cells have several words, and too many differ to be labels.
bool is_free_text(const CsvTable& table, std::size_t column) {
  std::unordered_set<std::string_view> distinct;
  std::int64_t filled = 0;
  std::int64_t phrases = 0;
  for (std::int64_t row = 0; row < table.size(); ++row) {
    const std::string_view cell = table.cell(row, column);
    filled += cell.empty() ? 0 : 1;
    phrases += std::ranges::count(cell, ' ') >= 2 ? 1 : 0;
    if (distinct.size() <= kMostLabels) distinct.insert(cell);
  }
  const bool are_many = distinct.size() > kMostLabels ||
                        (distinct.size() > kMostLabels / 10 && 4 * std::ssize(distinct) > filled);
  return are_many && 2 * phrases > filled;
}

Feature feature_for(const DataRequest& request, const CsvTable& table, std::size_t column) {
  if (!request.is_new()) return Feature::numbers;
  if (table.kind(column) == ColumnKind::dates) return Feature::dates;
  if (request.is_version1())
    return table.kind(column) == ColumnKind::text ? Feature::labels : Feature::numbers;
  if (table.kind(column) != ColumnKind::text)
    return holds_codes(table, column) ? Feature::labels : Feature::numbers;
  return is_free_text(table, column) ? Feature::words : Feature::labels;
}

/// The most frequent labels in these `rows`.
std::vector<std::string> vocabulary_of(const Categories& labels,
                                       std::span<const std::int64_t> rows) {
  std::vector<std::int64_t> counts(labels.names.size());
  for (const std::int64_t row : rows) {
    if (labels.ids[row] >= 0) ++counts[labels.ids[row]];
  }
  std::vector<std::size_t> order(counts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t id) { return counts[id]; });
  std::erase_if(order, [&](std::size_t id) { return counts[id] == 0; });
  order.resize(std::min(order.size(), kMostLabels));
  std::vector<std::string> vocabulary;
  vocabulary.reserve(order.size());
  for (const std::size_t id : order) vocabulary.push_back(labels.names[id]);
  return vocabulary;
}

/// Takes the words that come in several of these `rows`, and a width that holds those of nearly
/// all.
void fit_words(const CsvTable& table, InputColumn& column, std::span<const std::int64_t> rows) {
  const std::size_t index = table.column(column.name);
  std::unordered_map<std::string, std::int64_t> counts;
  std::vector<std::int64_t> lengths;
  for (const std::int64_t row : rows) {
    std::vector<std::string> words = distinct_words(table.cell(row, index));
    lengths.push_back(std::ssize(words));
    for (std::string& word : words) ++counts[std::move(word)];
  }
  std::vector<std::pair<std::int64_t, std::string>> ranked;
  for (const auto& [word, count] : counts) {
    if (count > 1) ranked.emplace_back(-count, word);
  }
  std::ranges::sort(ranked);
  ranked.resize(std::min(ranked.size(), kMostColumnWords));
  std::vector<std::string> vocabulary;
  vocabulary.reserve(ranked.size());
  for (auto& [rank, word] : ranked) vocabulary.push_back(std::move(word));
  column.set_vocabulary(std::move(vocabulary));
  std::ranges::sort(lengths);
  column.width = std::clamp<std::int64_t>(lengths[lengths.size() * 98 / 100], 1, kMostWordsInCell);
}

/// One of the `values` in these `rows` if they lie so close together, far from 0, that float32
/// would blur their differences, as those of times; else 0.
double origin_of(std::span<const double> values, std::span<const std::int64_t> rows) {
  std::vector<double> sorted;
  double rounding = 0;
  for (const std::int64_t row : rows) {
    if (std::isnan(values[row])) continue;
    sorted.push_back(values[row]);
    rounding = std::max(rounding, std::abs(values[row] - static_cast<float>(values[row])));
  }
  if (rounding == 0) return 0;
  std::ranges::sort(sorted);
  // Quartiles, since a placeholder such as 1970-01-01 may lie far from the rest.
  const double low = sorted[sorted.size() / 4];
  if (std::abs(low) <= 2 * (sorted[3 * sorted.size() / 4] - low))
    return 0;  // It would gain no digit.
  const auto is_blurred = [&](double a, double b) { return a < b && b - a < 100 * rounding; };
  return std::ranges::adjacent_find(sorted, is_blurred) == sorted.end() ? 0 : low;
}

Range range_of(std::span<const double> values, std::span<const std::int64_t> rows) {
  Range range = {NAN, NAN};
  for (const std::int64_t row : rows)
    range = {std::fmin(range.low, values[row]), std::fmax(range.high, values[row])};
  return std::isnan(range.low) ? Range() : range;
}

/// The cycles that the dates in these `rows` go through twice or more. Within fewer, a cycle cannot
/// be told from a trend.
std::vector<InputColumn> calendar_features(SampleTable& table, const InputColumn& dates,
                                           std::span<const std::int64_t> rows) {
  constexpr std::pair<Feature, double> kDaysInCycle[] = {
      {Feature::hour, 1}, {Feature::weekday, 7}, {Feature::season, 364}};
  const Range days = range_of(amounts_of(table, dates), rows);
  std::vector<InputColumn> features;
  for (const auto& [feature, period] : kDaysInCycle) {
    InputColumn cycle = dates;
    cycle.feature = feature;
    const Range phases = range_of(amounts_of(table, cycle), rows);
    const bool has_days = dates.format.date_format.find("%d") != std::string::npos;
    if (days.high - days.low >= 2 * period && phases.high > phases.low &&
        (has_days || feature != Feature::weekday)) {
      features.push_back(std::move(cycle));
    }
  }
  return features;
}

}  // namespace

std::vector<InputColumn> choose_columns(SampleTable& table,
                                        const std::vector<std::size_t>& targets) {
  const DataRequest& request = table.request();
  const EncoderOptions& options = request.options;
  const CsvTable& csv = table.csv();
  std::map<std::size_t, Feature> given;
  for (const auto& [names, feature] : {std::pair(&options.numbers, Feature::numbers),
                                       std::pair(&options.categories, Feature::labels),
                                       std::pair(&options.words, Feature::words)}) {
    for (const std::size_t column : table.columns_named(*names)) {
      if (given.emplace(column, feature).first->second == feature) continue;
      throw ValueError(quote(csv.names()[column]),
                       " can be named in only one of --numbers, --categories and --words.");
    }
  }
  const std::vector<std::size_t> ignored = table.columns_named(options.ignore);
  const std::vector<std::size_t> groups = table.columns_named({options.group});
  const auto identifies = request.is_version1() ? is_version1_identifier : is_identifier;

  std::vector<InputColumn> columns;
  std::map<std::string, std::vector<std::string>> left_out;  // By the reason.
  for (std::size_t i = 0; i < csv.names().size(); ++i) {
    const std::string& name = csv.names()[i];
    const Feature feature = given.contains(i) ? given[i] : feature_for(request, csv, i);
    const bool is_open = request.is_new() && !given.contains(i);
    if (!request.is_new() && feature != Feature::numbers && !is_one_of(targets, i)) {
      throw ValueError("--categories and --words apply only to a new model. This one takes ",
                       quote(name), " as a number.");
    }
    if (is_one_of(targets, i)) continue;
    if (is_one_of(ignored, i)) {
      left_out["on request"].push_back(name);
    } else if (name.empty()) {
      request.note(concat("Column ", i + 1, " has no name, and was left out."));
    } else if (is_one_of(groups, i) && options.window == 0) {
      left_out["for naming the groups"].push_back(name);
    } else if (request.is_new() && csv.kind(i) == ColumnKind::empty &&
               (is_open || feature != Feature::numbers)) {
      left_out["for being empty"].push_back(name);
    } else if (is_open && feature != Feature::words && identifies(csv, i)) {
      left_out["as ids, which --categories, --numbers or --words would keep"].push_back(name);
    } else {
      columns.emplace_back(name, is_open && is_one_of(groups, i) ? Feature::labels : feature);
    }
  }
  for (const auto& [reason, names] : left_out)
    request.note(concat("Left out ", reason, ": ", listed(names, kAllColumns), '.'));
  return columns;
}

void allow_words(SampleTable& table, std::vector<InputColumn>& columns) {
  for (std::size_t i = 0, count = columns.size(); i < count; ++i) {
    if (!columns[i].is_numeric()) continue;
    const ParsedColumn& parsed = parsed_cells(table, columns[i]);
    const auto is_sample = [&](std::int64_t row) {
      return std::ranges::binary_search(table.rows(), row);
    };
    if (std::ranges::none_of(parsed.odd_rows, is_sample)) continue;
    columns[i].is_mixed = true;
    columns.emplace_back(std::string(columns[i].name), Feature::labels).is_mixed = true;
  }
}

void fit_columns(SampleTable& table, std::vector<InputColumn>& columns,
                 std::span<const std::int64_t> training) {
  const DataRequest& request = table.request();
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].feature == Feature::dates && !request.is_version1()) {
      columns[i].format = table.csv().format(table.csv().column(columns[i].name));
      std::ranges::move(calendar_features(table, columns[i], training),
                        std::back_inserter(columns));
    }
    InputColumn& column = columns[i];
    if (column.feature == Feature::words) {
      fit_words(table.csv(), column, training);
    } else if (column.feature == Feature::labels) {
      column.set_vocabulary(vocabulary_of(labels_of(table, column), training));
    } else if (!request.is_version1()) {
      const std::vector<double> values = amounts_of(table, column);
      const Range range = range_of(values, training);
      column.origin = column.feature <= Feature::dates ? origin_of(values, training) : 0;
      column.range = Range{range.low - column.origin, range.high - column.origin};
    }
  }
  std::ranges::stable_sort(columns, {}, [](const InputColumn& column) {
    return column.is_numeric() ? Feature::numbers : column.feature;
  });
}

void note_features(const DataRequest& request, const std::vector<InputColumn>& columns) {
  constexpr const char* kFates[] = {
      "Numbers",    "Dates", "With their time of day", "With their weekday", "With their season",
      "Categories", "Words"};
  std::map<Feature, std::string> lists;
  for (const InputColumn& column : columns) {
    if (column.is_mixed && column.feature == Feature::labels) {
      request.note(
          concat("Among the values of ", quote(column.name), ", these words are labels: ",
                 column.vocabulary.empty() ? "none in training" : listed(column.vocabulary), '.'));
      continue;
    }
    std::string& list = lists[column.feature];
    list += (list.empty() ? "" : ", ") + quote(column.name);
    if (column.feature == Feature::dates && !column.format.date_format.empty())
      list += concat(
          " (", column.format.date_format,
          column.format.date_format.find("%y") == std::string::npos ? ")" : ", from 1940 to 2039)");
    if (!column.is_numeric()) list += concat(" (", column.vocabulary.size(), ')');
  }
  for (const auto& [feature, list] : lists)
    request.note(concat(kFates[static_cast<int>(feature)], ": ", list, '.'));
}

}  // namespace cornu::detail
