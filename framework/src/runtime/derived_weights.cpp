#include "runtime/derived_weights.h"

#include <algorithm>
#include <utility>

#include "cornu/base/thread_pool.h"
#include "cornu/framework/internal/memory.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/internal/variable_body.h"
#include "runtime/binding.h"
#include "runtime/slab.h"

namespace cornu::detail {
namespace {

/// A smaller value shares most of its pages, so dropping it would free little.
constexpr std::size_t kSmallestDropped = 16 << 10;

bool same_value(const Value& a, const Value& b) {
  if (a.spec != b.spec || a.constant.defined() != b.constant.defined()) return false;
  if (TensorBody::id(a.constant) == TensorBody::id(b.constant)) return true;
  return std::ranges::equal(a.constant.bytes(), b.constant.bytes());
}

bool same_node(const Node& a, const Node& b) {
  return a.op == b.op && a.inputs == b.inputs && a.outputs == b.outputs && a.attrs == b.attrs;
}

bool same_graph(const Graph& a, const Graph& b) {
  return a.inputs == b.inputs && a.outputs == b.outputs &&
         std::ranges::equal(a.nodes, b.nodes, same_node) &&
         std::ranges::equal(a.values, b.values, same_value);
}

/// `Kernel::undo`, if all that `graph` does is to lay out one large input anew.
decltype(Kernel::undo) inverse_of(const Graph& graph, Backend& backend) {
  const auto is_view = [](const Node& node) { return node.op->has(kView); };
  const Node& last = graph.nodes.back();
  if (graph.inputs.size() != 1 || byte_size(graph.spec(graph.inputs[0])) < kSmallestDropped ||
      !std::all_of(graph.nodes.begin(), graph.nodes.end() - 1, is_view)) {
    return nullptr;
  }
  const Specs inputs = graph.specs(last.inputs);
  const Specs outputs = graph.specs(last.outputs);
  return kernel_for({*last.op, inputs, outputs, last.attrs}, backend).undo;
}

}  // namespace

std::shared_ptr<DerivedWeights> DerivedWeights::shared(Graph graph, std::vector<Variable> variables,
                                                       Backend& backend) {
  if (variables.empty())
    return std::make_shared<DerivedWeights>(std::move(graph), std::move(variables), backend);
  VariableBody& owner = VariableBody::of(variables.front());
  const std::scoped_lock lock(owner.derived_mutex);
  std::erase_if(owner.derived, [](const auto& entry) { return entry.expired(); });
  for (const std::weak_ptr<DerivedWeights>& entry : owner.derived) {
    std::shared_ptr<DerivedWeights> other = entry.lock();
    if (other && &other->plan_.backend() == &backend && other->variables_ == variables &&
        same_graph(other->graph_, graph)) {
      return other;
    }
  }
  auto made = std::make_shared<DerivedWeights>(std::move(graph), std::move(variables), backend);
  owner.derived.push_back(made);
  return made;
}

DerivedWeights::DerivedWeights(Graph graph, std::vector<Variable> variables, Backend& backend)
    : graph_(std::move(graph)),
      variables_(std::move(variables)),
      plan_(graph_, backend, {.optimize = false}),
      unpack_(inverse_of(graph_, backend)),
      values_(graph_.outputs.size()) {}

void DerivedWeights::append_all(std::span<const std::shared_ptr<DerivedWeights>> all,
                                std::vector<Tensor>& values) {
  if (all.empty()) return;
  std::size_t bytes = 0;
  for (const auto& weights : all) bytes += weights->bytes_needed();
  Slab slab(all.front()->plan_.backend(), bytes);
  for (const auto& weights : all) weights->append_to(values, slab);
}

/// Versions only grow, so their sum changes whenever one does.
std::uint64_t DerivedWeights::current_version() const {
  std::uint64_t version = 0;
  for (const Variable& variable : variables_) version += VariableBody::of(variable).version;
  return version;
}

bool DerivedWeights::needs_memory(std::size_t output) const {
  return !values_[output].defined() || !TensorBody::of(values_[output]).is_unshared();
}

std::size_t DerivedWeights::bytes_needed() {
  const std::scoped_lock lock(mutex_);
  if (version_ == current_version()) return 0;
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < values_.size(); ++i) {
    if (needs_memory(i)) bytes += Slab::bytes_for(graph_.spec(graph_.outputs[i]));
  }
  return bytes;
}

void DerivedWeights::append_to(std::vector<Tensor>& values, Slab& slab) {
  const std::uint64_t version = current_version();
  const std::scoped_lock lock(mutex_);
  if (version_ != version) {
    version_.reset();
    compute(slab);
    version_ = version;
    if (unpack_) drop_unpacked();
  }
  values.insert(values.end(), values_.begin(), values_.end());
}

void DerivedWeights::compute(Slab& slab) {
  Backend& backend = plan_.backend();
  Tensors sources;
  SmallVector<const void*, 4> inputs;
  for (const Variable& variable : variables_) {
    sources.push_back(placed_on(backend, VariableBody::of(variable).peek()));
    inputs.push_back(address_of(sources.back()));
  }
  SmallVector<void*, 4> outputs;
  for (std::size_t i = 0; i < values_.size(); ++i) {
    if (needs_memory(i)) values_[i] = slab.take(graph_.spec(graph_.outputs[i]));
    outputs.push_back(address_of(values_[i]));
  }
  const Memory workspace(backend, plan_.workspace_bytes());
  const base::FlushDenormals flush;
  plan_.prepare(inputs.data(), workspace.data());
  plan_.run(inputs.data(), outputs.data(), workspace.data());
}

void DerivedWeights::drop_unpacked() {
  VariableBody& variable = VariableBody::of(variables_.front());
  if (!variable.device.is_cpu() || variable.is_pinned()) return;
  variable.drop_value([unpack = unpack_, packed = values_[0], spec = variable.spec] {
    const Frame outside_any_trace;
    Tensor value = allocate(spec);
    unpack(address_of(packed), address_of(value));
    return value;
  });
}

}  // namespace cornu::detail
