#include "csv/workbook.h"

#include <date/date.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <pugixml.hpp>
#include <vector>

#include "cornu/data/text.h"
#include "cornu/framework/support/text.h"
#include "cornu/io/error.h"
#include "cornu/io/zip.h"
#include "csv/cell_values.h"
#include "text/unicode.h"

namespace cornu::detail {
namespace {

// Excel's own limits.
constexpr std::size_t kSheetColumns = 16'384;
constexpr std::size_t kSheetRows = 1'048'576;
constexpr double kLastSerialDay = 2'958'465;
/// A few cells far apart, or many that share one long string, would otherwise fill the memory.
constexpr std::size_t kLargestSheet = std::size_t{1} << 30;

/// What a cell's number format makes of its number.
enum class NumberStyle : std::uint8_t { plain, percent, date, time };

NumberStyle style_of_code(std::string_view code) {
  std::string fields;  // Without literal text, colours and locales.
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (code[i] == '"' || code[i] == '[') {
      i = std::min(code.find(code[i] == '"' ? '"' : ']', i + 1), code.size());
    } else if (code[i] == '\\' || code[i] == '_') {
      ++i;
    } else {
      fields += code[i];
    }
  }
  const auto has = [&](const char* letters) {
    return fields.find_first_of(letters) != fields.npos;
  };
  if (code.find("[h") != code.npos) return NumberStyle::plain;  // A duration, in days.
  if (has("yYdD")) return NumberStyle::date;
  if (has("hH")) return NumberStyle::time;
  return has("%") ? NumberStyle::percent : NumberStyle::plain;
}

NumberStyle built_in_style(int id) {
  if (id == 9 || id == 10) return NumberStyle::percent;
  if (id >= 18 && id <= 21) return NumberStyle::time;
  const bool is_date = (id >= 14 && id <= 22) || (id >= 27 && id <= 36) || (id >= 50 && id <= 58);
  return is_date ? NumberStyle::date : NumberStyle::plain;
}

/// Some programs give every element a namespace prefix.
void drop_prefixes(pugi::xml_document& document) {
  struct Walker : pugi::xml_tree_walker {
    bool for_each(pugi::xml_node& node) override {
      const std::string_view name = node.name();
      const std::size_t colon = name.find(':');
      if (colon != name.npos) node.set_name(std::string(name.substr(colon + 1)).c_str());
      return true;
    }
  } walker;
  document.traverse(walker);
}

/// A string that may come in runs of several fonts.
std::string rich_text(pugi::xml_node node) {
  std::string text = node.child_value("t");
  for (const pugi::xml_node run : node.children("r")) text += run.child_value("t");
  // XML cannot hold control characters, so a carriage return stands as _x000D_.
  for (std::size_t at = 0; (at = text.find("_x00", at)) != std::string::npos; ++at) {
    signed char code = 0;
    if (at + 7 > text.size() || text[at + 6] != '_') continue;
    const auto [end, error] = std::from_chars(&text[at + 4], &text[at + 6], code, 16);
    if (error == std::errc() && end == &text[at + 6] && code >= 0) text.replace(at, 7, 1, code);
  }
  return text;
}

/// 2 for "C7".
std::size_t column_of(std::string_view reference) {
  std::size_t number = 0;
  for (const char letter : reference.substr(0, 4)) {
    if (letter >= 'A' && letter <= 'Z') number = 26 * number + (letter - 'A' + 1);
  }
  return number - 1;
}

class Workbook {
 public:
  explicit Workbook(const io::Bytes& file) : file_(file.name()), zip_(file) {
    if (!zip_.contains("xl/workbook.xml")) {
      throw io::Error(file_, "this archive is no .xlsx workbook. Save the table as CSV or .xlsx.");
    }
    const pugi::xml_document book = part("xl/workbook.xml");
    const pugi::xml_document links = part("xl/_rels/workbook.xml.rels");
    counts_from_1904_ = book.first_child().child("workbookPr").attribute("date1904").as_bool();
    for (const pugi::xml_node sheet : book.first_child().child("sheets").children("sheet")) {
      const std::string target = links.first_child()
                                     .find_child_by_attribute("Id", sheet.attribute("r:id").value())
                                     .attribute("Target")
                                     .value();
      sheets_.push_back(
          {sheet.attribute("name").value(),
           target.starts_with('/') ? target.substr(1) : "xl/" + target,
           std::string_view(sheet.attribute("state").as_string("visible")) == "visible"});
    }
    if (zip_.contains("xl/sharedStrings.xml")) {
      const pugi::xml_document strings = part("xl/sharedStrings.xml");
      for (const pugi::xml_node item : strings.first_child().children("si"))
        strings_.push_back(rich_text(item));
    }
    if (zip_.contains("xl/styles.xml")) read_styles(part("xl/styles.xml").first_child());
  }

  Sheet sheet(const std::string& name) const {
    const bool is_alone = std::ranges::count(sheets_, true, &Entry::is_visible) == 1;
    std::string names;
    for (const Entry& entry : sheets_) {
      names += (names.empty() ? "" : ", ") + in_quotes(entry.name);
      if (name.empty() ? !entry.is_visible : fold_text(entry.name) != fold_text(name)) continue;
      std::string csv = as_csv(part(entry.path).first_child().child("sheetData"));
      if (!csv.empty() || !name.empty()) return {entry.name, std::move(csv), is_alone};
    }
    throw io::Error(file_, name.empty() ? "no sheet has any cells."
                                        : concat("there is no sheet ", in_quotes(name),
                                                 ". The sheets are ", names, '.'));
  }

