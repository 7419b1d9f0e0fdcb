#pragma once

#include <algorithm>
#include <atomic>
#include <mutex>

#include "checkpoints/restoration.h"
#include "cornu/io/fork_guard.h"

namespace cornu::detail {

/// What restorations know about one live object. The object's growth listener owns it.
struct Restoration::Watch {
  /// All watches, by their objects.
  struct Registry {
    std::mutex mutex;
    std::unordered_map<const Trackable*, std::weak_ptr<Watch>> watches;
    std::size_t next_sweep = 0;
    std::atomic<bool> is_used = false;  ///< Spares most programs the lock.
  };

  static Registry& registry() {
    static Registry instance;
    return instance;
  }

  /// The one of `object`, if it has one.
  static std::shared_ptr<Watch> find(const Trackable& object) {
    auto& [mutex, watches, next_sweep, is_used] = registry();
    if (!is_used) return nullptr;
    const io::ForkGuard no_fork;
    const std::scoped_lock lock(mutex);
    const auto found = watches.find(&object);
    return found == watches.end() ? nullptr : found->second.lock();
  }

  /// The one of `object`, which starts to be watched if it was not.
  static std::shared_ptr<Watch> of(Trackable& object) {
    auto& [mutex, watches, next_sweep, is_used] = registry();
    const io::ForkGuard no_fork;
    const std::scoped_lock lock(mutex);
    is_used = true;
    if (watches.size() >= next_sweep) {
      std::erase_if(watches, [](const auto& entry) { return entry.second.expired(); });
      next_sweep = 2 * watches.size() + 1;
    }
    std::shared_ptr<Watch> watch = watches[&object].lock();
    if (watch) return watch;
    watches[&object] = watch = std::make_shared<Watch>();
    watch->object = &object;
    object.growth_listener_ = [watch] {
      // The latest goes first, and the others leave alone what it has assigned.
      auto waiting = watch->restorations;
      std::ranges::sort(waiting, std::greater(), [](auto& entry) { return entry.first->serial_; });
      for (const auto& [restoration, saved] : waiting) restoration->resume({{watch, saved}});
    };
    return watch;
  }

  Trackable* object = nullptr;
  /// Each with the saved object that this one is to it.
  std::vector<std::pair<std::shared_ptr<Restoration>, std::size_t>> restorations;
  std::unordered_map<const VariableBody*, std::uint64_t> assigned_by;
  std::exception_ptr missing_state;
};

}  // namespace cornu::detail
