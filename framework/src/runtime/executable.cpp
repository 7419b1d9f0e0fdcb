#include "cornu/framework/internal/executable.h"

#include <algorithm>
#include <atomic>
#include <optional>

#include "compiler/passes.h"
#include "core/variables_in_use.h"
#include "cornu/base/thread_pool.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/internal/transaction.h"
#include "cornu/framework/internal/variable_body.h"
#include "runtime/derived_weights.h"

namespace cornu::detail {
namespace {

std::atomic<std::uint64_t> next_executable_id = 1;

/// The graph of the arguments and the variables. Captures never change, so they become constants.
Graph graph_to_compile(const Trace& trace, bool marks_invariants) {
  Graph graph = trace.graph;
  const int arguments = static_cast<int>(trace.argument_count());
  const auto first_capture = graph.inputs.begin() + arguments;
  for (auto input = first_capture; const Tensor& capture : trace.captures) {
    address_of(capture);  // Throws for a tensor of an enclosing trace.
    graph.values[*input++].constant = capture;
  }
  graph.inputs.erase(first_capture, first_capture + std::ssize(trace.captures));
  for (const ValueId input : std::span(graph.inputs).subspan(arguments))
    graph.values[input].invariant = marks_invariants;
  for (const int read : trace.writes)
    graph.values[graph.inputs[arguments + read]].invariant = false;
  return graph;
}

/// Credits `variable`, if it is trainable, to the kernel that first reads the plan's `input`.
void add_parameter(const Variable& variable, int input, PlanOptions& options) {
  const VariableBody& body = VariableBody::of(variable);
  if (body.trainable.peek()) options.parameters.push_back({input, &body, body.spec.shape.size()});
}

bool is_on(const VariableBody& variable, const Backend& backend) {
  return &Backend::of(variable.device) == &backend;
}

}  // namespace

Executable::Executable(const Trace& trace, Backend& backend, bool optimize)
    : id_(next_executable_id++),
      reads_(trace.reads),
      writes_(trace.writes),
      has_effects_(std::ranges::any_of(trace.graph.nodes,
                                       [](const Node& node) { return node.op->has(kEffect); })) {
  LoweredGraph lowered(graph_to_compile(trace, optimize), backend, optimize);
  PlanOptions options = take_invariants(lowered.graph, backend);
  const Uses uses(lowered.graph);
  const int arguments = static_cast<int>(trace.argument_count());
  for (int read = 0; read < std::ssize(reads_); ++read) {
    const ValueId input = lowered.graph.inputs[arguments + read];
    const bool is_written = std::ranges::binary_search(writes_, read);
    is_direct_.push_back(is_written || uses.is_output[input] || !uses.readers[input].empty());
    if (is_direct_.back()) VariableBody::of(reads_[read]).pin();
    if (!is_written) invariant_.push_back(&VariableBody::of(reads_[read]));
    add_parameter(reads_[read], arguments + read, options);
  }
  for (int output = static_cast<int>(trace.result_count()); const int read : writes_)
    options.updates.push_back({output++, arguments + read});
  options.all_or_nothing = true;
  plan_.emplace(std::move(lowered), backend, options);
  if (!has_effects_) replayer_ = backend.make_replayer();
}

/// Moves the invariant nodes of `graph` to `derived_`. Returns the parameters that pass through
/// them.
PlanOptions Executable::take_invariants(Graph& graph, Backend& backend) {
  PlanOptions options;
  int input = static_cast<int>(graph.inputs.size());
  const int arguments = input - static_cast<int>(reads_.size());
  for (InvariantPart& part : split_invariants(graph)) {
    std::vector<Variable> variables;
    for (const int source : part.sources) {
      add_parameter(variables.emplace_back(reads_[source - arguments]), input, options);
    }
    input += static_cast<int>(part.graph.outputs.size());
    derived_.push_back(
        DerivedWeights::shared(std::move(part.graph), std::move(variables), backend));
  }
  return options;
}

void Executable::append_derived_weights(std::vector<Tensor>& values) const {
  DerivedWeights::append_all(derived_, values);
}

void Executable::connect_variables(Workspace& workspace) const {
  Backend& backend = plan_->backend();
  for (std::size_t read = 0; read < reads_.size(); ++read) {
    if (!is_direct_[read]) {
      workspace.inputs_.push_back(nullptr);
      continue;
    }
    const VariableBody& body = VariableBody::of(reads_[read]);
    const bool is_here = is_on(body, backend);
    if (!is_here) workspace.copies_.push_back(placed_on(backend, body.pinned_value()));
    workspace.inputs_.push_back(
        TensorBody::of(is_here ? body.pinned_value() : workspace.copies_.back()).data);
  }
  for (const int read : writes_) {
    Transaction::record(reads_[read]);
    VariableBody& body = VariableBody::of(reads_[read]);
    const Tensor& fresh = workspace.new_values_.emplace_back(
        is_on(body, backend) && body.owns_value() ? Tensor() : allocate(body.spec, backend));
    workspace.outputs_.push_back(
        TensorBody::of(fresh.defined() ? fresh : body.pinned_value()).data);
    ++body.version;
  }
  if (!has_effects_) return;
  // Host code could still load new weights, which would free the memory that the plan is using.
  for (std::size_t read = 0; read < reads_.size(); ++read) {
    if (is_direct_[read])
      workspace.copies_.push_back(VariableBody::of(reads_[read]).pinned_value());
  }
  append_derived_weights(workspace.copies_);
}

void Executable::prepare(Workspace& workspace) const {
  // Versions only grow, so their sum changes whenever one does.
  std::uint64_t version = 0;
  for (const VariableBody* variable : invariant_) version += variable->version;
  if (workspace.prepared_for_ == id_ && workspace.prepared_version_ == version) return;

  workspace.prepared_for_ = 0;
  Memory& memory = workspace.memory_;
  if (memory.backend() != &plan_->backend() || memory.bytes() < plan_->workspace_bytes()) {
    memory = Memory();  // First, so that the two are never held at once.
    memory = Memory(plan_->backend(), plan_->workspace_bytes());
  }
  // It keeps only addresses, or an idle workspace would hold on to weights that have changed since.
  const std::size_t first = workspace.copies_.size();
  append_derived_weights(workspace.copies_);
  workspace.derived_.clear();
  for (const Tensor& weights : std::span(workspace.copies_).subspan(first))
    workspace.derived_.push_back(address_of(weights));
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
    workspace.inputs_.insert(workspace.inputs_.end(), workspace.derived_.begin(),
                             workspace.derived_.end());
    if (replayer_) {
      replayer_->run(*plan_, workspace.inputs_, workspace.outputs_, workspace.memory_.data());
    } else {
      plan_->run(workspace.inputs_.data(), workspace.outputs_.data(), workspace.memory_.data());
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
  for (const Variable& variable : trace.reads) {
    // One on the CPU decides nothing, and its value may have been dropped.
    if (!variable.device().is_cpu()) inputs.push_back(VariableBody::of(variable).value());
  }
  inputs.insert(inputs.end(), trace.captures.begin(), trace.captures.end());
  return backend_for(inputs);
}

}  // namespace cornu::detail
