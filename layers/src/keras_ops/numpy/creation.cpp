// NumPy's functions that make arrays.

#include <cmath>

#include "cornu/framework/ops.h"
#include "cornu/framework/ops/array.h"
#include "keras_ops/numpy/dtypes.h"
#include "keras_ops/numpy/families.h"

namespace cornu::detail {
namespace {

/// `value` in the "shape" and "dtype".
Tensor filled(OpArguments& in, const Operand& value) {
  const Ints sizes = in.setting<Ints>("shape");
  if (in["shape"].is_none() || !Shape(sizes).is_known()) {
    throw ShapeError("expected a shape whose sizes are at least 0, found ", config_of(in["shape"]));
  }
  return broadcast_to(value.as(in.setting("dtype", in.floatx())), Shape(sizes));
}

/// `value` in the shape of "x", and in its dtype unless the call names one.
Tensor filled_like(OpArguments& in, const Operand& value) {
  const Tensor x = in.tensor();
  return broadcast_to(value.as(in.setting("dtype", x.dtype())), x.shape());
}

Tree run_arange(OpArguments& in) {
  DType dtype = DType::int32;
  const auto number = [&](std::string_view name, Scalar fallback) {
    const Tree& value = in[name];
    if (value.is_none()) return fallback;
    const bool is_real = !value.is_tensor() && is_floating(value.scalar().dtype());
    dtype = promote(dtype, is_real ? in.floatx() : in.operand(name).dtype());
    return number_of(value);
  };
  const bool has_stop = !in["stop"].is_none();
  const Scalar start = has_stop ? number("start", 0) : 0;
  const Scalar stop = number(has_stop ? "stop" : "start", 0);
  const Scalar step = number("step", 1);
  return arange(start, stop, step, in.setting("dtype", dtype));
}

/// A size of a matrix. NumPy refuses a real number, even a whole one.
std::int64_t matrix_size(const Tree& argument) {
  const Scalar size = number_of(argument);
  if (is_floating(size.dtype())) throw TypeError("a size must be an integer, found ", size.real());
  return size.whole();
}

/// `eye` or `tri`.
Tensor band(OpArguments& in, Tensor (*make)(std::int64_t, std::int64_t, const Operand&, DType)) {
  return make(matrix_size(in["N"]), matrix_size(in[in["M"].is_none() ? "N" : "M"]),
              in["k"].is_none() ? 0 : in.operand("k"), in.setting("dtype", in.floatx()));
}

/// The arguments that `linspace`, `logspace` and `geomspace` share.
struct Spacing {
  explicit Spacing(OpArguments& in)
      : start(in.operand("start").as(DType::float64)),
        stop(in.operand("stop").as(DType::float64)),
        options{in.setting<std::int64_t>("num", 50), in.setting("endpoint", true),
                in.setting("axis", 0)} {
    const auto own_dtype = [&](std::string_view name) {
      return in.operand(name).is_number() ? DType::boolean : in.operand(name).dtype();
    };
    const DType common = promote(own_dtype("start"), own_dtype("stop"));
    dtype = in.setting("dtype", raised(common, AtLeast::real, in));
  }

  Tensor start;
  Tensor stop;
  SpacingOptions options;
  DType dtype;
};

Tree run_linspace(OpArguments& in) {
  const auto [start, stop, options, dtype] = Spacing(in);
  const Tensor exact = linspace(start, stop, options);
  const Tensor points = cast(is_integer(dtype) ? floor(exact) : exact, dtype);
  if (!in.setting("retstep", false)) return points;
  const auto gaps = static_cast<double>(options.num - (options.endpoint ? 1 : 0));
  return {points, cast((stop - start) / (gaps > 0 ? gaps : NAN), raised(dtype, AtLeast::real, in))};
}

Tree run_logspace(OpArguments& in) {
  const auto [start, stop, options, dtype] = Spacing(in);
  return cast(logspace(start, stop, options, in["base"].is_none() ? 10 : in.operand("base")),
              dtype);
}

Tree run_geomspace(OpArguments& in) {
  const auto [start, stop, options, dtype] = Spacing(in);
  return cast(geomspace(start, stop, options), dtype);
}

}  // namespace

void add_numpy_creation(OpTable& table) {
  table.add({
      {kNumpy, "Arange", "arange(start, stop, step, dtype)", run_arange},
      {kNumpy, "Array", "array(x, dtype)",
       [](OpArguments& in) { return in.in_dtype(in.tensor()); }},
      {kNumpy, "", "empty(shape, dtype)", [](OpArguments& in) { return filled(in, 0); }},
      {kNumpy, "EmptyLike", "empty_like(x, dtype)",
       [](OpArguments& in) { return filled_like(in, 0); }},
      {kNumpy, "", "eye(N, M, k, dtype)", [](OpArguments& in) { return band(in, eye); }},
      {kNumpy, "Full", "full(shape, fill_value, dtype)",
       [](OpArguments& in) { return filled(in, in.operand("fill_value")); }},
      {kNumpy, "FullLike", "full_like(x, fill_value, dtype)",
       [](OpArguments& in) { return filled_like(in, in.operand("fill_value")); }},
      {kNumpy, "Geomspace", "geomspace(start, stop, num, endpoint, dtype, axis)", run_geomspace},
      {kNumpy, "", "identity(n, dtype)",
       [](OpArguments& in) { return eye(matrix_size(in["n"]), in.setting("dtype", in.floatx())); }},
      {kNumpy, "Linspace", "linspace(start, stop, num, endpoint, retstep, dtype, axis)",
       run_linspace},
      {kNumpy, "Logspace", "logspace(start, stop, num, endpoint, base, dtype, axis)", run_logspace},
      {kNumpy, "Meshgrid", "meshgrid(*x)",
       [](OpArguments& in) {
         return meshgrid(in.tensors("x"), in.setting<std::string>("indexing", "xy"));
       }},
      {kNumpy, "", "ones(shape, dtype)", [](OpArguments& in) { return filled(in, 1); }},
      {kNumpy, "OnesLike", "ones_like(x, dtype)",
       [](OpArguments& in) { return filled_like(in, 1); }},
      {kNumpy, "", "tri(N, M, k, dtype)", [](OpArguments& in) { return band(in, tri); }},
      {kNumpy, "", "zeros(shape, dtype)", [](OpArguments& in) { return filled(in, 0); }},
      {kNumpy, "ZerosLike", "zeros_like(x, dtype)",
       [](OpArguments& in) { return filled_like(in, 0); }},
  });
}

}  // namespace cornu::detail
