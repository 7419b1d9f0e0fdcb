#pragma once

#include <cstddef>
#include <cstdint>

namespace cornu::base {

/// Teams of parts that go through the same rounds.
struct Lockstep {
  int teams = 1;
  int team_size = 1;
  std::int64_t rounds = 0;

  /// How much scratch memory `run` needs, aligned to a cache line.
  std::size_t scratch_bytes() const;

  /// Calls `body(part, round)` for each of both; parts are numbered team by team. A round starts
  /// when the team has finished the one before.
  ///
  /// The threads signal each other directly, which takes half as long as a call of `run_parts` for
  /// each round. Like that it does not rely on them: whoever waits does the work of the absent.
  template <typename Body>
  void run(void* scratch, const Body& body) const {
    run(
        scratch,
        [](const void* context, int part, std::int64_t round) {
          (*static_cast<const Body*>(context))(part, round);
        },
        &body);
  }

  /// The untyped form of that.
  void run(void* scratch, void (*body)(const void* context, int part, std::int64_t round),
           const void* context) const;
};

}  // namespace cornu::base
