#include "samples/table_columns.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "cornu/framework/ops.h"
#include "cornu/layers/basic.h"
#include "cornu/layers/merging.h"
#include "cornu/layers/preprocessing.h"
#include "samples/identifiers.h"

namespace cornu::cli {
namespace {

/// Each label is one more input of the first layer, and the rare ones teach it little.
constexpr std::size_t kMostLabels = 200;

constexpr std::array<std::string_view, 4> kKindNames = {"empty", "numbers", "dates", "text"};

bool has_labels(const InputColumn& column) { return column.kind == ColumnKind::text; }

Tensor one_hot_columns(const Tensor& ids, std::span<const InputColumn> columns) {
  std::vector<double> starts;
  std::int64_t tokens = 0;
  for (const InputColumn& column : columns) {
    starts.push_back(static_cast<double>(tokens));
    tokens += std::ssize(column.vocabulary) + 1;
  }
  const Tensor apart = make<Rescaling>({.offset = Tensor::copy_of(starts, {std::ssize(starts)})},
                                       {.name = "category_offsets"})(ids);
  return make<CategoryEncoding>({.num_tokens = tokens})(cast(apart, DType::int32));
}

}  // namespace

std::vector<std::size_t> columns_named(const CsvTable& table, const std::string& names) {
  if (names.empty()) return {};
  if (const std::optional<std::size_t> whole = table.find(names)) return {*whole};
  std::vector<std::size_t> columns;
  for (std::size_t start = 0; start < names.size();) {
    const std::size_t end = std::min(names.find(',', start), names.size());
    columns.push_back(table.column(names.substr(start, end - start)));
    start = end + 1;
  }
  return columns;
}

std::vector<InputColumn> choose_columns(const DataRequest& request, const CsvTable& table,
                                        const std::vector<std::size_t>& targets) {
  const std::vector<std::size_t> ignored = columns_named(table, request.arguments.ignore);
  const std::vector<std::size_t> labelled = columns_named(table, request.arguments.categories);
  const std::vector<std::size_t> kept = columns_named(table, request.arguments.numbers);
  const auto identifies = request.is_version1() ? is_version1_identifier : is_identifier;
  const bool is_new = request.is_new();
  std::vector<InputColumn> columns;
  std::vector<std::string> empty;
  std::vector<std::string> identifiers;
  for (std::size_t i = 0; i < table.names().size(); ++i) {
    if (std::ranges::count(targets, i) + std::ranges::count(ignored, i) > 0) continue;
    const std::string& name = table.names()[i];
    const bool is_labelled = std::ranges::count(labelled, i) > 0;
    if (name.empty()) {
      request.note(concat("Column ", i + 1, " has no name, and was left out."));
    } else if (std::ranges::count(kept, i) > 0) {
      columns.push_back({name, ColumnKind::numbers});
    } else if (is_new && table.kind(i) == ColumnKind::empty) {
      empty.push_back(name);
    } else if (is_new && !is_labelled && identifies(table, i)) {
      identifiers.push_back(name);
    } else if (is_new && (is_labelled || table.kind(i) == ColumnKind::text)) {
      columns.push_back({name, ColumnKind::text});
    } else {
      columns.push_back({name, is_new ? table.kind(i) : ColumnKind::numbers});
    }
  }
  if (!empty.empty()) request.note("Left out for being empty: " + listed(empty) + '.');
  if (!identifiers.empty()) {
    request.note("Left out for having another value in most rows: " + listed(identifiers) +
                 ". --categories or --numbers keeps such a column.");
  }
  if (columns.empty())
    throw ValueError('"', request.arguments.path, "\": no column is left to predict from.");
  std::ranges::stable_partition(columns, std::not_fn(has_labels));
  return columns;
}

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

Config to_config(const ColumnFormat& format) {
  Config config = Config::dict({{"delimiter", std::string(1, format.delimiter)}});
  if (format.decimal) config.set("decimal", std::string(1, *format.decimal));
  if (!format.unit.value_or("").empty()) config.set("unit", *format.unit);
  if (!format.date_format.empty()) config.set("date_format", format.date_format);
  return config;
}

ColumnFormat format_from(const Config& config) {
  ColumnFormat format{.unit = config.contains("unit") ? config["unit"].string() : ""};
  if (config.contains("delimiter")) format.delimiter = config["delimiter"].string()[0];
  if (config.contains("decimal")) format.decimal = config["decimal"] == Config(",") ? ',' : '.';
  if (config.contains("date_format")) format.date_format = config["date_format"].string();
  return format;
}

Config to_config(const std::vector<InputColumn>& columns) {
  Config list = Config::list();
  for (const InputColumn& column : columns) {
    Config entry =
        Config::dict({{"name", column.name}, {"kind", kKindNames[static_cast<int>(column.kind)]}});
    if (has_labels(column)) entry.set("vocabulary", list_of(column.vocabulary));
    if (column.origin != 0) entry.set("origin", column.origin);
    list.items().push_back(std::move(entry));
  }
  return list;
}

std::vector<InputColumn> columns_from(const Config& config) {
  std::vector<InputColumn> columns;
  for (const Config& entry : config.items()) {
    const auto* const kind = std::ranges::find(kKindNames, entry["kind"].string());
    if (kind == kKindNames.end())
      throw FileError("the model's metadata have a column of an unknown kind: ", entry);
    columns.push_back({entry["name"].string(), static_cast<ColumnKind>(kind - kKindNames.begin()),
                       strings_of(entry.get("vocabulary")),
                       entry.contains("origin") ? entry["origin"].real() : 0});
  }
  return columns;
}

std::function<Tensor(const Tensor&)> preprocessing_for(const std::vector<InputColumn>& columns,
                                                       const Tensor& rows) {
  const std::int64_t numeric = std::ranges::find_if(columns, has_labels) - columns.begin();
  const std::vector<InputColumn> labelled(columns.begin() + numeric, columns.end());
  if (numeric == 0) return [=](const Tensor& x) { return one_hot_columns(x, labelled); };

  return [=, normalize =
                 normalization_for(slice_axis(rows, 1, {0, numeric}))](const Tensor& x) -> Tensor {
    const Tensor normal = normalize(labelled.empty() ? x : slice_axis(x, 1, {0, numeric}));
    Tensor filled = where(isnan(normal), 0.0, normal);  // 0 is the column's mean by now.
    if (labelled.empty()) return filled;
    return make<Concatenate>()(
        {filled, one_hot_columns(slice_axis(x, 1, {numeric, x.dim(1)}), labelled)});
  };
}

}  // namespace cornu::cli
