#include "cornu/framework/internal/kernel_hook.h"

#include <utility>

namespace cornu::detail {
namespace {

constinit thread_local KernelHook* innermost_hook = nullptr;

}  // namespace

KernelHook::KernelHook(bool unfused)
    : outer_(std::exchange(innermost_hook, this)), unfused_(unfused) {}

KernelHook::~KernelHook() {
  KernelHook** link = &innermost_hook;
  while (*link != this) link = &(*link)->outer_;
  *link = outer_;
}

bool KernelHook::any() { return innermost_hook != nullptr; }

bool KernelHook::wants_unfused() {
  const KernelHook* hook = innermost_hook;
  while (hook != nullptr && !hook->unfused_) hook = hook->outer_;
  return hook != nullptr;
}

void KernelHook::run_hooked(const KernelInfo& info, Backend& backend, const Buffers& buffers,
                            FunctionRef<void()> kernel) {
  run_under(innermost_hook, info, backend, buffers, kernel);
}

void KernelHook::run_under(KernelHook* hook, const KernelInfo& info, Backend& backend,
                           const Buffers& buffers, FunctionRef<void()> kernel) {
  if (hook == nullptr) return kernel();
  hook->intercept(info, backend, buffers,
                  [&] { run_under(hook->outer_, info, backend, buffers, kernel); });
}

}  // namespace cornu::detail
