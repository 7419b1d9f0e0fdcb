#pragma once

#include <cstdint>
#include <vector>

#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/math.h"

// Tensors from the vectors in which the readers gather their results.

namespace cornu::detail {

template <typename T>
Tensor vector_of(const std::vector<T>& values) {
  return Tensor::copy_of(values, {std::ssize(values)});
}

inline Tensor floats(const std::vector<double>& values) {
  return cast(vector_of(values), DType::float32);
}

inline Tensor rows_at(const Tensor& all, const std::vector<std::int64_t>& indices) {
  return gather(all, vector_of(indices));
}

}  // namespace cornu::detail
