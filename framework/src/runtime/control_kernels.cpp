#include <algorithm>

#include "control/attrs.h"
#include "control/host_function.h"
#include "cornu/framework/internal/kernel_hook.h"
#include "cornu/framework/internal/memory.h"
#include "cornu/framework/internal/plan.h"
#include "cornu/framework/internal/tensor_body.h"
#include "runtime/binding.h"

// The kernels of branches and loops run nested plans, with their scratch memory as the workspace.

// A list of addresses on the stack of the calling function.
// NOLINTNEXTLINE(bugprone-macro-parentheses): the check takes the type for an expression.
#define CORNU_ADDRESSES(count) static_cast<void**>(__builtin_alloca(((count) + 1) * sizeof(void*)))

namespace cornu::detail {
namespace {

using PlanPointer = std::shared_ptr<const Plan>;
using Sizes = std::vector<std::size_t>;

std::byte* workspace_of(const Buffers& buffers) { return static_cast<std::byte*>(buffers.scratch); }

void* advanced(const void* address, std::size_t bytes) {
  return static_cast<std::byte*>(const_cast<void*>(address)) + bytes;
}

template <typename T>
T fetch(Backend& backend, const void* address) {
  T value;
  backend.copy(&value, address, sizeof(T), Backend::Direction::download);
  return value;
}

void copy_all(Backend& backend, void* const* to, const void* const* from,
              std::span<const std::size_t> sizes) {
  for (std::size_t i = 0; i < sizes.size(); ++i)
    backend.copy(to[i], from[i], sizes[i], Backend::Direction::within);
}

Sizes sizes_of(const Graph& graph, std::span<const ValueId> values) {
  Sizes sizes;
  for (const ValueId value : values) sizes.push_back(byte_size(graph.spec(value)));
  return sizes;
}

/// Compiles a subgraph. Its first `carried` outputs overwrite its inputs from `first_carried` on.
/// Its inputs from `first_invariant` on are loop-invariant, so work on those is hoisted.
PlanPointer plan_body(Graph body, Backend& backend, std::size_t first_carried, std::size_t carried,
                      std::size_t first_invariant) {
  PlanOptions options{.optimize = !KernelHook::wants_unfused()};
  for (std::size_t i = 0; i < carried; ++i) {
    options.updates.push_back({static_cast<int>(i), static_cast<int>(first_carried + i)});
  }
  for (const ValueId input : std::span(body.inputs).subspan(first_invariant))
    body.values[input].invariant = true;
  return std::make_shared<const Plan>(body, backend, options);
}

/// The graph without the outputs that it saves for the backward pass.
Graph without_saved(const Subgraph& subgraph) {
  Graph graph = subgraph.graph();
  graph.outputs.resize(subgraph.result_count());
  return graph;
}

/// A kernel with the scratch memory to run any one of `plans`.
Kernel kernel_of_plans(std::span<const PlanPointer> plans,
                       std::function<void(const Buffers&)> run) {
  Kernel kernel{.run = std::move(run)};
  for (const PlanPointer& plan : plans) {
    kernel.scratch_bytes = std::max(kernel.scratch_bytes, plan->workspace_bytes());
    kernel.may_throw = kernel.may_throw || plan->may_throw();
  }
  return kernel;
}

Kernel with_in_place_carry(Kernel kernel, std::size_t carried) {
  for (int i = 0; i < static_cast<int>(carried); ++i) kernel.in_place.push_back({i, i});
  return kernel;
}

Kernel bind_call(const Callee& callee, Backend& backend) {
  const PlanPointer plan = callee.plan(backend);
  const auto run = [plan](const Buffers& buffers) {
    plan->prepare(buffers.inputs, workspace_of(buffers));
    plan->run(buffers.inputs, buffers.outputs, workspace_of(buffers));
  };
  return kernel_of_plans({&plan, 1}, run);
}

Kernel bind_cond(const Signature& signature, const CondAttrs& attrs, Backend& backend) {
  std::vector<PlanPointer> plans;
  for (const SubgraphPointer& branch : attrs.branches) {
    Graph graph = branch->graph();
    const bool is_first = plans.empty();
    auto position =
        static_cast<std::ptrdiff_t>(is_first ? graph.outputs.size() : branch->result_count());
    while (graph.outputs.size() < signature.outputs.size()) {
      const TensorSpec& spec = signature.outputs[position];
      const Tensor zeros =
          Tensor::written_by(spec, [](auto bytes) { std::ranges::fill(bytes, std::byte()); });
      graph.outputs.insert(graph.outputs.begin() + position++, graph.add_value(spec, zeros));
    }
    plans.push_back(plan_body(graph, backend, 0, 0, graph.inputs.size()));
  }
  const auto run = [plans, &backend](const Buffers& buffers) {
    const Plan& plan = *plans[fetch<bool>(backend, buffers.inputs[0]) ? 0 : 1];
    plan.prepare(buffers.inputs + 1, workspace_of(buffers));
    plan.run(buffers.inputs + 1, buffers.outputs, workspace_of(buffers));
  };
  return kernel_of_plans(plans, run);
}

Kernel bind_scan(const ScanAttrs& attrs, Backend& backend) {
  const Graph& body = attrs.body->graph();
  const std::size_t carried = attrs.carry_count;
  const std::size_t changing = carried + attrs.xs_count;
  const PlanPointer plan = plan_body(body, backend, 0, carried, changing);
  const auto run = [=, &backend, length = attrs.length, reverse = attrs.reverse,
                    in = sizes_of(body, body.inputs),
                    out = sizes_of(body, body.outputs)](const Buffers& buffers) {
    copy_all(backend, buffers.outputs, buffers.inputs, std::span(in).first(carried));
    if (length == 0) return;
    void** const inputs = CORNU_ADDRESSES(in.size());
    void** const outputs = CORNU_ADDRESSES(out.size());
    for (std::size_t i = 0; i < in.size(); ++i) inputs[i] = advanced(buffers.inputs[i], 0);
    for (std::size_t i = 0; i < carried; ++i) inputs[i] = outputs[i] = buffers.outputs[i];
    plan->prepare(inputs, workspace_of(buffers));
    for (std::int64_t step = 0; step < length; ++step) {
      const std::size_t entry = reverse ? length - 1 - step : step;
      for (std::size_t i = carried; i < changing; ++i)
        inputs[i] = advanced(buffers.inputs[i], entry * in[i]);
      for (std::size_t i = carried; i < out.size(); ++i)
        outputs[i] = advanced(buffers.outputs[i], entry * out[i]);
      plan->run(inputs, outputs, workspace_of(buffers));
    }
  };
  return with_in_place_carry(kernel_of_plans({&plan, 1}, run), carried);
}

Kernel bind_while(const WhileAttrs& attrs, Backend& backend) {
  const Graph body = without_saved(*attrs.body);
  const std::size_t carried = attrs.carry_count();
  const PlanPointer plan = plan_body(body, backend, 0, carried, carried);
  const auto run = [=, &backend, in = sizes_of(body, body.inputs)](const Buffers& buffers) {
    copy_all(backend, buffers.outputs, buffers.inputs, std::span(in).first(carried));
    if (!fetch<bool>(backend, buffers.outputs[0])) return;
    void** const inputs = CORNU_ADDRESSES(in.size());
    for (std::size_t i = 0; i < in.size(); ++i) {
      inputs[i] = i < carried ? buffers.outputs[i] : advanced(buffers.inputs[i], 0);
    }
    plan->prepare(inputs, workspace_of(buffers));
    do {
      plan->run(inputs, buffers.outputs, workspace_of(buffers));
    } while (fetch<bool>(backend, buffers.outputs[0]));
  };
  return with_in_place_carry(kernel_of_plans({&plan, 1}, run), carried);
}

/// The kernel of a while loop's backward pass: recomputes the states, then visits them in reverse.
/// It is the one kernel that allocates, since it learns their number only when it runs.
class Rewind {
 public:
  Rewind(const RewindAttrs& attrs, Backend& backend) : backend_(backend) {
    const Graph& step = attrs.step->graph();
    const Graph visit = without_saved(*attrs.visit);
    state_ = sizes_of(step, step.outputs);
    sums_ = sizes_of(visit, visit.outputs);
    step_inputs_ = step.inputs.size();
    visit_inputs_ = visit.inputs.size();
    step_ = plan_body(step, backend, 0, state_.size(), state_.size());
    visit_ = plan_body(visit, backend, state_.size(), sums_.size(), state_.size() + sums_.size());
    const Uses uses(visit);
    for (const ValueId input : std::span(visit.inputs).first(state_.size())) {
      is_kept_.push_back(uses.is_output[input] || !uses.readers[input].empty());
    }
  }

