#pragma once

namespace cornu::detail::gpu {

/// The source text that precedes every generated kernel: base's scalar_functions.h, then the files
/// in device/.
const char* device_library();

}  // namespace cornu::detail::gpu
