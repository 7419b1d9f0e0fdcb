#include "tables/target_steps.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>

#include "cornu/framework/ops.h"

namespace cornu::detail {

/// The best place to cut a run of samples in the order of their values.
struct StepFinder::Cut {
  bool operator<(const Cut& other) const { return score < other.score; }

  double score = 0;  ///< The squared error that it removes, in units of the run's variance.
  std::int64_t first = 0;
  std::int64_t middle = 0;
  std::int64_t end = 0;
};

StepFinder::StepFinder(const Tensor& targets) {
  if (targets.rank() == 1) {
    axes_ = targets.to_vector<std::int32_t>();
    entries_.assign(axes_.size(), 1);
    dimensions_ = std::ranges::max(axes_) + 1;
    return;
  }
  // The first target's ranks, so that one outlier makes no step.
  const std::vector<float> amounts = take(targets, 0, 1).to_vector<float>();
  std::vector<float> sorted = amounts;
  std::ranges::sort(sorted);
  for (const float amount : amounts) {
    const auto [first, end] = std::ranges::equal_range(sorted, amount);
    entries_.push_back(static_cast<float>((first - sorted.begin()) + (end - sorted.begin())));
  }
  axes_.resize(amounts.size());
}

StepFinder::Cut StepFinder::best_cut(std::span<const float> values,
                                     std::span<const std::int64_t> order, std::int64_t first,
                                     std::int64_t end) const {
  constexpr std::int64_t kFewestBeside = 5;
  std::vector<double> left(dimensions_);
  std::vector<double> right(dimensions_);
  double squares = 0;
  for (const std::int64_t i : order.subspan(first, end - first)) {
    right[axes_[i]] += entries_[i];
    squares += static_cast<double>(entries_[i]) * entries_[i];
  }
  const auto count = static_cast<double>(end - first);
  double left_norm = 0;
  double right_norm = std::inner_product(right.begin(), right.end(), right.begin(), 0.0);
  const double uncut = right_norm / count;
  const double variance = (squares - uncut) / count;
  Cut best = {0, first, first, end};
  if (variance <= 1e-9 * squares / count) return best;
  for (std::int64_t middle = first + 1; middle + kFewestBeside <= end; ++middle) {
    const std::int64_t i = order[middle - 1];
    const double entry = entries_[i];
    left_norm += entry * (2 * left[axes_[i]] + entry);
    right_norm -= entry * (2 * right[axes_[i]] - entry);
    left[axes_[i]] += entry;
    right[axes_[i]] -= entry;
    if (middle - first < kFewestBeside || values[i] == values[order[middle]]) continue;
    const auto before = static_cast<double>(middle - first);
    const double score = (left_norm / before + right_norm / (count - before) - uncut) / variance;
    if (score > best.score) best = {score, first, middle, end};
  }
  return best;
}

std::vector<TargetStep> StepFinder::find(std::span<const float> values, std::int64_t most) const {
  // The best of many cuts through noise rarely scores more.
  constexpr double kLeastScore = 15;
  std::vector<std::int64_t> order;
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    if (!std::isnan(values[i])) order.push_back(i);
  }
  if (order.empty()) return {};
  std::ranges::stable_sort(order, {}, [&](std::int64_t i) { return values[i]; });
  std::priority_queue<Cut> cuts;
  cuts.push(best_cut(values, order, 0, std::ssize(order)));
  std::vector<TargetStep> steps;
  while (std::ssize(steps) < most && cuts.top().score > kLeastScore) {
    const Cut cut = cuts.top();
    cuts.pop();
    steps.push_back({values[order[cut.middle - 1]], values[order[cut.middle]]});
    cuts.push(best_cut(values, order, cut.first, cut.middle));
    cuts.push(best_cut(values, order, cut.middle, cut.end));
  }
  return steps;
}

}  // namespace cornu::detail
