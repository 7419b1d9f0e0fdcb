#pragma once

#include "cornu/framework/internal/communicator.h"

// What the library and the module libcornu_mpi.so know of each other.

namespace cornu::detail {

/// Moves host memory between the ranks of a job.
class Transport : public Communicator {
 public:
  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// As those of `ProcessGroup`.
  virtual int start_sum(void* numbers, std::int64_t count, DType dtype) = 0;
  virtual void wait_for(int ticket) = 0;
};

/// Throws the library's error, which the module cannot make since it does not link the library.
using Thrower = void (*)(const char* problem);

/// The type of the module's one symbol, `cornu_join_job`. The result is never destroyed.
using JoinJob = Transport*(Thrower fail);

/// This process's transport. The first call loads and starts MPI.
Transport& transport();

}  // namespace cornu::detail
