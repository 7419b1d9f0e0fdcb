// Samples from a CSV or TSV file.

#include <algorithm>

#include "cornu/framework/ops/indexing.h"
#include "samples/identifiers.h"
#include "samples/table_inputs.h"
#include "samples/table_rows.h"
#include "samples/table_targets.h"

namespace cornu::cli {
namespace {

void drop_totals(SampleTable& table, std::vector<std::size_t> used,
                 const std::vector<InputColumn>& inputs) {
  const DataRequest& request = table.request();
  for (const InputColumn& input : inputs) {
    if (input.kind == ColumnKind::numbers) used.push_back(table.csv().column(input.name));
  }
  std::vector<std::vector<double>> columns;
  for (const std::size_t column : used) {
    if (table.csv().kind(column) != ColumnKind::numbers) continue;
    try {
      columns.push_back(table.numbers(column, ColumnKind::numbers));
    } catch (const FileError&) {
      return;  // Reading the column in earnest says more.
    }
  }
  const std::vector<std::int64_t> totals =
      find_totals(table.csv(), columns, !request.is_version1());
  if (totals.empty()) return;
  table.drop_rows([&](std::int64_t row) { return std::ranges::binary_search(totals, row); });
  request.note(
      concat("Left out row ", table.csv().row_number(totals[0]),
             ", which holds the totals of the rows above it",
             totals.size() > 1 ? concat(", and ", totals.size() - 1, " more such.") : "."));
}

/// A model that will predict the future is validated on the latest rows.
Holdout find_holdout(const SampleTable& table) {
  const DataRequest& request = table.request();
  if (request.is_version1()) return Holdout{.is_random = true};
  if (request.arguments.keeps_order || request.arguments.validation_split == 0) return Holdout();
  for (std::size_t column = 0; column < table.csv().names().size(); ++column) {
    const ColumnKind kind = table.csv().kind(column);
    const bool is_time =
        kind == ColumnKind::numbers && is_named_as_date(table.csv().names()[column]);
    if (kind != ColumnKind::dates && !is_time) continue;
    try {
      const std::vector<double> all = table.numbers(column, kind);
      Holdout latest;
      for (const std::int64_t row : table.rows()) latest.times.push_back(all[row]);
      if (!is_in_order(latest.times)) continue;
      request.note(concat("The rows are in the order of ",
                          listed({&table.csv().names()[column], 1}),
                          ", so the latest are held out."));
      return latest;
    } catch (const FileError&) {
      continue;  // If the column is an input, reading it in earnest says more.
    }
  }
  return Holdout{.is_random = true};
}

/// How this table writes the columns that the model uses, for later tables that do not show it.
Config formats_of(const SampleTable& table, std::vector<std::size_t> used,
                  const std::vector<InputColumn>& inputs) {
  for (const InputColumn& input : inputs) {
    if (input.kind != ColumnKind::text) used.push_back(table.csv().column(input.name));
  }
  Config formats = Config::list();
  for (const std::size_t column : used) {
    formats.items().push_back(
        to_config(table.csv().format(column)).set("name", table.csv().names()[column]));
  }
  return formats;
}

/// Joins predictions to rows by a column of ids, or else by the row's number.
void add_ids(const SampleTable& table, const std::vector<InputColumn>& inputs, Samples& samples) {
  const DataRequest& request = table.request();
  std::vector<bool> is_input(table.csv().names().size());
  for (const InputColumn& input : inputs) is_input[table.csv().column(input.name)] = true;
  samples.empty_rows = table.csv().empty_rows();
  if (!samples.empty_rows.empty()) {
    request.note(
        concat(counted(std::ssize(samples.empty_rows), "empty row"), " without an answer."));
  }
  samples.id_name = "row";
  for (std::size_t column = 0; column < is_input.size(); ++column) {
    if (is_input[column] || !is_key(table.csv(), column)) continue;
    samples.id_name = table.csv().names()[column];
    samples.id_of = [csv = table.csv(), column](std::int64_t row) {
      return std::string(csv.cell(row, column));
    };
    return;
  }
}

}  // namespace

DescribedSamples read_table(const DataRequest& request) {
  SampleTable table(request);
  DataDescription description;
  description.modality = Modality::table;
  description.metadata = Config::dict({{"kind", "table"},
                                       {"imputes", request.imputes()},
                                       {"labels_by_value", request.labels_by_value()}});

  const std::vector<std::size_t> targets = find_targets(table);
  std::vector<InputColumn> columns = find_inputs(table, targets);
  if (!targets.empty()) drop_totals(table, targets, columns);
  const Tensor y = targets.empty() ? Tensor() : read_targets(table, targets, description);

  const Holdout holdout = find_holdout(table);
  const std::vector<std::int64_t> training =
      request.training_indices(std::ssize(table.rows()), holdout);
  const auto training_part = [&](const Tensor& all) {
    return gather(all, Tensor::copy_of(training, {std::ssize(training)}));
  };
  if (request.is_new()) fit_inputs(table, columns, training);
  const Tensor x = read_inputs(table, columns);
  if (request.is_new()) {
    description.preprocess = preprocessing_for(columns, training_part(x));
    if (description.class_names.empty()) describe_regression(training_part(y), description);
  }
  description.input = {x.shape().without(0), DType::float32};
  description.metadata.set("columns", to_config(columns));
  description.metadata.set("formats", formats_of(table, targets, columns));

  std::vector<std::int64_t> row_numbers = table.rows();
  for (std::int64_t& row : row_numbers) row = table.csv().row_number(row);
  Samples samples = samples_in_memory(y.defined() ? Tree{x, y} : Tree(std::vector{x}),
                                      [numbers = std::move(row_numbers)](std::int64_t index) {
                                        return concat("row ", numbers[index]);
                                      });
  samples.holdout = holdout;
  if (request.purpose == Purpose::predict) add_ids(table, columns, samples);
  return {std::move(samples), std::move(description)};
}

}  // namespace cornu::cli
