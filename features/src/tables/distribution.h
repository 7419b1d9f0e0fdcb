#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace cornu::detail {

/// The training values of one amount, and the robust scale that they call for.
class Distribution {
 public:
  /// NaN is a gap.
  explicit Distribution(std::span<const float> values);

  std::size_t size() const { return sorted_.size(); }
  bool has_gaps() const { return has_gaps_; }
  double median() const { return quantile(0.5); }
  /// The distance between the quartiles, or if they are equal half of that between the extremes.
  double spread() const;
  /// `value` in spreads from the median.
  double scaled(double value) const { return (value - median()) / spread(); }

  /// The scaled edges of up to `count` bins that are about equally full. A value that comes often
  /// fills only part of one, so that the rare values beside it are still told apart.
  std::vector<double> edges(std::int64_t count) const;
  /// The share of the values that lie above a scaled one.
  double share_above(double edge) const;

 private:
  double quantile(double share) const;

  std::vector<float> sorted_;
  bool has_gaps_ = false;
};

/// Whether a bin between these scaled values is wide enough for float32.
bool are_apart(double low, double high);

}  // namespace cornu::detail
