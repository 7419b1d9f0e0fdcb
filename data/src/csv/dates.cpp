#include "csv/dates.h"

#include <date/date.h>

#include <algorithm>
#include <vector>

#include "cornu/framework/support/text.h"

namespace cornu::detail {
namespace {

using std::chrono::microseconds;
using DateFields = date::fields<microseconds>;

/// A year of two digits lies in the century from this one on.
constexpr date::year kFirstShortYear{1940};

struct DateFormat {
  std::string text;
  std::optional<bool> month_first = {};  ///< Nothing if no one reads it the other way.
};

const std::vector<DateFormat>& usual_date_formats() {
  static const std::vector<DateFormat> formats = [] {
    std::vector<DateFormat> all;
    for (const char* mark : {"-", "/", ".", " "}) {
      all.push_back({concat("%Y", mark, "%m", mark, "%d")});
      for (const char* year : {"%Y", "%y"}) {
        const std::string day_first = concat("%d", mark, "%m", mark, year);
        if (*mark == '.') {
          all.push_back({day_first});
        } else if (*mark != ' ' || year[1] == 'Y') {
          all.push_back({day_first, false});
          all.push_back({concat("%m", mark, "%d", mark, year), true});
        }
        all.push_back({concat("%d", mark, "%b", mark, year)});
        all.push_back({concat("%b", mark, "%d", mark, year)});
      }
    }
    for (const char* text : {"%b %d, %Y", "%d %b, %Y", "%Y-%m", "%Y/%m", "%m/%Y", "%m-%Y", "%b %Y",
                             "%b-%Y", "%Y-%b", "%b-%y"}) {
      all.push_back({text});
    }
    return all;
  }();
  return formats;
}

}  // namespace

double Date::days() const { return static_cast<double>(since_1970.count()) / 1e6 / 86400; }

DateReader::DateReader(std::string preferred) : preferred_(std::move(preferred)) {
  stream_.imbue(std::locale::classic());
}

std::optional<Date> DateReader::read_preferred(std::string_view cell) {
  return preferred_.empty() ? std::nullopt : read_as(cell, preferred_);
}

std::optional<Date> DateReader::read(std::string_view cell, bool month_first) {
  if (auto found = read_preferred(cell)) return found;
  if (cell.size() < 6 || cell.size() > 60 || cell.find_first_of("0123456789") == cell.npos)
    return std::nullopt;
  const std::vector<DateFormat>& formats = usual_date_formats();
  std::size_t& last = last_format_[month_first ? 1 : 0];
  for (std::size_t step = 0; step < formats.size(); ++step) {
    const std::size_t index = (last + step) % formats.size();
    const DateFormat& format = formats[index];
    if (format.month_first == !month_first) continue;
    if (format.text == "%d.%m.%y" && cell.find('.', 3) != 5) continue;  // 1.2.10 is a version.
    if (auto found = read_as(cell, format.text)) {
      last = index;
      return found;
    }
  }
  return std::nullopt;
}

void DateReader::start(std::string_view text) {
  stream_.clear();
  stream_.str(std::string(text));
}

std::optional<Date> DateReader::read_as(std::string_view cell, const std::string& format) {
  const auto has = [&](const char* field) { return format.find(field) != std::string::npos; };
  start(cell);
  DateFields fields;
  std::chrono::minutes offset(0);
  date::from_stream(stream_, format.c_str(), fields, static_cast<std::string*>(nullptr), &offset);
  if (stream_.fail()) return std::nullopt;
  const std::string_view rest = cell.substr(cell.size() - stream_.rdbuf()->in_avail());
  // To the library, a space in the format may stand for none.
  const auto spaces = std::ranges::count(cell, ' ') - std::ranges::count(rest, ' ');
  if (spaces < std::ranges::count(format, ' ') || (!rest.empty() && !has("%d")))
    return std::nullopt;

  date::year year = fields.ymd.year();
  if (has("%y") && year >= kFirstShortYear + date::years(100)) year -= date::years(100);
  const date::year_month_day day =
      year / fields.ymd.month() / (has("%d") ? fields.ymd.day() : date::day(1));
  if (!day.ok() || year < date::year(1000)) return std::nullopt;  // %Y takes fewer digits too.
  const auto time = rest.empty() ? fields.tod.to_duration() - offset : read_time(rest);
  if (!time) return std::nullopt;
  return Date{date::sys_days(day).time_since_epoch() + *time, format};
}

/// What follows a date, such as "T13:45:10.5+02:00" or " 1:45 PM".
std::optional<microseconds> DateReader::read_time(std::string_view text) {
  if (text[0] != ' ' && text[0] != 'T' && text[0] != 't') return std::nullopt;
  text.remove_prefix(1);
  for (const std::string_view utc : {"Z", "z", " UTC"}) {
    if (text.ends_with(utc)) text.remove_suffix(utc.size());
  }
  for (const char* clock : {"%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p"}) {
    for (const char* zone : {"", " %Ez", " %z"}) {
      start(text);
      date::fields<std::chrono::nanoseconds> fields;
      std::chrono::minutes offset(0);
      date::from_stream(stream_, concat(clock, zone).c_str(), fields,
                        static_cast<std::string*>(nullptr), &offset);
      if (stream_.fail() || stream_.rdbuf()->in_avail() > 0) continue;
      if (fields.tod.to_duration() > date::days(1) + std::chrono::hours(1)) return std::nullopt;
      return date::round<microseconds>(fields.tod.to_duration()) - offset;
    }
  }
  return std::nullopt;
}

}  // namespace cornu::detail
