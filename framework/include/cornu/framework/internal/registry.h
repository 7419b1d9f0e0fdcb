#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cornu/framework/config.h"
#include "cornu/framework/messages.h"

namespace cornu::detail {

/// Throws `UnsupportedError` for a `kind` of thing, such as "activation", that has no such name.
[[noreturn]] void throw_unknown(std::string_view kind, std::string_view name,
                                const std::vector<std::string>& known);

/// Keras's snake case of a class name: "Conv2DTranspose" gives "conv2d_transpose".
std::string snake_case(std::string_view class_name);

/// An object as Keras 3 serializes it: `{module, class_name, config, registered_name}`.
Config keras_object(std::string_view module, std::string_view class_name, Config config);

/// Things of one kind by name, such as the factories of layers. Safe to share between threads.
template <typename Entry>
class Registry {
 public:
  explicit Registry(std::string_view kind) : kind_(kind) {}

  /// Adds or replaces an entry.
  void add(std::string_view name, Entry entry) {
    const std::scoped_lock lock(mutex_);
    entries_.insert_or_assign(std::string(name), std::move(entry));
  }

  std::optional<Entry> find(std::string_view name) const {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(name);
    if (found == entries_.end()) return std::nullopt;
    return found->second;
  }

  /// The entry, or an `UnsupportedError` with a suggestion.
  Entry at(std::string_view name) const {
    if (std::optional<Entry> entry = find(name)) return *std::move(entry);
    throw_unknown(kind_, name, names());
  }

  std::vector<std::string> names() const {
    const std::scoped_lock lock(mutex_);
    std::vector<std::string> names;
    names.reserve(entries_.size());
    for (const auto& entry : entries_) names.push_back(entry.first);
    return names;
  }

 private:
  std::string kind_;
  mutable std::mutex mutex_;
  std::map<std::string, Entry, std::less<>> entries_;
};

}  // namespace cornu::detail
