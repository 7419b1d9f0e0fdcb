// The regularizers and the constraints.

#include "core/checks.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/constraints.h"
#include "cornu/layers/regularizers.h"
#include "functions/keras_functions.h"

namespace cornu {
namespace {

constexpr double kEpsilon = 1e-7;  // Keras's guard against dividing by zero.

Tensor norms(const Tensor& x, const Ints& axes) {
  return sqrt(sum(square(x), axes.empty() ? Axes() : Axes(axes), true));
}

}  // namespace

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
  const Tensor unit = rows / maximum(norms(rows, 1), kEpsilon);
  const std::int64_t count = rows.dim(0);
  const Tensor cosines = matmul(unit, unit, {.transpose_b = true}) * (1 - eye(count, x.dtype()));
  return sum(abs(cosines)) * (factor / static_cast<double>(count * (count - 1)));
}

}  // namespace regularizers

namespace constraints {

CORNU_FIELDS(MaxNorm, max_value, axis)
CORNU_FIELDS(UnitNorm, axis)
CORNU_FIELDS(MinMaxNorm, min_value, max_value, rate, axis)

Tensor NonNeg::operator()(const Tensor& weight) const { return maximum(weight, 0); }

Tensor MaxNorm::operator()(const Tensor& weight) const {
  return MinMaxNorm{.max_value = max_value, .axis = axis}(weight);
}

Tensor UnitNorm::operator()(const Tensor& weight) const {
  return weight / (norms(weight, axis) + kEpsilon);
}

Tensor MinMaxNorm::operator()(const Tensor& weight) const {
  const Tensor present = norms(weight, axis);
  const Tensor wanted = clip(present, min_value, max_value) * rate + present * (1 - rate);
  return weight * (wanted / (present + kEpsilon));
}

}  // namespace constraints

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

void add_keras_functions(std::vector<FunctionClass<Constraint>>& classes) {
  using namespace constraints;
  constexpr std::string_view kModule = "keras.constraints";
  classes = {function_class<Constraint, NonNeg>("NonNeg", kModule),
             function_class<Constraint, MaxNorm>("MaxNorm", kModule),
             function_class<Constraint, UnitNorm>("UnitNorm", kModule),
             function_class<Constraint, MinMaxNorm>("MinMaxNorm", kModule)};
}

}  // namespace detail
}  // namespace cornu
