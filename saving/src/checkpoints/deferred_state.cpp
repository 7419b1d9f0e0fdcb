#include "cornu/saving/internal/deferred_state.h"

#include <map>
#include <set>

#include "checkpoints/observer.h"

namespace cornu::detail {

/// Copies one restoration's deferred values into a snapshot of live objects, under the keys that
/// their variables will have. It never replaces a value that the snapshot has.
class Restoration::DeferredValueCopier {
 public:
  /// `paths` has one for each object of `target`, and grows with them.
  DeferredValueCopier(const Restoration& source, const ObjectGraphView& live, Snapshot& target,
                      std::vector<std::string>& paths)
      : source_(source), live_count_(live.objects.size()), target_(target), paths_(paths) {
    for (const Binding& binding : source.bindings_) {
      const std::shared_ptr<Observer> observer = binding.live.lock();
      const auto found = live.object_numbers.find(observer ? observer->object : nullptr);
      if (found != live.object_numbers.end()) identify(binding.saved, found->second);
    }
    for (const auto& [body, match] : source.matched_) {
      const auto found = live.value_numbers.find(body);
      if (found != live.value_numbers.end()) values_[match.second] = found->second;
    }
  }

  void copy() {
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
    for (std::size_t i = 0; i < reached_.size(); ++i) {
      const std::size_t object = objects_[reached_[i]];
      const Snapshot::Object& saved = source_.snapshot_.objects[reached_[i]];
      for (const auto& [variable_key, value] : saved.variables) {
        if (!variable_key.second)
          add_value(object, variable_key, value, key_in(paths_[object], variable_key.first));
      }
      for (const auto& [name, child] : saved.children) add_child(object, name, child);
    }
    for (const std::size_t saved : reached_) {
      const std::size_t object = objects_[saved];
      for (const auto& [variable_key, value] : source_.snapshot_.objects[saved].variables) {
        const auto primary =
            variable_key.second ? values_.find(*variable_key.second) : values_.end();
        if (primary == values_.end()) continue;
        add_value(object, {variable_key.first, primary->second}, value,
                  key_in(target_.values[primary->second].first,
                         key_in(paths_[object], variable_key.first)));
      }
    }
  }

 private:
  void identify(std::size_t saved, std::size_t object) {
    if (objects_.try_emplace(saved, object).second) reached_.push_back(saved);
  }

  void add_child(std::size_t parent, const std::string& name, std::size_t saved) {
    const auto& children = target_.objects[parent].children;
    if (const auto taken = children.find(name); taken != children.end()) {
      // A later restoration has copied this child already, but this one may have more values for
      // it.
      if (taken->second >= live_count_) identify(saved, taken->second);
      return;
    }
    if (!objects_.contains(saved)) {
      const bool lives_elsewhere = !source_.bindings_[saved].live.expired();
      if (lives_elsewhere) return;
      identify(saved, target_.objects.size());
      target_.objects.emplace_back();
      paths_.push_back(key_in(paths_[parent], name));
    }
    target_.objects[parent].children[name] = objects_[saved];
  }

  void add_value(std::size_t object, const Snapshot::VariableKey& variable_key, std::size_t saved,
                 const std::string& key) {
    auto& variables = target_.objects[object].variables;
    const Tensor& value = source_.snapshot_.values[saved].second;
    if (const auto taken = variables.find(variable_key); taken != variables.end()) {
      values_.try_emplace(saved, taken->second);
    } else if (value.defined()) {
      const auto [entry, is_new] = values_.try_emplace(saved, target_.values.size());
      if (is_new) target_.values.emplace_back(key, value);
      variables[variable_key] = entry->second;
    }
  }

  const Restoration& source_;
  std::size_t live_count_;
  Snapshot& target_;
  std::vector<std::string>& paths_;
  std::vector<std::size_t> reached_;            // Saved objects, in the order of discovery.
  std::map<std::size_t, std::size_t> objects_;  // From the source's numbers to the target's.
  std::map<std::size_t, std::size_t> values_;   // The same.
};

Snapshot Restoration::state_of(const Trackable& root) {
  const ObjectGraphView live(root);
  Snapshot snapshot = {.objects = live.objects, .values = {}};
  for (const auto& [key, variable] : live.variables) snapshot.add(key, variable);

  std::map<std::uint64_t, const Restoration*, std::greater<>> latest_first;
  for (const auto& [object, number] : live.object_numbers) {
    const std::shared_ptr<Observer> observer = Observer::find(*object);
    if (!observer) continue;
    if (observer->missing_state) std::rethrow_exception(observer->missing_state);
    for (const auto& [restoration, saved] : observer->restorations) {
      if (restoration->deferred_count_ > 0) latest_first[restoration->serial_] = restoration.get();
    }
  }
  std::vector<std::string> paths = live.paths;
  for (const auto& [serial, restoration] : latest_first) {
    DeferredValueCopier(*restoration, live, snapshot, paths).copy();
  }
  return snapshot;
}

bool Restoration::has_deferred_values(const Trackable& object) {
  const std::shared_ptr<Observer> observer = Observer::find(object);
  return observer && std::ranges::any_of(observer->restorations, [](const auto& entry) {
           return entry.first->has_values_under(entry.second);
         });
}

bool Restoration::has_values_under(std::size_t saved) const {
  if (deferred_count_ == 0) return false;
  std::set<std::size_t> seen = {saved};
  for (std::vector<std::size_t> pending = {saved}; !pending.empty();) {
    const Snapshot::Object& object = snapshot_.objects[pending.back()];
    pending.pop_back();
    for (const auto& [variable_key, value] : object.variables) {
      if (snapshot_.values[value].second.defined()) return true;
    }
    for (const auto& [name, child] : object.children) {
      if (seen.insert(child).second) pending.push_back(child);
    }
  }
  return false;
}

std::exception_ptr Restoration::missing_state(const Trackable& object) {
  const std::shared_ptr<Observer> observer = Observer::find(object);
  return observer ? observer->missing_state : nullptr;
}

void Restoration::set_missing_state(Trackable& object, std::exception_ptr error) {
  const std::shared_ptr<Observer> observer = error ? Observer::of(object) : Observer::find(object);
  if (observer) observer->missing_state = std::move(error);
}

bool has_deferred_values(const Trackable& object) {
  return Restoration::has_deferred_values(object);
}

std::vector<std::string> deferred_keys(const Trackable& root) {
  const Snapshot state = Restoration::state_of(root);
  std::vector<std::string> keys;
  for (std::size_t i = ObjectGraphView(root).variables.size(); i < state.values.size(); ++i) {
    keys.push_back(state.values[i].first);
  }
  return keys;
}

void set_missing_state(Trackable& object, std::exception_ptr error) {
  Restoration::set_missing_state(object, std::move(error));
}

void require_state(const Trackable& object) {
  if (const std::exception_ptr error = Restoration::missing_state(object)) {
    std::rethrow_exception(error);
  }
}

}  // namespace cornu::detail
