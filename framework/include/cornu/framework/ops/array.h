#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cornu/framework/operand.h"

// Making tensors and rearranging their elements.

namespace cornu {

/// A tensor full of `value`; float32 unless `dtype` says otherwise.
Tensor full(const Shape& shape, Scalar value, DType dtype = DType::float32);
/// A tensor full of zeros.
Tensor zeros(const Shape& shape, DType dtype = DType::float32);
/// A tensor full of ones.
Tensor ones(const Shape& shape, DType dtype = DType::float32);
/// Zeros in the shape and dtype of `x`.
Tensor zeros_like(const Tensor& x);
/// Ones in the shape and dtype of `x`.
Tensor ones_like(const Tensor& x);
/// `value` in the shape and dtype of `x`.
Tensor full_like(const Tensor& x, Scalar value);
/// 0, 1, ... up to but without `stop`.
Tensor arange(std::int64_t stop, DType dtype = DType::int32);
/// `start`, `start + step`, ... up to but without `stop`. int32 if all three are integers.
Tensor arange(Scalar start, Scalar stop, Scalar step = 1, std::optional<DType> dtype = {});
/// 0.0, 1.0, ... up to but without `stop`.
template <std::floating_point Real>
Tensor arange(Real stop, DType dtype = DType::float32) {
  return arange(0, stop, 1, dtype);
}
/// `num` evenly spaced numbers from `start` to `stop`, which is the last if `endpoint` says so.
Tensor linspace(double start, double stop, std::int64_t num = 50, bool endpoint = true,
                DType dtype = DType::float32);
/// The identity matrix.
Tensor eye(std::int64_t size, DType dtype = DType::float32);

/// The same elements in `shape`, of which one size may be -1: whatever is left.
Tensor reshape(const Tensor& x, const Shape& shape);
/// The elements as a vector.
Tensor ravel(const Tensor& x);
/// `x` with a new axis of size 1, which is `axis` in the result.
Tensor expand_dims(const Tensor& x, int axis);
/// `x` without `axes`, which have size 1; by default without all such axes.
Tensor squeeze(const Tensor& x, const Axes& axes = {});
/// `x` with its axes in the order `axes`; by default reversed.
Tensor transpose(const Tensor& x, const Ints& axes = {});
/// `x` with the axis `source` moved to `destination`.
Tensor moveaxis(const Tensor& x, int source, int destination);
/// `x` with two axes exchanged.
Tensor swapaxes(const Tensor& x, int axis1, int axis2);
/// `x` repeated, as by broadcasting, to `shape`.
Tensor broadcast_to(const Tensor& x, const Shape& shape);
/// `x` reversed along `axes`.
Tensor flip(const Tensor& x, const Axes& axes = {});
/// `x` moved `shift` places along `axis`; what leaves at one end comes back at the other.
Tensor roll(const Tensor& x, std::int64_t shift, int axis);

/// The matrices in the last two axes, with zeros above diagonal `k`. The main diagonal is 0.
Tensor tril(const Tensor& x, std::int64_t k = 0);
/// The matrices in the last two axes, with zeros below diagonal `k`.
Tensor triu(const Tensor& x, std::int64_t k = 0);
/// The matrix that has a vector on diagonal `k`, or that diagonal of a matrix.
Tensor diag(const Tensor& x, std::int64_t k = 0);
/// Diagonal `offset` of the matrices in two axes, as a new last axis in their stead.
Tensor diagonal(const Tensor& x, std::int64_t offset = 0, int axis1 = 0, int axis2 = 1);
/// The coordinates of a grid, one tensor for each vector. "ij" keeps the order of the vectors for
/// the axes, and "xy" exchanges the first two.
std::vector<Tensor> meshgrid(const std::vector<Tensor>& vectors, std::string_view indexing = "xy");

/// The tensors joined along an existing axis.
Tensor concatenate(const std::vector<Tensor>& tensors, int axis = 0);
/// The tensors joined along a new axis.
Tensor stack(const std::vector<Tensor>& tensors, int axis = 0);
/// `x` cut into `sections` equal parts along `axis`.
std::vector<Tensor> split(const Tensor& x, int sections, int axis = 0);
/// `x` cut before each of `indices` along `axis`.
std::vector<Tensor> split_at(const Tensor& x, const Ints& indices, int axis = 0);
/// The entries of `x` along `axis`, each without that axis.
std::vector<Tensor> unstack(const Tensor& x, int axis = 0);
/// The whole of `x` repeated `repeats[i]` times along axis i.
Tensor tile(const Tensor& x, const Ints& repeats);
/// Each entry along `axis` repeated `repeats` times.
Tensor repeat(const Tensor& x, std::int64_t repeats, int axis);

/// How many entries to add before and after, for each axis.
using PadWidths = std::vector<std::pair<std::int64_t, std::int64_t>>;

/// `x` with a border. `mode` is "constant", "reflect", "symmetric", "edge" or "wrap".
Tensor pad(const Tensor& x, const PadWidths& widths, std::string_view mode = "constant",
           Scalar constant_value = 0);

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
