#pragma once

#include <array>
#include <cstddef>

#include "status.h"

namespace cornu::detail::gpu {

/// Copies from the host without waiting for the main stream, so that a batch's upload overlaps the
/// step before.
///
/// That step may still be using the destination. So the bytes go from pinned memory to a staging
/// slot on the GPU in a second stream, and only the copy from there is in the main one.
class Uploader {
 public:
  Uploader();

  void upload(cudaStream_t stream, void* to, const void* from, std::size_t bytes);

 private:
  struct Slot {
    PinnedMemory pinned;
    DeviceMemory staged;
    Event arrived;
    Event emptied;
  };

  Stream copy_stream_;
  std::array<Slot, 8> slots_;
  std::size_t next_ = 0;
};

}  // namespace cornu::detail::gpu
