#include "cornu/framework/internal/key_index.h"

#include <algorithm>
#include <numeric>

#include "cornu/framework/ops.h"

namespace cornu::detail {

KeyIndex::KeyIndex(const std::vector<std::int64_t>& keys) {
  std::vector<std::int32_t> positions(keys.size());
  std::iota(positions.begin(), positions.end(), 0);
  std::ranges::sort(positions, {}, [&](std::int32_t position) { return keys[position]; });
  std::vector<std::int64_t> sorted = keys;
  std::ranges::sort(sorted);
  if (const auto repeated = std::ranges::adjacent_find(sorted); repeated != sorted.end()) {
    throw ValueError("the key ", *repeated, " occurs more than once");
  }
  sorted_ = Tensor::copy_of(sorted, {std::ssize(keys)});
  positions_ = Tensor::copy_of(positions, {std::ssize(keys)});
}

Tensor KeyIndex::find(const Tensor& wanted) const {
  if (sorted_.size() == 0) return zeros_like(cast(wanted, DType::int32)) - 1;
  const Tensor keys = cast(wanted, DType::int64);
  const Tensor nearest = minimum(searchsorted(sorted_, keys), sorted_.size() - 1);
  return where(equal(gather(sorted_, nearest), keys), gather(positions_, nearest), -1);
}

}  // namespace cornu::detail
