// Keras's ops for diagonals, statistics, linear algebra and attention.

#include <algorithm>
#include <bit>
#include <cmath>

#include "cornu/framework/ops.h"
#include "cornu/framework/ops/attention.h"
#include "serialization/keras_ops/op_registry.h"

namespace cornu::detail {
namespace {

/// An argument that must be a plain number.
Scalar number_argument(OpArguments& in, std::size_t position, std::string_view keyword,
                       std::optional<double> fallback = {}) {
  const Config& value = in.raw(position, keyword);
  if (value.is_null() && fallback) return *fallback;
  if (!value.is_number()) throw UnsupportedError(keyword, " must be a number, but is ", value);
  return value.kind() == Config::Kind::integer ? Scalar(value.integer()) : Scalar(value.real());
}

OpClass diagonal_op(std::string_view name, Tensor (*function)(const Tensor&, std::int64_t)) {
  return {kNumpy, name, [=](OpArguments& in) { return function(in.tensor(), in.setting("k", 0)); }};
}

OpClass two_axis_op(std::string_view name,
                    Tensor (*function)(const Tensor&, std::int64_t, int, int)) {
  return {kNumpy, name, [=](OpArguments& in) {
            return function(in.tensor(), in.setting("offset", 0), in.setting("axis1", 0),
                            in.setting("axis2", 1));
          }};
}

OpClass binary_op(std::string_view name, Tensor (*function)(const Tensor&, const Tensor&)) {
  return {kNumpy, name,
          [=](OpArguments& in) { return function(in.tensor(0, "x1"), in.tensor(1, "x2")); }};
}

Tree run_roll(OpArguments& in) {
  Tensor x = in.tensor();
  const auto shifts = in.setting<Ints>("shift");
  const auto axes = in.setting<Ints>("axis");
  if (axes.empty() && shifts.size() == 1) return reshape(roll(ravel(x), shifts[0], 0), x.shape());
  if (shifts.empty() || axes.empty() ||
      (shifts.size() != 1 && axes.size() != 1 && shifts.size() != axes.size())) {
    throw ValueError("expected one shift, or one for each of the axes ", axes, ", but got ",
                     shifts);
  }
  for (std::size_t i = 0; i < std::max(axes.size(), shifts.size()); ++i) {
    x = roll(x, shifts[i % shifts.size()], static_cast<int>(axes[i % axes.size()]));
  }
  return x;
}

Tree run_slice(OpArguments& in) {
  Ints starts;
  from_config(in.raw(1, "start_indices"), starts);
  const auto sizes = in.setting<Ints>("shape");
  const Tensor x = in.tensor(0, "inputs");
  bool fits = std::ssize(starts) == x.rank() && sizes.size() == starts.size();
  std::vector<Slice> slices;
  for (int axis = 0; fits && axis < x.rank(); ++axis) {
    const std::int64_t size = std::max<std::int64_t>(sizes[axis], 0);
    fits = starts[axis] >= 0 && starts[axis] <= x.dim(axis) - size;
    if (fits) slices.push_back({starts[axis], sizes[axis] < 0 ? x.dim(axis) : starts[axis] + size});
  }
  if (fits) return slice(x, slices);
  throw ShapeError("a block of shape ", sizes, " at ", starts, " does not lie within ", x.shape());
}

Tree run_tensordot(OpArguments& in) {
  const Tensor a = in.tensor(0, "x1");
  const Tensor b = in.tensor(1, "x2");
  const auto axes = in.setting<Config>("axes", 2);
  if (!axes.is_list()) return tensordot(a, b, static_cast<int>(axes.integer()));
  Ints of_a;
  Ints of_b;
  from_config(axes[0], of_a);
  from_config(axes[1], of_b);
  return tensordot(a, b, of_a, of_b);
}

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

Tree run_quantile(OpArguments& in) {
  if (const auto method = in.setting<std::string>("method", "linear"); method != "linear") {
    throw UnsupportedError(R"(only the method "linear" is supported, but it is ")", method, '"');
  }
  return quantile(in.tensor(), number_argument(in, 1, "q").real(), in.axes(),
                  in.setting("keepdims", false));
}

Tree run_moments(OpArguments& in) {
  in.setting("synchronized", false);
  const Axes axes = in.axes("axes");
  const bool keepdims = in.setting("keepdims", false);
  return {mean(in.tensor(), axes, keepdims), var(in.tensor(), axes, keepdims)};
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
  const Tensor a = in.tensor(0, "x1");
  const Tensor b = in.tensor(1, "x2");
  const Tensor close = isclose(a, b, number_argument(in, 2, "rtol", 1e-5).real(),
                               number_argument(in, 3, "atol", 1e-8).real());
  return in.setting("equal_nan", false) ? logical_or(close, logical_and(isnan(a), isnan(b)))
                                        : close;
}

Tree run_full_like(OpArguments& in) {
  const Tensor x = in.tensor();
  return full(x.shape(), number_argument(in, 1, "fill_value"), in.setting("dtype", x.dtype()));
}

Tree run_attention(OpArguments& in) {
  in.setting("flash_attention", false);
  DotProductAttentionOptions options = {.is_causal = in.setting("is_causal", false)};
  if (!in.raw(3, "bias").is_null()) throw UnsupportedError("a `bias` is not supported");
  if (in.setting("attn_logits_soft_cap", 0.0) != 0) {
    throw UnsupportedError("`attn_logits_soft_cap` is not supported");
  }
  if (!in.raw(4, "mask").is_null()) options.mask = cast(in.tensor(4, "mask"), DType::boolean);
  if (!in.raw(5, "scale").is_null()) options.scale = number_argument(in, 5, "scale").real();
  return dot_product_attention(in.tensor(0, "query"), in.tensor(1, "key"), in.tensor(2, "value"),
                               options);
}

Tree run_hstack(OpArguments& in) {
  const std::vector<Tensor> parts = in.tensors();
  return concatenate(parts, !parts.empty() && parts[0].rank() > 1 ? 1 : 0);
}

Tree run_column_stack(OpArguments& in) {
  std::vector<Tensor> parts = in.tensors();
  for (Tensor& part : parts) {
    if (part.rank() == 1) part = expand_dims(part, 1);
  }
  return concatenate(parts, 1);
}

Tensor as_floating(const Tensor& x) { return is_floating(x.dtype()) ? x : cast(x, DType::float32); }

Tensor copysign(const Tensor& magnitude, const Tensor& signs) {
  const Tensor size = abs(as_floating(cast(magnitude, promote(magnitude.dtype(), signs.dtype()))));
  // The reciprocal tells -0 from 0.
  return where(logical_or(signs < 0, reciprocal(signs) < 0), -size, size);
}

Tensor float_power(const Tensor& base, const Tensor& exponent) {
  return power(as_floating(cast(base, promote(base.dtype(), exponent.dtype()))), exponent);
}

/// The covariances of the rows.
Tree run_cov(OpArguments& in) {
  const Tensor x = in.tensor();
  if (x.rank() != 1 && x.rank() != 2) {
    throw ShapeError("expected a vector or a matrix, but the shape is ", x.shape());
  }
  const Tensor centred = reshape(x - mean(x, -1, true), {-1, x.dim(-1)});
  const Tensor covariances = matmul(centred, centred, {.transpose_b = true}) / (x.dim(-1) - 1);
  return covariances.size() == 1 ? reshape(covariances, {}) : covariances;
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

std::vector<OpClass> derived_op_classes() {
  return {
      diagonal_op("Diag", diag),
      diagonal_op("Tril", tril),
      diagonal_op("Triu", triu),
      two_axis_op("Diagonal", diagonal),
      two_axis_op("Trace", cornu::trace),
      binary_op("Copysign", copysign),
      binary_op("Dot", dot),
      binary_op("FloatPower", float_power),
      binary_op("Outer", outer),
      {kNumpy, "ColumnStack", run_column_stack},
      {kNumpy, "CountNonzero",
       [](OpArguments& in) { return count_nonzero(in.tensor(), in.axes()); }},
      {kNumpy, "Cov", run_cov},
      {kNumpy, "Diff",
       [](OpArguments& in) {
         return diff(in.tensor(0, "a"), in.setting("n", 1), in.setting("axis", -1));
       }},
      {kNumpy, "FullLike", run_full_like},
      {kNumpy, "Hstack", run_hstack},
      {kNumpy, "Isclose", run_isclose},
      {kNumpy, "NanToNum", run_nan_to_num},
      {kNumpy, "Quantile", run_quantile},
      {kNumpy, "Roll", run_roll},
      {kNumpy, "Tensordot", run_tensordot},
      {kNn, "DotProductAttention", run_attention},
      {kNn, "Moments", run_moments},
      {kNn, "Normalize",
       [](OpArguments& in) {
         return normalize(in.tensor(), in.setting<Ints>("axis", -1), in.setting("order", 2),
                          in.setting("epsilon", 1e-7));
       }},
      {kMath, "InTopK",
       [](OpArguments& in) {
         return in_top_k(in.tensor(0, "targets"), in.tensor(1, "predictions"), in.setting("k", 1));
       }},
      {kCore, "Slice", run_slice},
      {"keras.src.ops.linalg", "MatrixPower", run_matrix_power},
      {"keras.src.ops.linalg", "Norm", run_norm},
  };
}

}  // namespace cornu::detail
