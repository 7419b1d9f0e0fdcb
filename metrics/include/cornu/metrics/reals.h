#pragma once

#include <initializer_list>
#include <utility>
#include <vector>

#include "cornu/framework/config.h"

namespace cornu {

/// An option that is one real number or a list of them: `0.5`, `{0.3, 0.6}`.
class Reals {
 public:
  /// The empty list, which is null in a config.
  Reals() = default;
  /// One number.
  Reals(double value) : values_(1, value) {}
  /// The listed numbers.
  Reals(std::initializer_list<double> values) : values_(values) {}
  /// The listed numbers.
  Reals(std::vector<double> values) : values_(std::move(values)) {}

  /// The numbers.
  const std::vector<double>& values() const { return values_; }

 private:
  std::vector<double> values_;
};

/// Null, a number or a list, for none, one or several.
Config to_config(const Reals& reals);

/// Reads those, and the tuples and arrays that Keras writes in their place.
void from_config(const Config& config, Reals& reals);

}  // namespace cornu
