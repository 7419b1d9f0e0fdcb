#include "cornu/framework/assertions.h"

#include <algorithm>

#include "control/host_function.h"
#include "cornu/framework/ops/reduce.h"

namespace cornu {

void assert_type(const Tensor& tensor, DType dtype, std::string_view what) {
  if (tensor.dtype() != dtype)
    throw TypeError(what, " must be ", dtype, ", but is ", tensor.spec(), ".");
}

void assert_rank(const Tensor& tensor, int rank, std::string_view what) {
  if (!tensor.shape().has_rank() || tensor.rank() != rank) {
    throw ShapeError(what, " must have ", rank, " axes, but has the shape ", tensor.shape(), ".");
  }
}

void assert_shape(const Tensor& tensor, const Shape& shape, std::string_view what) {
  if (!tensor.shape().is_compatible_with(shape)) {
    throw ShapeError(what, " must have the shape ", shape, ", but has ", tensor.shape(), ".");
  }
}

void assert_all(const Tensor& condition, const std::string& message) {
  assert_type(condition, DType::boolean, "the condition of assert_all");
  const auto check = [message](const std::vector<Tensor>& holds) {
    if (std::ranges::count(holds[0].bytes(), std::byte()) > 0) throw ValueError(message);
    return std::vector<Tensor>();
  };
  detail::check_on_host(check, all(condition));
}

}  // namespace cornu
