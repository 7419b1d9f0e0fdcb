#pragma once

#include "cornu/framework/internal/schedule.h"
#include "cornu/framework/support/function_ref.h"

namespace cornu::detail {

/// Wraps each kernel that this thread runs, eagerly or in a plan, for as long as the hook lives.
/// `Profiler` and `TensorTracer` are built on it.
class KernelHook {
 public:
  /// With `unfused`, graph functions compile again without fusion, so the hook sees every value.
  explicit KernelHook(bool unfused);
  virtual ~KernelHook();
  KernelHook(const KernelHook&) = delete;
  KernelHook& operator=(const KernelHook&) = delete;

  /// Whether this thread has any hook.
  static bool any();
  /// Whether one of this thread's hooks asked for `unfused`.
  static bool wants_unfused();
  /// Runs `kernel` inside all of this thread's hooks.
  static void run_hooked(const KernelInfo& info, Backend& backend, const Buffers& buffers,
                         FunctionRef<void()> kernel);

 protected:
  /// Runs in place of `kernel`, and must call it once.
  virtual void intercept(const KernelInfo& info, Backend& backend, const Buffers& buffers,
                         FunctionRef<void()> kernel) = 0;

 private:
  static void run_under(KernelHook* hook, const KernelInfo& info, Backend& backend,
                        const Buffers& buffers, FunctionRef<void()> kernel);

  KernelHook* outer_;
  bool unfused_;
};

}  // namespace cornu::detail
