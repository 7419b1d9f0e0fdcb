// NumPy's functions that make arrays.

#include "cornu/framework/ops.h"
#include "keras_ops/numpy/families.h"

namespace cornu::detail {
namespace {

Tree run_full_like(OpArguments& in) {
  const Tensor x = in.tensor();
  return broadcast_to(in.operand("fill_value").as(in.setting("dtype", x.dtype())), x.shape());
}

Tree run_arange(OpArguments& in) {
  const auto number = [&](std::string_view name, Scalar fallback) -> Scalar {
    const Config value = config_of(in[name]);
    if (in[name].is_none()) return fallback;
    return value.kind() == Config::Kind::integer ? Scalar(value.integer()) : Scalar(value.real());
  };
  const bool has_stop = !in["stop"].is_none();
  return arange(has_stop ? number("start", 0) : 0, number(has_stop ? "stop" : "start", 0),
                number("step", 1), in.setting<std::optional<DType>>("dtype"));
}

Tensor diagonal_offsets(OpArguments& in) {
  const auto rows = in.setting<std::int64_t>("N");
  return arange(in.setting("M", rows)) - expand_dims(arange(rows), 1) -
         in.operand(in["k"].is_none() ? "N" : "k") + (in["k"].is_none() ? rows : 0);
}

Tree run_linspace(OpArguments& in) {
  return linspace(in.setting("start", 0.0), in.setting("stop", 0.0),
                  in.setting<std::int64_t>("num", 50), in.setting("endpoint", true),
                  (in.ignore({"retstep", "axis"}), in.setting("dtype", in.floatx())));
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
      {kNumpy, "Arange", "arange(start, stop, step, dtype)", run_arange},
      {kNumpy, "Array", "array(x, dtype)",
       [](OpArguments& in) { return in.in_dtype(in.tensor()); }},
      {kNumpy, "", "eye(N, M, k, dtype)",
       [](OpArguments& in) {
         return cast(equal(diagonal_offsets(in), 0), in.setting("dtype", in.floatx()));
       }},
      {kNumpy, "", "tri(N, M, k, dtype)",
       [](OpArguments& in) {
         return cast(diagonal_offsets(in) <= 0, in.setting("dtype", in.floatx()));
       }},
      {kNumpy, "Full", "full(shape, fill_value, dtype)",
       [](OpArguments& in) {
         return broadcast_to(in.operand("fill_value").as(in.setting("dtype", in.floatx())),
                             Shape(in.setting<Ints>("shape")));
       }},
      {kNumpy, "Linspace", "linspace(start, stop, num, endpoint, retstep, dtype, axis)",
       run_linspace},
      {kNumpy, "Meshgrid", "meshgrid(*x)",
       [](OpArguments& in) {
         return meshgrid(in.tensors("x"), in.setting<std::string>("indexing", "xy"));
       }},
      {kNumpy, "", "ndim(x)", [](OpArguments& in) { return in.tensor().rank(); }},
      {kNumpy, "", "size(x)", [](OpArguments& in) { return in.tensor().size(); }},
      filled("empty(shape, dtype)", zeros),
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
