#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "tables/sample_table.h"

namespace cornu::detail {

/// The columns to predict: those of --target, or else the model's. None if only predicting.
std::vector<std::size_t> find_targets(SampleTable& table);

/// A table's targets, as classes or as amounts.
class TableTargets {
 public:
  /// Reads these `columns`, and adds their odd cells to the table's problems.
  TableTargets(SampleTable& table, std::vector<std::size_t> columns);

  bool are_classes() const { return labels_.has_value(); }
  /// Whether a row has all its targets.
  bool is_complete(std::int64_t row) const;
  /// Makes the other rows cease to be samples.
  void drop_incomplete_rows() const;

  /// The targets of these `rows`, which must be complete, in the form that the model's loss takes.
  Tensor encode(std::span<const std::int64_t> rows, Findings& findings) const;

 private:
  SampleTable& table_;
  std::vector<std::size_t> columns_;
  std::optional<Categories> labels_;
  std::vector<std::span<const double>> amounts_;
};

}  // namespace cornu::detail
