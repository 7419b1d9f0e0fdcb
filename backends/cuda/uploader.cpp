#include "uploader.h"

#include <algorithm>
#include <cstring>

namespace cornu::detail::gpu {
namespace {

constexpr std::size_t kSlotBytes = 4 << 20;

/// Fewer bytes cross the bus in less time than the three further calls of staging take.
constexpr std::size_t kMinStaged = 64 << 10;

}  // namespace

Uploader::Uploader() {
  CORNU_CHECK(cudaStreamCreateWithFlags, copy_stream_.out(), cudaStreamNonBlocking);
  for (Slot& slot : slots_) {
    CORNU_CHECK(cudaHostAlloc, slot.pinned.out(), kSlotBytes, cudaHostAllocDefault);
    CORNU_CHECK(cudaMalloc, slot.staged.out(), kSlotBytes);
    CORNU_CHECK(cudaEventCreateWithFlags, slot.arrived.out(), cudaEventDisableTiming);
    CORNU_CHECK(cudaEventCreateWithFlags, slot.emptied.out(), cudaEventDisableTiming);
  }
}

void Uploader::upload(cudaStream_t stream, void* to, const void* from, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes; done += kSlotBytes) {
    const std::size_t count = std::min(bytes - done, kSlotBytes);
    void* const place = static_cast<std::byte*>(to) + done;
    const Slot& slot = slots_[next_++ % slots_.size()];
    CORNU_CHECK(cudaEventSynchronize, slot.emptied);  // At once, if it was never recorded.
    std::memcpy(slot.pinned, static_cast<const std::byte*>(from) + done, count);
    if (count < kMinStaged) {
      CORNU_CHECK(cudaMemcpyAsync, place, slot.pinned, count, cudaMemcpyHostToDevice, stream);
    } else {
      CORNU_CHECK(cudaMemcpyAsync, slot.staged, slot.pinned, count, cudaMemcpyHostToDevice,
                  copy_stream_);
      CORNU_CHECK(cudaEventRecord, slot.arrived, copy_stream_);
      CORNU_CHECK(cudaStreamWaitEvent, stream, slot.arrived, cudaEventWaitDefault);
      CORNU_CHECK(cudaMemcpyAsync, place, slot.staged, count, cudaMemcpyDeviceToDevice, stream);
    }
    CORNU_CHECK(cudaEventRecord, slot.emptied, stream);
  }
}

}  // namespace cornu::detail::gpu
