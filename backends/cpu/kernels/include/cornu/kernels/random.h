#pragma once

#include <cstdint>

#include "cornu/kernels/base.h"

namespace cornu::kernels {

/// The state of a counter-based generator: it names an endless sequence of random values. A value
/// depends only on its position, not on the threads, the chunking or the instruction set.
struct RandomStream {
  std::uint64_t key = 0;      ///< Which generator.
  std::uint64_t counter = 0;  ///< Which of its draws.
};

/// Writes the values at `count` positions from `first` on, on the calling thread.
void draw_serially(Distribution distribution, RandomStream stream, std::uint64_t first,
                   std::int64_t count, void* out);

/// Like `draw_serially`, but on several threads when the values are many.
void draw(Distribution distribution, RandomStream stream, std::uint64_t first, std::int64_t count,
          void* out);

/// Writes the numbers from 0 to `count` - 1 in an order that depends only on `stream` and `count`.
void draw_permutation(RandomStream stream, std::int64_t count, std::int64_t* out);

/// Roughly the time of one value, in additions.
constexpr int cost_of(Distribution distribution) {
  return distribution <= Distribution::uniform ? 8 : 24;
}

}  // namespace cornu::kernels