  std::size_t workspace_bytes() const {
    return std::max(step_->workspace_bytes(), visit_->workspace_bytes());
  }

  void operator()(const Buffers& buffers) const {
    const auto count = fetch<std::int64_t>(backend_, buffers.inputs[0]);
    const void* const* const sums = buffers.inputs + 1 + step_inputs_;
    copy_all(backend_, buffers.outputs, sums, sums_);
    if (count == 0) return;
    const std::vector<Memory> history =
        make_history(buffers.inputs + 1, count, workspace_of(buffers));
    std::vector<const void*> inputs(state_.size());
    inputs.insert(inputs.end(), buffers.outputs, buffers.outputs + sums_.size());
    inputs.insert(inputs.end(), sums + sums_.size(), sums + visit_inputs_ - state_.size());
    visit_->prepare(inputs.data(), workspace_of(buffers));
    for (std::int64_t step = count; step-- > 0;) {
      for (std::size_t i = 0; i < state_.size(); ++i) {
        if (is_kept_[i]) inputs[i] = history[i].data() + step * state_[i];
      }
      visit_->run(inputs.data(), buffers.outputs, workspace_of(buffers));
    }
  }

 private:
  std::vector<Memory> make_history(const void* const* first, std::int64_t count,
                                   std::byte* workspace) const {
    std::vector<Memory> history;
    std::vector<Memory> state;
    std::vector<void*> inputs;
    for (std::size_t i = 0; i < step_inputs_; ++i) {
      const bool is_state = i < state_.size();
      inputs.push_back(is_state ? state.emplace_back(backend_, state_[i]).data()
                                : advanced(first[i], 0));
      if (is_state) history.emplace_back(backend_, is_kept_[i] ? count * state_[i] : 0);
    }
    copy_all(backend_, inputs.data(), first, state_);
    step_->prepare(inputs.data(), workspace);
    for (std::int64_t step = 0; step < count; ++step) {
      if (step > 0) step_->run(inputs.data(), inputs.data(), workspace);
      for (std::size_t i = 0; i < state_.size(); ++i) {
        if (!is_kept_[i]) continue;
        backend_.copy(history[i].data() + step * state_[i], inputs[i], state_[i],
                      Backend::Direction::within);
      }
    }
    return history;
  }

