#pragma once

#include "cornu/framework/internal/communicator.h"

// The interface between the library and its plug-in libcornu_mpi.so.

namespace cornu::detail {

/// Moves host memory between the ranks of a job.
class Transport : public Communicator {
 public:
  /// This process's number, from 0.
  virtual int rank() const = 0;
  /// The number of processes in the job.
  virtual int size() const = 0;

  /// As `ProcessGroup::start_all_reduce`.
  virtual int start_all_reduce(void* numbers, std::int64_t count, DType dtype) = 0;
  /// As `ProcessGroup::wait_for`.
  virtual void wait_for(int request) = 0;
};

/// Throws the library's error, which the module cannot make since it does not link the library.
using Thrower = void (*)(const char* problem);

/// The type of the module's one symbol, `cornu_create_transport`. The result is never destroyed.
using CreateTransport = Transport*(Thrower fail);

/// This process's transport. The first call loads and starts MPI.
Transport& transport();

}  // namespace cornu::detail
