#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <span>
#include <vector>

#include "cornu/framework/internal/executable.h"

namespace cornu::detail {

/// A compiled trace for real-time callers, which runs on the calling thread alone. It works on a
/// snapshot of the variables that it reads, and on private copies of those that it writes.
///
/// `run` and `reset_state` belong to one thread, and never allocate, lock or wait. Other threads
/// hand it new snapshots through a triple buffer.
class RealtimePlan {
 public:
  explicit RealtimePlan(const Trace& trace);

  /// Runs on host addresses, with the latest snapshot.
  void run(std::span<const void* const> arguments, std::span<void* const> results);

  /// Restores the private copies to the values that they started with.
  void reset_state();

  /// Takes and prepares a new snapshot, which the next `run` switches to.
  void refresh();

 private:
  struct Snapshot {
    std::vector<Tensor> values;
    std::vector<const void*> inputs;
  };
  struct State {
    int read;  // Its position among the variables.
    Tensor first_value;
    Memory memory;
  };

  static constexpr int kIsNew = 4;

  Executable executable_;
  std::size_t argument_count_;
  std::vector<Variable> variables_;
  std::vector<State> states_;
  std::vector<void*> outputs_;
  Memory workspace_;

  std::array<Snapshot, 3> snapshots_;
  int running_ = 0;
  std::atomic<int> waiting_ = 1;  // With `kIsNew` if `run` has not taken it yet.
  int filling_ = 2;
  std::mutex filling_mutex_;
};

}  // namespace cornu::detail