  Backend& backend_;
  Sizes state_;
  Sizes sums_;
  Flags is_kept_;  // Whether `visit` reads each part of the state.
  std::size_t step_inputs_;
  std::size_t visit_inputs_;
  PlanPointer step_;
  PlanPointer visit_;
};

}  // namespace

std::shared_ptr<const Plan> Callee::plan(Backend& backend) const {
  const std::scoped_lock lock(mutex_);
  const PlanOptions options{.optimize = !KernelHook::wants_unfused()};
  auto& plans = options.optimize ? optimized_plans_ : plain_plans_;
  for (const auto& plan : plans) {
    if (&plan->backend() == &backend) return plan;
  }
  return plans.emplace_back(std::make_shared<const Plan>(body_.graph(), backend, options));
}

Kernel bind_control(const Signature& signature, Backend& backend) {
  if (&signature.op == &kHostFunction) return bind_host_function(signature, backend);
  const Attrs& attrs = signature.attrs;
  if (const auto* callee = attrs.get_if<CalleePointer>()) return bind_call(**callee, backend);
  if (const auto* cond = attrs.get_if<CondAttrs>()) return bind_cond(signature, *cond, backend);
  if (const auto* scan = attrs.get_if<ScanAttrs>()) return bind_scan(*scan, backend);
  if (const auto* loop = attrs.get_if<WhileAttrs>()) return bind_while(*loop, backend);
  if (const auto* settings = attrs.get_if<RewindAttrs>()) {
    const Rewind rewind(*settings, backend);
    return {.run = rewind, .scratch_bytes = rewind.workspace_bytes(), .may_throw = true};
  }
  return {};
}

}  // namespace cornu::detail
