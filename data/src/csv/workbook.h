#pragma once

#include <string>

#include "cornu/io/bytes.h"

namespace cornu::detail {

/// One sheet of a workbook.
struct Sheet {
  std::string name;
  /// Its cells between commas, each row on its own line: numbers with a point, dates as ISO 8601.
  std::string csv;
  bool is_alone = true;  ///< Whether the workbook has no other visible sheet.
};

/// Reads the sheet of that `name` from an .xlsx file, or else the first visible one that has cells.
/// Throws `io::Error`.
Sheet read_sheet(const io::Bytes& file, const std::string& name);

}  // namespace cornu::detail
