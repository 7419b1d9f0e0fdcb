#pragma once

#include <cstddef>
#include <map>

namespace cornu::detail {

/// Hands out 64-byte aligned offsets into one block of memory, in the order of time.
class Arena {
 public:
  /// The smallest gap that fits, or else the end.
  std::size_t take(std::size_t bytes);
  void give_back(std::size_t offset, std::size_t bytes);

  /// How large the block must be.
  std::size_t size() const { return size_; }

 private:
  std::map<std::size_t, std::size_t> gaps_;  // Sizes by offset.
  std::size_t size_ = 0;
};

}  // namespace cornu::detail
