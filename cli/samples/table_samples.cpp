// Samples from a CSV or TSV file.

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "cornu/data/text.h"
#include "cornu/framework/ops/indexing.h"
#include "samples/data_request.h"
#include "samples/identifiers.h"
#include "samples/table_columns.h"
#include "samples/table_rows.h"

namespace cornu::cli {
namespace {

/// The square of anything larger, which normalization needs, is beyond float32.
constexpr double kLargestValue = 1e18;
/// So many classes are believable however few the rows are.
constexpr std::size_t kFewClasses = 20;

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

std::string without_last_zeros(const std::string& label) {
  const bool is_decimal = std::ranges::count(label, '.') == 1 &&
                          label.find_first_not_of("-.0123456789") == std::string::npos;
  return is_decimal ? label.substr(0, label.find_last_not_of('0') + 1) : label;
}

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

class TableReader {
 public:
  explicit TableReader(const DataRequest& request)
      : request_(request), table_(open_table(request)) {
    if (const Config* formats = request.stored.find("formats")) {
      for (const Config& format : formats->items()) {
        formats_[fold_text(format["name"].string())] = format_from(format);
      }
    }
    description_.modality = Modality::table;
    description_.metadata = Config::dict(
        {{"kind", "table"}, {"imputes", imputes()}, {"labels_by_value", labels_by_value()}});
  }

  DescribedSamples read() {
    const std::vector<std::size_t> targets = find_targets();
    std::vector<InputColumn> columns = find_columns(targets);
    for (std::int64_t row = 0; row < table_.size(); ++row) rows_.push_back(row);
    if (!targets.empty()) drop_totals(targets, columns);
    const Tensor y = targets.empty() ? Tensor() : read_targets(targets);

    const Holdout holdout = find_holdout();
    const std::vector<std::int64_t> training =
        request_.training_indices(std::ssize(rows_), holdout);
    const auto training_part = [&](const Tensor& all) {
      return gather(all, Tensor::copy_of(training, {std::ssize(training)}));
    };
    if (is_new()) fit_columns(columns, training);
    const Tensor x = read_inputs(columns);
    if (is_new()) description_.preprocess = preprocessing_for(columns, training_part(x));
    if (is_new() && description_.class_names.empty())
      describe_regression(training_part(y), description_);
    description_.input = {x.shape().without(0), DType::float32};
    description_.metadata.set("columns", to_config(columns));
    description_.metadata.set("formats", formats_of(targets, columns));

    for (std::int64_t& row : rows_) row = table_.row_number(row);
    Samples samples = samples_in_memory(y.defined() ? Tree{x, y} : Tree(std::vector{x}),
                                        [numbers = std::move(rows_)](std::int64_t index) {
                                          return concat("row ", numbers[index]);
                                        });
    samples.holdout = holdout;
    if (request_.purpose == Purpose::predict) add_ids(columns, samples);
    return {std::move(samples), std::move(description_)};
  }

 private:
  bool is_new() const { return request_.model == nullptr; }
  bool imputes() const { return is_new() || request_.stored.get("imputes") == Config(true); }

  bool is_version1() const { return request_.arguments.resumes_version1; }

  /// Whether 007 and 7 are one label: for a model that numbers its classes itself, or of version 1.
  bool labels_by_value() const {
    return is_new() ? is_version1() : request_.stored.get("labels_by_value") != Config(false);
  }

  std::vector<std::size_t> find_targets() const {
    if (request_.purpose == Purpose::predict) return {};
    std::vector<std::size_t> targets = columns_named(table_, request_.arguments.target);
    if (!targets.empty()) return targets;
    for (const std::string& name : strings_of(request_.stored.get("targets")))
      targets.push_back(table_.column(name));
    if (!targets.empty()) return targets;
    throw ValueError(
        '"', request_.arguments.path, "\": say which column to predict, such as with --target ",
        listed({&table_.names().back(), 1}), ". The columns are ", listed(table_.names()), '.');
  }

