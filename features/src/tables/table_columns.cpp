#include "tables/table_columns.h"

#include <algorithm>
#include <array>
#include <map>

#include "cornu/data/text.h"
#include "cornu/framework/error.h"
#include "messages.h"

namespace cornu::detail {
namespace {

/// In the order of `Feature`.
constexpr std::array<std::string_view, 7> kFeatureNames = {"numbers", "dates", "hour", "weekday",
                                                           "season",  "text",  "words"};
constexpr std::int64_t kWidestFeature = 10'000;

ColumnFormat format_from(const Config& entry, const Config& decisions) {
  const auto text = [&](const char* key) { return entry.contains(key) ? entry[key].string() : ""; };
  ColumnFormat format = {.date_format = text("date_format"),
                         .unit = text("unit"),
                         .whole_seconds = decisions.get("version") == Config(1)};
  if (entry.contains("delimiter")) format.delimiter = text("delimiter")[0];
  if (entry.contains("decimal")) format.decimal = text("decimal") == "," ? ',' : '.';
  return format;
}

std::span<const Config> formats_in(const Config& decisions) {
  if (!decisions.contains("formats")) return {};
  return decisions["formats"].items();
}

}  // namespace

Range Range::widened() const {
  const double margin = (high - low) / 10;
  return {low - margin, high + margin};
}

InputColumn::InputColumn(std::string column, Feature made)
    : name(std::move(column)), folded_name(fold_text(name)), feature(made) {}

void InputColumn::set_vocabulary(std::vector<std::string> entries) {
  vocabulary = std::move(entries);
  for (std::int32_t id = 0; const std::string& entry : vocabulary)
    ids[feature == Feature::labels ? category_key(entry) : entry] = ++id;
}

Config to_config(const ColumnFormat& format) {
  Config config = Config::dict({{"delimiter", std::string(1, format.delimiter)}});
  if (format.decimal) config.set("decimal", std::string(1, *format.decimal));
  if (!format.unit.value_or("").empty()) config.set("unit", *format.unit);
  if (!format.date_format.empty()) config.set("date_format", format.date_format);
  return config;
}

ColumnFormat stored_format(const Config& decisions, const std::string& name) {
  for (const Config& entry : formats_in(decisions)) {
    if (fold_text(entry["name"].string()) == fold_text(name)) return format_from(entry, decisions);
  }
  return format_from({}, decisions);
}

Config to_config(const std::vector<InputColumn>& columns) {
  Config list = Config::list();
  for (const InputColumn& column : columns) {
    Config entry = Config::dict(
        {{"name", column.name}, {"kind", kFeatureNames[static_cast<int>(column.feature)]}});
    if (column.is_mixed) entry.set("mixed", true);
    if (column.feature == Feature::words) entry.set("length", column.width);
    if (!column.is_numeric()) entry.set("vocabulary", list_of(column.vocabulary));
    if (column.origin != 0) entry.set("origin", column.origin);
    if (column.range) entry.set("range", Config::list({column.range->low, column.range->high}));
    list.items().push_back(std::move(entry));
  }
  return list;
}

std::vector<InputColumn> columns_from(const Config& decisions) {
  std::map<std::string, Config> formats;
  for (const Config& entry : formats_in(decisions)) formats[entry["name"].string()] = entry;
  std::vector<InputColumn> columns;
  for (const Config& entry : decisions["columns"].items()) {
    const auto* const kind = std::ranges::find(kFeatureNames, entry["kind"].string());
    if (kind == kFeatureNames.end())
      throw FileError("the model's metadata have a column of an unknown kind: ", entry);
    InputColumn& column = columns.emplace_back(entry["name"].string(),
                                               static_cast<Feature>(kind - kFeatureNames.begin()));
    column.is_mixed = entry.get("mixed") == Config(true);
    if (column.feature == Feature::words) column.width = entry["length"].integer();
    if (column.width < 1 || column.width > kWidestFeature)
      throw FileError("the model's metadata give a column the length ", column.width, '.');
    column.format = format_from(formats[column.name], decisions);
    if (entry.contains("origin")) column.origin = entry["origin"].real();
    if (const Config* const range = entry.find("range"))
      column.range = Range{(*range)[0].real(), (*range)[1].real()};
    column.set_vocabulary(strings_of(entry.get("vocabulary")));
  }
  return columns;
}

}  // namespace cornu::detail
