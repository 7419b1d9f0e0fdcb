#pragma once

#include <gtest/gtest.h>

#include <limits>
#include <set>
#include <string>
#include <vector>

#include "gpu/backend.h"

namespace cornu::detail::gpu {

/// What a host-backed GPU does, and has done.
struct HostState {
  bool computes = true;  ///< If not, it only collects source text, and every download is zeros.
  bool can_record = true;
  /// What stands in for NCCL. Its links get the host's addresses.
  std::function<std::unique_ptr<Communicator>(const Group&)> link = {};
  std::size_t free_bytes = std::numeric_limits<std::size_t>::max();

  int compilations = 0;
  int launches = 0;  ///< Of kernels and library calls, outside recordings.
  int replays = 0;
  std::set<std::pair<Real, bool>> products = {};  ///< Their types, and whether they allow TF32.
  std::string new_kernels = {};
};

/// The GPU backend on a runtime that the host plays. The host's compiler builds the kernels. Its
/// addresses are invalid ones, so code that uses one directly crashes, and new memory holds NaN.
struct HostGpu {
  /// Lives for good, as a backend must.
  static HostGpu& make(const std::string& name, HostState state = {});

  /// Whether NVRTC compiles, for sm_80 and sm_90, all kernels since the last call.
  ::testing::AssertionResult new_kernels_compile();

  HostState state;
  Gpu* backend;
};

/// Tests against the CPU, of the device that CORNU_TEST_DEVICE names, or else of a `HostGpu`.
class OnDevice : public ::testing::Test {
 protected:
  static HostGpu& host();
  static Device device();
};

}  // namespace cornu::detail::gpu
