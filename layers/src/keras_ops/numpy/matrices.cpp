// NumPy's products and diagonals.

#include <algorithm>

#include "cornu/framework/ops.h"
#include "cornu/framework/ops/linalg.h"
#include "keras_ops/numpy/dtypes.h"
#include "keras_ops/numpy/families.h"

namespace cornu::detail {
namespace {

/// The factors of `matmul` or `einsum` in the dtype of the result. That of int8 alone is int32,
/// which quantized layers rely on.
std::vector<Tensor> as_factors(std::vector<Tensor> factors) {
  const auto is_int8 = [](const Tensor& x) { return x.dtype() == DType::int8; };
  DType dtype = std::ranges::all_of(factors, is_int8) ? DType::int32 : DType::boolean;
  for (const Tensor& factor : factors) dtype = promote(dtype, factor.dtype());
  for (Tensor& factor : factors) factor = cast(factor, dtype);
  return factors;
}

/// `product` of "x1" and "x2" in their common dtype, though a sum of narrow integers is wider.
Tensor product_of(OpArguments& in, FunctionRef<Tensor(const Tensor&, const Tensor&)> product) {
  const Tensor a = in.tensor("x1");
  const Tensor b = in.tensor("x2");
  return cast(product(a, b), promote(a.dtype(), b.dtype()));
}

Tree run_einsum(OpArguments& in) {
  in.ignore({"optimize", "precision"});
  const std::vector<Tensor> factors = as_factors(in.tensors("operands"));
  const Tensor product = einsum(in.setting<std::string>("subscripts"), factors);
  return cast(product, factors.at(0).dtype());
}

Tree run_matmul(OpArguments& in) {
  const std::vector<Tensor> factors = as_factors({in.tensor("x1"), in.tensor("x2")});
  return matmul(factors[0], factors[1]);
}

Tree run_tensordot(OpArguments& in) {
  return product_of(in, [&](const Tensor& a, const Tensor& b) {
    const auto axes = in.setting<Config>("axes", 2);
    if (!axes.is_list()) return tensordot(a, b, in.setting("axes", 2));
    const auto of_each = in.setting<std::vector<Ints>>("axes");
    if (of_each.size() != 2) throw ValueError("expected the axes of two tensors, found ", axes);
    return tensordot(a, b, of_each[0], of_each[1]);
  });
}

Tensor diagflat(const Tensor& x, std::int64_t k) { return diag(ravel(x), k); }

Tensor summed_diagonal(const Tensor& x, std::int64_t offset, int axis1, int axis2) {
  return cornu::trace(in_sum_dtype(x), offset, axis1, axis2);
}

}  // namespace

void add_numpy_matrices(OpTable& table) {
  for (const auto& [name, function] : NamedFunctions<Tensor(const Tensor&, const Tensor&)>{
           {"Dot", dot}, {"Inner", inner}, {"Outer", outer}, {"Vdot", vdot}}) {
    table.add(kNumpy, name, "(x1, x2)",
              [f = function](OpArguments& in) { return product_of(in, f); });
  }
  for (const auto& [name, function] : NamedFunctions<Tensor(const Tensor&, std::int64_t)>{
           {"Diag", diag}, {"Diagflat", diagflat}, {"Tril", tril}, {"Triu", triu}}) {
    table.add(kNumpy, name, "(x, k)",
              [f = function](OpArguments& in) { return f(in.tensor(), in.setting("k", 0)); });
  }
  for (const auto& [name, function] : NamedFunctions<Tensor(const Tensor&, std::int64_t, int, int)>{
           {"Diagonal", diagonal}, {"Trace", summed_diagonal}}) {
    table.add(kNumpy, name, "(x, offset, axis1, axis2)", [f = function](OpArguments& in) {
      return f(in.tensor(), in.setting("offset", 0), in.setting("axis1", 0),
               in.setting("axis2", 1));
    });
  }
  table.add({
      {kNumpy, "Einsum", "einsum(subscripts, *operands)", run_einsum},
      {kNumpy, "Matmul", "matmul(x1, x2)", run_matmul},
      {kNumpy, "Tensordot", "tensordot(x1, x2, axes)", run_tensordot},
  });
}

}  // namespace cornu::detail
