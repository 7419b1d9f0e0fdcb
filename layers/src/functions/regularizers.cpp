#include "cornu/layers/regularizers.h"

#include "core/checks.h"
#include "cornu/framework/ops.h"
#include "functions/keras_functions.h"

namespace cornu {

namespace regularizers {

CORNU_FIELDS(L1, l1)
CORNU_FIELDS(L2, l2)
CORNU_FIELDS(L1L2, l1, l2)
CORNU_FIELDS(OrthogonalRegularizer, factor, mode)

Tensor L1::operator()(const Tensor& x) const {
  detail::require_non_negative("l1", l1);
  return sum(abs(x)) * l1;
}

Tensor L2::operator()(const Tensor& x) const {
  detail::require_non_negative("l2", l2);
  return sum(square(x)) * l2;
}

Tensor L1L2::operator()(const Tensor& x) const {
  if (l1 == 0) return l2 == 0 ? zeros({}, x.dtype()) : L2{l2}(x);
  return l2 == 0 ? L1{l1}(x) : L1{l1}(x) + L2{l2}(x);
}

Tensor OrthogonalRegularizer::operator()(const Tensor& x) const {
  detail::require_non_negative("factor", factor);
  detail::require_one_of("mode", mode, {"rows", "columns"});
  if (x.rank() != 2) {
    throw ShapeError("OrthogonalRegularizer: expected a matrix, found the shape ", x.shape());
  }
  const Tensor rows = mode == "rows" ? x : transpose(x);
  constexpr double kEpsilon = 1e-7;  // Keras's guard against dividing by zero.
  const Tensor unit = rows / maximum(sqrt(sum(square(rows), 1, true)), kEpsilon);
  const std::int64_t count = rows.dim(0);
  const Tensor cosines = matmul(unit, unit, {.transpose_b = true}) * (1 - eye(count, x.dtype()));
  return sum(abs(cosines)) * (factor / static_cast<double>(count * (count - 1)));
}

}  // namespace regularizers

namespace detail {

void add_keras_functions(std::vector<FunctionClass<Regularizer>>& classes) {
  using namespace regularizers;
  constexpr std::string_view kModule = "keras.regularizers";
  classes = {function_class<Regularizer, L1>("L1", kModule),
             function_class<Regularizer, L2>("L2", kModule),
             function_class<Regularizer, OrthogonalRegularizer>("OrthogonalRegularizer", kModule),
             function_class<Regularizer, L1L2>("L1L2", kModule)};
  add_alias(classes, "l1_l2");
}

}  // namespace detail
}  // namespace cornu
