#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "cornu/framework/device.h"
#include "cornu/framework/internal/communicator.h"
#include "cornu/framework/internal/kernel.h"

// The interface of a device. Each folder of backends/ implements it, and the rest of the framework
// reaches memory and kernels only through it.

namespace cornu::detail {

class Plan;
struct Graph;

/// Runs one plan again and again in a faster way than `Plan::run`, such as a CUDA graph.
class Replayer {
 public:
  virtual ~Replayer() = default;
  /// Has the effect of `Plan::run` with the same arguments.
  virtual void run(const Plan& plan, std::span<const void* const> inputs,
                   std::span<void* const> outputs, std::byte* workspace) = 0;
};

/// The implementation of a `Device`: its memory, its kernels and its compiler passes. Threads share
/// it, and it lives to the end of the process.
class Backend {
 public:
  /// Which memories a copy is between.
  enum class Direction : std::uint8_t {
    upload,    ///< Host to device.
    download,  ///< Device to host.
    within,    ///< Device to device.
  };

  Backend() = default;
  virtual ~Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;

  /// The back end that implements `device`.
  static Backend& of(const Device& device);

  /// Registers a further back end, so that `Device(backend.name())` finds it.
  static void add(Backend& backend);

  /// The public handle of this back end.
  Device device();

  /// The name that users write, such as "cpu" or "cuda:0".
  virtual std::string name() const = 0;

  /// Returns uninitialized device memory, aligned to 64 bytes. Throws if there is not enough.
  virtual void* allocate(std::size_t bytes) = 0;
  /// Frees what `allocate` returned for the same `bytes`.
  virtual void release(void* memory, std::size_t bytes) noexcept = 0;
  /// Copies bytes, in order with the kernels. The host's side is free to use when it returns. Does
  /// nothing if `to` equals `from`.
  virtual void copy(void* to, const void* from, std::size_t bytes, Direction direction) = 0;

  /// Returns the kernel for `signature`, or an empty one if there is none. The op then runs as
  /// float32 or as its decomposition, or failing those on the CPU.
  virtual Kernel bind(const Signature& signature) = 0;

  /// Runs this back end's passes, such as fusion, on a lowered graph. `bind` must cover each op
  /// that they add.
  virtual void optimize(Graph& graph) = 0;

  /// Waits for all launched kernels, on a device that runs them asynchronously.
  virtual void synchronize() {}

  /// Returns a replayer for one plan that has no effects, or null to use `Plan::run`.
  virtual std::unique_ptr<Replayer> make_replayer() { return nullptr; }

  /// Connects this device directly to those of the other processes in `group`, as NCCL does. All of
  /// them must make this call, and all get null if it is not possible.
  virtual std::unique_ptr<Communicator> make_communicator(const Rendezvous& /*group*/) {
    return nullptr;
  }
};

/// The back end whose memory the host can read: the CPU's.
class HostBackend : public Backend {
 public:
  /// Converts `count` elements between dtypes, as the op `cast` does, but without any tensor.
  virtual void convert(DType from, const void* source, DType to, void* destination,
                       std::int64_t count) = 0;
};

/// @name The built-in back ends, each defined in its folder of backends/
/// @{
HostBackend& cpu_backend();
/// The back end of "cuda" or "cuda:N". Throws `UnsupportedError`, with the reason, if that GPU
/// cannot be opened.
Backend& cuda_backend(std::string_view name);
/// @}

inline Backend& Backend::of(const Device& device) {
  return device.is_cpu() ? cpu_backend() : *device.backend_;
}

/// Chooses where an op runs: on the device of the innermost `DeviceScope`, or else on that of the
/// first input which is not on the CPU, or else on the CPU.
Backend& backend_for(Inputs inputs);

/// Copies `tensor` to `backend`, unseen by any tape. Returns `tensor` itself if it is there
/// already.
Tensor placed_on(Backend& backend, const Tensor& tensor);

/// Returns an uninitialized tensor on `backend`. The caller must fill it before sharing it.
Tensor allocate(const TensorSpec& spec, Backend& backend);

/// The address of a tensor's elements on its own device. Throws if it is traced or symbolic.
void* address_of(const Tensor& tensor);

}  // namespace cornu::detail
