#include "cornu/framework/internal/plan.h"

#include <algorithm>
#include <utility>

#include "compiler/passes.h"
#include "cornu/framework/internal/kernel_hook.h"
#include "runtime/binding.h"

namespace cornu::detail {

LoweredGraph::LoweredGraph(const Graph& source, Backend& backend, bool optimize)
    : graph(lower(source,
                  [&](const Signature& signature) { return kernel_for(signature, backend); })) {
  prune_loops(graph);
  if (optimize) backend.optimize(graph);
  remove_dead_nodes(graph);
  mark_invariant_values(graph);
}

Plan::Plan(const Graph& graph, Backend& backend, const PlanOptions& options)
    : Plan(LoweredGraph(graph, backend, options.optimize), backend, options) {}

Plan::Plan(LoweredGraph lowered, Backend& backend, const PlanOptions& options)
    : backend_(&backend) {
  const auto select = [&](const Signature& signature) { return kernel_for(signature, backend); };
  Schedule planned = schedule(std::move(lowered.graph), backend, select, options);

  for (Schedule::Task& task : planned.tasks) {
    const auto first = static_cast<std::uint32_t>(locations_.size());
    for (const ValueId input : task.inputs) locations_.push_back(planned.locations[input]);
    for (const ValueId output : task.outputs) locations_.push_back(planned.locations[output]);
    const auto count = static_cast<std::uint32_t>(locations_.size() - first);
    steps_.push_back({std::move(task.kernel.run), first,
                      static_cast<std::uint32_t>(task.inputs.size()), count, task.scratch_offset});
    may_throw_ = may_throw_ || task.kernel.may_throw;
    task.info.copies = options.copies;
    infos_.push_back(std::move(task.info));
    most_locations_ = std::max<std::size_t>(most_locations_, count);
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
               bool calls_hooks) const {
  run_steps(preparing_steps_, steps_.size(), inputs, outputs, workspace, calls_hooks);
}

void Plan::run_steps(std::size_t first, std::size_t last, const void* const* inputs,
                     void* const* outputs, std::byte* workspace, bool calls_hooks) const {
  const void* const* const lists[] = {nullptr, inputs, outputs, constant_addresses_.data()};
  // On the stack, since the workspace may be a device's memory.
  auto** const addresses =
      static_cast<void**>(__builtin_alloca((most_locations_ + 1) * sizeof(void*)));
  const bool is_hooked = calls_hooks && KernelHook::any();
  std::size_t position = first;
  try {
    for (; position < last; ++position) {
      const Step& step = steps_[position];
      for (std::uint32_t i = 0; i < step.location_count; ++i) {
        const BufferLocation& location = locations_[step.first_location + i];
        addresses[i] =
            location.kind == BufferLocation::Kind::workspace
                ? workspace + location.index
                : const_cast<void*>(lists[static_cast<int>(location.kind)][location.index]);
      }
      const Buffers buffers{addresses, addresses + step.input_count,
                            workspace + step.scratch_offset};
      if (is_hooked) [[unlikely]] {
        KernelHook::run_hooked(infos_[position], *backend_, buffers, [&] { step.run(buffers); });
      } else {
        step.run(buffers);
      }
    }
  } catch (Error& error) {
    error.add_context(infos_[position].name());
    throw;
  }
}

}  // namespace cornu::detail
