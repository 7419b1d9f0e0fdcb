#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace cornu {

/// One value of a `Row`.
struct Cell {
  /// No value.
  Cell() = default;
  /// An amount in its column's unit, a label, or a date in days since 1970. NaN is no value.
  template <typename T>
    requires std::is_arithmetic_v<T>
  Cell(T value) : number(static_cast<double>(value)) {}
  /// What the cell of a table could hold, such as "Syrah", "12%" or "2024-01-31".
  Cell(std::string cell) : text(std::move(cell)) {}
  /// The same.
  Cell(const char* cell) : text(cell) {}

  std::optional<double> number = {};  ///< If it was given as one.
  std::string text = {};              ///< Otherwise.
};

/// The values of one sample, by the names of their columns: `{{"age", 31}, {"town", "Bern"}}`.
using Row = std::map<std::string, Cell>;

/// What a model says of one sample.
struct Answer {
  /// The probability of the class, or the value of the target, with that `name`. Throws
  /// `NotFoundError` if there is none.
  double operator[](std::string_view name) const;

  std::string id = {};             ///< The row's id or number, or the file's path.
  std::string label = {};          ///< The class that was chosen; empty for a regression.
  std::vector<float> values = {};  ///< One for each of the `names`; none for an empty row.
  /// The classes or the targets.
  std::shared_ptr<const std::vector<std::string>> names = {};
};

}  // namespace cornu
