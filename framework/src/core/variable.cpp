#include "cornu/framework/variable.h"

#include <algorithm>

#include "core/memory_pool.h"
#include "core/variables_in_use.h"
#include "cornu/base/fork_guard.h"
#include "cornu/framework/internal/backend.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/internal/tracer.h"
#include "cornu/framework/internal/variable_body.h"
#include "cornu/framework/scope.h"
#include "cornu/framework/variable_creator.h"

namespace cornu {
namespace detail {
namespace {

constinit thread_local const VariablesInUse* innermost_in_use = nullptr;
constinit thread_local OwnerlessVariables* innermost_ownerless = nullptr;

}  // namespace

VariablesInUse::VariablesInUse(std::span<const Variable> reads, std::span<const int> writes)
    : reads_(reads), writes_(writes), outer_(std::exchange(innermost_in_use, this)) {}

VariablesInUse::~VariablesInUse() { innermost_in_use = outer_; }

void VariablesInUse::check(const Variable& variable, bool assigns) {
  for (const VariablesInUse* in_use = innermost_in_use; in_use != nullptr;
       in_use = in_use->outer_) {
    const auto position = std::ranges::find(in_use->reads_, variable) - in_use->reads_.begin();
    if (position == std::ssize(in_use->reads_)) continue;
    if (!assigns && std::ranges::count(in_use->writes_, position) == 0) continue;
    throw UsageError("variable \"", variable.name(),
                     "\" is in use by the graph function that is running. ",
                     "Pass it to the host_function as an input, and assign what that returns.");
  }
}

OwnerlessVariables::OwnerlessVariables() : outer_(std::exchange(innermost_ownerless, this)) {}

OwnerlessVariables::~OwnerlessVariables() { innermost_ownerless = outer_; }

void OwnerlessVariables::note(const Variable& variable) {
  if (VariableBody::of(variable).has_owner || innermost_ownerless == nullptr) return;
  std::vector<Variable>& used = innermost_ownerless->used_;
  if (std::ranges::find(used, variable) == used.end()) used.push_back(variable);
}

Variable owned(Variable variable) {
  VariableBody::of(variable).has_owner = true;
  return variable;
}

void VariableBody::refuse_undefined() {
  throw UsageError("this Variable is undefined. A layer makes its weights at its first call.");
}

void VariableBody::store(Tensor tensor) {
  Backend& backend = Backend::of(device);
  if (tensor.device() != device) tensor = placed_on(backend, tensor);
  const TensorBody& given = TensorBody::of(tensor);
  const TensorBody& memory = given.base.defined() ? TensorBody::of(given.base) : given;
  Tensor own;
  if (memory.kind == TensorBody::Kind::borrower) {
    // The caller may reuse wrapped memory while the variable still lives, so copy it.
    own = allocate(spec, backend);
    backend.copy(address_of(own), given.data, given.bytes, Backend::Direction::within);
  } else if (given.is_unshared() && !given.mask.defined() && !given.logits.defined()) {
    own = std::move(tensor);
  } else {
    own = alias(tensor, spec.shape);  // Tapes must not take it for the tensor that was given.
  }
  TensorBody::of(own).follows_variable = true;
  replace_value(std::move(own));
}

void VariableBody::replace_value(Tensor own) {
  const base::ForkGuard no_fork;
  const std::scoped_lock lock(value_mutex_);
  value_ = std::move(own);
  unpack_ = nullptr;
  ++version;
}

Tensor VariableBody::value() {
  const base::ForkGuard no_fork;
  const std::scoped_lock lock(value_mutex_);
  if (unpack_) unpack_for_good();
  return value_;
}

Tensor VariableBody::peek() const {
  const base::ForkGuard no_fork;
  const std::scoped_lock lock(value_mutex_);
  return unpack_ ? unpack_() : value_;
}

void VariableBody::pin() {
  const base::ForkGuard no_fork;
  const std::scoped_lock lock(value_mutex_);
  if (unpack_) unpack_for_good();
  is_pinned_ = true;
}

void VariableBody::unpack_for_good() {
  value_ = unpack_();
  TensorBody::of(value_).follows_variable = true;
  unpack_ = nullptr;
  is_pinned_ = true;
}

void VariableBody::drop_value(std::function<Tensor()> unpack) {
  const base::ForkGuard no_fork;
  const std::scoped_lock lock(value_mutex_);
  // While a tensor shares the memory, dropping the value would free nothing.
  if (is_pinned_ || (!unpack_ && !owns_value())) return;
  if (!unpack_) discard_pages(TensorBody::of(value_).data, TensorBody::of(value_).bytes);
  value_ = {};
  unpack_ = std::move(unpack);
  pool_trim();
}

void VariableBody::check_container() const {
  if (container == 0 || container == TraceContext::current().container) return;
  throw UsageError("variable \"", name, "\" is used outside its Container. Enter that with a ",
                   "ContainerScope.");
}

bool VariableBody::owns_value() const {
  const TensorBody& body = TensorBody::of(value_);
  return body.is_unshared() && body.host_copy.load(std::memory_order_relaxed) == nullptr &&
         (!body.base.defined() || TensorBody::of(body.base).is_unshared());
}

Tensor read(const Variable& variable) {
  VariableBody::of(variable).check_container();
  VariablesInUse::check(variable, false);
  OwnerlessVariables::note(variable);
  Frame& frame = Frame::current();
  Tensor value =
      frame.tracer() ? frame.tracer()->read(variable) : VariableBody::of(variable).value();
  if (frame.is_observed()) {
    frame.for_each_observer([&](Observer& observer) { observer.observe_read(variable, value); });
  }
  return value;
}

Tensor read_to_save(const Variable& variable) {
  if (Frame::current().tracer() != nullptr) return read(variable);
  VariableBody::of(variable).check_container();
  VariablesInUse::check(variable, false);
  return VariableBody::of(variable).peek();
}

}  // namespace detail

using detail::VariableBody;

Variable::Variable(const Tensor& initial_value, const VariableOptions& options)
    : Variable(VariableCreatorScope::create(initial_value, options)) {
  if (defined()) return;
  body_ = std::make_shared<VariableBody>();
  body_->name = VariableScope(options.name).current();
  try {
    if (!detail::VariableCreation::allowed()) {
      throw UsageError("a graph function may create variables in its first call only, but this is ",
                       "a later trace. Create it outside the function, or only if it does not ",
                       "exist yet.");
    }
    const Tensor value = detail::Tracer::evaluate(initial_value);
    body_->spec = value.spec();
    body_->trainable.set(options.trainable);
    body_->is_made_in_layer = detail::innermost_ownerless != nullptr;
    body_->device = detail::backend_for({&value, 1}).device();
    const detail::Frame outside_any_trace;
    body_->store(value);
  } catch (Error& error) {
    error.add_context(detail::concat("variable \"", body_->name, '"'));
    throw;
  }
}

const std::string& Variable::name() const { return VariableBody::of(*this).name; }

const TensorSpec& Variable::spec() const { return VariableBody::of(*this).spec; }

Device Variable::device() const { return VariableBody::of(*this).device; }

bool Variable::trainable() const { return VariableBody::of(*this).trainable.get(); }

void Variable::set_trainable(bool trainable) const {
  VariableBody::of(*this).trainable.set(trainable);
}

}  // namespace cornu
