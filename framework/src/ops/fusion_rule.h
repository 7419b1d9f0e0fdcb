#pragma once

#include <cstdint>
#include <optional>

#include "cornu/base/elementwise.h"
#include "cornu/base/random.h"
#include "cornu/framework/internal/op.h"

namespace cornu::detail {

/// What one use of an op is to the fusion pass, which knows ops only by these rules.
struct FusionRule {
  enum class Kind : std::uint8_t {
    reshape,   ///< The elements of input 0 in their order. Readers see through it.
    view,      ///< What `Op::view` says. Readers see through it.
    function,  ///< `function` of the broadcast inputs.
    cast,      ///< Input 0 in the output's dtype.
    random,    ///< A draw from `distribution`, with the inputs of `kRandom`.
    sum,       ///< Of input 0 over `axes`.
    mean,      ///< Likewise.
  };

  Kind kind;
  base::Function function = {};
  base::Distribution distribution = {};
  Ints axes = {};
};

/// `Op::fuse` of an op that is always of one kind.
template <FusionRule::Kind kKind>
std::optional<FusionRule> fuse_as(const Signature& /*signature*/) {
  return FusionRule{kKind};
}

}  // namespace cornu::detail
