#pragma once

#include <cstddef>
#include <cstdint>

namespace cornu::base {

/// A parallel loop with a barrier after each round, for rounds too short for a `run_parts` each.
/// The parts form teams, and each team has its own barrier.
struct Lockstep {
  int teams = 1;
  int team_size = 1;
  std::int64_t rounds = 0;

  /// How much scratch memory `run` needs, aligned to a cache line.
  std::size_t scratch_bytes() const;

  /// Calls `body(part, round)` for every part and round. Parts are numbered team by team, and a
  /// round starts when the whole team has finished the previous one.
  ///
  /// The barrier takes half as long as a call of `run_parts`. It cannot deadlock on a missing
  /// thread: a thread that waits runs the parts that nobody has started.
  template <typename Body>
  void run(void* scratch, const Body& body) const {
    run(
        scratch,
        [](const void* context, int part, std::int64_t round) {
          (*static_cast<const Body*>(context))(part, round);
        },
        &body);
  }

  /// The type-erased form of `run`.
  void run(void* scratch, void (*body)(const void* context, int part, std::int64_t round),
           const void* context) const;
};

}  // namespace cornu::base
