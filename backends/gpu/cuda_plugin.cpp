#include "gpu/cuda_plugin.h"

#include <dlfcn.h>

#include <atomic>
#include <charconv>
#include <cstdlib>
#include <stdexcept>

#include "cornu/base/plugins.h"
#include "cornu/framework/gpu.h"
#include "gpu/backend.h"

namespace cornu {
namespace detail::gpu {
namespace {

constexpr const char* kPluginFile = "libcornu_cuda.so";

int ordinal_in(std::string_view name) {
  constexpr std::string_view kPrefix = "cuda:";
  if (name == "cuda") return 0;
  int ordinal = -1;
  const char* const end = name.data() + name.size();
  if (!name.starts_with(kPrefix) ||
      std::from_chars(name.data() + kPrefix.size(), end, ordinal).ptr != end || ordinal < 0) {
    throw UnsupportedError("expected a device such as \"cuda\" or \"cuda:1\", but got \"", name,
                           "\".");
  }
  return ordinal;
}

/// Fails early without a driver: in under a millisecond, where the plug-in would first load
/// hundreds of megabytes.
void require_driver() {
  if (dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL) != nullptr) return;
  throw UnsupportedError("there is no NVIDIA driver on this machine (", dlerror(),
                         "). Install one, or use the device \"cpu\".");
}

Gpu* open(int ordinal) {
  require_driver();
  try {
    return new Gpu(concat("cuda:", ordinal), cuda_plugin().open(ordinal));
  } catch (const std::runtime_error& error) {
    throw UnsupportedError(error.what());
  }
}

std::atomic<bool>& tf32_setting() {
  static std::atomic<bool> allowed = [] {
    const char* const text = std::getenv("CORNU_TF32");
    return text != nullptr && std::string_view(text) == "1";
  }();
  return allowed;
}

}  // namespace

const Plugin& cuda_plugin() {
  const base::PluginSymbol found = base::find_in_plugin(kPluginFile, "cornu_cuda_plugin");
  if (found.address == nullptr && found.problem.empty()) {
    throw UnsupportedError(kPluginFile, " is neither beside this program nor in cornu's library ",
                           "folder. Build cornu on a machine with the CUDA toolkit and cuDNN.");
  }
  if (found.address == nullptr) {
    throw UnsupportedError(kPluginFile, " cannot be loaded (", found.problem,
                           "). Put the libraries of CUDA and cuDNN on LD_LIBRARY_PATH.");
  }
  const auto& plugin = *static_cast<const Plugin*>(found.address);
  if (plugin.version != kInterfaceVersion) {
    throw UnsupportedError(kPluginFile, " has version ", plugin.version,
                           ", but this program needs ", kInterfaceVersion,
                           ". Take both from one build of cornu.");
  }
  return plugin;
}

}  // namespace detail::gpu

detail::Backend& detail::cuda_backend(std::string_view name) {
  // Never destroyed, so that tensors can be released in the destructors of static objects.
  static auto* const opened = new std::map<int, gpu::Gpu*>();
  static std::mutex mutex;
  const int ordinal = gpu::ordinal_in(name);
  const std::scoped_lock lock(mutex);
  try {
    gpu::Gpu*& backend = (*opened)[ordinal];
    if (backend == nullptr) backend = gpu::open(ordinal);
    return *backend;
  } catch (Error& error) {
    error.add_context(concat("device \"", name, '"'));
    throw;
  }
}

void allow_tf32(bool allowed) { detail::gpu::tf32_setting() = allowed; }

bool tf32_allowed() { return detail::gpu::tf32_setting(); }

}  // namespace cornu
