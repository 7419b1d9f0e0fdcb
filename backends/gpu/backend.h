#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "cornu/framework/internal/backend.h"
#include "cornu/framework/support/function_ref.h"
#include "gpu/runtime.h"

namespace cornu::detail::gpu {

/// A generated kernel. The first launch of one compiles all that are pending, and sets their
/// handles.
struct JitKernel {
  Runtime::KernelHandle handle = nullptr;
};

/// The GPU back end, on top of a `Runtime`. It caches what is slow to get from there: memory,
/// compiled kernels and cuDNN's plans. Threads may share it, and their work then shares one stream.
class Gpu final : public Backend {
 public:
  Gpu(std::string name, std::unique_ptr<Runtime> runtime);

  std::string name() const override { return name_; }
  void* allocate(std::size_t bytes) override;
  void release(void* memory, std::size_t bytes) noexcept override;
  void copy(void* to, const void* from, std::size_t bytes, Direction direction) override;
  Kernel bind(const Signature& signature) override;
  void optimize(Graph& graph) override;
  void synchronize() override;
  std::unique_ptr<Replayer> make_replayer() override;
  std::unique_ptr<Communicator> make_communicator(const Rendezvous& group) override;

  /// Runs `work` with the runtime locked, and turns the runtime's exceptions into `Error`s.
  void submit(FunctionRef<void(Runtime&)> work);

  /// Returns the cached kernel for `text`: the part of its definition that follows its name.
  std::shared_ptr<const JitKernel> jit_kernel(std::string text);
  /// Launches `kernel` as `Runtime::launch` does, compiling it first if need be.
  void launch(const JitKernel& kernel, unsigned blocks, std::span<void*> addresses,
              std::int64_t items);

  /// The cached plan for a convolution or pooling. Null if the runtime has no algorithm for it.
  const DnnPlan* plan(const DnnDescriptor& descriptor);

  /// Where kernels report a bad index or label.
  DeviceError* device_error() const { return device_error_; }
  /// Throws if a kernel has reported an error by now. Unless one has, it does not wait.
  void check_device_error();

  /// How many calls this thread has made that a graph cannot capture: allocations, and copies to or
  /// from the host.
  static std::uint64_t uncapturable_calls();

 private:
  using JitKernels = std::map<std::string, std::shared_ptr<JitKernel>>;

  void compile_pending_kernels();
  void release_cached_blocks();

  const std::string name_;
  const std::unique_ptr<Runtime> runtime_;
  DeviceError* const device_error_;

  std::recursive_mutex mutex_;  // A capture holds it while its kernels are launched.
  std::map<std::size_t, std::set<void*>> cached_blocks_;
  std::size_t held_bytes_ = 0;
  JitKernels jit_kernels_;
  std::vector<JitKernels::iterator> pending_kernels_;
  std::map<DnnDescriptor, std::unique_ptr<DnnPlan>> plans_;
};

}  // namespace cornu::detail::gpu
