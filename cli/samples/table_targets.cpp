#include "samples/table_targets.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "samples/table_columns.h"

namespace cornu::cli {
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

void drop_unlabelled(SampleTable& table, std::size_t target,
                     FunctionRef<bool(std::int64_t)> lacks_target) {
  const DataRequest& request = table.request();
  const auto first = std::ranges::find_if(table.rows(), lacks_target);
  if (first == table.rows().end()) return;
  const std::int64_t example = *first;
  const std::int64_t dropped = table.drop_rows(lacks_target);
  if (table.rows().empty())
    throw FileError(table.csv().place(example, target), ": no row has a target.");
  const std::string cell(table.csv().cell(example, target));
  request.note(
      concat("Left out ", counted(dropped, "row"), " without a target, from row ",
             table.csv().row_number(example), " (", listed({&cell, 1}), ") on.",
             cell == "NA" && request.is_new() && table.csv().kind(target) == ColumnKind::text
                 ? " --na label makes that a class."
                 : ""));
}

bool has_classes(const SampleTable& table, std::size_t column) {
  const DataRequest& request = table.request();
  const bool is_open = request.is_new() && request.arguments.task.empty();
  if (!is_open) return are_classes(request, {});
  if (table.csv().kind(column) != ColumnKind::numbers) return true;
  const bool has_few = are_classes(request, table.numbers(column, ColumnKind::numbers));
  if (has_few)
    request.note("The target has few whole numbers. --task regression takes them for amounts.");
  return has_few;
}

/// Among codes such as EU and AS, NA is one more.
bool na_is_class(const SampleTable& table, std::size_t column) {
  const DataRequest& request = table.request();
  if (request.stored.contains("classes")) {
    return std::ranges::count(strings_of(request.stored["classes"]), "NA") > 0;
  }
  if (!request.arguments.na.empty()) return request.arguments.na == "label";
  const auto is_code = [](const std::string& name) {
    return name.size() == 2 &&
           std::ranges::all_of(name, [](char letter) { return letter >= 'A' && letter <= 'Z'; });
  };
  const std::vector<std::string> others = table.csv().categories(column).names;
  return !request.is_version1() && std::ranges::all_of(others, is_code) && !others.empty();
}

Tensor read_classes(SampleTable& table, std::size_t column, DataDescription& description) {
  const DataRequest& request = table.request();
  Categories labels =
      table.csv().categories(column, {request.labels_by_value(), na_is_class(table, column)});
  for (const std::string& text : labels.notes) request.note(text);
  drop_unlabelled(table, column, [&](std::int64_t row) { return labels.ids[row] < 0; });
  labels = in_rows(labels, table.rows());
  if (request.is_new() && labels.names.size() > kFewClasses &&
      2 * labels.names.size() > labels.ids.size()) {
    throw ValueError(table.csv().place(table.rows()[0], column), ": this target has ",
                     labels.names.size(), " labels in ", labels.ids.size(),
                     " rows, which is too few of each to learn. Check --target.");
  }
  return class_targets(
      request, labels,
      [&](std::int64_t index) { return table.csv().place(table.rows()[index], column); },
      description);
}

}  // namespace

std::vector<std::size_t> find_targets(const SampleTable& table) {
  const DataRequest& request = table.request();
  if (request.purpose == Purpose::predict) return {};
  std::vector<std::size_t> targets = columns_named(table.csv(), request.arguments.target);
  if (!targets.empty()) return targets;
  for (const std::string& name : strings_of(request.stored.get("targets")))
    targets.push_back(table.csv().column(name));
  if (!targets.empty()) return targets;
  throw ValueError('"', request.arguments.path,
                   "\": say which column to predict, such as with --target ",
                   listed({&table.csv().names().back(), 1}), ". The columns are ",
                   listed(table.csv().names()), '.');
}

Tensor read_targets(SampleTable& table, const std::vector<std::size_t>& targets,
                    DataDescription& description) {
  const DataRequest& request = table.request();
  std::vector<std::string> names;
  names.reserve(targets.size());
  for (const std::size_t column : targets) names.push_back(table.csv().names()[column]);
  description.metadata.set("targets", list_of(names));
  if (targets.size() == 1 && has_classes(table, targets[0]))
    return read_classes(table, targets[0], description);
  if (request.arguments.task == "classification")
    throw ValueError("--task classification takes one --target.");

  std::vector<std::vector<double>> columns;
  for (const std::size_t column : targets) {
    const std::vector<double>& values =
        columns.emplace_back(table.numbers(column, ColumnKind::numbers));
    drop_unlabelled(table, column, [&](std::int64_t row) { return std::isnan(values[row]); });
  }
  Tensor y = table.matrix(columns.size(), [&](std::size_t i) { return columns[i]; });
  if (request.is_new()) request.note("The target is a number to estimate: " + listed(names) + '.');
  return y;
}

}  // namespace cornu::cli
