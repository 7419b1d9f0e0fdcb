#include "keras_ops/numpy/dtypes.h"

#include "cornu/framework/ops/math.h"

namespace cornu::detail {

DType raised(DType dtype, AtLeast kind, const OpArguments& in) {
  if (kind == AtLeast::real && !is_floating(dtype) && !is_complex(dtype)) return in.floatx();
  return kind == AtLeast::integer && dtype == DType::boolean ? DType::int32 : dtype;
}

Tensor tensor_at_least(AtLeast kind, OpArguments& in, std::string_view name) {
  const Tensor given = in.tensor(name);
  return cast(given, raised(given.dtype(), kind, in));
}

std::pair<Operand, Operand> operand_pair(AtLeast kind, OpArguments& in) {
  const Operand a = in.operand("x1");
  const Operand b = in.operand("x2");
  const DType common = promote(a, b);
  const auto decides = [](const Operand& x) { return !x.is_number() && is_floating(x.dtype()); };
  const bool is_weak = is_floating(common) && !decides(a) && !decides(b);
  const DType dtype = is_weak ? in.floatx() : raised(common, kind, in);
  if (dtype == common) return {a, b};
  // A number stays one, since `power` is quicker for some.
  return {a.as(dtype), b.is_number() ? b : b.as(dtype)};
}

Tensor in_sum_dtype(const Tensor& x) {
  if (is_floating(x.dtype()) || size_of(x.dtype()) >= 4) return x;
  return cast(x, is_unsigned(x.dtype()) ? DType::uint32 : DType::int32);
}

Scalar number_of(const Tree& argument) {
  if (!argument.is_tensor()) return argument.scalar();
  const Tensor& x = argument.tensor();
  return is_floating(x.dtype()) ? Scalar(x.item<double>()) : Scalar(x.item<std::int64_t>());
}

}  // namespace cornu::detail
