#pragma once

#include <cstdint>
#include <optional>

#include "cornu/base/random.h"
#include "cornu/framework/internal/op.h"

namespace cornu::detail {

/// The attribute of `kRandom`.
struct RandomAttrs {
  base::Distribution distribution;
  Shape shape;

  bool operator==(const RandomAttrs&) const = default;
};

/// A counter-based random draw. Its two inputs are int64: the stream's key and counter, and the
/// position in the stream of the first element. `Distribution::bits` gives int64 and takes two
/// positions for each element; the others give float32.
extern const Op kRandom;

/// A random permutation. Its input is the stream's key and counter, and its attribute is the
/// length, as an int64.
extern const Op kPermutation;

/// The two numbers that make a stream's key.
struct SeedPair {
  std::int64_t global;
  std::int64_t op;

  bool operator==(const SeedPair&) const = default;
};

/// Combines the global seed with an op's; nothing if neither is set. Without `op_seed` it takes the
/// next of a sequence that `set_random_seed` restarts.
std::optional<SeedPair> seed_pair(std::optional<std::int64_t> op_seed);

}  // namespace cornu::detail
