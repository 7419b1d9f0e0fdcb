#pragma once

#include <cstdint>
#include <string_view>

#include "cornu/framework/internal/context.h"
#include "cornu/framework/tensor.h"

namespace cornu::detail {

/// `ids` as vectors of `depth` entries, by the `mode` "one_hot", "multi_hot" or "count". An id out
/// of range encodes as nothing.
Tensor encode_ids(const Tensor& ids, std::string_view mode, std::int64_t depth, DType dtype,
                  const Tensor& count_weights = {});

/// The base of the tables that `adapt` replaces. Traces hold their values as constants.
struct Adaptable {
  /// A call reads this flag and `adapt` clears it, which makes graph functions trace again.
  TracedFlag is_current{true};
};

}  // namespace cornu::detail
