#include "tables/distribution.h"

#include <algorithm>
#include <cmath>

namespace cornu::detail {

Distribution::Distribution(std::span<const float> values) {
  std::ranges::copy_if(values, std::back_inserter(sorted_),
                       [](float value) { return !std::isnan(value); });
  has_gaps_ = sorted_.size() < values.size();
  if (sorted_.empty()) sorted_.push_back(0);
  std::ranges::sort(sorted_);
}

double Distribution::quantile(double share) const {
  const double place = share * static_cast<double>(sorted_.size() - 1);
  const double below = sorted_[static_cast<std::size_t>(place)];
  const double above = sorted_[static_cast<std::size_t>(std::ceil(place))];
  return std::lerp(below, above, place - std::floor(place));
}

double Distribution::spread() const {
  constexpr double kLeast = 1e-6;  // Below 1e-7, `Normalization` divides by that instead.
  const double middle = quantile(0.75) - quantile(0.25);
  return std::max(middle > 0 ? middle : (quantile(1) - quantile(0)) / 2, kLeast);
}

std::vector<double> Distribution::edges(std::int64_t count) const {
  constexpr double kFewestInBin = 10;
  const double heaviest = static_cast<double>(sorted_.size()) / static_cast<double>(4 * count);
  std::vector<std::pair<double, double>> masses;  // Each distinct value with its weight.
  for (const float value : sorted_) {
    if (masses.empty() || masses.back().first != value) masses.emplace_back(value, 0);
    masses.back().second = std::min(masses.back().second + 1, heaviest);
  }
  double total = 0;
  for (const auto& [value, mass] : masses) total += mass;
  const double full =
      std::max(total / static_cast<double>(count), std::min(kFewestInBin, heaviest));

  std::vector<double> edges = {scaled(masses[0].first)};
  double held = 0;
  for (const auto& [value, mass] : std::span(masses).subspan(1)) {
    held += mass;
    if ((held < full && value != masses.back().first) || !are_apart(edges.back(), scaled(value)))
      continue;
    edges.push_back(scaled(value));
    held = 0;
  }
  return edges;
}

double Distribution::share_above(double edge) const {
  const auto above =
      std::ranges::upper_bound(sorted_, edge, {}, [&](double value) { return scaled(value); });
  return static_cast<double>(sorted_.end() - above) / static_cast<double>(sorted_.size());
}

bool are_apart(double low, double high) { return high - low > 1e-4 * std::abs(low) + 1e-12; }

}  // namespace cornu::detail
