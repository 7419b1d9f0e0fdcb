#include "checkpoints/restoration.h"

#include <algorithm>
#include <atomic>

#include "checkpoints/observer.h"
#include "cornu/framework/internal/context.h"
#include "cornu/framework/internal/variable_body.h"
#include "cornu/framework/operand.h"
#include "cornu/framework/ops/math.h"

namespace cornu::detail {

struct Restoration::Assignment {
  std::shared_ptr<Observer> owner;
  Variable variable;
  std::size_t value;
};

std::shared_ptr<Restoration> Restoration::start(const std::string& path, Trackable& root) {
  if (is_tracing()) {
    throw UsageError(
        "a checkpoint cannot be restored inside a graph function. Do it between calls.");
  }
  static std::atomic<std::uint64_t> serials = 0;
  auto restoration = std::make_shared<Restoration>();
  restoration->path_ = path;
  restoration->serial_ = ++serials;
  restoration->snapshot_ = Snapshot::read(path);
  restoration->deferred_count_ = restoration->snapshot_.values.size();
  restoration->bindings_.resize(restoration->snapshot_.objects.size());
  try {
    restoration->resume({restoration->bind(root, 0)});
  } catch (...) {
    restoration->deferred_count_ = 0;
    throw;
  }
  return restoration;
}

Restoration::Binding Restoration::bind(Trackable& object, std::size_t saved) {
  const std::shared_ptr<Observer> observer = Observer::of(object);
  std::erase_if(observer->restorations,
                [](const auto& entry) { return entry.first->deferred_count_ == 0; });
  observer->restorations.emplace_back(shared_from_this(), saved);
  return bindings_[saved] = {observer, saved};
}

void Restoration::bind_children(const Binding& binding, std::vector<Binding>& pending) {
  const auto& children = snapshot_.objects[binding.saved].children;
  for (const TrackedChild& child : binding.live.lock()->object->tracked_children()) {
    const auto saved = children.find(child.name);
    if (saved == children.end() || !bindings_[saved->second].live.expired()) continue;
    pending.push_back(bind(*child.object, saved->second));
  }
}

void Restoration::match(const Binding& binding, bool slots, std::vector<Assignment>& assignments) {
  const std::shared_ptr<Observer> owner = binding.live.lock();
  const auto& saved = snapshot_.objects[binding.saved].variables;
  for (const TrackedVariable& tracked : owner->object->tracked_variables()) {
    if (tracked.slot_of.defined() != slots) continue;
    Snapshot::VariableKey variable_key = {tracked.name, std::nullopt};
    if (slots) {
      const auto primary = matched_.find(&VariableBody::of(tracked.slot_of));
      if (primary == matched_.end()) continue;
      variable_key.second = primary->second.second;
    }
    const auto entry = saved.find(variable_key);
    const VariableBody* id = &VariableBody::of(tracked.variable);
    if (entry == saved.end() || matched_.contains(id)) continue;
    const auto& [key, value] = snapshot_.values[entry->second];
    if (!value.defined()) continue;
    if (!fits(value, tracked.variable)) {
      throw FileError('"', path_, "\": ", key, " is ", value.spec(), " in the checkpoint, but the ",
                      "variable ", tracked.variable.name(), " is ", tracked.variable.spec(),
                      ". To skip what does not fit, use Saver::restore_matching.");
    }
    matched_[id] = {tracked.variable, entry->second};
    assignments.push_back({owner, tracked.variable, entry->second});
  }
}

void Restoration::resume(std::vector<Binding> pending) {
  if (deferred_count_ == 0) return;
  std::vector<Assignment> assignments;
  try {
    for (std::size_t i = 0; i < pending.size(); ++i) {
      const Binding binding = pending[i];
      match(binding, false, assignments);
      bind_children(binding, pending);
    }
    // Slots come second: any bound object may hold one for a variable that has just been matched.
    for (const Binding& binding : assignments.empty() ? pending : bindings_) {
      if (binding.live.expired()) continue;
      const auto is_slot = [](const auto& entry) { return entry.first.second.has_value(); };
      if (std::ranges::any_of(snapshot_.objects[binding.saved].variables, is_slot)) {
        match(binding, true, assignments);
      }
    }
  } catch (...) {
    for (const Assignment& undone : assignments) matched_.erase(&VariableBody::of(undone.variable));
    throw;
  }

  const Frame outside_traces;
  for (const Assignment& assignment : assignments) {
    std::uint64_t& latest = assignment.owner->assigned_by[&VariableBody::of(assignment.variable)];
    const Tensor& value = snapshot_.values[assignment.value].second;
    if (latest < serial_) assignment.variable.assign(cast(value, assignment.variable.dtype()));
    latest = std::max(latest, serial_);
  }
  for (const Assignment& assignment : assignments) {
    if (std::exchange(snapshot_.values[assignment.value].second, Tensor()).defined())
      --deferred_count_;
  }
}

std::vector<std::string> Restoration::unmatched_values() const {
  std::vector<std::string> keys;
  for (const auto& [key, value] : snapshot_.values) {
    if (value.defined()) keys.push_back(key);
  }
  return keys;
}

std::vector<std::string> Restoration::unmatched_variables() const {
  std::vector<std::string> keys;
  const std::shared_ptr<Observer> root = bindings_[0].live.lock();
  if (!root) throw UsageError("the Checkpoint that restored \"", path_, "\" no longer exists");
  for (const auto& [key, variable] : ObjectGraphView(*root->object).variables) {
    if (!matched_.contains(&VariableBody::of(variable))) keys.push_back(key);
  }
  return keys;
}

}  // namespace cornu::detail
