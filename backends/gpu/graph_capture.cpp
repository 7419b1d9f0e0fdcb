// Replays a plan as one recording, which on CUDA is a graph.

#include <algorithm>
#include <atomic>

#include "cornu/framework/internal/plan.h"
#include "cornu/framework/internal/warn_once.h"
#include "gpu/backend.h"

namespace cornu::detail::gpu {
namespace {

/// A recording holds addresses, so each set of them that comes a second time gets its own. A loop
/// has few sets: it may keep one step's results, say, while the next step's are made.
class RecordingReplayer final : public Replayer {
 public:
  explicit RecordingReplayer(Gpu& gpu) : gpu_(gpu) {}

  void run(const Plan& plan, std::span<const void* const> inputs, std::span<void* const> outputs,
           std::byte* workspace) override {
    gpu_.report_fault();
    const auto run_kernels = [&] { plan.run(inputs.data(), outputs.data(), workspace); };
    if (needs_host_ || KernelWatcher::any()) return run_kernels();

    Addresses addresses(inputs.begin(), inputs.end());
    addresses.insert(addresses.end(), outputs.begin(), outputs.end());
    addresses.push_back(workspace);
    bool has_run = false;
    gpu_.submit([&](Runtime& runtime) {
      const auto seen = std::ranges::find(recent_first_, addresses, &Use::addresses);
      if (seen == recent_first_.end()) return;
      std::rotate(recent_first_.begin(), seen, seen + 1);
      std::unique_ptr<Recording>& recording = recent_first_.front().recording;
      if (!recording) recording = record(runtime, run_kernels);
      has_run = recording != nullptr;
      if (has_run) recording->replay();
    });
    if (has_run) return;

    // This run compiles the kernels, and shows whether a branch, loop or op goes by the host.
    const std::uint64_t contacts = Gpu::host_contacts();
    run_kernels();
    if (Gpu::host_contacts() != contacts) needs_host_ = true;
    if (!needs_host_) remember(std::move(addresses));
  }

 private:
  using Addresses = std::vector<const void*>;

  struct Use {
    Addresses addresses;
    std::unique_ptr<Recording> recording;
  };

  static constexpr std::size_t kMostUses = 8;

  std::unique_ptr<Recording> record(Runtime& runtime, const std::function<void()>& work) {
    try {
      return runtime.record(work);
    } catch (const std::exception& error) {
      warn_once(concat(gpu_.name(), " could not record a step (", error.what(),
                       "), so it launches the kernels one by one."));
      needs_host_ = true;
      return nullptr;
    }
  }

  void remember(Addresses addresses) {
    gpu_.submit([&](Runtime&) {
      if (recent_first_.size() == kMostUses) recent_first_.pop_back();
      recent_first_.insert(recent_first_.begin(), {std::move(addresses), nullptr});
    });
  }

  Gpu& gpu_;
  std::atomic<bool> needs_host_ = false;
  std::vector<Use> recent_first_;  // Guarded by `Gpu::submit`.
};

}  // namespace

std::unique_ptr<Replayer> Gpu::make_replayer() {
  return std::make_unique<RecordingReplayer>(*this);
}

}  // namespace cornu::detail::gpu
