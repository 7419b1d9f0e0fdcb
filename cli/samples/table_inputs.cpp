#include "samples/table_inputs.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "cornu/data/text.h"

namespace cornu::cli {
namespace {

/// The empty cells that the model will fill in.
struct EmptyCells {
  std::int64_t count = 0;
  std::vector<std::string> columns;
};

std::string without_last_zeros(const std::string& label) {
  const bool is_decimal = std::ranges::count(label, '.') == 1 &&
                          label.find_first_not_of("-.0123456789") == std::string::npos;
  return is_decimal ? label.substr(0, label.find_last_not_of('0') + 1) : label;
}

std::vector<double> input_numbers(const SampleTable& table, std::size_t index, ColumnKind kind) {
  const DataRequest& request = table.request();
  try {
    return table.numbers(index, kind);
  } catch (FileError& error) {
    if (request.is_new()) {
      error.add_note("For the whole column, --categories reads labels and --ignore leaves it out.");
    }
    throw;
  }
}

std::vector<double> feature_values(const SampleTable& table, std::size_t index,
                                   const InputColumn& column, EmptyCells& empty) {
  std::vector<double> values = input_numbers(table, index, column.kind);
  for (double& value : values) value -= column.origin;
  const auto is_empty = [&](std::int64_t row) { return std::isnan(values[row]); };
  const auto first = std::ranges::find_if(table.rows(), is_empty);
  if (first == table.rows().end()) return values;
  if (!table.request().imputes()) {
    throw FileError(table.csv().place(*first, index),
                    ": it has no value, and this model has no layer that fills one in.");
  }
  empty.count += std::count_if(first, table.rows().end(), is_empty);
  empty.columns.push_back(column.name);
  return values;
}

std::vector<double> label_ids(const SampleTable& table, std::size_t index,
                              const InputColumn& column) {
  const DataRequest& request = table.request();
  const Categories labels = table.csv().categories(index, {request.labels_by_value()});
  for (const std::string& text : labels.notes) request.note(text);
  std::map<std::string, double> known;
  for (std::size_t i = 0; i < column.vocabulary.size(); ++i) {
    known[category_key(column.vocabulary[i])] = static_cast<double>(i + 1);
  }
  std::vector<double> renumbered;
  // A spreadsheet saves 2.50 as 2.5. That stands for a known label, unless for several.
  std::map<std::string, double> respelt;
  for (const auto& [key, id] : known) {
    const auto [entry, is_first] = respelt.emplace(without_last_zeros(key), id);
    if (!is_first) entry->second = 0;
  }
  for (const std::string& name : labels.names) {
    const auto exact = known.find(category_key(name));
    renumbered.push_back(exact != known.end() ? exact->second
                         : request.is_new()   ? 0
                                              : respelt[category_key(name)]);
  }
  std::set<std::int32_t> unknown_ids;
  for (const std::int64_t row : table.rows()) {
    const std::int32_t id = labels.ids[row];
    if (id >= 0 && renumbered[id] == 0) unknown_ids.insert(id);
  }
  std::vector<std::string> unknown;
  for (const std::int32_t id : unknown_ids) unknown.push_back(labels.names[id]);
  if (!unknown.empty()) {
    request.note(concat("In ", listed({&column.name, 1}), ", these ",
                        request.is_new() ? "rare or held-out" : "unknown",
                        " labels count as empty: ", listed(unknown), '.'));
  }
  std::vector<double> ids;
  ids.reserve(labels.ids.size());
  for (const std::int32_t id : labels.ids) ids.push_back(id < 0 ? 0 : renumbered[id]);
  return ids;
}

}  // namespace

std::vector<InputColumn> find_inputs(const SampleTable& table,
                                     const std::vector<std::size_t>& targets) {
  const DataRequest& request = table.request();
  if (request.was_made_for("table")) {
    std::vector<InputColumn> columns = columns_from(request.stored["columns"]);
    const std::vector<std::size_t> ignored = columns_named(table.csv(), request.arguments.ignore);
    for (const InputColumn& column : columns) {
      const std::size_t index = table.csv().column(column.name);
      if (std::ranges::count(targets, index) + std::ranges::count(ignored, index) == 0) continue;
      throw ValueError(listed({&column.name, 1}),
                       " is an input of this model, so it can be neither a target nor ignored.");
    }
    return columns;
  }
  std::vector<InputColumn> columns = choose_columns(request, table.csv(), targets);
  const Tree inputs = request.inputs();
  const Shape given = {Shape::unknown, std::ssize(columns)};
  if (inputs.is_none() || (inputs.is_tensor() && inputs.tensor().shape().is_compatible_with(given)))
    return columns;
  throw ShapeError('"', request.arguments.path, "\": the model takes ", describe(inputs),
                   ", but the table has ", counted(std::ssize(columns), "column"),
                   " to predict from. --ignore leaves columns out.");
}

void fit_inputs(const SampleTable& table, std::vector<InputColumn>& columns,
                std::span<const std::int64_t> training) {
  const DataRequest& request = table.request();
  std::vector<std::int64_t> rows;
  for (const std::int64_t index : training) rows.push_back(table.rows()[index]);
  if (request.is_version1()) {
    rows.resize(table.csv().size());
    std::iota(rows.begin(), rows.end(), 0);
  }
  for (InputColumn& column : columns) {
    const std::size_t index = table.csv().column(column.name);
    if (column.kind == ColumnKind::text) {
      column.vocabulary =
          vocabulary_of(table.csv().categories(index, {request.labels_by_value()}), rows);
    } else if (!request.is_version1()) {
      column.origin = origin_of(input_numbers(table, index, column.kind), rows);
    }
  }
}

Tensor read_inputs(const SampleTable& table, const std::vector<InputColumn>& columns) {
  const DataRequest& request = table.request();
  EmptyCells empty;
  Tensor x = table.matrix(columns.size(), [&](std::size_t i) {
    const std::size_t index = table.csv().column(columns[i].name);
    return columns[i].kind == ColumnKind::text ? label_ids(table, index, columns[i])
                                               : feature_values(table, index, columns[i], empty);
  });
  std::map<ColumnKind, std::vector<std::string>> names;
  for (const InputColumn& column : columns) names[column.kind].push_back(column.name);
  std::string line = counted(std::ssize(table.rows()), "row") + '.';
  const auto mention = [&](const std::string& what, const std::vector<std::string>& which) {
    if (!which.empty()) line += concat(' ', what, ": ", listed(which), '.');
  };
  if (request.is_new()) {
    mention("Normalized", names[ColumnKind::numbers]);
    mention("Dates, as days", names[ColumnKind::dates]);
    mention("Categories", names[ColumnKind::text]);
  }
  mention(concat("Filled ", counted(empty.count, "empty cell"), " with the column's mean"),
          empty.columns);
  if (request.is_new() || empty.count > 0) request.note(line);
  return x;
}

}  // namespace cornu::cli
