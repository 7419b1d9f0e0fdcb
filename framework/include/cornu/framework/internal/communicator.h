#pragma once

#include <cstdint>
#include <functional>

#include "cornu/framework/dtype.h"

// Plug-ins implement this interface, so nothing here may refer to a symbol of the library.

namespace cornu::detail {

/// How an all-reduce combines the elements of the ranks.
enum class Reduction : std::uint8_t { sum, min, max };

/// Collectives on the memory of one kind of device, as in MPI or NCCL. All ranks must make the same
/// calls in the same order. On a GPU a call is queued, as a kernel is.
class Communicator {
 public:
  virtual ~Communicator() = default;

  /// Reduces `numbers` over the ranks, in place. `dtype` has 32 or 64 bits.
  virtual void all_reduce(void* numbers, std::int64_t count, DType dtype, Reduction reduction) = 0;
  /// Overwrites `memory` with that of rank `root`.
  virtual void broadcast(void* memory, std::int64_t bytes, int root) = 0;
  /// Writes each rank's `own` bytes to `all`, in the order of the ranks.
  virtual void all_gather(const void* own, std::int64_t bytes, void* all) = 0;
  /// Sends to one rank, and may block until that receives.
  virtual void send(const void* memory, std::int64_t bytes, int to) = 0;
  /// Receives the next message from one rank.
  virtual void receive(void* memory, std::int64_t bytes, int from) = 0;

  /// A sum that may overlap later kernels. `numbers` must be left alone until `wait`.
  virtual void all_reduce_async(void* numbers, std::int64_t count, DType dtype) {
    all_reduce(numbers, count, dtype, Reduction::sum);
  }
  /// Makes later kernels wait for every `all_reduce_async` so far.
  virtual void wait() {}
};

/// What processes need to set up a `Communicator`: their numbers, and a way to exchange its id.
struct Rendezvous {
  int rank;
  int size;
  /// As `Communicator::all_gather`, on the host's memory.
  std::function<void(const void* own, std::int64_t bytes, void* all)> all_gather;
};

}  // namespace cornu::detail
