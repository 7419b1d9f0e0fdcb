#pragma once

#include <cstddef>
#include <map>

namespace cornu::detail {

/// Plans one block of memory: a best-fit allocator that hands out 64-byte aligned offsets.
class Arena {
 public:
  /// The offset of the smallest gap that fits, or else of new room at the end.
  std::size_t allocate(std::size_t bytes);
  void release(std::size_t offset, std::size_t bytes);

  /// How large the block must be.
  std::size_t size() const { return size_; }

 private:
  std::map<std::size_t, std::size_t> gaps_;  // Sizes by offset.
  std::size_t size_ = 0;
};

}  // namespace cornu::detail