  std::vector<InputColumn> find_columns(const std::vector<std::size_t>& targets) const {
    if (request_.was_made_for("table")) {
      std::vector<InputColumn> columns = columns_from(request_.stored["columns"]);
      const std::vector<std::size_t> ignored = columns_named(table_, request_.arguments.ignore);
      for (const InputColumn& column : columns) {
        const std::size_t index = table_.column(column.name);
        if (std::ranges::count(targets, index) + std::ranges::count(ignored, index) == 0) continue;
        throw ValueError(listed({&column.name, 1}),
                         " is an input of this model, so it can be neither a target nor ignored.");
      }
      return columns;
    }
    std::vector<InputColumn> columns = choose_columns(request_, table_, targets);
    const Tree inputs = request_.inputs();
    const Shape given = {Shape::unknown, std::ssize(columns)};
    if (inputs.is_none() ||
        (inputs.is_tensor() && inputs.tensor().shape().is_compatible_with(given)))
      return columns;
    throw ShapeError('"', request_.arguments.path, "\": the model takes ", describe(inputs),
                     ", but the table has ", counted(std::ssize(columns), "column"),
                     " to predict from. --ignore leaves columns out.");
  }

  void drop_totals(std::vector<std::size_t> used, const std::vector<InputColumn>& inputs) {
    for (const InputColumn& input : inputs) {
      if (input.kind == ColumnKind::numbers) used.push_back(table_.column(input.name));
    }
    std::vector<std::vector<double>> columns;
    for (const std::size_t column : used) {
      if (table_.kind(column) != ColumnKind::numbers) continue;
      try {
        columns.push_back(numbers_in(column, ColumnKind::numbers));
      } catch (const FileError&) {
        return;  // Reading the column in earnest says more.
      }
    }
    const std::vector<std::int64_t> totals = find_totals(table_, columns, !is_version1());
    if (totals.empty()) return;
    std::erase_if(rows_, [&](std::int64_t row) { return std::ranges::binary_search(totals, row); });
    request_.note(
        concat("Left out row ", table_.row_number(totals[0]),
               ", which holds the totals of the rows above it",
               totals.size() > 1 ? concat(", and ", totals.size() - 1, " more such.") : "."));
  }

  /// A model that will predict the future is validated on the latest rows.
  Holdout find_holdout() const {
    if (is_version1()) return Holdout{.is_random = true};
    if (request_.arguments.keeps_order || request_.arguments.validation_split == 0)
      return Holdout();
    for (std::size_t column = 0; column < table_.names().size(); ++column) {
      const ColumnKind kind = table_.kind(column);
      const bool is_time = kind == ColumnKind::numbers && is_named_as_date(table_.names()[column]);
      if (kind != ColumnKind::dates && !is_time) continue;
      try {
        const std::vector<double> all = numbers_in(column, kind);
        Holdout latest;
        for (const std::int64_t row : rows_) latest.times.push_back(all[row]);
        if (!is_in_order(latest.times)) continue;
        request_.note(concat("The rows are in the order of ", listed({&table_.names()[column], 1}),
                             ", so the latest are held out."));
        return latest;
      } catch (const FileError&) {
        continue;  // If the column is an input, reading it in earnest says more.
      }
    }
    return Holdout{.is_random = true};
  }

  /// Takes vocabularies and origins from the samples at the `training` indices.
  void fit_columns(std::vector<InputColumn>& columns,
                   std::span<const std::int64_t> training) const {
    std::vector<std::int64_t> rows;
    for (const std::int64_t index : training) rows.push_back(rows_[index]);
    if (is_version1()) {
      rows.resize(table_.size());
      std::iota(rows.begin(), rows.end(), 0);
    }
    for (InputColumn& column : columns) {
      const std::size_t index = table_.column(column.name);
      if (column.kind == ColumnKind::text) {
        column.vocabulary = vocabulary_of(table_.categories(index, {labels_by_value()}), rows);
      } else if (!is_version1()) {
        column.origin = origin_of(input_numbers(index, column.kind), rows);
      }
    }
  }

  /// How this table writes the columns that the model uses, for later tables that do not show it.
  Config formats_of(std::vector<std::size_t> used, const std::vector<InputColumn>& inputs) const {
    for (const InputColumn& input : inputs) {
      if (input.kind != ColumnKind::text) used.push_back(table_.column(input.name));
    }
    Config formats = Config::list();
    for (const std::size_t column : used) {
      formats.items().push_back(
          to_config(table_.format(column)).set("name", table_.names()[column]));
    }
    return formats;
  }

