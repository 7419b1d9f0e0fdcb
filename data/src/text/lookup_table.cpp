#include "cornu/data/lookup_table.h"

#include <charconv>
#include <unordered_map>

#include "cornu/framework/internal/checks.h"
#include "cornu/framework/internal/context.h"
#include "cornu/framework/internal/key_index.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/math.h"
#include "cornu/io/bytes.h"
#include "cornu/io/error.h"

namespace cornu {
namespace {

using Options = TextTableOptions;

/// The lines without their ends, less the empty ones at the end of the file.
std::vector<std::string_view> lines_of(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) {
    throw ValueError(
        "expected UTF-8 text, but it has zero bytes. If it is UTF-16, save it as UTF-8.");
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  const char end = text.find('\n') == std::string_view::npos ? '\r' : '\n';
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find(end));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    while (line.ends_with('\r')) line.remove_suffix(1);
    lines.push_back(line);
  }
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

/// Takes the next field from `rest`. Quotes are CSV's only if they enclose a whole field, since a
/// vocabulary has quotation marks among its words.
std::string take_field(std::string_view& rest, char delimiter) {
  if (rest.starts_with('"')) {
    std::string field;
    std::size_t at = 1;
    while (at < rest.size() && (rest[at] != '"' || rest.substr(at, 2) == "\"\"")) {
      field += rest[at];
      at += rest[at] == '"' ? 2 : 1;
    }
    if (!field.empty() && at < rest.size() &&
        (at + 1 == rest.size() || rest[at + 1] == delimiter)) {
      rest.remove_prefix(at + 1);
      return field;
    }
  }
  const std::string_view field = rest.substr(0, rest.find(delimiter));
  rest.remove_prefix(field.size());
  return std::string(field);
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

/// Whether `line` holds no entry. Throws if passing over it would shift the numbers of the others.
bool is_blank_line(std::string_view line, const Options& options) {
  std::string filler = options.keep_spaces ? "" : " \t";
  if (std::min(options.key_column, options.value_column) >= 0) filler += options.delimiter;
  if (line.find_first_not_of(filler) != std::string_view::npos) return false;
  if (options.key_column != Options::line_number && options.value_column != Options::line_number) {
    return true;
  }
  throw ValueError("it is empty. Remove it, or if spaces are a word, set `keep_spaces`.");
}

std::string cell(std::string_view line, std::size_t number, int column, char delimiter) {
  if (column == Options::line_number) return detail::concat(number);
  if (column == Options::whole_line) return std::string(line);
  std::string field = take_field(line, delimiter);
  for (int found = 1; found <= column; ++found) {
    if (line.empty()) {
      throw ValueError("expected at least ", column + 1, " columns divided by ",
                       Config(std::string(1, delimiter)), ", but found ", found,
                       ". Check `delimiter`.");
    }
    line.remove_prefix(1);
    field = take_field(line, delimiter);
  }
  return field;
}

template <typename T>
T number_in(const std::string& cell) {
  std::string_view text = trimmed(cell);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T number = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (problem == std::errc() && end == text.data() + text.size()) return number;
  throw ValueError("expected a number of type ", dtype_of<T>, ", but found ", Config(cell));
}

void check(const Options& options) {
  detail::require_one_of("key_dtype", options.key_dtype, {"string", "int64"});
  detail::require_one_of("value_dtype", options.value_dtype,
                         {"string", "int64", "int32", "float32", "float64"});
  if (options.size) detail::require_positive("size", *options.size);
  for (const auto& [column, dtype] : {std::pair(options.key_column, options.key_dtype),
                                      std::pair(options.value_column, options.value_dtype)}) {
    if (column < Options::whole_line) throw ValueError("there is no column ", column);
    if (column == Options::line_number && !dtype.starts_with("int")) {
      throw TypeError("line numbers are integers, but their dtype is set to ", dtype);
    }
  }
  const Config& fallback = options.default_value;
  const bool fits = options.value_dtype == "string" ? fallback.is_string() : fallback.is_number();
  if (!fits && !fallback.is_null()) {
    throw TypeError("expected a `default_value` of ", options.value_dtype, ", found ", fallback);
  }
}

}  // namespace

/// Entry 0 of the values is the default, so a key's is one past its position.
struct LookupTable::Entries {
  void read(std::string_view text, const Options& options);
  template <typename T>
  void parse_values(const std::vector<std::size_t>& lines);
  void require(bool string_keys, bool string_values) const;
  Tensor positions(const Tensor& keys) const;
  Tensor positions(const std::vector<std::string>& keys) const;
  std::vector<std::string> strings_at(const Tensor& positions) const;