 private:
  struct Entry {
    std::string name;
    std::string path;
    bool is_visible = true;
  };

  pugi::xml_document part(const std::string& path) const {
    const io::Bytes bytes = zip_.read(path, kLargestSheet);
    pugi::xml_document document;
    const pugi::xml_parse_result result = document.load_buffer(
        bytes.data(), bytes.size(), pugi::parse_default | pugi::parse_ws_pcdata_single);
    if (!result) throw io::Error(file_, concat(path, " is damaged: ", result.description(), '.'));
    drop_prefixes(document);
    return document;
  }

  void read_styles(pugi::xml_node root) {
    std::map<int, NumberStyle> own;
    for (const pugi::xml_node format : root.child("numFmts").children("numFmt")) {
      own[format.attribute("numFmtId").as_int()] =
          style_of_code(format.attribute("formatCode").value());
    }
    for (const pugi::xml_node style : root.child("cellXfs").children("xf")) {
      const int id = style.attribute("numFmtId").as_int();
      styles_.push_back(own.contains(id) ? own[id] : built_in_style(id));
    }
  }

  std::string date_text(double serial, NumberStyle style) const {
    // Excel counts a 29 February 1900.
    const date::sys_days start = counts_from_1904_ ? date::year(1904) / 1 / 1
                                 : serial < 60     ? date::year(1899) / 12 / 31
                                                   : date::year(1899) / 12 / 30;
    const auto time = start + std::chrono::milliseconds(std::llround(serial * 86'400'000));
    const auto whole = date::round<std::chrono::seconds>(time);
    if (style == NumberStyle::time && serial < 1) return date::format("%T", whole);
    if (time != whole) return date::format("%F %T", time);
    return date::format(serial == std::floor(serial) ? "%F" : "%F %T", whole);
  }

  std::string text_of(pugi::xml_node cell) const {
    const std::string_view type = cell.attribute("t").value();
    const pugi::xml_text value = cell.child("v").text();
    if (type == "inlineStr") return rich_text(cell.child("is"));
    if (!cell.child("f").empty() && value.empty() && type != "str") {
      throw io::Error(file_, concat("the formula in ", in_quotes(cell.attribute("r").value()),
                                    " has no result yet. Open the workbook, and save it."));
    }
    if (value.empty()) return "";
    if (type == "b") return value.as_bool() ? "TRUE" : "FALSE";
    if (type == "s") {
      if (value.as_uint() < strings_.size()) return strings_[value.as_uint()];
      throw io::Error(file_, "it is damaged: a cell names a string that is not there.");
    }
    const std::optional<double> number = parse_number(value.get(), '.');
    if ((!type.empty() && type != "n") || !number) return value.get();

    const std::size_t index = cell.attribute("s").as_uint();
    const NumberStyle style = index < styles_.size() ? styles_[index] : NumberStyle::plain;
    if (style >= NumberStyle::date && *number >= 0 && *number <= kLastSerialDay)
      return date_text(*number, style);
    if (style != NumberStyle::percent) return format_number(*number);
    return format_number(std::round(*number * 1e14) / 1e12) + '%';
  }

  std::string as_csv(pugi::xml_node rows) const {
    std::vector<std::pair<std::string, std::size_t>> lines;  // Each with its number of commas.
    std::size_t commas = 0;
    std::size_t size = 0;
    for (const pugi::xml_node row : rows.children("row")) {
      const std::size_t number = row.attribute("r").as_ullong(lines.size() + 1);
      if (number <= lines.size() || number > kSheetRows)
        throw io::Error(file_, "it is damaged: its rows are out of order.");
      lines.resize(number);
      auto& [line, last] = lines.back();
      std::size_t next = 0;
      for (const pugi::xml_node cell : row.children("c")) {
        const pugi::xml_attribute reference = cell.attribute("r");
        const std::size_t column = reference.empty() ? next : column_of(reference.value());
        if (column < next || column >= kSheetColumns)
          throw io::Error(file_, concat("it is damaged: row ", number, " is out of order."));
        next = column + 1;
        const std::string text = text_of(cell);
        if (text.empty()) continue;
        line.append(column - std::exchange(last, column), ',') += '"';
        for (const char letter : text) line.append(letter == '"' ? 2 : 1, letter);
        line += '"';
        commas = std::max(commas, column);
        size += text.size();
        if (size + commas * lines.size() > kLargestSheet)
          throw io::Error(file_, "the sheet is too large. Save the table as CSV.");
      }
    }
    std::string csv;
    if (size == 0) return csv;
    for (const auto& [line, last] : lines) (csv += line).append(commas - last, ',') += '\n';
    return csv;
  }

  std::string file_;
  io::ZipReader zip_;
  bool counts_from_1904_ = false;
  std::vector<Entry> sheets_;
  std::vector<std::string> strings_;
  std::vector<NumberStyle> styles_;
};

}  // namespace

Sheet read_sheet(const io::Bytes& file, const std::string& name) {
  return Workbook(file).sheet(name);
}

}  // namespace cornu::detail
