// Ops that read images between their pixels.

#include <array>
#include <limits>

#include "cornu/framework/internal/registry.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/ops/image.h"
#include "cornu/framework/ops/matrix_functions.h"
#include "ops/composites/composite.h"
#include "ops/composites/image/images.h"
#include "ops/primitives/elementwise.h"

namespace cornu::image {
namespace {

/// Maps a coordinate into [0, size - 1], or for "wrap" into [0, size]. "constant" leaves it.
Tensor apply_fill_mode(const Tensor& coordinate, std::int64_t size, const std::string& fill_mode) {
  const std::int64_t last = size - 1;
  if (fill_mode == "constant") return coordinate;
  if (fill_mode == "nearest") return clip(coordinate, 0, last);
  if (fill_mode == "wrap") return mod(coordinate, size);
  if (fill_mode == "mirror") {
    return last == 0 ? zeros_like(coordinate) : last - abs(mod(coordinate, 2 * last) - last);
  }
  if (fill_mode != "reflect") {
    detail::throw_unknown("fill_mode", fill_mode,
                          {"constant", "nearest", "wrap", "reflect", "mirror"});
  }
  return clip(size - 0.5 - abs(mod(coordinate + 0.5, 2 * size) - size), 0, last);
}

/// Interpolates in a tensor of (batch, spatial axes..., channels), one axis after the other.
class Sampler {
 public:
  /// `coordinates` has a tensor for each spatial axis. Those have one rank, and broadcast together
  /// to (batch, ...).
  Sampler(const Tensor& x, std::vector<Tensor> coordinates, const AffineOptions& options)
      : sizes_(x.shape().slice(1, x.rank() - 1)),
        pixels_(reshape(x, {x.shape().without(-1).size(), x.dim(-1)})),
        coordinates_(std::move(coordinates)),
        options_(options) {
    if (options.interpolation != "bilinear" && options.interpolation != "nearest") {
      detail::throw_unknown("interpolation", options.interpolation, {"bilinear", "nearest"});
    }
    for (int axis = 0; axis < sizes_.rank(); ++axis) {
      coordinates_[axis] = apply_fill_mode(coordinates_[axis], sizes_[axis], options.fill_mode);
    }
    const bool is_large = pixels_.dim(0) > std::numeric_limits<std::int32_t>::max();
    batch_ = reshape(arange(x.dim(0), is_large ? DType::int64 : DType::int32),
                     Shape(Ints::repeat(1, coordinates_[0].rank())).with(0, x.dim(0)));
  }

  /// The values at the coordinates, as (batch, ..., channels).
  Tensor values() const { return from_axis(0, batch_, {}); }

 private:
  /// `index` holds the position along the earlier axes, and `is_inside` whether that exists.
  Tensor from_axis(int axis, const Tensor& index, const Tensor& is_inside) const {
    if (axis == sizes_.rank()) {
      Tensor found = gather(pixels_, index);
      if (!is_inside.defined()) return found;
      return where(expand_dims(is_inside, -1), found, options_.fill_value);
    }
    const std::int64_t size = sizes_[axis];
    const auto at = [&](const Tensor& place) {
      const Tensor whole = cast(place, index.dtype());
      const Tensor near =
          options_.fill_mode == "wrap" ? mod(whole, size) : clip(whole, 0, size - 1);
      Tensor stays_inside;
      if (options_.fill_mode == "constant") {
        stays_inside = equal(place, near);
        if (is_inside.defined()) stays_inside = logical_and(is_inside, stays_inside);
      }
      return from_axis(axis + 1, index * size + near, stays_inside);
    };
    const Tensor& coordinate = coordinates_[axis];
    if (options_.interpolation == "nearest") return at(floor(coordinate + 0.5));
    const Tensor below = floor(coordinate);
    const Tensor low = at(below);
    return low + (at(below + 1) - low) * cast(expand_dims(coordinate - below, -1), low.dtype());
  }

