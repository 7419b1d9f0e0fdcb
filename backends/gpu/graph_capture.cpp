// Captures a plan's launches as one CUDA graph, and replays that.

#include <algorithm>
#include <atomic>

#include "cornu/framework/internal/kernel_hook.h"
#include "cornu/framework/internal/plan.h"
#include "cornu/framework/internal/warn_once.h"
#include "gpu/backend.h"

namespace cornu::detail::gpu {
namespace {

/// A graph has its addresses built in, so each set of addresses that comes a second time gets its
/// own. A training loop has few sets: it may keep one step's results while the next step's are
/// made.
class GraphReplayer final : public Replayer {
 public:
  explicit GraphReplayer(Gpu& gpu) : gpu_(gpu) {}

  void run(const Plan& plan, std::span<const void* const> inputs, std::span<void* const> outputs,
           std::byte* workspace) override {
    gpu_.check_device_error();
    const auto run_kernels = [&] { plan.run(inputs.data(), outputs.data(), workspace); };
    if (needs_host_ || KernelHook::any()) return run_kernels();

    Addresses addresses(inputs.begin(), inputs.end());
    addresses.insert(addresses.end(), outputs.begin(), outputs.end());
    addresses.push_back(workspace);
    bool has_run = false;
    gpu_.submit([&](Runtime& runtime) {
      const auto seen = std::ranges::find(recent_first_, addresses, &Entry::addresses);
      if (seen == recent_first_.end()) return;
      std::rotate(recent_first_.begin(), seen, seen + 1);
      std::unique_ptr<CapturedGraph>& graph = recent_first_.front().graph;
      if (!graph) graph = capture(runtime, run_kernels);
      has_run = graph != nullptr;
      if (has_run) graph->replay();
    });
    if (has_run) return;

    // The first run compiles the kernels, and shows whether anything in the plan needs the host.
    const std::uint64_t before = Gpu::uncapturable_calls();
    run_kernels();
    if (Gpu::uncapturable_calls() != before) needs_host_ = true;
    if (!needs_host_) remember(std::move(addresses));
  }

 private:
  using Addresses = std::vector<const void*>;

  struct Entry {
    Addresses addresses;
    std::unique_ptr<CapturedGraph> graph;
  };

  static constexpr std::size_t kMaxEntries = 8;

  std::unique_ptr<CapturedGraph> capture(Runtime& runtime, const std::function<void()>& work) {
    try {
      return runtime.capture(work);
    } catch (const std::exception& error) {
      warn_once(concat(gpu_.name(), " could not capture a step (", error.what(),
                       "), so it launches the kernels one by one."));
      needs_host_ = true;
      return nullptr;
    }
  }

  void remember(Addresses addresses) {
    gpu_.submit([&](Runtime&) {
      if (recent_first_.size() == kMaxEntries) recent_first_.pop_back();
      recent_first_.insert(recent_first_.begin(), {std::move(addresses), nullptr});
    });
  }

  Gpu& gpu_;
  std::atomic<bool> needs_host_ = false;
  std::vector<Entry> recent_first_;  // Guarded by `Gpu::submit`.
};

}  // namespace

std::unique_ptr<Replayer> Gpu::make_replayer() { return std::make_unique<GraphReplayer>(*this); }

}  // namespace cornu::detail::gpu
