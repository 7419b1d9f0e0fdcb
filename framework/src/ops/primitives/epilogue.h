#pragma once

#include <limits>
#include <optional>

namespace cornu::detail {

/// The elementwise steps that a kernel applies to each result before it stores it, in the order of
/// these fields. The arrays of those that it has are the op's last inputs.
struct EpilogueAttrs {
  static constexpr float kInfinity = std::numeric_limits<float>::infinity();

  bool bias = false;      ///< Adds one value for each column.
  bool scale = false;     ///< Multiplies by one value for each column.
  bool divides = false;   ///< Divides by the scale instead.
  bool shift = false;     ///< Adds one more for each column.
  bool residual = false;  ///< Adds an array like the result.
  float low = -kInfinity;
  float high = kInfinity;
  bool gate = false;  ///< A ReLU's backward pass: zero unless an array like the result is positive.
  std::optional<float> gate_high = {};  ///< And below this.

  bool operator==(const EpilogueAttrs&) const = default;

  bool clamps() const { return low > -kInfinity || high < kInfinity; }
};

}  // namespace cornu::detail
