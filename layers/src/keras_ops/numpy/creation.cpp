// NumPy's functions that make arrays.

#include "cornu/framework/ops.h"
#include "keras_ops/numpy/families.h"

namespace cornu::detail {
namespace {

Tree run_full_like(OpArguments& in) {
  const Tensor x = in.tensor();
  return broadcast_to(in.operand("fill_value").as(in.setting("dtype", x.dtype())), x.shape());
}

/// `function` of the "shape" and "dtype".
OpClass filled(std::string_view signature, Tensor (*function)(const Shape&, DType)) {
  return {kNumpy, "", signature, [=](OpArguments& in) {
            return function(Shape(in.setting<Ints>("shape")), in.setting("dtype", in.floatx()));
          }};
}

}  // namespace

void add_numpy_creation(OpTable& table) {
  table.add({
      {kNumpy, "FullLike", "full_like(x, fill_value, dtype)", run_full_like},
      {kNumpy, "OnesLike", "ones_like(x, dtype)",
       [](OpArguments& in) { return in.in_dtype(ones_like(in.tensor())); }},
      {kNumpy, "ZerosLike", "zeros_like(x, dtype)",
       [](OpArguments& in) { return in.in_dtype(zeros_like(in.tensor())); }},
      filled("ones(shape, dtype)", ones),
      filled("zeros(shape, dtype)", zeros),
  });
}

}  // namespace cornu::detail
