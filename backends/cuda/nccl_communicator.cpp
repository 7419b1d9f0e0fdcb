#include "nccl_communicator.h"

#if __has_include(<nccl.h>)

#include <dlfcn.h>
#include <nccl.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <set>
#include <vector>

#include "status.h"

/// NCCL's `function`, with the type that its header declares.
#define CORNU_NCCL_SYMBOL(function) reinterpret_cast<decltype(&(function))>(nccl_symbol(#function))
/// Calls it, and throws unless it succeeds.
#define CORNU_NCCL(function, ...) check_nccl(CORNU_NCCL_SYMBOL(function)(__VA_ARGS__), #function)

namespace cornu::detail::gpu {
namespace {

/// Loaded on demand, so that one process can use a GPU without it. Null if it is missing.
void* nccl_library() {
  static void* const library = dlopen("libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
  return library;
}

void* nccl_symbol(const char* name) {
  void* const symbol = dlsym(nccl_library(), name);
  if (symbol == nullptr) fail(name, "this version of NCCL lacks it");
  return symbol;
}

void check_nccl(ncclResult_t status, const char* function) {
  if (status != ncclSuccess) fail(function, CORNU_NCCL_SYMBOL(ncclGetErrorString)(status));
}

ncclDataType_t type_of(DType dtype) {
  if (dtype == DType::float32) return ncclFloat32;
  if (dtype == DType::float64) return ncclFloat64;
  if (dtype == DType::int32) return ncclInt32;
  if (dtype != DType::int64) fail("ncclAllReduce", "expected 32-bit or 64-bit numbers");
  return ncclInt64;
}

class NcclCommunicator final : public Communicator {
 public:
  NcclCommunicator(int ordinal, cudaStream_t queue, const Group& group, const ncclUniqueId& meeting)
      : ordinal_(ordinal), queue_(queue) {
    const OnDevice current(ordinal_);
    CORNU_NCCL(ncclCommInitRank, &communicator_, group.size, meeting, group.rank);
    CORNU_CHECK(cudaStreamCreateWithFlags, aside_.out(), cudaStreamNonBlocking);
    CORNU_CHECK(cudaEventCreateWithFlags, ready_.out(), cudaEventDisableTiming);
    CORNU_CHECK(cudaEventCreateWithFlags, summed_.out(), cudaEventDisableTiming);
  }

  void all_reduce(void* numbers, std::int64_t count, DType dtype, Reduction reduction) override {
    constexpr ncclRedOp_t kOps[] = {ncclSum, ncclMin, ncclMax};
    const OnDevice current(ordinal_);
    CORNU_NCCL(ncclAllReduce, numbers, numbers, count, type_of(dtype),
               kOps[static_cast<int>(reduction)], communicator_, joined_queue());
  }

  void broadcast(void* memory, std::int64_t bytes, int root) override {
    const OnDevice current(ordinal_);
    CORNU_NCCL(ncclBroadcast, memory, memory, bytes, ncclUint8, root, communicator_,
               joined_queue());
  }

  void all_gather(const void* own, std::int64_t bytes, void* all) override {
    const OnDevice current(ordinal_);
    CORNU_NCCL(ncclAllGather, own, all, bytes, ncclUint8, communicator_, joined_queue());
  }

  void send(const void* memory, std::int64_t bytes, int to) override {
    const OnDevice current(ordinal_);
    CORNU_NCCL(ncclSend, memory, bytes, ncclUint8, to, communicator_, joined_queue());
  }

  void receive(void* memory, std::int64_t bytes, int from) override {
    const OnDevice current(ordinal_);
    CORNU_NCCL(ncclRecv, memory, bytes, ncclUint8, from, communicator_, joined_queue());
  }

  void sum_aside(void* numbers, std::int64_t count, DType dtype) override {
    const OnDevice current(ordinal_);
    CORNU_CHECK(cudaEventRecord, ready_, queue_);
    CORNU_CHECK(cudaStreamWaitEvent, aside_, ready_, cudaEventWaitDefault);
    CORNU_NCCL(ncclAllReduce, numbers, numbers, count, type_of(dtype), ncclSum, communicator_,
               aside_);
    CORNU_CHECK(cudaEventRecord, summed_, aside_);
  }

  void rejoin() override {
    const OnDevice current(ordinal_);
    joined_queue();
  }

 private:
  /// Two of NCCL's calls that run at once may block each other, so each waits for the sums aside.
  cudaStream_t joined_queue() {
    // An event that was never recorded holds nothing up.
    CORNU_CHECK(cudaStreamWaitEvent, queue_, summed_, cudaEventWaitDefault);
    return queue_;
  }

  int ordinal_;
  cudaStream_t queue_;
  Stream aside_;
  Event ready_;
  Event summed_;
  ncclComm_t communicator_ = nullptr;  // Stays open, since closing it waits for the other ranks.
};

/// What each process tells the others first.
struct Greeting {
  bool has_nccl = false;
  std::array<char, sizeof(cudaUUID_t)> gpu = {};
  ncclUniqueId meeting = {};  ///< Only the first process's counts.
};

}  // namespace

std::unique_ptr<Communicator> link_by_nccl(int ordinal, cudaStream_t queue, const Group& group) {
  Greeting own = {.has_nccl = nccl_library() != nullptr};
  cudaDeviceProp properties;
  CORNU_CHECK(cudaGetDeviceProperties, &properties, ordinal);
  std::memcpy(own.gpu.data(), &properties.uuid, own.gpu.size());
  if (own.has_nccl && group.rank == 0) CORNU_NCCL(ncclGetUniqueId, &own.meeting);

  std::vector<Greeting> all(group.size);
  group.all_gather(&own, sizeof own, all.data());
  std::set<decltype(own.gpu)> gpus;
  for (const Greeting& greeting : all) gpus.insert(greeting.gpu);
  if (gpus.size() < all.size() || !std::ranges::all_of(all, &Greeting::has_nccl)) return nullptr;
  return std::make_unique<NcclCommunicator>(ordinal, queue, group, all[0].meeting);
}

}  // namespace cornu::detail::gpu

#else

namespace cornu::detail::gpu {

std::unique_ptr<Communicator> link_by_nccl(int, cudaStream_t, const Group&) { return nullptr; }

}  // namespace cornu::detail::gpu

#endif
