// Keras's elementwise ops, reductions, layout ops, products and pooling.

#include <algorithm>
#include <cmath>

#include "core/checks.h"
#include "cornu/framework/ops.h"
#include "functions/activations.h"
#include "functions/masked_softmax.h"
#include "serialization/keras_ops/op_registry.h"

namespace cornu::detail {
namespace {

template <typename Function>
using NamedFunctions = std::initializer_list<std::pair<std::string_view, Function*>>;

void add_unary(std::vector<OpClass>& classes, std::string_view module,
               NamedFunctions<Tensor(const Tensor&)> functions) {
  for (const auto& [name, function] : functions) {
    classes.push_back({module, name, [f = function](OpArguments& in) { return f(in.tensor()); }});
  }
}

/// An activation with one setting.
template <typename T>
OpClass with_setting(std::string_view name, Tensor (*function)(const Tensor&, T),
                     std::string_view key, std::type_identity_t<T> fallback) {
  return {kNn, name,
          [=](OpArguments& in) { return function(in.tensor(), in.setting(key, fallback)); }};
}

void add_elementwise(std::vector<OpClass>& classes) {
  add_unary(classes, kNumpy,
            {{"Absolute", abs},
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
  add_unary(classes, kNumpy, {{"Copy", [](const Tensor& x) { return x; }}});
  add_unary(classes, kNn,
            {{"HardSigmoid", hard_sigmoid},
             {"HardSilu", hard_silu},
             {"HardTanh", hard_tanh},
             {"LogSigmoid", log_sigmoid},
             {"Relu", relu},
             {"Relu6", relu6},
             {"Selu", selu},
             {"Sigmoid", sigmoid},
             {"Silu", silu},
             {"Softplus", softplus},
             {"Softsign", softsign},
             {"SparsePlus", sparse_plus},
             {"SparseSigmoid", sparse_sigmoid},
             {"TanhShrink", tanh_shrink}});
  add_unary(classes, kMath, {{"Erf", erf}, {"Erfc", erfc}, {"Erfinv", erfinv}, {"Rsqrt", rsqrt}});
  add_unary(classes, kCore, {{"StopGradient", stop_gradient}});

  const NamedFunctions<Tensor(const Operand&, const Operand&)> binary = {
      {"Add", add},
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
      {"TrueDivide", divide}};
  for (const auto& [name, function] : binary) {
    classes.push_back({kNumpy, name, [f = function](OpArguments& in) {
                         return f(in.operand(0, "x1"), in.operand(1, "x2"));
                       }});
  }
  classes.insert(
      classes.end(),
      {with_setting("Celu", celu, "alpha", 1), with_setting("Elu", elu, "alpha", 1),
       with_setting("Gelu", gelu, "approximate", true), with_setting("Glu", glu, "axis", -1),
       with_setting("HardShrink", hard_shrink, "threshold", 0.5),
       with_setting("LeakyRelu", leaky_relu, "negative_slope", 0.2),
       with_setting("SoftShrink", soft_shrink, "threshold", 0.5),
       with_setting("Squareplus", squareplus, "b", 4)});
}

/// `x` in the dtype that the op's setting names, if it names one.
Tensor in_dtype(OpArguments& in, const Tensor& x) {
  return cast(x, in.setting("dtype", x.dtype()));
}

/// The input and its "axis". Without that setting, as in NumPy, the flattened input and axis 0.
std::pair<Tensor, int> along_axis(OpArguments& in) {
  const Tensor x = in.tensor();
  const Ints axis = in.setting<Ints>("axis");
  if (axis.size() > 1) throw UnsupportedError("expected one axis, found ", axis);
  return axis.empty() ? std::pair(reshape(x, {-1}), 0) : std::pair(x, static_cast<int>(axis[0]));
}

void add_reductions(std::vector<OpClass>& classes) {
  const auto add_all = [&](std::string_view module,
                           NamedFunctions<Tensor(const Tensor&, const Axes&, bool)> all) {
    for (const auto& [name, function] : all) {
      classes.push_back({module, name, [f = function](OpArguments& in) {
                           return f(in_dtype(in, in.tensor()), in.axes(),
                                    in.setting("keepdims", false));
                         }});
    }
  };
  add_all(kNumpy, {{"All", all},
                   {"Amax", max},
                   {"Amin", min},
                   {"Any", any},
                   {"Max", max},
                   {"Mean", mean},
                   {"Median", median},
                   {"Min", min},
                   {"Prod", prod},
                   {"Std", stddev},
                   {"Sum", sum},
                   {"Var", var}});
  add_all(kMath, {{"Logsumexp", logsumexp}});
  for (const auto& [name, function] :
       NamedFunctions<Tensor(const Tensor&, int, bool)>{{"Argmax", argmax}, {"Argmin", argmin}}) {
    classes.push_back({kNumpy, name, [f = function](OpArguments& in) {
                         const auto [x, axis] = along_axis(in);
                         return f(x, axis, in.setting("keepdims", false));
                       }});
  }
  for (const auto& [name, function] : NamedFunctions<Tensor(const Tensor&, int)>{
           {"Argsort", argsort}, {"Cumprod", cumprod}, {"Cumsum", cumsum}, {"Sort", sort}}) {
    classes.push_back({kNumpy, name, [f = function](OpArguments& in) {
                         const auto [x, axis] = along_axis(in);
                         return f(in_dtype(in, x), axis);
                       }});
  }
}

/// Python's `x[key]`, for integers, slices, None, an ellipsis and at most one array.
Tree run_get_item(OpArguments& in) {
  Tensor x = in.tensor();
  const Config& key = in.raw(1, "key");
  const std::vector<Config> parts = key.is_list() ? key.items() : std::vector{key};
  const auto is_a = [](const Config& part, const char* name) {
    return part.get("class_name") == Config(name);
  };
  const auto picks = std::ranges::count_if(
      parts, [&](const Config& part) { return !part.is_null() && !is_a(part, "__ellipsis__"); });
  const auto slices =
      std::ranges::count_if(parts, [&](const Config& part) { return is_a(part, "__slice__"); });
  const int skipped = x.rank() - static_cast<int>(picks);
  if (skipped < 0) throw ShapeError(picks, " indices are too many for the shape ", x.shape());
  int axis = 0;
  for (const Config& part : parts) {
    if (part.is_null()) {
      x = expand_dims(x, axis++);
    } else if (is_a(part, "__ellipsis__")) {
      axis += skipped;
    } else if (is_a(part, "__slice__")) {
      ConfigReader bounds(part["config"]);
      using Bound = std::optional<std::int64_t>;
      const Slice range{bounds.take<Bound>("start"), bounds.take<Bound>("stop"),
                        bounds.take<Bound>("step").value_or(1)};
      if (range != Slice()) x = slice_axis(x, axis, range);
      ++axis;
    } else if (part.is_number()) {
      x = take(x, part.integer(), axis);
    } else {
      const Tensor indices = in.tensor_of(part);
      if (picks - slices > 1 || !is_integer(indices.dtype())) {
        throw UnsupportedError("an array among the indices must hold integers, and the others ",
                               "must be slices");
      }
      x = take(x, indices, axis);
      axis += indices.rank();
    }
  }
  return x;
}

Tree run_expand_dims(OpArguments& in) {
  Tensor x = in.tensor();
  const Ints axes = in.setting<Ints>("axis");
  const Shape result(Ints::repeat(1, x.rank() + static_cast<int>(axes.size())));
  for (const std::int64_t axis : Axes(axes).in(result)) x = expand_dims(x, static_cast<int>(axis));
  return x;
}

Tree run_split(OpArguments& in) {
  const auto cuts = in.setting<Config>("indices_or_sections");
  const int axis = in.setting("axis", 0);
  Ints listed;
  from_config(cuts, listed);
  if (cuts.is_list()) return split_at(in.tensor(), listed, axis);
  return split(in.tensor(), static_cast<int>(cuts.integer()), axis);
}

Tree run_pad(OpArguments& in) {
  const Tensor x = in.tensor();
  const auto listed = in.setting<Config>("pad_width");
  // One number or one pair stands for all axes.
  const bool has_rows = listed.is_list() && listed[0].is_list();
  PadWidths widths;
  for (const Config& row : has_rows ? listed.items() : std::vector{listed}) {
    Ints pair;
    from_config(row, pair);
    if (pair.empty() || pair.size() > 2)
      throw ValueError("expected pairs of widths, found ", listed);
    widths.emplace_back(pair[0], pair[pair.size() - 1]);
  }
  const Config& value = in.raw(1, "constant_values");
  return pad(x, widths, in.setting<std::string>("mode", "constant"),
             value.is_null() ? 0 : value.real());
}

Tree run_clip(OpArguments& in) {
  const Tensor x = in.tensor();
  const auto bound = [&](std::string_view name) -> Operand {
    const auto value = in.setting<Config>(name);
    return value.is_number() ? Operand(value.real()).as(x.dtype()) : in.tensor_of(value);
  };
  return clip(x, bound("x_min"), bound("x_max"));
}

Tree run_pool(OpArguments& in, Tensor (*function)(const Tensor&, const PoolOptions&)) {
  const auto format = in.setting<std::string>("data_format", "channels_last");
  const PoolOptions options{in.setting<Ints>("pool_size"), in.setting<Ints>("strides"),
                            in.setting<std::string>("padding", "valid")};
  return from_channels_last(function(to_channels_last(in.tensor(0, "inputs"), format), options),
                            format);
}

Tree run_log_softmax(OpArguments& in) {
  const Tensor x = in.tensor();
  const Ints axes = in.axes("axis", -1).in(x.shape());
  return axes.size() == 1 ? log_softmax(x, static_cast<int>(axes[0]))
                          : x - logsumexp(x, axes, true);
}

Tree run_sparsemax(OpArguments& in) {
  const int axis = in.setting("axis", -1);
  return in.setting("running_sums", false) ? running_sum_sparsemax(in.tensor(), axis)
                                           : sparsemax(in.tensor(), axis);
}

/// The ops that rearrange elements.
std::vector<OpClass> layout_classes() {
  return {
      {kNumpy, "BroadcastTo",
       [](OpArguments& in) { return broadcast_to(in.tensor(), in.setting<Shape>("shape")); }},
      {kNumpy, "Concatenate",
       [](OpArguments& in) { return concatenate(in.tensors(), in.setting("axis", 0)); }},
      {kNumpy, "ExpandDims", run_expand_dims},
      {kNumpy, "Flip", [](OpArguments& in) { return flip(in.tensor(), in.axes()); }},
      {kNumpy, "GetItem", run_get_item},
      {kNumpy, "Moveaxis",
       [](OpArguments& in) {
         return moveaxis(in.tensor(), in.setting("source", 0), in.setting("destination", 0));
       }},
      {kNumpy, "Pad", run_pad},
      {kNumpy, "Ravel", [](OpArguments& in) { return ravel(in.tensor()); }},
      {kNumpy, "Repeat",
       [](OpArguments& in) {
         const auto [x, axis] = along_axis(in);
         return repeat(x, in.setting("repeats", 1), axis);
       }},
      {kNumpy, "Reshape",
       [](OpArguments& in) { return reshape(in.tensor(), Shape(in.setting<Ints>("newshape"))); }},
      {kNumpy, "Split", run_split},
      {kNumpy, "Squeeze", [](OpArguments& in) { return squeeze(in.tensor(), in.axes()); }},
      {kNumpy, "Stack", [](OpArguments& in) { return stack(in.tensors(), in.setting("axis", 0)); }},
      {kNumpy, "Swapaxes",
       [](OpArguments& in) {
         return swapaxes(in.tensor(), in.setting("axis1", 0), in.setting("axis2", 0));
       }},
      {kNumpy, "Take",
       [](OpArguments& in) {
         const auto [x, axis] = along_axis(in);
         return take(x, in.tensor(1, "indices"), axis);
       }},
      {kNumpy, "TakeAlongAxis",
       [](OpArguments& in) {
         const auto [x, axis] = along_axis(in);
         return take_along_axis(x, in.tensor(1, "indices"), axis);
       }},
      {kNumpy, "Tile",
       [](OpArguments& in) { return tile(in.tensor(), in.setting<Ints>("repeats")); }},
      {kNumpy, "Transpose",
       [](OpArguments& in) { return transpose(in.tensor(), in.setting<Ints>("axes")); }},
      {kCore, "Unstack",
       [](OpArguments& in) {
         in.setting("num", 0);
         return unstack(in.tensor(), in.setting("axis", 0));
       }},
  };
}

std::vector<OpClass> other_classes() {
  return {
      {kNumpy, "Clip", run_clip},
      {kNumpy, "Einsum",
       [](OpArguments& in) { return einsum(in.setting<std::string>("subscripts"), in.tensors()); }},
      {kNumpy, "Matmul",
       [](OpArguments& in) { return matmul(in.tensor(0, "x1"), in.tensor(1, "x2")); }},
      {kNumpy, "OnesLike", [](OpArguments& in) { return in_dtype(in, ones_like(in.tensor())); }},
      {kNumpy, "ZerosLike", [](OpArguments& in) { return in_dtype(in, zeros_like(in.tensor())); }},
      {kNumpy, "Round",
       [](OpArguments& in) {
         const int decimals = in.setting("decimals", 0);
         const double unit = std::pow(10.0, decimals);
         return decimals == 0 ? round(in.tensor()) : round(in.tensor() * unit) / unit;
       }},
      {kNumpy, "Where",
       [](OpArguments& in) {
         return where(cast(in.tensor(0, "condition"), DType::boolean), in.operand(1, "x1"),
                      in.operand(2, "x2"));
       }},
      {kNn, "AveragePool", [](OpArguments& in) { return run_pool(in, average_pool); }},
      {kNn, "LogSoftmax", run_log_softmax},
      {kNn, "MaxPool", [](OpArguments& in) { return run_pool(in, max_pool); }},
      {kNn, "OneHot",
       [](OpArguments& in) {
         in.setting("sparse", false);
         const Tensor rows = one_hot(cast(in.tensor(), DType::int32), in.setting("num_classes", 0),
                                     in.setting("dtype", DType::float32));
         return moveaxis(rows, -1, in.setting("axis", -1));
       }},
      {kNn, "Softmax",
       [](OpArguments& in) { return softmax_over(in.tensor(), in.axes("axis", -1)); }},
      {kNn, "Sparsemax", run_sparsemax},
      {kNn, "Threshold",
       [](OpArguments& in) {
         return threshold(in.tensor(), in.setting("threshold", 0.0),
                          in.setting("default_value", 0.0));
       }},
      {kMath, "TopK",
       [](OpArguments& in) {
         in.setting("sorted", true);
         const TopK top = top_k(in.tensor(), in.setting("k", 1));
         return Tree{top.values, top.indices};
       },
       "is_stable"},
      {kCore, "Cast", [](OpArguments& in) { return in_dtype(in, in.tensor()); }},
      {kCore, "ConvertToTensor", [](OpArguments& in) { return in_dtype(in, in.tensor()); }},
      {kActivations, "ReLU",
       [](OpArguments& in) {
         return rectify(in.tensor(), in.setting<std::optional<double>>("max_value"),
                        in.setting("negative_slope", 0.0), in.setting("threshold", 0.0));
       }},
  };
}

}  // namespace

std::vector<OpClass> basic_op_classes() {
  std::vector<OpClass> classes = layout_classes();
  for (OpClass& other : other_classes()) classes.push_back(std::move(other));
  add_elementwise(classes);
  add_reductions(classes);
  return classes;
}

}  // namespace cornu::detail
