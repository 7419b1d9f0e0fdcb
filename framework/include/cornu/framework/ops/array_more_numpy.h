#pragma once

#include <map>
#include <string>

#include "cornu/framework/ops/array.h"

namespace cornu {

/// A matrix with ones on diagonal `k`. The main diagonal is 0.
Tensor eye(std::int64_t rows, std::int64_t columns, const Operand& k = 0,
           DType dtype = DType::float32);
/// A matrix with ones on diagonal `k` and below it.
Tensor tri(std::int64_t rows, std::int64_t columns, const Operand& k = 0,
           DType dtype = DType::float32);

/// Options of `linspace`, `logspace` and `geomspace`.
struct SpacingOptions {
  std::int64_t num = 50;  ///< How many points to make.
  bool endpoint = true;   ///< Whether `stop` is the last point, or the one after it.
  int axis = 0;           ///< The new axis, along which the points lie.
};

/// Evenly spaced points from each element of `start` to that of `stop`, in floating point.
Tensor linspace(const Tensor& start, const Tensor& stop, const SpacingOptions& options = {});
/// `base` to the power of those points.
Tensor logspace(const Tensor& start, const Tensor& stop, const SpacingOptions& options = {},
                const Operand& base = 10);
/// Points with a constant ratio. The ends must have the same sign, or those between are NaN.
Tensor geomspace(const Tensor& start, const Tensor& stop, const SpacingOptions& options = {});

/// `x` with each of the axes `sources` moved to its place in `destinations`.
Tensor moveaxis(const Tensor& x, const Ints& sources, const Ints& destinations);
/// `x` turned by `k` right angles, from `axis1` toward `axis2`.
Tensor rot90(const Tensor& x, std::int64_t k = 1, int axis1 = 0, int axis2 = 1);
/// `roll` by one integer that may be computed in a graph.
Tensor roll(const Tensor& x, const Tensor& shift, int axis);
/// `x` with its axes split, reordered and merged as in einops. `sizes` gives those that the shape
/// leaves open.
///
///     rearrange(x, "b t (heads d) -> b heads t d", {{"heads", 8}});
Tensor rearrange(const Tensor& x, std::string_view pattern,
                 const std::map<std::string, std::int64_t>& sizes = {});

/// `x` cut into `sections` parts along `axis`, of which the first may be longer by one.
std::vector<Tensor> array_split(const Tensor& x, int sections, int axis = 0);
/// Entry i along `axis` repeated `repeats[i]` times.
Tensor repeat(const Tensor& x, const Ints& repeats, int axis);
/// `x` with a border of one number that may be computed in a graph.
Tensor pad(const Tensor& x, const PadWidths& widths, const Tensor& constant_value);

}  // namespace cornu
