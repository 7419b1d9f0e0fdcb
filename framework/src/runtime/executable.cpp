#include "cornu/framework/internal/executable.h"

#include <algorithm>
#include <atomic>
#include <optional>

#include "core/variables_in_use.h"
#include "cornu/base/thread_pool.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/internal/transaction.h"
#include "cornu/framework/internal/variable_body.h"

namespace cornu::detail {
namespace {

std::atomic<std::uint64_t> next_executable_id = 1;

/// The plan takes the arguments and the variables. Captures never change, so they become constants.
Plan plan_for(const Trace& trace, Backend& backend, bool optimize) {
  Graph graph = trace.graph;
  const int arguments = static_cast<int>(trace.argument_count());
  const auto first_capture = graph.inputs.begin() + arguments;
  for (auto input = first_capture; const Tensor& capture : trace.captures) {
    address_of(capture);  // Throws for a tensor of an enclosing trace.
    graph.values[*input++].constant = capture;
  }
  graph.inputs.erase(first_capture, first_capture + std::ssize(trace.captures));

  PlanOptions options{.optimize = optimize, .all_or_nothing = true};
  for (int input = arguments; const Variable& variable : trace.reads) {
    const VariableBody& body = VariableBody::of(variable);
    if (body.trainable.peek()) options.parameters.push_back({input, &body, body.spec.shape.size()});
    graph.values[graph.inputs[input++]].invariant = optimize;
  }
  for (int output = static_cast<int>(trace.result_count()); const int read : trace.writes) {
    graph.values[graph.inputs[arguments + read]].invariant = false;
    options.updates.push_back({output++, arguments + read});
  }
  return {graph, backend, options};
}

bool is_on(const VariableBody& variable, const Backend& backend) {
  return &Backend::of(variable.device) == &backend;
}

}  // namespace

Executable::Executable(const Trace& trace, Backend& backend, bool optimize)
    : plan_(plan_for(trace, backend, optimize)),
      id_(next_executable_id++),
      reads_(trace.reads),
      writes_(trace.writes),
      has_effects_(std::ranges::any_of(trace.graph.nodes,
                                       [](const Node& node) { return node.op->has(kEffect); })) {
  if (!has_effects_) replayer_ = backend.make_replayer();
  for (int read = 0; read < std::ssize(reads_); ++read) {
    if (!std::ranges::binary_search(writes_, read))
      invariant_.push_back(&VariableBody::of(reads_[read]));
  }
}

void Executable::connect_variables(Workspace& workspace) const {
  Backend& backend = plan_.backend();
  for (const Variable& variable : reads_) {
    const VariableBody& body = VariableBody::of(variable);
    const bool is_here = is_on(body, backend);
    if (!is_here) workspace.copies_.push_back(placed_on(backend, body.value));
    workspace.inputs_.push_back(
        TensorBody::of(is_here ? body.value : workspace.copies_.back()).data);
  }
  for (const int read : writes_) {
    Transaction::record(reads_[read]);
    VariableBody& body = VariableBody::of(reads_[read]);
    const Tensor& fresh = workspace.new_values_.emplace_back(
        is_on(body, backend) && body.owns_value() ? Tensor() : allocate(body.spec, backend));
    workspace.outputs_.push_back(TensorBody::of(fresh.defined() ? fresh : body.value).data);
    ++body.version;
  }
  if (!has_effects_) return;
  // Host code could still load new weights, which would free the memory that the plan is using.
  for (const Variable& variable : reads_)
    workspace.copies_.push_back(VariableBody::of(variable).value);
}

void Executable::prepare(Workspace& workspace) const {
  // Versions only grow, so their sum changes whenever one does.
  std::uint64_t version = 0;
  for (const VariableBody* variable : invariant_) version += variable->version;
  if (workspace.prepared_for_ == id_ && workspace.prepared_version_ == version) return;

  workspace.prepared_for_ = 0;
  Memory& memory = workspace.memory_;
  if (memory.backend() != &plan_.backend() || memory.bytes() < plan_.workspace_bytes()) {
    memory = Memory();  // First, so that the two are never held at once.
    memory = Memory(plan_.backend(), plan_.workspace_bytes());
  }
  plan_.prepare(workspace.inputs_.data(), memory.data());
  workspace.prepared_for_ = id_;
  workspace.prepared_version_ = version;
}

void Executable::run(std::span<const void* const> arguments, std::span<void* const> results,
                     Workspace& workspace) const {
  workspace.inputs_.assign(arguments.begin(), arguments.end());
  workspace.outputs_.assign(results.begin(), results.end());
  workspace.copies_.clear();
  workspace.new_values_.clear();
  connect_variables(workspace);
  {
    const base::FlushDenormals flush;
    std::optional<VariablesInUse> in_use;
    if (has_effects_) in_use.emplace(reads_, writes_);
    prepare(workspace);
    if (replayer_) {
      replayer_->run(plan_, workspace.inputs_, workspace.outputs_, workspace.memory_.data());
    } else {
      plan_.run(workspace.inputs_.data(), workspace.outputs_.data(), workspace.memory_.data());
    }
  }
  workspace.copies_.clear();
  for (std::size_t i = 0; i < writes_.size(); ++i) {
    Tensor& fresh = workspace.new_values_[i];
    if (fresh.defined()) VariableBody::of(reads_[writes_[i]]).store(std::move(fresh));
  }
}

Backend& backend_for(const Trace& trace, Inputs arguments) {
  std::vector<Tensor> inputs(arguments.begin(), arguments.end());
  for (const Variable& variable : trace.reads) inputs.push_back(VariableBody::of(variable).value);
  inputs.insert(inputs.end(), trace.captures.begin(), trace.captures.end());
  return backend_for(inputs);
}

}  // namespace cornu::detail