  /// Joins predictions to rows by a column of ids, or else by the row's number.
  void add_ids(const std::vector<InputColumn>& inputs, Samples& samples) const {
    std::vector<bool> is_input(table_.names().size());
    for (const InputColumn& input : inputs) is_input[table_.column(input.name)] = true;
    samples.empty_rows = table_.empty_rows();
    if (!samples.empty_rows.empty()) {
      request_.note(
          concat(counted(std::ssize(samples.empty_rows), "empty row"), " without an answer."));
    }
    samples.id_name = "row";
    for (std::size_t column = 0; column < is_input.size(); ++column) {
      if (is_input[column] || !is_key(table_, column)) continue;
      samples.id_name = table_.names()[column];
      samples.id_of = [table = table_, column](std::int64_t row) {
        return std::string(table.cell(row, column));
      };
      return;
    }
  }

  std::vector<double> numbers_in(std::size_t column, ColumnKind kind) const {
    const auto found = formats_.find(fold_text(table_.names()[column]));
    ColumnFormat earlier = found != formats_.end() ? found->second : ColumnFormat();
    if (!is_new() && !earlier.unit) earlier.unit = "";
    earlier.whole_seconds = is_new() ? is_version1() : request_.stored.get("version") == Config(1);
    std::vector<double> values =
        kind == ColumnKind::dates ? table_.days(column, earlier) : table_.numbers(column, earlier);
    const auto huge =
        std::ranges::find_if(values, [](double value) { return std::abs(value) > kLargestValue; });
    if (huge == values.end()) return values;
    throw FileError(table_.place(huge - values.begin(), column), ": ", *huge,
                    " is too large to learn from. Correct the cell, or empty it.");
  }

  Tensor read_targets(const std::vector<std::size_t>& targets) {
    std::vector<std::string> names;
    names.reserve(targets.size());
    for (const std::size_t column : targets) names.push_back(table_.names()[column]);
    description_.metadata.set("targets", list_of(names));
    if (targets.size() == 1 && has_classes(targets[0])) return read_classes(targets[0]);
    if (request_.arguments.task == "classification")
      throw ValueError("--task classification takes one --target.");

    std::vector<std::vector<double>> columns;
    for (const std::size_t column : targets) {
      const std::vector<double>& values =
          columns.emplace_back(numbers_in(column, ColumnKind::numbers));
      drop_rows(column, [&](std::int64_t row) { return std::isnan(values[row]); });
    }
    Tensor y = matrix_of(columns.size(), [&](std::size_t i) { return columns[i]; });
    if (is_new()) request_.note("The target is a number to estimate: " + listed(names) + '.');
    return y;
  }

  bool has_classes(std::size_t column) const {
    const bool is_open = is_new() && request_.arguments.task.empty();
    if (!is_open) return are_classes(request_, {});
    if (table_.kind(column) != ColumnKind::numbers) return true;
    const bool has_few = are_classes(request_, numbers_in(column, ColumnKind::numbers));
    if (has_few)
      request_.note("The target has few whole numbers. --task regression takes them for amounts.");
    return has_few;
  }

  /// Among codes such as EU and AS, NA is one more.
  bool na_is_class(std::size_t column) const {
    if (request_.stored.contains("classes")) {
      return std::ranges::count(strings_of(request_.stored["classes"]), "NA") > 0;
    }
    if (!request_.arguments.na.empty()) return request_.arguments.na == "label";
    const auto is_code = [](const std::string& name) {
      return name.size() == 2 &&
             std::ranges::all_of(name, [](char letter) { return letter >= 'A' && letter <= 'Z'; });
    };
    const std::vector<std::string> others = table_.categories(column).names;
    return !is_version1() && std::ranges::all_of(others, is_code) && !others.empty();
  }

  Tensor read_classes(std::size_t column) {
    Categories labels = table_.categories(column, {labels_by_value(), na_is_class(column)});
    for (const std::string& text : labels.notes) request_.note(text);
    drop_rows(column, [&](std::int64_t row) { return labels.ids[row] < 0; });
    labels = in_rows(labels, rows_);
    if (is_new() && labels.names.size() > kFewClasses &&
        2 * labels.names.size() > labels.ids.size()) {
      throw ValueError(table_.place(rows_[0], column), ": this target has ", labels.names.size(),
                       " labels in ", labels.ids.size(),
                       " rows, which is too few of each to learn. Check --target.");
    }
    return class_targets(
        request_, labels, [&](std::int64_t index) { return table_.place(rows_[index], column); },
        description_);
  }

