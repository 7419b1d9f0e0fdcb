#pragma once

#include <initializer_list>
#include <vector>

#include "cornu/framework/config.h"
#include "cornu/framework/tensor.h"

namespace cornu {

/// The value of an option that is one number or an array: `0.5`, `{0.2, 0.3, 0.5}`, or a tensor.
class Numbers {
 public:
  /// One number.
  Numbers(double value = 0) : values_(1, value) {}
  /// A vector.
  Numbers(std::initializer_list<double> values);
  /// The elements of `values`.
  Numbers(const Tensor& values);

  /// The numbers in their shape, converted to `dtype`.
  Tensor as(DType dtype) const;

 private:
  friend Config to_config(const Numbers& numbers);
  friend void from_config(const Config& config, Numbers& numbers);

  Shape shape_;
  std::vector<double> values_;
};

/// A number, or nested lists of numbers.
Config to_config(const Numbers& numbers);

/// Reads those, and the arrays that Keras serializes.
void from_config(const Config& config, Numbers& numbers);

}  // namespace cornu
