#pragma once

#include <cstddef>
#include <string>

#include "cornu/data/csv.h"

// Columns that only tell rows apart. A model would learn one by heart, or learn from it how the
// rows are sorted.

namespace cornu::detail {

/// Whether no value of a column repeats.
bool is_unique(const CsvTable& table, std::size_t column);

/// Whether a column's name is such as "id", "CustomerID" or "order_no", and no value repeats.
bool is_key(const CsvTable& table, std::size_t column);

/// Whether a column of numbers with this name, such as "year" or "timestamp", dates its rows.
bool is_named_as_date(const std::string& name);

/// Whether its name is such as "month" or "hour", which may date the rows or go round in cycles.
bool is_named_as_period(const std::string& name);

/// Whether a column counts the rows, or has another value in most of them and is text or is named
/// as an identifier.
bool is_identifier(const CsvTable& table, std::size_t column);

/// Whether a column's numbers are labels: they repeat, and some are such as 007, or its name is
/// such as "zip" or "store_id".
bool holds_codes(const CsvTable& table, std::size_t column);

/// `is_identifier` by the narrower rule of format version 1.
bool is_version1_identifier(const CsvTable& table, std::size_t column);

}  // namespace cornu::detail
