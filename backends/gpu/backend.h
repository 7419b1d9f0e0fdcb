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

/// A generated kernel, which is compiled when it or another is first launched.
struct Code {
  Runtime::KernelHandle handle = nullptr;
};

/// The backend on a `Runtime`. It keeps what is slow to get there: memory, compiled kernels and
/// cuDNN's plans. Threads may share it, and their work then shares one queue.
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
  std::unique_ptr<Communicator> link(const Group& group) override;

  /// Gives `work` the runtime to itself, and throws what goes wrong there as an `Error`.
  void submit(FunctionRef<void(Runtime&)> work);

  /// The kernel with this `text`, which is all of its definition that follows its name.
  std::shared_ptr<const Code> code(std::string text);
  void launch(const Code& code, unsigned blocks, std::span<void*> addresses, std::int64_t items);

  /// Null if the runtime has no algorithm.
  const WindowPlan* plan(const Windows& windows);

  Fault* fault() const { return fault_; }
  /// Throws if a kernel has met a bad value by now. It waits for none otherwise.
  void report_fault();

  /// How often this thread has done what a recording cannot hold: an allocation, or a copy to or
  /// from the host.
  static std::uint64_t host_contacts();

 private:
  using Codes = std::map<std::string, std::shared_ptr<Code>>;

  void compile_waiting_codes();
  void release_idle_memory();

  const std::string name_;
  const std::unique_ptr<Runtime> runtime_;
  Fault* const fault_;

  std::recursive_mutex mutex_;  // A recording holds it while its kernels are launched.
  std::map<std::size_t, std::set<void*>> idle_memory_;
  std::size_t held_bytes_ = 0;
  Codes codes_;
  std::vector<Codes::iterator> waiting_codes_;
  std::map<Windows, std::unique_ptr<WindowPlan>> plans_;
};

}  // namespace cornu::detail::gpu
