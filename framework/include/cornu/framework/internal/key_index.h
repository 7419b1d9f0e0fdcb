#pragma once

#include <cstdint>
#include <vector>

#include "cornu/framework/tensor.h"

namespace cornu::detail {

/// A lookup table from integer keys to their positions. It is written in ops, so it also works
/// inside a graph function.
class KeyIndex {
 public:
  /// Throws `ValueError` if a key is repeated.
  explicit KeyIndex(const std::vector<std::int64_t>& keys = {});

  /// For each of `wanted`, its int32 position among the keys, or -1.
  Tensor find(const Tensor& wanted) const;

 private:
  Tensor sorted_;
  Tensor positions_;
};

}  // namespace cornu::detail
