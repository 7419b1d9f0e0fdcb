#pragma once

#include <chrono>
#include <cstdint>

namespace cornu::base {

/// Decides by timing whether repeated work runs on the thread pool or on the caller alone.
///
/// Work of some microseconds gains from cores that share a cache, and takes twice as long on cores
/// that do not. The system moves threads between the two, so only a clock can tell. The work is
/// split into the same parts either way, so the results are the same.
class PoolChoice {
 public:
  /// Calls `work()`, and now and then times it.
  template <typename Work>
  void run(const Work& work) {
    if (phase_ == Phase::pool) {
      work();
      return record({});
    }
    const auto start = std::chrono::steady_clock::now();
    const PoolBypass bypass(is_alone());
    work();
    record(std::chrono::steady_clock::now() - start);
  }

  /// Whether the next run leaves the pool out.
  bool is_alone() const { return phase_ == Phase::trying_alone || phase_ == Phase::alone; }

  /// Records the duration of one run, and moves to the next phase when this one is over.
  void record(std::chrono::nanoseconds took);

 private:
  enum class Phase : std::uint8_t { trying_pool, trying_alone, pool, alone };

  // While it lives, this thread runs all of its parts itself.
  class PoolBypass {
   public:
    explicit PoolBypass(bool enabled);
    ~PoolBypass();
    PoolBypass(const PoolBypass&) = delete;
    PoolBypass& operator=(const PoolBypass&) = delete;

   private:
    bool outer_;
  };

  int phase_length() const;
  Phase next_phase() const;
  void enter(Phase phase);

  Phase phase_ = Phase::trying_pool;
  int runs_ = 0;                                                         // In this phase.
  std::chrono::nanoseconds quickest_ = std::chrono::nanoseconds::max();  // Of its last runs.
  std::chrono::nanoseconds with_pool_ = {};
};

}  // namespace cornu::base
