// Bands of ones, and evenly spaced points.

#include <algorithm>

#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/math.h"

namespace cornu {
namespace {

/// The number of the diagonal on which each element of a matrix lies.
Tensor diagonals_of(std::string_view name, std::int64_t rows, std::int64_t columns) {
  if (std::min(rows, columns) < 0) {
    throw ValueError(name, ": sizes must be at least 0, but are ", rows, " and ", columns, ".");
  }
  return arange(columns) - expand_dims(arange(rows), 1);
}

/// The points in float64, so that they are rounded only once.
Tensor exact_points(std::string_view name, const Tensor& start, const Tensor& stop,
                    const SpacingOptions& options) {
  const auto [num, endpoint, axis] = options;
  if (num < 0) throw ValueError(name, ": num must be at least 0, but is ", num, ".");
  const std::int64_t gaps = std::max<std::int64_t>(endpoint ? num - 1 : num, 1);
  const Tensor first = expand_dims(cast(start, DType::float64), -1);
  const Tensor last = expand_dims(cast(stop, DType::float64), -1);
  const Tensor steps = arange(num, DType::float64);
  return moveaxis(where(equal(steps, gaps), last, first + steps * ((last - first) / gaps)), -1,
                  axis);
}

Tensor in_dtype_of_ends(const Tensor& points, const Tensor& start, const Tensor& stop) {
  const DType dtype = promote(start.dtype(), stop.dtype());
  return cast(points, is_floating(dtype) ? dtype : DType::float32);
}

}  // namespace

Tensor eye(std::int64_t rows, std::int64_t columns, const Operand& k, DType dtype) {
  return cast(equal(diagonals_of("eye", rows, columns), k), dtype);
}

Tensor tri(std::int64_t rows, std::int64_t columns, const Operand& k, DType dtype) {
  return cast(diagonals_of("tri", rows, columns) <= k, dtype);
}

Tensor linspace(const Tensor& start, const Tensor& stop, const SpacingOptions& options) {
  return in_dtype_of_ends(exact_points("linspace", start, stop, options), start, stop);
}

Tensor linspace(double start, double stop, std::int64_t num, bool endpoint, DType dtype) {
  const Tensor points =
      linspace(tensor(start, DType::float64), tensor(stop, DType::float64), {num, endpoint});
  return cast(is_floating(dtype) ? points : floor(points), dtype);
}

Tensor logspace(const Tensor& start, const Tensor& stop, const SpacingOptions& options,
                const Operand& base) {
  return in_dtype_of_ends(power(base, exact_points("logspace", start, stop, options)), start, stop);
}

Tensor geomspace(const Tensor& start, const Tensor& stop, const SpacingOptions& options) {
  const Tensor first = cast(start, DType::float64);
  const Tensor fractions =
      exact_points("geomspace", tensor(0), tensor(1), {options.num, options.endpoint});
  const Tensor points = expand_dims(first, -1) * power(expand_dims(stop / first, -1), fractions);
  return in_dtype_of_ends(moveaxis(points, -1, options.axis), start, stop);
}

}  // namespace cornu