  std::string key_dtype;
  std::string value_dtype;
  std::unordered_map<std::string, std::int32_t> by_text;
  detail::KeyIndex by_number;
  std::vector<std::string> strings;
  Tensor numbers;
};

template <typename T>
void LookupTable::Entries::parse_values(const std::vector<std::size_t>& lines) {
  std::vector<T> values;
  for (const std::string& text : std::exchange(strings, {})) {
    try {
      values.push_back(number_in<T>(text));
    } catch (Error& error) {
      error.add_context(values.empty() ? "default_value"
                                       : detail::concat("line ", lines[values.size() - 1] + 1));
      throw;
    }
  }
  numbers = Tensor::copy_of(values, {std::ssize(values)});
}

void LookupTable::Entries::read(std::string_view text, const Options& options) {
  key_dtype = options.key_dtype;
  value_dtype = options.value_dtype;
  const std::vector<std::string_view> lines = lines_of(text);
  const std::size_t count = options.size.value_or(std::ssize(lines));
  if (lines.size() < std::max<std::size_t>(count, 1)) {
    throw ValueError("expected ", count == 0 ? "some" : detail::concat(count),
                     " lines, but it has ", lines.size());
  }
  const Config& fallback = options.default_value;
  strings.push_back(fallback.is_string()      ? fallback.string()
                    : fallback.is_number()    ? fallback.to_json()
                    : value_dtype == "string" ? ""
                                              : "-1");
  std::vector<std::int64_t> number_keys;
  std::vector<std::size_t> entry_lines;
  for (std::size_t number = 0; number < count; ++number) {
    try {
      if (is_blank_line(lines[number], options)) continue;
      const auto text_in = [&](int column) {
        const std::string whole = cell(lines[number], number, column, options.delimiter);
        return options.keep_spaces ? whole : std::string(trimmed(whole));
      };
      std::string key = text_in(options.key_column);
      const std::string value = text_in(options.value_column);
      if (key_dtype != "string") key = detail::concat(number_in<std::int64_t>(key));
      const auto [entry, is_new] = by_text.try_emplace(key, std::ssize(entry_lines));
      if (is_new) {
        if (key_dtype != "string") number_keys.push_back(number_in<std::int64_t>(key));
        strings.push_back(value);
        entry_lines.push_back(number);
      } else if (strings[entry->second + 1] != value) {
        throw ValueError("the key ", Config(key), " has another value in line ",
                         entry_lines[entry->second] + 1);
      }
    } catch (Error& error) {
      error.add_context(detail::concat("line ", number + 1));
      throw;
    }
  }
  by_number = detail::KeyIndex(number_keys);
  if (value_dtype == "int64") parse_values<std::int64_t>(entry_lines);
  if (value_dtype == "int32") parse_values<std::int32_t>(entry_lines);
  if (value_dtype == "float32") parse_values<float>(entry_lines);
  if (value_dtype == "float64") parse_values<double>(entry_lines);
}

void LookupTable::Entries::require(bool string_keys, bool string_values) const {
  if (string_keys == (key_dtype == "string") && string_values == (value_dtype == "string")) return;
  throw TypeError("this table maps ", key_dtype, " to ", value_dtype, ", but was asked for the ",
                  string_values ? "strings" : "numbers", " under ",
                  string_keys ? "strings" : "integers");
}

Tensor LookupTable::Entries::positions(const Tensor& keys) const {
  if (!is_integer(keys.dtype())) throw TypeError("expected integer keys, found ", keys.dtype());
  return by_number.find(keys) + 1;
}

Tensor LookupTable::Entries::positions(const std::vector<std::string>& keys) const {
  std::vector<std::int32_t> found;
  for (const std::string& key : keys) {
    const auto entry = by_text.find(key);
    found.push_back(entry == by_text.end() ? 0 : entry->second + 1);
  }
  return Tensor::copy_of(found, {std::ssize(found)});
}

std::vector<std::string> LookupTable::Entries::strings_at(const Tensor& positions) const {
  std::vector<std::string> found;
  for (const std::int32_t position : positions.values<std::int32_t>()) {
    found.push_back(strings[position]);
  }
  return found;
}

LookupTable LookupTable::from_text_file(const std::string& path, const Options& options) {
  check(options);
  const io::Bytes file = io::rethrow_as<FileError>([&] { return io::Bytes::from_file(path); });
  const detail::Frame outside_traces;
  auto entries = std::make_shared<Entries>();
  try {
    entries->read(file.text(), options);
  } catch (const ValueError& error) {
    throw FileError('"', path, "\": ", error.what());
  }
  return LookupTable(std::move(entries));
}

Tensor LookupTable::lookup(const Tensor& keys) const {
  entries_->require(false, false);
  return gather(entries_->numbers, entries_->positions(keys));
}

Tensor LookupTable::lookup(const std::vector<std::string>& keys) const {
  entries_->require(true, false);
  return gather(entries_->numbers, entries_->positions(keys));
}

std::vector<std::string> LookupTable::lookup_strings(const Tensor& keys) const {
  entries_->require(false, true);
  return entries_->strings_at(entries_->positions(keys));
}

std::vector<std::string> LookupTable::lookup_strings(const std::vector<std::string>& keys) const {
  entries_->require(true, true);
  return entries_->strings_at(entries_->positions(keys));
}

std::int64_t LookupTable::size() const { return std::ssize(entries_->by_text); }

}  // namespace cornu
