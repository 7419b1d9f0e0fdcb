#pragma once

namespace cornu::detail::gpu {

/// The text of the files in device/, which every generated kernel is compiled behind.
const char* device_library();

}  // namespace cornu::detail::gpu
