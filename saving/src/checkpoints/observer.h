#pragma once

#include <algorithm>
#include <atomic>
#include <mutex>

#include "checkpoints/restoration.h"
#include "cornu/base/fork_guard.h"

namespace cornu::detail {

/// Resumes the restorations of one live object when that gains a variable or a child. The object's
/// growth listener owns it.
struct Restoration::Observer {
  /// All observers, by their objects.
  struct Registry {
    std::mutex mutex;
    std::unordered_map<const Trackable*, std::weak_ptr<Observer>> observers;
    std::size_t next_sweep = 0;
    std::atomic<bool> is_used = false;  ///< Programs that never restore skip the lock.
  };

  static Registry& registry() {
    static Registry instance;
    return instance;
  }

  /// The observer of `object`; null if it has none.
  static std::shared_ptr<Observer> find(const Trackable& object) {
    auto& [mutex, observers, next_sweep, is_used] = registry();
    if (!is_used) return nullptr;
    const base::ForkGuard no_fork;
    const std::scoped_lock lock(mutex);
    const auto found = observers.find(&object);
    return found == observers.end() ? nullptr : found->second.lock();
  }

  /// The observer of `object`, which is made at the first call.
  static std::shared_ptr<Observer> of(Trackable& object) {
    auto& [mutex, observers, next_sweep, is_used] = registry();
    const base::ForkGuard no_fork;
    const std::scoped_lock lock(mutex);
    is_used = true;
    if (observers.size() >= next_sweep) {
      std::erase_if(observers, [](const auto& entry) { return entry.second.expired(); });
      next_sweep = 2 * observers.size() + 1;
    }
    std::shared_ptr<Observer> observer = observers[&object].lock();
    if (observer) return observer;
    observers[&object] = observer = std::make_shared<Observer>();
    observer->object = &object;
    object.growth_listener_ = [observer] {
      // The latest restoration goes first, and earlier ones skip what it has assigned.
      auto latest_first = observer->restorations;
      std::ranges::sort(latest_first, std::greater(),
                        [](auto& entry) { return entry.first->serial_; });
      for (const auto& [restoration, saved] : latest_first)
        restoration->resume({{observer, saved}});
    };
    return observer;
  }

  Trackable* object = nullptr;
  /// The restorations that have bound this object, each with the index of its saved counterpart.
  std::vector<std::pair<std::shared_ptr<Restoration>, std::size_t>> restorations;
  /// For each variable, the serial number of the latest restoration that has assigned it.
  std::unordered_map<const VariableBody*, std::uint64_t> assigned_by;
  std::exception_ptr missing_state;
};

}  // namespace cornu::detail
