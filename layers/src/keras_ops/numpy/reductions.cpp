// NumPy's reductions, scans and statistics.

#include "cornu/framework/ops.h"
#include "keras_ops/numpy/axes.h"
#include "keras_ops/numpy/families.h"

namespace cornu::detail {
namespace {

/// `max` or `min`, where "initial" counts as one more element.
Tensor extreme(OpArguments& in, bool is_max) {
  const Tensor x = in.tensor();
  const Axes axes = in.axes();
  const bool keepdims = in.setting("keepdims", false);
  const auto reduce = is_max ? max : min;
  if (in["initial"].is_none()) return reduce(x, axes, keepdims);
  const Tensor initial = in.operand("initial").as(x.dtype());
  if (x.size() == 0) return broadcast_to(initial, sum(x, axes, keepdims).shape());
  return (is_max ? maximum : minimum)(reduce(x, axes, keepdims), initial);
}

}  // namespace

void add_numpy_reductions(OpTable& table) {
  for (const auto& [name, function] :
       NamedFunctions<Tensor(const Tensor&, const Axes&, bool)>{{"All", all},
                                                                {"Any", any},
                                                                {"Mean", mean},
                                                                {"Prod", prod},
                                                                {"Std", stddev},
                                                                {"Sum", sum},
                                                                {"Var", var}}) {
    table.add(kNumpy, name, "(x, axis, keepdims, dtype)", [f = function](OpArguments& in) {
      return f(in.in_dtype(in.tensor()), in.axes(), in.setting("keepdims", false));
    });
  }
  for (const auto& [name, function] :
       NamedFunctions<Tensor(const Tensor&, int, bool)>{{"Argmax", argmax}, {"Argmin", argmin}}) {
    table.add(kNumpy, name, "(x, axis, keepdims)", [f = function](OpArguments& in) {
      const auto [x, axis] = along_axis(in);
      return f(x, axis, in.setting("keepdims", false));
    });
  }
  for (const auto& [name, function] : NamedFunctions<Tensor(const Tensor&, int)>{
           {"Argsort", argsort}, {"Cumprod", cumprod}, {"Cumsum", cumsum}, {"Sort", sort}}) {
    table.add(kNumpy, name, "(x, axis, dtype)", [f = function](OpArguments& in) {
      const auto [x, axis] = along_axis(in);
      return f(in.in_dtype(x), axis);
    });
  }
  for (const std::string_view name : {"Amax", "Amin", "Max", "Min"}) {
    table.add(kNumpy, name, "(x, axis, keepdims, initial)",
              [is_max = name.ends_with("ax")](OpArguments& in) { return extreme(in, is_max); });
  }
  table.add({
      {kNumpy, "CountNonzero", "count_nonzero(x, axis)",
       [](OpArguments& in) { return count_nonzero(in.tensor(), in.axes()); }},
      {kNumpy, "Diff", "diff(a, n, axis)",
       [](OpArguments& in) {
         return diff(in.tensor("a"), in.setting("n", 1), in.setting("axis", -1));
       }},
  });
}

}  // namespace cornu::detail