  Shape sizes_;
  Tensor pixels_;
  Tensor batch_;
  std::vector<Tensor> coordinates_;
  const AffineOptions& options_;
};

/// Coordinates need more than 16 bits.
DType coordinate_dtype(const Tensor& x) { return promote(x.dtype(), DType::float32); }

Tensor warp(const Tensor& images, const Tensor& transforms, const AffineOptions& options) {
  detail::require_images(images);
  const std::int64_t batch = images.dim(0);
  if (transforms.rank() != 2 || (transforms.dim(0) != batch && transforms.dim(0) != 1) ||
      (transforms.dim(1) != 6 && transforms.dim(1) != 8)) {
    throw ShapeError("expected transforms of shape (", batch, ", 8), found ", transforms.shape());
  }
  const DType exact = coordinate_dtype(images);
  const std::vector<Tensor> t =
      unstack(reshape(cast(transforms, exact), {transforms.dim(0), 1, 1, transforms.dim(1)}), -1);
  const Tensor columns = arange(images.dim(2), exact);
  const Tensor rows = expand_dims(arange(images.dim(1), exact), 1);
  const auto source = [&](int first) {
    const Tensor coordinate = t[first] * columns + (t[first + 1] * rows + t[first + 2]);
    return t.size() == 8 ? coordinate / (t[6] * columns + t[7] * rows + 1) : coordinate;
  };
  return Sampler(images, {source(3), source(0)}, options).values();
}

/// The rows for `affine_transform` that take each of the points `to` from its point in `from`.
Tensor homographies(const Tensor& from, const Tensor& to) {
  if (from.rank() != 3 || from.shape().slice(1) != Shape{4, 2} || to.shape() != from.shape()) {
    throw ShapeError("expected start and end points of one shape, (batch, 4, 2), found ",
                     from.shape(), " and ", to.shape());
  }
  // Each point gives two equations, which are linear once the denominator is multiplied out.
  const Tensor target = cast(to, DType::float64);
  const std::vector<Tensor> source = split(cast(from, DType::float64), 2, -1);
  const Tensor affine = pad(target, {{0, 0}, {0, 0}, {0, 1}}, "constant", 1);
  const Tensor unused = zeros_like(affine);
  const Tensor equations = concatenate({concatenate({affine, unused, -source[0] * target}, -1),
                                        concatenate({unused, affine, -source[1] * target}, -1)},
                                       1);
  return squeeze(solve(equations, concatenate(source, 1)), -1);
}

}  // namespace

Tensor affine_transform(const Tensor& images, const Tensor& transforms,
                        const AffineOptions& options) {
  return detail::compose_all(
      "affine_transform", std::array{images, transforms},
      [=](detail::Inputs in) { return warp(detail::as_floating(in[0]), in[1], options); });
}

Tensor homography(const Tensor& start_points, const Tensor& end_points) {
  return detail::compose_all(
      "homography", std::array{start_points, end_points},
      [](detail::Inputs in) { return cast(homographies(in[0], in[1]), coordinate_dtype(in[0])); });
}

Tensor perspective_transform(const Tensor& images, const Tensor& start_points,
                             const Tensor& end_points, const AffineOptions& options) {
  return detail::compose_all("perspective_transform", std::array{images, start_points, end_points},
                             [=](detail::Inputs in) {
                               return warp(detail::as_floating(in[0]), homographies(in[1], in[2]),
                                           options);
                             });
}

Tensor displace(const Tensor& images, const Tensor& offsets, const AffineOptions& options) {
  return detail::compose_all("displace", std::array{images, offsets}, [=](detail::Inputs in) {
    const Tensor x = detail::as_floating(in[0]);
    detail::require_images(x);
    if (in[1].shape() != x.shape().with(-1, 2)) {
      throw ShapeError("expected offsets of shape ", x.shape().with(-1, 2), ", found ",
                       in[1].shape());
    }
    const DType exact = coordinate_dtype(x);
    const std::vector<Tensor> moves = unstack(cast(in[1], exact), -1);
    const Tensor rows = moves[0] + expand_dims(arange(x.dim(1), exact), 1);
    return Sampler(x, {rows, moves[1] + arange(x.dim(2), exact)}, options).values();
  });
}

Tensor elastic_transform(const Tensor& images, const ElasticOptions& options, const Seed& seed) {
  return detail::compose("elastic_transform", images, [=](const Tensor& x) {
    detail::require_images(x);
    constexpr double kMaxSigma = 1e4;
    if (!(options.sigma > 0 && options.sigma <= kMaxSigma)) {
      throw ValueError("expected a sigma above 0 and up to ", kMaxSigma, ", found ", options.sigma);
    }
    const Tensor noise =
        random::normal(x.shape().with(-1, 2), 0, options.sigma, coordinate_dtype(x), seed);
    const std::int64_t kernel_size = static_cast<std::int64_t>(6 * options.sigma) | 1;
    return displace(x, gaussian_blur(noise, kernel_size, options.sigma) * options.alpha,
                    options.sampling);
  });
}

Tensor map_coordinates(const Tensor& x, const Tensor& coordinates, const AffineOptions& options) {
  return detail::compose_all("map_coordinates", std::array{x, coordinates}, [=](detail::Inputs in) {
    const Shape& shape = in[0].shape();
    // Each axis doubles the number of neighbours.
    constexpr int kMaxRank = 8;
    if (shape.rank() == 0 || shape.rank() > kMaxRank || shape.size() == 0) {
      throw ShapeError("expected values with 1 to ", kMaxRank, " axes that are not empty, found ",
                       shape);
    }
    if (in[1].rank() == 0 || in[1].dim(0) != shape.rank()) {
      throw ShapeError("the first size of `coordinates` must be the same as the rank of `inputs`, ",
                       "but their shapes are ", in[1].shape(), " and ", shape);
    }
    const Tensor values = reshape(detail::as_floating(in[0]), Shape{1} + shape + Shape{1});
    const DType exact = promote(coordinate_dtype(values), coordinate_dtype(in[1]));
    const Tensor found = Sampler(values, split(cast(in[1], exact), shape.rank()), options).values();
    return reshape(found, in[1].shape().slice(1));
  });
}

}  // namespace cornu::image
