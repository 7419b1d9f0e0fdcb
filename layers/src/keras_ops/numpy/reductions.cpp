// NumPy's reductions, scans and sorts.

#include "cornu/framework/ops.h"
#include "cornu/framework/ops/reduce.h"
#include "keras_ops/numpy/axes.h"
#include "keras_ops/numpy/dtypes.h"
#include "keras_ops/numpy/families.h"

namespace cornu::detail {
namespace {

using Reductions = NamedFunctions<Tensor(const Tensor&, const Axes&, bool)>;

void add_reductions(OpTable& table, AtLeast kind, Reductions functions) {
  for (const auto& [name, function] : functions) {
    table.add(kNumpy, name, "(x, axis, keepdims)", [kind, f = function](OpArguments& in) {
      return f(tensor_at_least(kind, in), in.axes(), in.setting("keepdims", false));
    });
  }
}

/// Sums and products.
void add_totals(OpTable& table, Reductions functions) {
  for (const auto& [name, function] : functions) {
    table.add(kNumpy, name, "(x, axis, keepdims, dtype)", [f = function](OpArguments& in) {
      const Tensor terms = in_sum_dtype(in.in_dtype(in.tensor()));
      return in.in_dtype(f(terms, in.axes(), in.setting("keepdims", false)));
    });
  }
}

/// `max` and `min`, where "initial" counts as one more element.
void add_extremes(OpTable& table, Tensor (*combine)(const Operand&, const Operand&),
                  Reductions functions) {
  for (const auto& [name, function] : functions) {
    table.add(kNumpy, name, "(x, axis, keepdims, initial)", [=, f = function](OpArguments& in) {
      const Tensor x = in.tensor();
      const Axes axes = in.axes();
      const bool keepdims = in.setting("keepdims", false);
      if (in["initial"].is_none()) return f(x, axes, keepdims);
      const Tensor initial = in.operand("initial").as(x.dtype());
      if (x.size() == 0) return broadcast_to(initial, sum(x, axes, keepdims).shape());
      return combine(f(x, axes, keepdims), initial);
    });
  }
}

void add_arg_reductions(OpTable& table,
                        NamedFunctions<Tensor(const Tensor&, int, bool)> functions) {
  for (const auto& [name, function] : functions) {
    table.add(kNumpy, name, "(x, axis, keepdims)", [f = function](OpArguments& in) {
      const auto [x, axis] = along_axis(in);
      const bool keepdims = in.setting("keepdims", false);
      const Tensor index = f(x, axis, keepdims);
      const bool was_flattened = keepdims && in["axis"].is_none();
      return was_flattened ? reshape(index, Shape(Ints::repeat(1, in.tensor().rank()))) : index;
    });
  }
}

/// Unlike a sum, a scan keeps the dtype of narrow integers.
void add_scans(OpTable& table, NamedFunctions<Tensor(const Tensor&, int)> functions) {
  for (const auto& [name, function] : functions) {
    table.add(kNumpy, name, "(x, axis, dtype)", [f = function](OpArguments& in) {
      const auto [x, axis] = along_axis(in);
      const DType dtype = raised(in.setting("dtype", x.dtype()), AtLeast::integer, in);
      return cast(f(in.in_dtype(x), axis), dtype);
    });
  }
}

/// A full sort is a partition at every place.
Tree run_argpartition(OpArguments& in) {
  const auto [x, axis] = along_axis(in, -1);
  if (const auto kth = in.setting<std::int64_t>("kth"); kth < -x.dim(axis) || kth >= x.dim(axis)) {
    throw ValueError("`kth` is ", kth, ", which is outside axis ", axis, " of ", x.shape());
  }
  return argsort(x, axis);
}

Tree run_average(OpArguments& in) {
  const Tensor weights = in.optional_tensor("weights");
  if (!weights.defined()) return mean(tensor_at_least(AtLeast::real, in), in.axes());
  const Tensor x = in.tensor();
  const DType dtype = raised(promote(x.dtype(), weights.dtype()), AtLeast::real, in);
  return average(cast(x, dtype), cast(weights, dtype), in.axes());
}

}  // namespace

void add_numpy_reductions(OpTable& table) {
  add_reductions(
      table, AtLeast::boolean,
      {{"All", all}, {"Any", any}, {"Nanmax", nanmax}, {"Nanmin", nanmin}, {"Ptp", ptp}});
  add_reductions(table, AtLeast::real,
                 {{"Mean", mean},
                  {"Nanmean", nanmean},
                  {"Nanstd", nanstd},
                  {"Nanvar", nanvar},
                  {"Std", stddev},
                  {"Var", var}});
  add_totals(table, {{"Nanprod", nanprod}, {"Nansum", nansum}, {"Prod", prod}, {"Sum", sum}});
  add_extremes(table, maximum, {{"Amax", max}, {"Max", max}});
  add_extremes(table, minimum, {{"Amin", min}, {"Min", min}});
  add_arg_reductions(
      table,
      {{"Argmax", argmax}, {"Argmin", argmin}, {"Nanargmax", nanargmax}, {"Nanargmin", nanargmin}});
  add_scans(table, {{"Cumprod", cumprod},
                    {"Cumsum", cumsum},
                    {"Nancumprod", nancumprod},
                    {"Nancumsum", nancumsum}});
  for (const auto& [name, function] :
       NamedFunctions<Tensor(const Tensor&, int)>{{"Argsort", argsort}, {"Sort", sort}}) {
    table.add(kNumpy, name, "(x, axis)", [f = function](OpArguments& in) {
      const auto [x, axis] = along_axis(in, -1);
      return f(x, axis);
    });
  }
  table.add({
      {kNumpy, "Argpartition", "argpartition(x, kth, axis)", run_argpartition},
      {kNumpy, "Average", "average(x, axis, weights)", run_average},
      {kNumpy, "CountNonzero", "count_nonzero(x, axis)",
       [](OpArguments& in) { return count_nonzero(in.tensor(), in.axes()); }},
      {kNumpy, "Diff", "diff(a, n, axis)",
       [](OpArguments& in) {
         return diff(in.tensor("a"), in.setting("n", 1), in.setting("axis", -1));
       }},
  });
}

}  // namespace cornu::detail
