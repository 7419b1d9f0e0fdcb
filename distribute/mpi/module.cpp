// The plug-in libcornu_mpi.so, which is the only code that links MPI.

#include <mpi.h>

#include <climits>
#include <cstdlib>

#include "transport.h"

namespace cornu::detail {
namespace {

// A process that fails skips MPI_Finalize, which would wait for ranks that may be waiting for it.
// The launcher then ends the job.
void finalize_on_success(int status, void* /*unused*/) {
  int is_finalized = 0;
  MPI_Finalized(&is_finalized);
  if (status == 0 && is_finalized == 0) MPI_Finalize();
}

class Mpi final : public Transport {
 public:
  explicit Mpi(Thrower fail) : fail_(fail) {
    int is_started = 0;
    check(MPI_Initialized(&is_started));
    if (is_started == 0) {
      int support = 0;
      check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &support));
      on_exit(finalize_on_success, nullptr);
    }
    // Duplicates, so that neither our messages nor our error handler affect the program's own MPI.
    for (MPI_Comm* communicator : {&ranks_, &background_}) {
      check(MPI_Comm_dup(MPI_COMM_WORLD, communicator));
      check(MPI_Comm_set_errhandler(*communicator, MPI_ERRORS_RETURN));
    }
    check(MPI_Comm_rank(ranks_, &rank_));
    check(MPI_Comm_size(ranks_, &size_));
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  int start_all_reduce(void* numbers, std::int64_t count, DType dtype) override {
    MPI_Request request = MPI_REQUEST_NULL;
    check(MPI_Iallreduce(MPI_IN_PLACE, numbers, narrowed(count), type_of(dtype), MPI_SUM,
                         background_, &request));
    // Messages move only inside calls of MPI, so give the earlier sums a turn.
    int is_done = 0;
    check(MPI_Request_get_status(request, &is_done, MPI_STATUS_IGNORE));
    return MPI_Request_c2f(request);
  }

  void wait_for(int request) override {
    MPI_Request handle = MPI_Request_f2c(request);
    check(MPI_Wait(&handle, MPI_STATUS_IGNORE));
  }

  void all_reduce(void* numbers, std::int64_t count, DType dtype, Reduction reduction) override {
    const MPI_Op ops[] = {MPI_SUM, MPI_MIN, MPI_MAX};
    check(MPI_Allreduce(MPI_IN_PLACE, numbers, narrowed(count), type_of(dtype),
                        ops[static_cast<int>(reduction)], ranks_));
  }

  void broadcast(void* memory, std::int64_t bytes, int root) override {
    check(MPI_Bcast(memory, narrowed(bytes), MPI_BYTE, root, ranks_));
  }

  void all_gather(const void* own, std::int64_t bytes, void* all) override {
    const int count = narrowed(bytes);
    check(MPI_Allgather(own, count, MPI_BYTE, all, count, MPI_BYTE, ranks_));
  }

  void send(const void* memory, std::int64_t bytes, int to) override {
    check(MPI_Send(memory, narrowed(bytes), MPI_BYTE, to, 0, ranks_));
  }

  void receive(void* memory, std::int64_t bytes, int from) override {
    check(MPI_Recv(memory, narrowed(bytes), MPI_BYTE, from, 0, ranks_, MPI_STATUS_IGNORE));
  }

 private:
  void check(int status) const {
    if (status == MPI_SUCCESS) return;
    char problem[MPI_MAX_ERROR_STRING] = {};
    int length = 0;
    MPI_Error_string(status, problem, &length);
    fail_(problem);
  }

  int narrowed(std::int64_t count) const {
    if (count > INT_MAX) fail_("a message can hold at most 2^31 - 1 items. Split the tensor");
    return static_cast<int>(count);
  }

  MPI_Datatype type_of(DType dtype) const {
    if (dtype == DType::float32) return MPI_FLOAT;
    if (dtype == DType::float64) return MPI_DOUBLE;
    if (dtype == DType::int32) return MPI_INT32_T;
    if (dtype != DType::int64) fail_("it has no arithmetic for this dtype");
    return MPI_INT64_T;
  }

  Thrower fail_;
  MPI_Comm ranks_ = MPI_COMM_NULL;
  MPI_Comm background_ = MPI_COMM_NULL;  // For `start_all_reduce`, which has its own call order.
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace

extern "C" __attribute__((visibility("default"))) Transport* cornu_create_transport(Thrower fail) {
  return new Mpi(fail);
}

}  // namespace cornu::detail
