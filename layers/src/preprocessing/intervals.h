#pragma once

#include <string_view>

#include "cornu/layers/augmentation.h"

namespace cornu {

Config to_config(const Interval& interval);
void from_config(const Config& config, Interval& interval);

namespace detail {

/// The ends of an `Interval`.
struct Ends {
  double low;
  double high;
};

/// One number f stands for -f to f, but for no less than `least`.
Ends ends_of(const Interval& interval, double least = -1);

/// Throws `ValueError` unless what `interval` lists lies from `least` to `most`.
void require_within(std::string_view option, const Interval& interval, double least, double most);

/// Throws `ValueError` unless `range` is two different numbers.
void require_value_range(const Interval& range);

/// A number for each image, spread evenly between the ends, in the shape (batch, 1, 1, 1).
Tensor draw_each(const Tensor& images, Ends ends, const SeedGenerator& seeds);

/// Whether to change each image, with a probability that is itself drawn from `probability`.
Tensor choose_each(const Tensor& images, Ends probability, const SeedGenerator& seeds);

}  // namespace detail
}  // namespace cornu
