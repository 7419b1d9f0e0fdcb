#include "holdout.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "cornu/framework/error.h"

namespace cornu::detail {
namespace {

using Indices = std::vector<std::int64_t>;

/// Unlike std::shuffle, this is the same with every standard library.
Indices shuffled(std::int64_t count) {
  Indices order = all_indices(count);
  std::mt19937_64 random(order.size());
  for (std::size_t i = 1; i < order.size(); ++i) std::swap(order[i], order[random() % (i + 1)]);
  return order;
}

/// Spreads each class evenly, so that every run of samples has the classes in proportion.
Indices stratified(std::span<const std::int32_t> classes) {
  Indices order = shuffled(std::ssize(classes));
  std::vector<double> sizes(std::ranges::max(classes) + 1);
  for (const std::int32_t id : classes) ++sizes[id];
  std::vector<double> seen(sizes.size());
  std::vector<double> places(classes.size());
  for (const std::int64_t i : order) places[i] = (seen[classes[i]]++ + 0.5) / sizes[classes[i]];
  std::ranges::stable_sort(order, {}, [&](std::int64_t i) { return places[i]; });
  return order;
}

/// A number for each sample, by which they are lined up. Equal ones belong together.
std::vector<double> keys_of(const SampleOrder& order, bool keeps_order) {
  std::vector<double> keys;
  if (!order.groups.empty()) {
    Indices ranks = shuffled(std::ranges::max(order.groups) + 1);
    // A group's place is then that of its last sample.
    for (std::size_t i = 0; keeps_order && i < order.groups.size(); ++i)
      ranks[order.groups[i]] = static_cast<std::int64_t>(i);
    for (const std::int32_t group : order.groups) keys.push_back(static_cast<double>(ranks[group]));
  } else if (!keeps_order) {
    for (const double time : order.times) keys.push_back(std::fmax(time, -HUGE_VAL));
  }
  return keys;
}

/// Samples in a line, from whose end the held-out ones are cut.
class SampleLine {
 public:
  SampleLine(std::int64_t count, const SampleOrder& order, bool keeps_order)
      : keys_(keys_of(order, keeps_order)),
        indices_(all_indices(count)),
        are_groups_(!order.groups.empty()) {
    if (!keys_.empty()) {
      // Among equal times, the order of the rows tells which is later.
      if (!are_groups_ && keys_.front() > keys_.back()) std::ranges::reverse(indices_);
      std::ranges::stable_sort(indices_, {}, [&](std::int64_t i) { return keys_[i]; });
    } else if (!keeps_order && !order.classes.empty()) {
      indices_ = stratified(order.classes);
    } else if (!keeps_order && order.is_random) {
      indices_ = shuffled(count);
    }
  }

  /// The place nearest to this `share` of the line that parts no group, and if it can no equal
  /// times.
  std::int64_t cut(double share) const {
    const std::int64_t count = std::ssize(indices_);
    if (share <= 0 || share >= 1) return share <= 0 ? 0 : count;
    const std::int64_t at =
        std::min(static_cast<std::int64_t>(static_cast<double>(count) * share), count - 1);
    if (keys_.empty()) return at;
    const auto equal = std::ranges::equal_range(indices_, keys_[indices_[at]], {},
                                                [&](std::int64_t i) { return keys_[i]; });
    const std::int64_t before = equal.begin() - indices_.begin();
    const std::int64_t after = equal.end() - indices_.begin();
    const std::int64_t nearest =
        after == count || (before > 0 && at - before <= after - at) ? before : after;
    // Times as coarse as years would leave either side almost empty.
    return are_groups_ || 4 * std::abs(nearest - at) <= std::min(at, count - at) ? nearest : at;
  }

  void append(std::int64_t first, std::int64_t end, Indices& to) const {
    to.insert(to.end(), indices_.begin() + first, indices_.begin() + end);
    std::ranges::sort(to);
  }

 private:
  std::vector<double> keys_;
  Indices indices_;
  bool are_groups_;
};

void check_holdout(const Holdout& holdout) {
  if (!(holdout.share >= 0 && holdout.share < 1))
    throw ValueError("--validation-split must be from 0 to below 1, but is ", holdout.share);
  if (holdout.folds == 0) return;
  if (holdout.folds < 2) throw ValueError("--folds must be at least 2, but is ", holdout.folds);
  if (holdout.share != 0) throw ValueError("give either --validation-split or --folds, not both.");
  if (holdout.fold < 0 || holdout.fold >= holdout.folds)
    throw ValueError("there is no fold ", holdout.fold, " among ", holdout.folds);
}

}  // namespace

std::vector<std::int64_t> all_indices(std::int64_t count) {
  Indices order(count);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

SplitIndices split_indices(std::int64_t count, const Holdout& holdout, const SampleOrder& order) {
  check_holdout(holdout);
  if (count == 0 || (holdout.share == 0 && holdout.folds == 0)) return {all_indices(count)};

  const SampleLine line(count, order, holdout.keeps_order);
  // Nothing is trained on the future of what it is validated on.
  const bool is_forward = order.groups.empty() && !order.times.empty() && !holdout.keeps_order;
  const double parts = holdout.folds + (is_forward ? 1 : 0);
  const double part = holdout.fold + (is_forward ? 1 : 0);
  const std::int64_t first = line.cut(holdout.folds > 0 ? part / parts : 1 - holdout.share);
  const std::int64_t end = line.cut(holdout.folds > 0 ? (part + 1) / parts : 1);
  SplitIndices split;
  line.append(0, first, split.training);
  if (!is_forward) line.append(end, count, split.training);
  line.append(first, end, split.validation);
  if (!split.training.empty() && !split.validation.empty()) return split;
  throw ValueError(holdout.folds > 0 ? concat("--folds ", holdout.folds)
                                     : concat("--validation-split ", holdout.share),
                   " must leave some of the ", count,
                   " samples to train on, and some to validate on.",
                   order.groups.empty() ? "" : " They have too few groups.");
}

}  // namespace cornu::detail
