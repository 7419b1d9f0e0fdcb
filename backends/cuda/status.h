#pragma once

#include <cublas_v2.h>
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>
#include <nvrtc.h>

#include <stdexcept>
#include <string>

/// Calls `function`, and throws unless it succeeds.
#define CORNU_CHECK(function, ...) ::cornu::detail::gpu::check(function(__VA_ARGS__), #function)

namespace cornu::detail::gpu {

[[noreturn]] inline void fail(const char* function, const char* reason) {
  throw std::runtime_error(std::string(function) + " failed: " + reason + '.');
}

inline void check(cudaError_t status, const char* function) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clears it, or a library would report it as its own.
  fail(function, cudaGetErrorString(status));
}

inline void check(cublasStatus_t status, const char* function) {
  if (status != CUBLAS_STATUS_SUCCESS) fail(function, cublasGetStatusString(status));
}

inline void check(cudnnStatus_t status, const char* function) {
  if (status != CUDNN_STATUS_SUCCESS) fail(function, cudnnGetErrorString(status));
}

inline void check(nvrtcResult status, const char* function) {
  if (status != NVRTC_SUCCESS) fail(function, nvrtcGetErrorString(status));
}

/// Owns a handle. Nothing can be done about a failure to destroy it.
template <typename Handle, auto kDestroy>
class Owned {
 public:
  Owned() = default;
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (handle_ != nullptr) kDestroy(handle_);
  }

  /// For the function that creates it.
  Handle* out() { return &handle_; }
  Handle get() const { return handle_; }
  operator Handle() const { return handle_; }

 private:
  Handle handle_ = nullptr;
};

using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;
using DeviceMemory = Owned<void*, cudaFree>;
using PinnedMemory = Owned<void*, cudaFreeHost>;

/// The driver's function of that name. The plug-in does not link the driver, so that it loads
/// without one.
template <typename Function>
Function* driver_function(const char* name) {
  void* address = nullptr;
  CORNU_CHECK(cudaGetDriverEntryPointByVersion, name, &address, 12000, cudaEnableDefault, nullptr);
  if (address == nullptr) fail(name, "the driver lacks it");
  return reinterpret_cast<Function*>(address);
}

/// Makes a GPU current on this thread while it lives. It restores the host program's context, not
/// its device, since setting GPU 0 on a thread that had none would create a context there.
class DeviceGuard {
 public:
  explicit DeviceGuard(int ordinal) {
    static const auto get = driver_function<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
    static const auto set = driver_function<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
    restore_ = set;
    if (get(&outer_) != CUDA_SUCCESS) fail("cuCtxGetCurrent", "the driver is not running");
    CORNU_CHECK(cudaSetDevice, ordinal);
  }
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;
  ~DeviceGuard() { restore_(outer_); }

 private:
  decltype(&cuCtxSetCurrent) restore_;
  CUcontext outer_ = nullptr;
};

}  // namespace cornu::detail::gpu
