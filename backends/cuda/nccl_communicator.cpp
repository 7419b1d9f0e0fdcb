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
  NcclCommunicator(int ordinal, cudaStream_t stream, const Rendezvous& group,
                   const ncclUniqueId& unique_id)
      : ordinal_(ordinal), stream_(stream) {
    const DeviceGuard guard(ordinal_);
    CORNU_NCCL(ncclCommInitRank, &communicator_, group.size, unique_id, group.rank);
    CORNU_CHECK(cudaStreamCreateWithFlags, side_stream_.out(), cudaStreamNonBlocking);
    CORNU_CHECK(cudaEventCreateWithFlags, ready_.out(), cudaEventDisableTiming);
    CORNU_CHECK(cudaEventCreateWithFlags, summed_.out(), cudaEventDisableTiming);
  }

  void all_reduce(void* numbers, std::int64_t count, DType dtype, Reduction reduction) override {
    constexpr ncclRedOp_t kOps[] = {ncclSum, ncclMin, ncclMax};
    const DeviceGuard guard(ordinal_);
    CORNU_NCCL(ncclAllReduce, numbers, numbers, count, type_of(dtype),
               kOps[static_cast<int>(reduction)], communicator_, joined_stream());
  }

  void broadcast(void* memory, std::int64_t bytes, int root) override {
    const DeviceGuard guard(ordinal_);
    CORNU_NCCL(ncclBroadcast, memory, memory, bytes, ncclUint8, root, communicator_,
               joined_stream());
  }

  void all_gather(const void* own, std::int64_t bytes, void* all) override {
    const DeviceGuard guard(ordinal_);
    CORNU_NCCL(ncclAllGather, own, all, bytes, ncclUint8, communicator_, joined_stream());
  }

  void send(const void* memory, std::int64_t bytes, int to) override {
    const DeviceGuard guard(ordinal_);
    CORNU_NCCL(ncclSend, memory, bytes, ncclUint8, to, communicator_, joined_stream());
  }

  void receive(void* memory, std::int64_t bytes, int from) override {
    const DeviceGuard guard(ordinal_);
    CORNU_NCCL(ncclRecv, memory, bytes, ncclUint8, from, communicator_, joined_stream());
  }

  void all_reduce_async(void* numbers, std::int64_t count, DType dtype) override {
    const DeviceGuard guard(ordinal_);
    CORNU_CHECK(cudaEventRecord, ready_, stream_);
    CORNU_CHECK(cudaStreamWaitEvent, side_stream_, ready_, cudaEventWaitDefault);
    CORNU_NCCL(ncclAllReduce, numbers, numbers, count, type_of(dtype), ncclSum, communicator_,
               side_stream_);
    CORNU_CHECK(cudaEventRecord, summed_, side_stream_);
  }

  void wait() override {
    const DeviceGuard guard(ordinal_);
    joined_stream();
  }

 private:
  /// The main stream, made to wait for the side stream: two of NCCL's calls that run at once may
  /// deadlock.
  cudaStream_t joined_stream() {
    // An event that was never recorded holds nothing up.
    CORNU_CHECK(cudaStreamWaitEvent, stream_, summed_, cudaEventWaitDefault);
    return stream_;
  }

  int ordinal_;
  cudaStream_t stream_;
  Stream side_stream_;
  Event ready_;
  Event summed_;
  ncclComm_t communicator_ = nullptr;  // Stays open, since closing it waits for the other ranks.
};

/// What each process tells the others first.
struct PeerInfo {
  bool has_nccl = false;
  std::array<char, sizeof(cudaUUID_t)> gpu = {};
  ncclUniqueId unique_id = {};  ///< Only the first process's counts.
};

}  // namespace

std::unique_ptr<Communicator> make_nccl_communicator(int ordinal, cudaStream_t stream,
                                                     const Rendezvous& group) {
  PeerInfo own = {.has_nccl = nccl_library() != nullptr};
  cudaDeviceProp properties;
  CORNU_CHECK(cudaGetDeviceProperties, &properties, ordinal);
  std::memcpy(own.gpu.data(), &properties.uuid, own.gpu.size());
  if (own.has_nccl && group.rank == 0) CORNU_NCCL(ncclGetUniqueId, &own.unique_id);

  std::vector<PeerInfo> all(group.size);
  group.all_gather(&own, sizeof own, all.data());
  std::set<decltype(own.gpu)> gpus;
  for (const PeerInfo& peer : all) gpus.insert(peer.gpu);
  if (gpus.size() < all.size() || !std::ranges::all_of(all, &PeerInfo::has_nccl)) return nullptr;
  return std::make_unique<NcclCommunicator>(ordinal, stream, group, all[0].unique_id);
}

}  // namespace cornu::detail::gpu

#else

namespace cornu::detail::gpu {

std::unique_ptr<Communicator> make_nccl_communicator(int, cudaStream_t, const Rendezvous&) {
  return nullptr;
}

}  // namespace cornu::detail::gpu

#endif
