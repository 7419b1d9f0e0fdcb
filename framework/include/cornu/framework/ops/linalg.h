#pragma once

#include <string_view>
#include <vector>

#include "cornu/framework/tensor.h"

namespace cornu {

/// Options of `matmul`.
struct MatmulOptions {
  bool transpose_a = false;  ///< Exchanges the last two axes of the left factor.
  bool transpose_b = false;  ///< Exchanges the last two axes of the right factor.

  /// Whether all fields are the same.
  bool operator==(const MatmulOptions&) const = default;
};

/// The matrix product over the last two axes, as in NumPy: the other axes broadcast, and a vector
/// counts as one row on the left or one column on the right.
Tensor matmul(const Tensor& a, const Tensor& b, const MatmulOptions& options = {});

/// A sum of products in Einstein's notation, such as "bqd,bkd->bqk". "..." is allowed.
Tensor einsum(std::string_view equation, const std::vector<Tensor>& operands);

}  // namespace cornu
