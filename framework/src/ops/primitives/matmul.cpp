#include "ops/primitives/matmul.h"

#include <algorithm>

#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/math.h"

namespace cornu {
namespace detail {
namespace {

Shape batch_of(const Shape& matrices) { return matrices.slice(0, matrices.rank() - 2); }

Specs infer_matmul(Inputs inputs, const Attrs& attrs) {
  const auto& options = attrs.as<MatmulOptions>();
  const Shape& a = inputs[0].shape();
  const Shape& b = inputs[1].shape();
  const std::int64_t columns = a[options.transpose_a ? -2 : -1];
  const std::int64_t rows = b[options.transpose_b ? -1 : -2];
  if (columns != rows) {
    throw ShapeError("expected the left factor's ", columns,
                     " columns to match the right factor's ", rows, " rows. Their shapes are ", a,
                     options.transpose_a ? " (transposed)" : "", " and ", b,
                     options.transpose_b ? " (transposed)." : ".");
  }
  const Shape matrix{a[options.transpose_a ? -1 : -2], b[options.transpose_b ? -2 : -1]};
  return {{broadcast_shapes(batch_of(a), batch_of(b)) + matrix, inputs[0].dtype()}};
}

/// The matrices of `x`, one below the other.
Tensor stacked(const Tensor& x) { return reshape(x, {x.shape().without(-1).size(), x.dim(-1)}); }

/// `a` times `b`, summed over the batch down to `shape`.
Tensor summed_product(const Tensor& a, const Tensor& b, MatmulOptions options, const Shape& shape) {
  // A sum over the whole batch, as for a Dense kernel, is one deeper product.
  if (shape.rank() == 2 && a.rank() > 2 && options.transpose_a && !options.transpose_b &&
      batch_of(a.shape()) == batch_of(b.shape())) {
    return matmul(stacked(a), stacked(b), options);
  }
  return sum_to(matmul(a, b, options), shape);
}

Tensors matmul_vjp(const Call& call, Inputs cotangents, const Flags& wanted) {
  const auto [transpose_a, transpose_b] = call.attrs.as<MatmulOptions>();
  const Tensor& a = call.inputs[0];
  const Tensor& b = call.inputs[1];
  const Tensor& g = cotangents[0];
  Tensors result(2);
  if (wanted[0]) {
    result[0] = transpose_a ? summed_product(b, g, {transpose_b, true}, a.shape())
                            : summed_product(g, b, {false, !transpose_b}, a.shape());
  }
  if (wanted[1]) {
    result[1] = transpose_b ? summed_product(g, a, {true, transpose_a}, b.shape())
                            : summed_product(a, g, {!transpose_a, false}, b.shape());
  }
  return result;
}

Tensors matmul_vmap(Inputs inputs, const Flags& batched, const Attrs& attrs) {
  const int rank = 1 + std::max(inputs[0].rank() - (batched[0] ? 1 : 0),
                                inputs[1].rank() - (batched[1] ? 1 : 0));
  Tensors factors(inputs.begin(), inputs.end());
  for (int i = 0; i < 2; ++i) {
    while (batched[i] && factors[i].rank() < rank) factors[i] = expand_dims(factors[i], 1);
  }
  return apply_all(kMatmul, factors, attrs);
}

std::vector<Sample> matmul_samples() {
  const auto sample = [](const Shape& a, const Shape& b, MatmulOptions options,
                         DType dtype = DType::float32) {
    return Sample{{{a, dtype}, {b, dtype}}, options};
  };
  return {sample({3, 4}, {4, 5}, {}),
          sample({2, 3, 4}, {4, 2}, {}),
          sample({2, 3, 4}, {2, 4}, {.transpose_b = true}),
          sample({2, 1, 4, 3}, {3, 4, 2}, {.transpose_a = true}),
          sample({4, 3}, {2, 2, 4}, {.transpose_a = true, .transpose_b = true}),
          sample({2, 0}, {0, 3}, {}),
          sample({3, 4}, {4, 5}, {}, DType::int32)};
}

}  // namespace

const Op kMatmul = {
    .name = "matmul",
    .traits = kMultilinear,
    .infer = infer_matmul,
    .vjp = matmul_vjp,
    .vmap = matmul_vmap,
    .samples = matmul_samples,
};

base::MatmulShape matmul_shape(const Shape& a, const Shape& b, const MatmulOptions& options) {
  base::MatmulShape shape{.m = a[options.transpose_a ? -1 : -2],
                          .n = b[options.transpose_b ? -2 : -1],
                          .k = a[options.transpose_a ? -2 : -1],
                          .transpose_a = options.transpose_a,
                          .transpose_b = options.transpose_b};
  base::BatchAxis step{.a = shape.m * shape.k, .b = shape.k * shape.n, .result = shape.m * shape.n};
  for (int back = 3; back <= std::max(a.rank(), b.rank()); ++back) {
    const std::int64_t in_a = back <= a.rank() ? a[-back] : 1;
    const std::int64_t in_b = back <= b.rank() ? b[-back] : 1;
    const std::int64_t count = in_a == 1 ? in_b : in_a;
    shape.batch.insert(shape.batch.begin(),
                       {count, in_a == 1 ? 0 : step.a, in_b == 1 ? 0 : step.b, step.result});
    step = {.a = step.a * in_a, .b = step.b * in_b, .result = step.result * count};
  }
  return shape;
}

}  // namespace detail

Tensor matmul(const Tensor& a, const Tensor& b, const MatmulOptions& options) {
  if (a.rank() == 0 || b.rank() == 0) {
    throw ShapeError("matmul: expected factors with at least one axis, but their shapes are ",
                     a.shape(), " and ", b.shape(), ". Multiply by a number with *.");
  }
  if (a.rank() == 1) {
    return squeeze(matmul(expand_dims(a, 0), b, {false, options.transpose_b}),
                   b.rank() == 1 ? -1 : -2);
  }
  if (b.rank() == 1) return squeeze(matmul(a, expand_dims(b, 0), {options.transpose_a, true}), -1);
  const DType dtype = promote(a.dtype(), b.dtype());
  const DType wide = size_of(dtype) == 1 ? DType::int32 : dtype;
  return cast(detail::apply(detail::kMatmul, {cast(a, wide), cast(b, wide)}, options), dtype);
}

}  // namespace cornu
