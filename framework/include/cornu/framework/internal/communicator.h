#pragma once

#include <cstdint>
#include <functional>

#include "cornu/framework/dtype.h"

// Plug-ins implement this, so nothing here refers to a symbol of cornu.

namespace cornu::detail {

enum class Reduction : std::uint8_t { sum, min, max };

/// Moves the memory of one kind of device between processes, which make the same calls in the same
/// order. On a GPU a call is queued, as a kernel is.
class Communicator {
 public:
  virtual ~Communicator() = default;

  /// For 32-bit and 64-bit numbers.
  virtual void all_reduce(void* numbers, std::int64_t count, DType dtype, Reduction reduction) = 0;
  virtual void broadcast(void* memory, std::int64_t bytes, int root) = 0;
  /// `all` has room for `bytes` from each process.
  virtual void all_gather(const void* own, std::int64_t bytes, void* all) = 0;
  virtual void send(const void* memory, std::int64_t bytes, int to) = 0;
  virtual void receive(void* memory, std::int64_t bytes, int from) = 0;

  /// A sum that may go on beside later kernels. `numbers` must be left alone until `rejoin`.
  virtual void sum_aside(void* numbers, std::int64_t count, DType dtype) {
    all_reduce(numbers, count, dtype, Reduction::sum);
  }
  /// Makes later kernels wait for all such sums.
  virtual void rejoin() {}
};

/// Processes that are about to link their devices.
struct Group {
  int rank;
  int size;
  /// As that of `Communicator`, on the host's memory.
  std::function<void(const void* own, std::int64_t bytes, void* all)> all_gather;
};

}  // namespace cornu::detail
