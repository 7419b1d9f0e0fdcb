#pragma once

#include <algorithm>
#include <cstdint>

namespace cornu::base {

/// How many threads a kernel may plan for, the caller's included. The default is the number of
/// cores that affinity and cgroup limits leave to this process.
int thread_count();

/// Sets `thread_count()`; 0 restores the default. Kernels planned earlier stay valid.
void set_thread_count(int count);

/// The type-erased form of `run_parts`.
void run_parts(int parts, void (*body)(const void* context, int part), const void* context);

/// Fork and join: runs the tasks `body(0)` to `body(parts - 1)`, and returns when all are done.
///
/// Parts run on the pool, with denormals flushed, or all on the caller when the pool is busy or the
/// call is nested. A result may depend on `parts`, never on which thread ran a part, and scratch
/// memory is indexed by part. Allocates nothing once the pool has started. `body` must not throw.
template <typename Body>
void run_parts(int parts, const Body& body) {
  if (parts == 1) return body(0);
  run_parts(
      parts, [](const void* context, int part) { (*static_cast<const Body*>(context))(part); },
      &body);
}

/// How many parts to split `work` into: at most one for each thread, and none smaller than `grain`,
/// below which the hand-over costs more than it saves.
inline int parts_for(std::int64_t work, std::int64_t grain) {
  if (work < 2 * grain) return 1;
  return static_cast<int>(std::min<std::int64_t>(work / grain, thread_count()));
}

/// A half-open interval of indices.
struct Range {
  std::int64_t begin = 0;  ///< The first index.
  std::int64_t end = 0;    ///< One past the last.
};

/// The range that `part` gets when [0, count) is split evenly into `parts`.
constexpr Range share_of(std::int64_t count, int part, int parts) {
  return {count * part / parts, count * (part + 1) / parts};
}

/// Calls `body(begin, end)` on disjoint ranges that cover [0, count), none much below `grain`.
template <typename Body>
void parallel_for(std::int64_t count, std::int64_t grain, const Body& body) {
  const int parts = parts_for(count, std::max<std::int64_t>(grain, 1));
  run_parts(parts, [&](int part) {
    const Range range = share_of(count, part, parts);
    body(range.begin, range.end);
  });
}

/// Flushes denormals to zero on this thread while it lives, then restores the caller's mode.
class FlushDenormals {
 public:
  FlushDenormals();
  ~FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
  std::uint64_t saved_mode_;
};

}  // namespace cornu::base
