#pragma once

#include <cstddef>

namespace cornu::detail {

/// While it lives, this thread gets a `ValueError` for any one block of more than `bytes` on the
/// CPU. It is for running ops whose sizes come from a file.
class AllocationLimit {
 public:
  explicit AllocationLimit(std::size_t bytes);
  ~AllocationLimit();
  AllocationLimit(const AllocationLimit&) = delete;
  AllocationLimit& operator=(const AllocationLimit&) = delete;

 private:
  std::size_t previous_;
};

}  // namespace cornu::detail
