// NumPy's reductions, scans and statistics.

#include "cornu/framework/ops.h"
#include "keras_ops/numpy/axes.h"
#include "keras_ops/numpy/families.h"

namespace cornu::detail {
namespace {

Tree run_quantile(OpArguments& in) {
  if (const auto method = in.setting<std::string>("method", "linear"); method != "linear") {
    throw UnsupportedError(R"(only the method "linear" is supported, but it is ")", method, '"');
  }
  return quantile(in.tensor(), in.setting("q", 0.5), in.axes(), in.setting("keepdims", false));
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

}  // namespace

void add_numpy_reductions(OpTable& table) {
  for (const auto& [name, function] :
       NamedFunctions<Tensor(const Tensor&, const Axes&, bool)>{{"All", all},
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
  table.add({
      {kNumpy, "CountNonzero", "count_nonzero(x, axis)",
       [](OpArguments& in) { return count_nonzero(in.tensor(), in.axes()); }},
      {kNumpy, "Cov", "cov(x)", run_cov},
      {kNumpy, "Diff", "diff(a, n, axis)",
       [](OpArguments& in) {
         return diff(in.tensor("a"), in.setting("n", 1), in.setting("axis", -1));
       }},
      {kNumpy, "Quantile", "quantile(x, q, axis, method, keepdims)", run_quantile},
  });
}

}  // namespace cornu::detail
