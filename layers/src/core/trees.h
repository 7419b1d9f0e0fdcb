#pragma once

#include <utility>
#include <vector>

#include "cornu/framework/tree.h"

namespace cornu::detail {

/// Gives a variable another value while it lives.
template <typename T>
class Override {
 public:
  Override(T& variable, std::type_identity_t<T> value)
      : variable_(variable), previous_(std::exchange(variable, std::move(value))) {}
  ~Override() { variable_ = std::move(previous_); }
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;

 private:
  T& variable_;
  T previous_;
};

/// A symbolic tensor that leads back to nothing, and so keeps nothing alive.
Tensor placeholder(const TensorSpec& spec);
/// `tree` with such a tensor for each of its own.
Tree placeholders(const Tree& tree);

/// `tree` with each dictionary sorted by key, which is the order in which Keras flattens it.
Tree sorted_by_key(const Tree& tree);

/// Like `flatten`, but with an undefined tensor for each place that holds nothing.
std::vector<Tensor> flatten_with_gaps(const Tree& tree);

/// `cast`, except that the mask stays.
Tensor cast_with_mask(const Tensor& x, DType dtype);

}  // namespace cornu::detail
