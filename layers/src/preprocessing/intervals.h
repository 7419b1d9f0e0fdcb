#pragma once

#include <string_view>

#include "cornu/layers/augmentation.h"

namespace cornu {

Config to_config(const Interval& interval);
void from_config(const Config& config, Interval& interval);

namespace detail {

/// An `Interval` with both bounds known.
struct Bounds {
  double low;
  double high;
};

/// The bounds of `interval`. A single number f means -f to f, with the lower end at least `least`.
Bounds bounds_of(const Interval& interval, double least = -1);

/// Throws `ValueError` unless the numbers of `interval` are from `least` to `most`.
void require_within(std::string_view option, const Interval& interval, double least, double most);

/// Throws `ValueError` unless `range` is two different numbers.
void require_value_range(const Interval& range);

/// `images` limited to `range`, which has passed that check.
Tensor clip_to_range(const Tensor& images, const Interval& range);
/// `images` with `range` mapped to [0, `top`].
Tensor from_range(const Tensor& images, const Interval& range, double top);
/// The inverse of `from_range`.
Tensor to_range(const Tensor& images, const Interval& range, double top);

/// Uniform random numbers between `bounds`, which may be equal.
Tensor draw(const Shape& shape, Bounds bounds, const SeedGenerator& seeds,
            DType dtype = DType::float32);

/// A uniform random number between `bounds` for each image, in the shape (batch, 1, 1, 1).
Tensor draw_per_image(const Tensor& images, Bounds bounds, const SeedGenerator& seeds);

/// For each image, whether to change it. The chance of that is the middle of `probability`.
Tensor choose_per_image(const Tensor& images, Bounds probability, const SeedGenerator& seeds);

/// 0, 1, 2... along `axis` of a batch of images, in a shape that broadcasts to it.
Tensor positions_along(const Tensor& images, int axis);

/// For each image, whether each position along `axis` lies in a random span with `share` of them.
Tensor draw_span(const Tensor& images, int axis, const Tensor& share, const SeedGenerator& seeds);

}  // namespace detail
}  // namespace cornu
