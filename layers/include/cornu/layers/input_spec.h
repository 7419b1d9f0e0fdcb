#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "cornu/framework/shape.h"

namespace cornu {

/// What a layer demands of an input. A field that is not set demands nothing.
///
///     set_input_spec({.min_ndim = 2, .axes = {{-1, channels}}});
struct InputSpec {
  std::optional<DType> dtype = {};   ///< The dtype, after the layer's automatic cast.
  std::optional<Shape> shape = {};   ///< The shape, in which sizes may be unknown.
  std::optional<int> ndim = {};      ///< The rank.
  std::optional<int> max_ndim = {};  ///< The highest rank.
  std::optional<int> min_ndim = {};  ///< The lowest rank.
  std::vector<std::pair<int, std::int64_t>> axes = {};  ///< Axes, each with its size.

  /// Throws `TypeError` or `ShapeError` unless `input` could satisfy this. An unknown size
  /// satisfies any demand, and an unknown rank none that concerns the rank.
  void check(const TensorSpec& input) const;
};

}  // namespace cornu
