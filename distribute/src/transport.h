#pragma once

#include <cstdint>

#include "cornu/framework/internal/shard.h"

// What the library and the module libcornu_mpi.so know of each other.

namespace cornu::detail {

enum class Reduction : std::uint8_t { sum, min, max };

/// Moves host memory between the ranks of a job.
class Transport : public Peers {
 public:
  virtual int rank() const = 0;
  virtual int size() const = 0;

  virtual void all_reduce(void* numbers, std::int64_t count, DType dtype, Reduction reduction) = 0;
  virtual void broadcast(void* memory, std::int64_t bytes, int root) = 0;
  /// `all` has room for `bytes` from each rank.
  virtual void all_gather(const void* own, std::int64_t bytes, void* all) = 0;
  virtual void send(const void* memory, std::int64_t bytes, int to) = 0;
  virtual void receive(void* memory, std::int64_t bytes, int from) = 0;

 protected:
  ~Transport() = default;
};

/// Throws the library's error, which the module cannot make since it does not link the library.
using Thrower = void (*)(const char* problem);

/// The type of the module's one symbol, `cornu_join_job`. The result is never destroyed.
using JoinJob = Transport*(Thrower fail);

/// This process's transport. The first call loads and starts MPI.
Transport& transport();

}  // namespace cornu::detail
