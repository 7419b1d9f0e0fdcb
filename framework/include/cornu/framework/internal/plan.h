#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "cornu/framework/internal/schedule.h"

namespace cornu::detail {

/// A compiled graph: a flat list of bound kernels over one workspace, planned from lifetimes.
///
/// It allocates nothing and takes no lock. Threads may run it at once, each in its own workspace.
/// The caller holds a `base::FlushDenormals`.
class Plan {
 public:
  Plan(const Graph& graph, Backend& backend, const PlanOptions& options = {});

  Backend& backend() const { return *backend_; }
  std::size_t workspace_bytes() const { return workspace_bytes_; }
  /// Whether any of its kernels may throw.
  bool may_throw() const { return may_throw_; }

  /// Computes what depends on invariant inputs alone, and leaves it in `workspace` for any number
  /// of runs. It reads no other input.
  void prepare(const void* const* inputs, std::byte* workspace) const;

  /// Computes the outputs in a prepared workspace. Watchers see its kernels if `shows_steps`.
  void run(const void* const* inputs, void* const* outputs, std::byte* workspace,
           bool shows_steps = true) const;

  /// The kernels in order, those of `prepare` first.
  std::span<const StepInfo> steps() const { return infos_; }

 private:
  struct Step {
    std::function<void(const Buffers&)> run;
    std::uint32_t first_place;
    std::uint32_t input_count;
    std::uint32_t place_count;
    std::size_t scratch_offset;
  };

  void run_steps(std::size_t first, std::size_t last, const void* const* inputs,
                 void* const* outputs, std::byte* workspace, bool shows_steps) const;

  Backend* backend_;
  std::vector<Step> steps_;
  std::vector<Place> places_;
  std::size_t preparing_steps_ = 0;
  std::size_t most_places_ = 0;
  std::size_t workspace_bytes_ = 0;
  bool may_throw_ = false;
  std::vector<const void*> constant_addresses_;
  std::vector<Tensor> constants_;
  std::vector<StepInfo> infos_;
};

/// Sees each kernel that this thread runs while it lives, eagerly or in a plan.
class KernelWatcher {
 public:
  /// With `every_op`, graph functions compile again without fusion, so that no value stays hidden.
  explicit KernelWatcher(bool every_op);
  virtual ~KernelWatcher();
  KernelWatcher(const KernelWatcher&) = delete;
  KernelWatcher& operator=(const KernelWatcher&) = delete;

  /// Whether this thread has any watcher.
  static bool any();
  /// Whether one of them asked for `every_op`.
  static bool wants_every_op();
  /// Runs `kernel` under all of them.
  static void run_watched(const StepInfo& step, Backend& backend, const Buffers& buffers,
                          FunctionRef<void()> kernel);

 protected:
  /// Must call `kernel` once.
  virtual void watch(const StepInfo& step, Backend& backend, const Buffers& buffers,
                     FunctionRef<void()> kernel) = 0;

 private:
  static void run_under(KernelWatcher* watcher, const StepInfo& step, Backend& backend,
                        const Buffers& buffers, FunctionRef<void()> kernel);

  KernelWatcher* outer_;
  bool every_op_;
};

}  // namespace cornu::detail
