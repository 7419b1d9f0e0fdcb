// NumPy's elementwise functions.

#include "cornu/framework/ops.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/math.h"
#include "keras_ops/numpy/dtypes.h"
#include "keras_ops/numpy/families.h"

namespace cornu::detail {
namespace {

using BinaryFunctions = NamedFunctions<Tensor(const Operand&, const Operand&)>;

void add_of_one(OpTable& table, AtLeast kind, NamedFunctions<Tensor(const Tensor&)> functions) {
  for (const auto& [name, function] : functions) {
    table.add(kNumpy, name, "(x)",
              [kind, f = function](OpArguments& in) { return f(tensor_at_least(kind, in)); });
  }
}

void add_of_two(OpTable& table, AtLeast kind, BinaryFunctions functions) {
  for (const auto& [name, function] : functions) {
    table.add(kNumpy, name, "(x1, x2)", [kind, f = function](OpArguments& in) {
      const auto [a, b] = operand_pair(kind, in);
      return f(a, b);
    });
  }
}

void add_comparisons(OpTable& table, BinaryFunctions functions) {
  // The number may not fit in the dtype of a tensor of narrow or unsigned integers.
  const auto beside = [](const Operand& x, const Operand& other) {
    const bool is_narrow =
        is_integer(x.dtype()) && (size_of(x.dtype()) < 4 || is_unsigned(x.dtype()));
    return is_narrow && other.is_number() ? x.as(DType::int64) : x;
  };
  for (const auto& [name, function] : functions) {
    table.add(kNumpy, name, "(x1, x2)", [beside, f = function](OpArguments& in) {
      const auto [a, b] = operand_pair(AtLeast::boolean, in);
      return f(beside(a, b), beside(b, a));
    });
  }
}

/// For a function that changes no bool, and that C++ refuses for them.
template <Tensor (*kFunction)(const Tensor&)>
Tensor keeping_bools(const Tensor& x) {
  return x.dtype() == DType::boolean ? x : kFunction(x);
}

Tree run_clip(OpArguments& in) {
  const Tensor x = tensor_at_least(AtLeast::integer, in);
  const bool has_min = !in["x_min"].is_none();
  const bool has_max = !in["x_max"].is_none();
  if (has_min && has_max) return clip(x, in.operand("x_min"), in.operand("x_max"));
  if (has_min) return maximum(x, in.operand("x_min"));
  return has_max ? minimum(x, in.operand("x_max")) : x;
}

Tree run_nan_to_num(OpArguments& in) {
  const Tensor x = in.tensor();
  Tensor result = nan_to_num(x);
  for (const auto& [name, test] : NamedFunctions<Tensor(const Tensor&)>{
           {"nan", isnan}, {"posinf", isposinf}, {"neginf", isneginf}}) {
    if (in[name].is_none() || !is_floating(x.dtype())) continue;
    result = where(test(x), in.operand(name).as(x.dtype()), result);
  }
  return result;
}

Tensor run_isclose(OpArguments& in) {
  const Tensor a = in.tensor("x1");
  const Tensor b = in.tensor("x2");
  const Tensor close = isclose(a, b, in.setting("rtol", 1e-5), in.setting("atol", 1e-8));
  return in.setting("equal_nan", false) ? logical_or(close, logical_and(isnan(a), isnan(b)))
                                        : close;
}

Tree run_where(OpArguments& in) {
  const Tensor condition = in.tensor("condition");
  if (in["x1"].is_none() && in["x2"].is_none()) return nonzero(condition);
  const auto [a, b] = operand_pair(AtLeast::boolean, in);
  return where(condition, a, b);
}

Tree run_select(OpArguments& in) {
  const std::vector<Tensor> choices = in.tensors("choicelist");
  return select(in.tensors("condlist"), {choices.begin(), choices.end()},
                in["default"].is_none() ? 0 : in.operand("default"));
}

void add_unary_functions(OpTable& table) {
  add_of_one(table, AtLeast::real, {{"Arccos", arccos},   {"Arccosh", arccosh},
                                    {"Arcsin", arcsin},   {"Arcsinh", arcsinh},
                                    {"Arctan", arctan},   {"Arctanh", arctanh},
                                    {"Cbrt", cbrt},       {"Ceil", ceil},
                                    {"Cos", cos},         {"Cosh", cosh},
                                    {"Deg2rad", deg2rad}, {"Exp", exp},
                                    {"Exp2", exp2},       {"Expm1", expm1},
                                    {"Fabs", abs},        {"Floor", floor},
                                    {"Log", log},         {"Log10", log10},
                                    {"Log1p", log1p},     {"Log2", log2},
                                    {"Rad2deg", rad2deg}, {"Reciprocal", reciprocal},
                                    {"Sin", sin},         {"Sinh", sinh},
                                    {"Sqrt", sqrt},       {"Tan", tan},
                                    {"Tanh", tanh}});
  add_of_one(table, AtLeast::integer, {{"Square", square}});
  add_of_one(table, AtLeast::boolean,
             {{"Abs", keeping_bools<abs>},
              {"Absolute", keeping_bools<abs>},
              {"Isfinite", isfinite},
              {"Isinf", isinf},
              {"Isnan", isnan},
              {"Isneginf", isneginf},
              {"Isposinf", isposinf},
              {"LogicalNot", logical_not},
              {"Negative", negative},
              {"Sign", sign},
              {"Trunc", keeping_bools<trunc>}});
  table.add_unary(kNumpy, {{"Copy", [](const Tensor& x) { return x; }}});
}

void add_binary_functions(OpTable& table) {
  add_of_two(table, AtLeast::real,
             {{"Arctan2", arctan2},
              {"Copysign", copysign},
              {"Divide", divide},
              {"DivideNoNan", divide_no_nan},
              {"FloatPower", power},
              {"Heaviside", heaviside},
              {"Hypot", hypot},
              {"Logaddexp", logaddexp},
              {"Logaddexp2", logaddexp2},
              {"TrueDivide", divide}});
  add_of_two(table, AtLeast::integer,
             {{"FloorDivide", floor_divide}, {"Fmod", fmod}, {"Mod", mod}, {"Power", power}});
  add_of_two(table, AtLeast::boolean,
             {{"Add", add},
              {"Fmax", fmax},
              {"Fmin", fmin},
              {"Gcd", gcd},
              {"Lcm", lcm},
              {"Maximum", maximum},
              {"Minimum", minimum},
              {"Multiply", multiply},
              {"Subtract", subtract}});
  add_comparisons(table, {{"Equal", equal},
                          {"Greater", greater},
                          {"GreaterEqual", greater_equal},
                          {"Less", less},
                          {"LessEqual", less_equal},
                          {"NotEqual", not_equal}});
  table.add_binary(
      kNumpy,
      {{"LogicalAnd", logical_and}, {"LogicalOr", logical_or}, {"LogicalXor", logical_xor}});
}

}  // namespace

void add_numpy_elementwise(OpTable& table) {
  add_unary_functions(table);
  add_binary_functions(table);
  table.add({
      {kNumpy, "AllClose", "allclose(x1, x2, rtol, atol, equal_nan)",
       [](OpArguments& in) { return all(run_isclose(in)); }},
      {kNumpy, "Clip", "clip(x, x_min, x_max)", run_clip},
      {kNumpy, "Isclose", "isclose(x1, x2, rtol, atol, equal_nan)", run_isclose},
      {kNumpy, "Ldexp", "ldexp(x1, x2)",
       [](OpArguments& in) {
         return ldexp(tensor_at_least(AtLeast::real, in, "x1"), in.operand("x2"));
       }},
      {kNumpy, "NanToNum", "nan_to_num(x, nan, posinf, neginf)", run_nan_to_num},
      {kNumpy, "Round", "round(x, decimals)",
       [](OpArguments& in) { return round(in.tensor(), in.setting("decimals", 0)); }},
      {kNumpy, "Select", "select(condlist, choicelist, default)", run_select},
      {kNumpy, "Where", "where(condition, x1, x2)", run_where},
  });
}

}  // namespace cornu::detail