  void drop_rows(std::size_t target, FunctionRef<bool(std::int64_t)> lacks_target) {
    const auto first = std::ranges::find_if(rows_, lacks_target);
    if (first == rows_.end()) return;
    const std::int64_t example = *first;
    const auto dropped = static_cast<std::int64_t>(std::erase_if(rows_, lacks_target));
    if (rows_.empty()) throw FileError(table_.place(example, target), ": no row has a target.");
    const std::string cell(table_.cell(example, target));
    request_.note(concat("Left out ", counted(dropped, "row"), " without a target, from row ",
                         table_.row_number(example), " (", listed({&cell, 1}), ") on.",
                         cell == "NA" && is_new() && table_.kind(target) == ColumnKind::text
                             ? " --na label makes that a class."
                             : ""));
  }

  Tensor read_inputs(const std::vector<InputColumn>& columns) {
    Tensor x = matrix_of(columns.size(), [&](std::size_t i) {
      const std::size_t index = table_.column(columns[i].name);
      return columns[i].kind == ColumnKind::text ? label_ids(index, columns[i])
                                                 : feature_values(index, columns[i]);
    });
    std::map<ColumnKind, std::vector<std::string>> names;
    for (const InputColumn& column : columns) names[column.kind].push_back(column.name);
    std::string line = counted(std::ssize(rows_), "row") + '.';
    const auto mention = [&](const std::string& what, const std::vector<std::string>& which) {
      if (!which.empty()) line += concat(' ', what, ": ", listed(which), '.');
    };
    if (is_new()) {
      mention("Normalized", names[ColumnKind::numbers]);
      mention("Dates, as days", names[ColumnKind::dates]);
      mention("Categories", names[ColumnKind::text]);
    }
    mention(concat("Filled ", counted(filled_cells_, "empty cell"), " with the column's mean"),
            filled_columns_);
    if (is_new() || filled_cells_ > 0) request_.note(line);
    return x;
  }

  std::vector<double> input_numbers(std::size_t index, ColumnKind kind) const {
    try {
      return numbers_in(index, kind);
    } catch (FileError& error) {
      if (is_new()) {
        error.add_note(
            "For the whole column, --categories reads labels and --ignore leaves it out.");
      }
      throw;
    }
  }

  std::vector<double> feature_values(std::size_t index, const InputColumn& column) {
    std::vector<double> values = input_numbers(index, column.kind);
    for (double& value : values) value -= column.origin;
    const auto is_empty = [&](std::int64_t row) { return std::isnan(values[row]); };
    const auto first = std::ranges::find_if(rows_, is_empty);
    if (first == rows_.end()) return values;
    if (!imputes()) {
      throw FileError(table_.place(*first, index),
                      ": it has no value, and this model has no layer that fills one in.");
    }
    filled_cells_ += std::count_if(first, rows_.end(), is_empty);
    filled_columns_.push_back(column.name);
    return values;
  }

  std::vector<double> label_ids(std::size_t index, const InputColumn& column) const {
    const Categories labels = table_.categories(index, {labels_by_value()});
    for (const std::string& text : labels.notes) request_.note(text);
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
                           : is_new()           ? 0
                                                : respelt[category_key(name)]);
    }
    std::set<std::int32_t> unknown_ids;
    for (const std::int64_t row : rows_) {
      const std::int32_t id = labels.ids[row];
      if (id >= 0 && renumbered[id] == 0) unknown_ids.insert(id);
    }
    std::vector<std::string> unknown;
    for (const std::int32_t id : unknown_ids) unknown.push_back(labels.names[id]);
    if (!unknown.empty()) {
      request_.note(concat("In ", listed({&column.name, 1}), ", these ",
                           is_new() ? "rare or held-out" : "unknown",
                           " labels count as empty: ", listed(unknown), '.'));
    }
    std::vector<double> ids;
    ids.reserve(labels.ids.size());
    for (const std::int32_t id : labels.ids) ids.push_back(id < 0 ? 0 : renumbered[id]);
    return ids;
  }

  /// The kept rows of `count` columns, of which only one is in memory twice at a time.
  Tensor matrix_of(std::size_t count, FunctionRef<std::vector<double>(std::size_t)> column) const {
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

  const DataRequest& request_;
  CsvTable table_;
  std::map<std::string, ColumnFormat> formats_;  // The stored ones, by folded name.
  DataDescription description_;
  std::vector<std::int64_t> rows_;  // Those that are kept.
  std::int64_t filled_cells_ = 0;
  std::vector<std::string> filled_columns_;
};

}  // namespace

DescribedSamples read_table(const DataRequest& request) { return TableReader(request).read(); }

}  // namespace cornu::cli
