#pragma once

#include <cstddef>

#include "cornu/framework/internal/backend.h"

namespace cornu::detail {

/// One allocation that is cut into tensors. Weights that lie together get huge pages, which spare
/// TLB misses and spread them evenly over the sets of a cache.
class Slab {
 public:
  Slab(Backend& backend, std::size_t bytes);

  /// The room that a tensor takes in a slab.
  static std::size_t bytes_for(const TensorSpec& spec);

  /// An uninitialized tensor: the next part of the slab, or on its own if too little is left.
  Tensor take(const TensorSpec& spec);

 private:
  Backend& backend_;
  Tensor memory_;
  std::size_t used_ = 0;
};

}  // namespace cornu::detail
