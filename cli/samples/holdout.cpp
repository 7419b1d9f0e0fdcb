#include "samples/holdout.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "cornu/framework/error.h"

namespace cornu::cli {

SplitIndices split_indices(std::int64_t count, double share, const Holdout& holdout) {
  std::vector<std::int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  if (share == 0) return {order, {}};

  const double kept = static_cast<double>(count) * (1 - share);
  if (!(share > 0 && kept >= 1)) {
    throw ValueError("--validation-split ", share, " must leave some of the ", count,
                     " samples to train on, and some to validate on.");
  }
  if (!holdout.times.empty()) {
    std::ranges::stable_sort(
        order, {}, [&](std::int64_t i) { return std::fmax(holdout.times[i], -HUGE_VAL); });
  } else if (holdout.is_random) {
    // Unlike std::shuffle, this is the same with every standard library.
    std::mt19937_64 random(order.size());
    for (std::size_t i = 1; i < order.size(); ++i) std::swap(order[i], order[random() % (i + 1)]);
  }
  const auto middle = order.begin() + std::min(static_cast<std::int64_t>(kept), count - 1);
  std::sort(order.begin(), middle);
  std::sort(middle, order.end());
  return {{order.begin(), middle}, {middle, order.end()}};
}

}  // namespace cornu::cli
