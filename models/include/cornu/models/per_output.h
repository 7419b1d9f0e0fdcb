#pragma once

#include <concepts>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace cornu {

/// A setting for a model's outputs: one value, a list, or a dictionary by output name.
///
///     .loss = "mse"                                                  // for every output
///     .loss = {"mse", "binary_crossentropy"}                         // by position
///     .metrics = Metrics::dict({{"price", {"mae", "mse"}}, {"sold", "accuracy"}})
template <typename T>
class PerOutput {
 public:
  /// Nothing.
  PerOutput() = default;
  /// One value.
  template <typename... Arguments>
    requires(sizeof...(Arguments) > 0 && std::constructible_from<T, Arguments...>)
  PerOutput(Arguments... arguments) : value_(std::in_place, std::move(arguments)...) {}
  /// A list.
  PerOutput(std::initializer_list<PerOutput> items) : items_(items) {}

  /// A list.
  static PerOutput list(std::vector<PerOutput> items) {
    PerOutput result;
    result.items_ = std::move(items);
    return result;
  }

  /// A dictionary.
  static PerOutput dict(const std::vector<std::pair<std::string, PerOutput>>& entries) {
    PerOutput result;
    for (const auto& [key, item] : entries) {
      result.keys_.push_back(key);
      result.items_.push_back(item);
    }
    return result;
  }

  /// The value, if this is one.
  const std::optional<T>& value() const { return value_; }
  /// The entries of a list or dictionary.
  const std::vector<PerOutput>& items() const { return items_; }
  /// The keys of a dictionary; none for anything else.
  const std::vector<std::string>& keys() const { return keys_; }

 private:
  std::optional<T> value_;
  std::vector<PerOutput> items_;
  std::vector<std::string> keys_;
};

}  // namespace cornu
