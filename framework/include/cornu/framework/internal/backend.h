#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "cornu/framework/device.h"
#include "cornu/framework/internal/communicator.h"
#include "cornu/framework/internal/kernel.h"

namespace cornu::detail {

class Plan;
struct Graph;

/// A backend's own way to do what `Plan::run` does, for a plan that runs many times.
class Replayer {
 public:
  virtual ~Replayer() = default;
  virtual void run(const Plan& plan, std::span<const void* const> inputs,
                   std::span<void* const> outputs, std::byte* workspace) = 0;
};

/// What stands behind a `Device`: its memory, its kernels and its compiler passes.
class Backend {
 public:
  /// The sides of a copy.
  enum class Direction : std::uint8_t { upload, download, within };

  Backend() = default;
  virtual ~Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;

  static Backend& of(const Device& device);

  /// Makes `Device(backend.name())` mean `backend`, which must live to the end of the process.
  static void add(Backend& backend);

  Device device();

  virtual std::string name() const = 0;

  /// 64-byte aligned memory. Throws if there is not enough.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* memory, std::size_t bytes) noexcept = 0;
  virtual void copy(void* to, const void* from, std::size_t bytes, Direction direction) = 0;

  /// The kernel for `signature`, or an empty one.
  virtual Kernel bind(const Signature& signature) = 0;

  /// Rewrites and fuses a lowered graph, into ops that `bind` covers.
  virtual void optimize(Graph& graph) = 0;

  /// Waits for the kernels that have been started, if they run apart from their caller.
  virtual void synchronize() {}

  /// A replayer for one plan without effects, or null if `Plan::run` is as fast.
  virtual std::unique_ptr<Replayer> make_replayer() { return nullptr; }

  /// Communicator this device directly to those of the other processes in `group`, which all make
  /// this call. Null, in all of them, if that cannot be done.
  virtual std::unique_ptr<Communicator> link(const Group& /*group*/) { return nullptr; }
};

/// The back end of the host's own memory.
class HostBackend : public Backend {
 public:
  /// Converts `count` elements at once, as the op `cast` does, for code that reads or writes them.
  virtual void convert(DType from, const void* source, DType to, void* destination,
                       std::int64_t count) = 0;
};

/// @name The factories of the built-in back ends, which each defines in its own folder
/// @{
HostBackend& cpu_backend();
/// That of "cuda" or "cuda:N". Throws `UnsupportedError`, with the reason, if it cannot be opened.
Backend& cuda_backend(std::string_view name);
/// @}

inline Backend& Backend::of(const Device& device) {
  return device.is_cpu() ? cpu_backend() : *device.backend_;
}

/// Where work on `inputs` runs: in the innermost `DeviceScope`, or else where they are.
Backend& backend_for(Inputs inputs);

/// The elements of `tensor` on `backend`, unknown to any tape; `tensor` itself if they are there.
Tensor placed_on(Backend& backend, const Tensor& tensor);

/// A tensor on `backend` whose elements the caller must write before anyone else sees it.
Tensor allocate(const TensorSpec& spec, Backend& backend);

/// Where the elements of `tensor` are, in the memory of its own device.
void* address_of(const Tensor& tensor);

}  // namespace cornu::detail
