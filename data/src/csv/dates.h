#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>

namespace cornu::detail {

/// A date with its time, and how it was written.
struct Date {
  std::chrono::microseconds since_1970;
  std::string_view format;  ///< That of the date alone, as `strptime` takes it.

  double days() const;
};

/// Reads the cells of one column as dates. It tries the last cell's format first.
class DateReader {
 public:
  /// `preferred` is tried before the usual formats. It may have a time too.
  explicit DateReader(std::string preferred = "");

  /// `month_first` decides only for such as 1/2/2024. The result lasts as long as the reader.
  std::optional<Date> read(std::string_view cell, bool month_first);
  /// The same by the preferred format alone.
  std::optional<Date> read_preferred(std::string_view cell);

 private:
  std::optional<Date> read_as(std::string_view cell, const std::string& format);
  std::optional<std::chrono::microseconds> read_time(std::string_view text);
  void start(std::string_view text);

  std::string preferred_;
  std::array<std::size_t, 2> last_format_ = {};  // With the day first, and with the month first.
  std::istringstream stream_;
};

}  // namespace cornu::detail
