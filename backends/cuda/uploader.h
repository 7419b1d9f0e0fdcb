#pragma once

#include <array>
#include <cstddef>

#include "status.h"

namespace cornu::detail::gpu {

/// Copies from the host without waiting for the queue, so a batch travels during the step before.
///
/// The destination may still be in use by that step. So the bytes go from pinned memory to a slot
/// on the GPU in a stream of their own, and only the short way from there is in the queue.
class Uploader {
 public:
  Uploader();

  void upload(cudaStream_t queue, void* to, const void* from, std::size_t bytes);

 private:
  struct Slot {
    PinnedMemory pinned;
    DeviceMemory staged;
    Event arrived;
    Event emptied;
  };

  Stream stream_;
  std::array<Slot, 8> slots_;
  std::size_t next_ = 0;
};

}  // namespace cornu::detail::gpu
