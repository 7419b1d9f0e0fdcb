#pragma once

#include <functional>
#include <string_view>

namespace cornu::kernels {

/// Calls `body` once for each instruction set that was compiled in and that this machine can run,
/// with dispatch pinned to it. For tests: no other thread may use kernels meanwhile.
void for_each_simd_target(const std::function<void(std::string_view name)>& body);

}  // namespace cornu::kernels
