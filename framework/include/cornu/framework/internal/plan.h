#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "cornu/framework/internal/schedule.h"

namespace cornu::detail {

/// A graph whose every op has a kernel on some back end.
struct LoweredGraph {
  /// Lowers `source` for `backend`, and runs that one's passes if `optimize` is set.
  LoweredGraph(const Graph& source, Backend& backend, bool optimize);

  Graph graph;
};

/// A compiled graph: a flat list of bound kernels, whose temporaries all lie in one workspace.
///
/// Running it allocates nothing and takes no lock. Threads may run it at once, each in its own
/// workspace. The caller must hold a `base::FlushDenormals`.
class Plan {
 public:
  /// Compiles `graph`: lowers, optimizes and schedules it for `backend`.
  Plan(const Graph& graph, Backend& backend, const PlanOptions& options = {});
  /// Schedules a graph that has been lowered for `backend`.
  Plan(LoweredGraph lowered, Backend& backend, const PlanOptions& options);

  Backend& backend() const { return *backend_; }
  std::size_t workspace_bytes() const { return workspace_bytes_; }
  /// Whether any of its kernels may throw.
  bool may_throw() const { return may_throw_; }

  /// Computes what depends on invariant inputs alone, and leaves it in `workspace` for any number
  /// of runs. It reads no other input.
  void prepare(const void* const* inputs, std::byte* workspace) const;

  /// Computes the outputs in a prepared workspace. Without `calls_hooks`, no `KernelHook` sees it.
  void run(const void* const* inputs, void* const* outputs, std::byte* workspace,
           bool calls_hooks = true) const;

 private:
  struct Step {
    std::function<void(const Buffers&)> run;
    std::uint32_t first_location;
    std::uint32_t input_count;
    std::uint32_t location_count;
    std::size_t scratch_offset;
  };

  void run_steps(std::size_t first, std::size_t last, const void* const* inputs,
                 void* const* outputs, std::byte* workspace, bool calls_hooks) const;

  Backend* backend_;
  std::vector<Step> steps_;
  std::vector<BufferLocation> locations_;
  std::size_t preparing_steps_ = 0;
  std::size_t most_locations_ = 0;
  std::size_t workspace_bytes_ = 0;
  bool may_throw_ = false;
  std::vector<const void*> constant_addresses_;
  std::vector<Tensor> constants_;
  std::vector<KernelInfo> infos_;
};

}  // namespace cornu::detail
