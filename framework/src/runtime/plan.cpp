#include "cornu/framework/internal/plan.h"

#include <algorithm>
#include <utility>

#include "compiler/passes.h"
#include "runtime/binding.h"

namespace cornu::detail {
namespace {

constinit thread_local KernelWatcher* innermost_watcher = nullptr;

}  // namespace

Plan::Plan(const Graph& graph, Backend& backend, const PlanOptions& options) : backend_(&backend) {
  const auto select = [&](const Signature& signature) { return kernel_for(signature, backend); };
  Graph lowered = lower(graph, select);
  prune_loops(lowered);
  if (options.optimize) backend.optimize(lowered);
  remove_dead_nodes(lowered);
  mark_invariant_values(lowered);
  Schedule planned = schedule(std::move(lowered), backend, select, options);

  for (Schedule::Task& task : planned.tasks) {
    const auto first = static_cast<std::uint32_t>(places_.size());
    for (const ValueId input : task.inputs) places_.push_back(planned.places[input]);
    for (const ValueId output : task.outputs) places_.push_back(planned.places[output]);
    const auto count = static_cast<std::uint32_t>(places_.size() - first);
    steps_.push_back({std::move(task.kernel.run), first,
                      static_cast<std::uint32_t>(task.inputs.size()), count, task.scratch_offset});
    may_throw_ = may_throw_ || task.kernel.may_throw;
    task.info.copies = options.copies;
    infos_.push_back(std::move(task.info));
    most_places_ = std::max<std::size_t>(most_places_, count);
  }
  preparing_steps_ = planned.invariant_tasks;
  workspace_bytes_ = planned.workspace_bytes;
  constants_ = std::move(planned.constants);
  for (const Tensor& constant : constants_) constant_addresses_.push_back(address_of(constant));
}

void Plan::prepare(const void* const* inputs, std::byte* workspace) const {
  run_steps(0, preparing_steps_, inputs, nullptr, workspace, true);
}

void Plan::run(const void* const* inputs, void* const* outputs, std::byte* workspace,
               bool shows_steps) const {
  run_steps(preparing_steps_, steps_.size(), inputs, outputs, workspace, shows_steps);
}

void Plan::run_steps(std::size_t first, std::size_t last, const void* const* inputs,
                     void* const* outputs, std::byte* workspace, bool shows_steps) const {
  const void* const* const lists[] = {nullptr, inputs, outputs, constant_addresses_.data()};
  // On the stack, since the workspace may be a device's memory.
  auto** const addresses =
      static_cast<void**>(__builtin_alloca((most_places_ + 1) * sizeof(void*)));
  const bool is_watched = shows_steps && KernelWatcher::any();
  std::size_t position = first;
  try {
    for (; position < last; ++position) {
      const Step& step = steps_[position];
      for (std::uint32_t i = 0; i < step.place_count; ++i) {
        const Place& place = places_[step.first_place + i];
        addresses[i] = place.kind == Place::Kind::workspace
                           ? workspace + place.index
                           : const_cast<void*>(lists[static_cast<int>(place.kind)][place.index]);
      }
      const Buffers buffers{addresses, addresses + step.input_count,
                            workspace + step.scratch_offset};
      if (is_watched) [[unlikely]] {
        KernelWatcher::run_watched(infos_[position], *backend_, buffers,
                                   [&] { step.run(buffers); });
      } else {
        step.run(buffers);
      }
    }
  } catch (Error& error) {
    error.add_context(infos_[position].name());
    throw;
  }
}

KernelWatcher::KernelWatcher(bool every_op)
    : outer_(std::exchange(innermost_watcher, this)), every_op_(every_op) {}

KernelWatcher::~KernelWatcher() {
  KernelWatcher** link = &innermost_watcher;
  while (*link != this) link = &(*link)->outer_;
  *link = outer_;
}

bool KernelWatcher::any() { return innermost_watcher != nullptr; }

bool KernelWatcher::wants_every_op() {
  const KernelWatcher* watcher = innermost_watcher;
  while (watcher != nullptr && !watcher->every_op_) watcher = watcher->outer_;
  return watcher != nullptr;
}

void KernelWatcher::run_watched(const StepInfo& step, Backend& backend, const Buffers& buffers,
                                FunctionRef<void()> kernel) {
  run_under(innermost_watcher, step, backend, buffers, kernel);
}

void KernelWatcher::run_under(KernelWatcher* watcher, const StepInfo& step, Backend& backend,
                              const Buffers& buffers, FunctionRef<void()> kernel) {
  if (watcher == nullptr) return kernel();
  watcher->watch(step, backend, buffers,
                 [&] { run_under(watcher->outer_, step, backend, buffers, kernel); });
}

}  // namespace cornu::detail
