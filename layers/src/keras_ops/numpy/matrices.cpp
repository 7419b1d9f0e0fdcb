// NumPy's products and diagonals.

#include "cornu/framework/ops.h"
#include "keras_ops/numpy/families.h"

namespace cornu::detail {
namespace {

Tree run_tensordot(OpArguments& in) {
  const Tensor a = in.tensor("x1");
  const Tensor b = in.tensor("x2");
  const auto axes = in.setting<Config>("axes", 2);
  if (!axes.is_list()) return tensordot(a, b, static_cast<int>(axes.integer()));
  Ints of_a;
  Ints of_b;
  from_config(axes[0], of_a);
  from_config(axes[1], of_b);
  return tensordot(a, b, of_a, of_b);
}

}  // namespace

void add_numpy_matrices(OpTable& table) {
  table.add_binary(kNumpy, {{"Dot", dot}, {"Outer", outer}});
  for (const auto& [name, function] : NamedFunctions<Tensor(const Tensor&, std::int64_t)>{
           {"Diag", diag}, {"Tril", tril}, {"Triu", triu}}) {
    table.add(kNumpy, name, "(x, k)",
              [f = function](OpArguments& in) { return f(in.tensor(), in.setting("k", 0)); });
  }
  for (const auto& [name, function] : NamedFunctions<Tensor(const Tensor&, std::int64_t, int, int)>{
           {"Diagonal", diagonal}, {"Trace", cornu::trace}}) {
    table.add(kNumpy, name, "(x, offset, axis1, axis2)", [f = function](OpArguments& in) {
      return f(in.tensor(), in.setting("offset", 0), in.setting("axis1", 0),
               in.setting("axis2", 1));
    });
  }
  table.add({
      {kNumpy, "Einsum", "einsum(subscripts, *operands)",
       [](OpArguments& in) {
         return einsum(in.setting<std::string>("subscripts"), in.tensors("operands"));
       }},
      {kNumpy, "Matmul", "matmul(x1, x2)",
       [](OpArguments& in) { return matmul(in.tensor("x1"), in.tensor("x2")); }},
      {kNumpy, "Tensordot", "tensordot(x1, x2, axes)", run_tensordot},
  });
}

}  // namespace cornu::detail
