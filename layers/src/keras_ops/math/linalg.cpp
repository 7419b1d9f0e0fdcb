// The functions of `keras.ops.linalg`.

#include <bit>

#include "cornu/framework/ops.h"
#include "keras_ops/table.h"

namespace cornu::detail {
namespace {

Tree run_norm(OpArguments& in) {
  const auto order = in.setting<Config>("ord");
  const bool is_euclidean = order.is_null() || order == Config("fro");
  if (!is_euclidean && order.is_string()) {
    throw UnsupportedError("of the norms of matrices only Frobenius's is supported, but ord is ",
                           order);
  }
  return norm(in.tensor(), is_euclidean ? std::nullopt : std::optional(order.real()), in.axes(),
              in.setting("keepdims", false));
}

Tree run_matrix_power(OpArguments& in) {
  const Tensor x = in.tensor();
  const int n = in.setting("n", 1);
  if (n < 0) throw UnsupportedError("a negative power is not supported, but n is ", n);
  if (x.rank() < 2 || x.dim(-1) != x.dim(-2)) {
    throw ShapeError("expected square matrices, but the shape is ", x.shape());
  }
  if (n == 0) return broadcast_to(eye(x.dim(-1), x.dtype()), x.shape());
  Tensor result = x;
  for (unsigned bit = std::bit_floor(static_cast<unsigned>(n)) / 2; bit != 0; bit /= 2) {
    result = matmul(result, result);
    if ((n & bit) != 0) result = matmul(result, x);
  }
  return result;
}

}  // namespace

void add_linalg_ops(OpTable& table) {
  table.add({
      {kLinalg, "MatrixPower", "matrix_power(x, n)", run_matrix_power},
      {kLinalg, "Norm", "norm(x, ord, axis, keepdims)", run_norm},
  });
}

}  // namespace cornu::detail
