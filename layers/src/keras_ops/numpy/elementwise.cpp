// NumPy's elementwise functions.

#include <cmath>

#include "cornu/framework/ops.h"
#include "keras_ops/numpy/families.h"

namespace cornu::detail {
namespace {

Tensor as_floating(const Tensor& x) { return is_floating(x.dtype()) ? x : cast(x, DType::float32); }

Tensor copysign(const Tensor& magnitude, const Tensor& signs) {
  const Tensor size = abs(as_floating(cast(magnitude, promote(magnitude.dtype(), signs.dtype()))));
  // The reciprocal tells -0 from 0.
  return where(logical_or(signs < 0, reciprocal(signs) < 0), -size, size);
}

Tensor float_power(const Tensor& base, const Tensor& exponent) {
  return power(as_floating(cast(base, promote(base.dtype(), exponent.dtype()))), exponent);
}

Tree run_clip(OpArguments& in) {
  const Tensor x = in.tensor();
  const auto bound = [&](std::string_view name) { return in.operand(name).as(x.dtype()); };
  return clip(x, bound("x_min"), bound("x_max"));
}

Tree run_nan_to_num(OpArguments& in) {
  Tensor x = in.tensor();
  for (const double infinity : {HUGE_VAL, -HUGE_VAL}) {
    const auto replacement = in.setting<std::optional<double>>(infinity > 0 ? "posinf" : "neginf");
    if (replacement && is_floating(x.dtype())) x = where(equal(x, infinity), *replacement, x);
  }
  return nan_to_num(x, in.setting("nan", 0.0));
}

Tree run_isclose(OpArguments& in) {
  const Tensor a = in.tensor("x1");
  const Tensor b = in.tensor("x2");
  const Tensor close = isclose(a, b, in.setting("rtol", 1e-5), in.setting("atol", 1e-8));
  return in.setting("equal_nan", false) ? logical_or(close, logical_and(isnan(a), isnan(b)))
                                        : close;
}

}  // namespace

void add_numpy_elementwise(OpTable& table) {
  table.add_unary(kNumpy, {{"Absolute", abs},
                           {"Abs", abs},
                           {"Arccos", arccos},
                           {"Arccosh", arccosh},
                           {"Arcsin", arcsin},
                           {"Arcsinh", arcsinh},
                           {"Arctan", arctan},
                           {"Arctanh", arctanh},
                           {"Ceil", ceil},
                           {"Cos", cos},
                           {"Cosh", cosh},
                           {"Exp", exp},
                           {"Exp2", exp2},
                           {"Expm1", expm1},
                           {"Floor", floor},
                           {"Isfinite", isfinite},
                           {"Isinf", isinf},
                           {"Isnan", isnan},
                           {"Log", log},
                           {"Log10", log10},
                           {"Log1p", log1p},
                           {"Log2", log2},
                           {"LogicalNot", logical_not},
                           {"Negative", negative},
                           {"Reciprocal", reciprocal},
                           {"Sign", sign},
                           {"Sin", sin},
                           {"Sinh", sinh},
                           {"Sqrt", sqrt},
                           {"Square", square},
                           {"Tan", tan},
                           {"Tanh", tanh},
                           {"Trunc", trunc}});
  table.add_unary(kNumpy, {{"Copy", [](const Tensor& x) { return x; }}});
  table.add_binary(kNumpy, {{"Add", add},
                            {"Arctan2", arctan2},
                            {"Divide", divide},
                            {"DivideNoNan", divide_no_nan},
                            {"Equal", equal},
                            {"FloorDivide", floor_divide},
                            {"Greater", greater},
                            {"GreaterEqual", greater_equal},
                            {"Less", less},
                            {"LessEqual", less_equal},
                            {"Logaddexp", logaddexp},
                            {"LogicalAnd", logical_and},
                            {"LogicalOr", logical_or},
                            {"LogicalXor", logical_xor},
                            {"Maximum", maximum},
                            {"Minimum", minimum},
                            {"Mod", mod},
                            {"Multiply", multiply},
                            {"NotEqual", not_equal},
                            {"Power", power},
                            {"Subtract", subtract},
                            {"TrueDivide", divide}});
  table.add_binary(kNumpy, {{"Copysign", copysign}, {"FloatPower", float_power}});
  table.add({
      {kNumpy, "Clip", "clip(x, x_min, x_max)", run_clip},
      {kNumpy, "Isclose", "isclose(x1, x2, rtol, atol, equal_nan)", run_isclose},
      {kNumpy, "NanToNum", "nan_to_num(x, nan, posinf, neginf)", run_nan_to_num},
      {kNumpy, "Round", "round(x, decimals)",
       [](OpArguments& in) {
         const int decimals = in.setting("decimals", 0);
         const double unit = std::pow(10.0, decimals);
         return decimals == 0 ? round(in.tensor()) : round(in.tensor() * unit) / unit;
       }},
      {kNumpy, "Where", "where(condition, x1, x2)",
       [](OpArguments& in) {
         return where(cast(in.tensor("condition"), DType::boolean), in.operand("x1"),
                      in.operand("x2"));
       }},
  });
}

}  // namespace cornu::detail
