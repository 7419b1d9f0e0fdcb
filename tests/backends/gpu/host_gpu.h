#pragma once

#include <gtest/gtest.h>

#include <limits>
#include <set>
#include <string>

#include "gpu/backend.h"

namespace cornu::detail::gpu {

/// The settings and counters of a `HostGpu`.
struct HostState {
  bool computes = true;  ///< If not, it only collects source text, and every download is zeros.
  bool can_capture = true;
  /// Makes the fake of NCCL, which gets host addresses.
  std::function<std::unique_ptr<Communicator>(const Rendezvous&)> make_communicator = {};
  std::size_t free_bytes = std::numeric_limits<std::size_t>::max();

  int compilations = 0;
  int launches = 0;  ///< Of kernels and library calls, outside captured graphs.
  int replays = 0;
  std::set<std::pair<Real, bool>> gemm_types = {};  ///< Each type, and whether it allowed TF32.
  std::string new_kernels = {};
};

/// The GPU back end on a runtime that the host emulates, with kernels built by the host's compiler.
/// Its device addresses are invalid on the host, so direct use crashes, and new memory holds NaN.
struct HostGpu {
  /// Makes one that lives to the end of the process, as a back end must.
  static HostGpu& make(const std::string& name, HostState state = {});

  /// Whether NVRTC compiles, for sm_80 and sm_90, all kernels since the last call.
  ::testing::AssertionResult new_kernels_compile();

  HostState state;
  Gpu* backend;
};

/// Compares a device with the CPU: the one that CORNU_TEST_DEVICE names, or else a `HostGpu`.
class DeviceTest : public ::testing::Test {
 protected:
  static HostGpu& host();
  static Device device();
};

}  // namespace cornu::detail::gpu
