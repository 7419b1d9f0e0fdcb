#include "tables/table_targets.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "tables/identifiers.h"

namespace cornu::detail {
namespace {

/// So many classes are believable however few the rows are.
constexpr std::size_t kFewClasses = 20;

/// The labels of these `rows`, which all have one, without the names that only other rows have.
Categories in_rows(const Categories& all, std::span<const std::int64_t> rows) {
  std::map<std::int32_t, std::int32_t> new_ids;
  for (const std::int64_t row : rows) new_ids[all.ids[row]];
  Categories kept;
  for (auto& [old_id, new_id] : new_ids) {
    new_id = static_cast<std::int32_t>(kept.names.size());
    kept.names.push_back(all.names[old_id]);
  }
  for (const std::int64_t row : rows) kept.ids.push_back(new_ids[all.ids[row]]);
  return kept;
}

/// Whether rounding moves these values by more than a hundredth of their range.
bool is_blurred_in_float32(std::span<const double> values, std::span<const std::int64_t> rows) {
  const auto [least, most] =
      std::ranges::minmax(rows, {}, [&](std::int64_t row) { return values[row]; });
  const double range = values[most] - values[least];
  return range > 0 && std::ranges::any_of(rows, [&](std::int64_t row) {
           return 100 * std::abs(values[row] - static_cast<float>(values[row])) > range;
         });
}

bool has_classes(SampleTable& table, std::size_t column) {
  const DataRequest& request = table.request();
  if (!request.is_new() || request.options.task) return are_classes(request, {});
  if (std::ranges::count(table.columns_named(request.options.categories), column) > 0 &&
      !request.is_version1())
    return true;
  if (std::ranges::count(table.columns_named(request.options.numbers), column) > 0) return false;
  if (table.csv().kind(column) != ColumnKind::numbers) return true;
  if (!request.is_version1() && holds_codes(table.csv(), column)) return true;
  const ParsedColumn& parsed = table.values(column, ColumnKind::numbers);
  std::vector<double> values;
  for (const std::int64_t row : table.rows()) values.push_back(parsed.values[row]);
  const bool has_few = request.options.window == 0 &&
                       are_classes(request, request.is_version1() ? parsed.values : values);
  if (has_few)
    request.note("The target has few whole numbers. --task regression takes them for amounts.");
  return has_few;
}

/// Among codes such as EU and AS, NA is one more.
bool na_is_class(const SampleTable& table, std::size_t column) {
  const DataRequest& request = table.request();
  if (request.stored.contains("classes")) {
    return std::ranges::count(*request.state.classes, "NA") > 0;
  }
  if (request.options.na_is_label) return *request.options.na_is_label;
  const auto is_code = [](const std::string& name) {
    return name.size() == 2 &&
           std::ranges::all_of(name, [](char letter) { return letter >= 'A' && letter <= 'Z'; });
  };
  const std::vector<std::string> others = table.csv().categories(column).names;
  return !request.is_version1() && std::ranges::all_of(others, is_code) && !others.empty();
}

}  // namespace

std::vector<std::size_t> find_targets(SampleTable& table) {
  const DataRequest& request = table.request();
  if (request.purpose == Purpose::predict) return {};
  const std::vector<std::string>& given = request.options.target;
  const std::vector<std::string> stored = strings_of(request.stored.get("targets"));
  if (given.empty() && stored.empty()) {
    throw ValueError(quote(request.path()), ": say which column to predict, such as with --target ",
                     quote(table.csv().names().back()), ". The columns are ",
                     listed(table.csv().names()), '.');
  }
  std::vector<std::size_t> targets = table.columns_named(given);
  for (const std::string& name : given.empty() ? stored : std::vector<std::string>()) {
    if (const auto column = table.require_column(name)) targets.push_back(*column);
  }
  for (const std::size_t column : request.is_new() ? std::vector<std::size_t>() : targets)
    table.set_format(column, stored_format(request.stored, table.csv().names()[column]));
  return targets;
}

TableTargets::TableTargets(SampleTable& table, std::vector<std::size_t> columns)
    : table_(table), columns_(std::move(columns)) {
  const DataRequest& request = table.request();
  if (columns_.size() == 1 && has_classes(table, columns_[0])) {
    labels_ = table.csv().categories(columns_[0],
                                     {request.labels_by_value(), na_is_class(table, columns_[0])});
    for (const std::string& text : labels_->notes) request.note(text);
    // A rare word among numbered classes is a mistake, unless --task says otherwise.
    if (!request.is_new() || request.options.task ||
        table.csv().kind(columns_[0]) != ColumnKind::numbers) {
      return;
    }
  } else if (columns_.size() > 1 && request.options.task == Task::classification) {
    throw ValueError("--task classification takes one --target.");
  }
  for (const std::size_t column : columns_) {
    const auto is_allowed = [](std::int64_t /*row*/) { return false; };
    amounts_.emplace_back(table.require_values(column, ColumnKind::numbers, is_allowed, "").values);
  }
}

bool TableTargets::is_complete(std::int64_t row) const {
  if (labels_) return labels_->ids[row] >= 0;
  return std::ranges::none_of(amounts_, [&](auto values) { return std::isnan(values[row]); });
}

void TableTargets::drop_incomplete_rows() const {
  const auto is_incomplete = [&](std::int64_t row) { return !is_complete(row); };
  const auto first = std::ranges::find_if(table_.rows(), is_incomplete);
  if (first == table_.rows().end()) return;
  const DataRequest& request = table_.request();
  const CsvTable& csv = table_.csv();
  const std::int64_t example = *first;
  const std::int64_t dropped = table_.drop_rows(is_incomplete);
  if (table_.rows().empty()) {
    table_.throw_problems();
    throw FileError(csv.place(example, columns_[0]), ": no row has a target.");
  }
  const std::string cell(csv.cell(example, columns_[0]));
  const bool may_be_class =
      cell == "NA" && request.is_new() && csv.kind(columns_[0]) == ColumnKind::text;
  request.note(concat("Left out ", counted(dropped, "row"), " without a target, from row ",
                      csv.row_number(example), columns_.size() == 1 ? " (" + quote(cell) + ')' : "",
                      " on.", may_be_class ? " --na label makes that a class." : ""));
}

Tensor TableTargets::encode(std::span<const std::int64_t> rows, Findings& findings) const {
  const DataRequest& request = table_.request();
  const CsvTable& csv = table_.csv();
  std::vector<std::string> names;
  names.reserve(columns_.size());
  for (const std::size_t column : columns_) names.push_back(csv.names()[column]);
  findings.decisions.set("targets", list_of(names));
  if (!labels_) {
    if (request.is_new())
      request.note("The target is a number to estimate: " + listed(names) + '.');
    for (std::size_t i = 0; request.is_new() && !request.is_version1() && i < amounts_.size();
         ++i) {
      if (!is_blurred_in_float32(amounts_[i], rows)) continue;
      throw ValueError(csv.place(rows[0], columns_[i]),
                       ": these targets differ too little for their size, since a ",
                       "model keeps about seven digits. Subtract the least of them from all.");
    }
    std::vector<float> values;
    for (const std::int64_t row : rows) {
      for (const std::span<const double> column : amounts_)
        values.push_back(static_cast<float>(column[row]));
    }
    return Tensor::copy_of(values, {std::ssize(rows), std::ssize(columns_)});
  }

  const Categories labels = in_rows(*labels_, rows);
  if (request.is_new() && labels.names.size() > kFewClasses &&
      2 * labels.names.size() > labels.ids.size()) {
    throw ValueError(csv.place(rows[0], columns_[0]), ": this target has ", labels.names.size(),
                     " labels in ", labels.ids.size(),
                     " rows, which is too few of each to learn. Check --target.");
  }
  const auto place_of = [&](std::int64_t index) { return csv.place(rows[index], columns_[0]); };
  return class_targets(request, labels, place_of, findings);
}

}  // namespace cornu::detail
