#include "cornu/base/pool_choice.h"

#include <algorithm>

namespace cornu::base {
namespace {

using namespace std::chrono_literals;

// The durations for which the choice is open. Below them no kernel uses the pool, and above them
// the pool always wins.
constexpr auto kShortest = 4us;
constexpr auto kLongest = 100us;

// Only a trial's last runs count: before them, the caller may do the parts of sleeping workers.
constexpr int kCountedRuns = 4;

}  // namespace

void PoolChoice::record(std::chrono::nanoseconds took) {
  // The work may have grown, as a loop does whose length depends on its data.
  if (is_alone() && took > 2 * kLongest) {
    return enter(phase_ == Phase::alone ? Phase::trying_pool : Phase::pool);
  }
  const int runs_left = phase_length() - ++runs_;
  if (runs_left < kCountedRuns) quickest_ = std::min(quickest_, took);
  if (runs_left > 0) return;
  if (phase_ == Phase::trying_pool) with_pool_ = quickest_;
  enter(next_phase());
}

int PoolChoice::phase_length() const {
  if (phase_ == Phase::trying_pool) return 16;  // Long enough for the workers to wake.
  return phase_ == Phase::trying_alone ? kCountedRuns : 1024;
}

PoolChoice::Phase PoolChoice::next_phase() const {
  if (phase_ == Phase::trying_pool) {
    return quickest_ >= kShortest && quickest_ <= kLongest ? Phase::trying_alone : Phase::pool;
  }
  if (phase_ != Phase::trying_alone) return Phase::trying_pool;
  // A near tie goes to the pool, whose workers may have slept through its trial.
  return 10 * quickest_ < 9 * with_pool_ ? Phase::alone : Phase::pool;
}

void PoolChoice::enter(Phase phase) {
  phase_ = phase;
  runs_ = 0;
  quickest_ = std::chrono::nanoseconds::max();
}

}  // namespace cornu::base
