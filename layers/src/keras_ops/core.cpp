// The functions of `keras.ops.core` that take no function.

#include <algorithm>

#include "cornu/framework/ops.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/math.h"
#include "keras_ops/table.h"

namespace cornu::detail {
namespace {

/// The "start_indices", one by one. Those that have values keep them, even in a graph.
std::vector<Tensor> block_starts(OpArguments& in) {
  const Tree& given = in["start_indices"];
  if (!given.is_tensor() || !given.tensor().has_values()) return in.tensors("start_indices");
  std::vector<Tensor> starts;
  for (const std::int64_t start : in.setting<Ints>("start_indices")) {
    starts.push_back(tensor(start, DType::int64));
  }
  return starts;
}

Tree run_slice(OpArguments& in) {
  const Tensor x = in.tensor("inputs");
  const std::vector<Tensor> starts = block_starts(in);
  auto sizes = in.setting<Ints>("shape");
  for (int axis = 0; axis < std::min(std::ssize(sizes), std::ssize(starts)); ++axis) {
    if (sizes[axis] != -1) continue;  // That stands for the rest of the axis.
    sizes[axis] =
        x.dim(axis) - std::clamp<std::int64_t>(starts[axis].item<std::int64_t>(), 0, x.dim(axis));
  }
  return dynamic_slice(x, starts, Shape(sizes));
}

Tree run_slice_update(OpArguments& in) {
  const Tensor x = in.tensor("inputs");
  return dynamic_slice_update(x, block_starts(in), cast(in.tensor("updates"), x.dtype()));
}

/// The "indices" of a scatter into `shape`, where a negative coordinate counts from the end.
Tensor scatter_indices(OpArguments& in, const Shape& shape) {
  const Tensor indices = in.tensor("indices");
  // The scatter itself says what is wrong with other indices.
  if (indices.rank() == 0 || indices.dim(-1) > shape.rank()) return indices;
  const Shape indexed = shape.slice(0, static_cast<int>(indices.dim(-1)));
  const Tensor sizes = Tensor::copy_of<std::int64_t>(indexed.dims(), {indexed.rank()});
  return is_unsigned(indices.dtype()) ? indices : where(indices < 0, indices + sizes, indices);
}

Tree run_scatter(OpArguments& in) {
  const Shape shape(in.setting<Ints>("shape"));
  return scatter(scatter_indices(in, shape), in.tensor("values"), shape);
}

Tree run_scatter_update(OpArguments& in) {
  const Tensor x = in.tensor("inputs");
  const Tensor indices = scatter_indices(in, x.shape());
  const Tensor updates = in.operand("updates").as(x.dtype());
  if (in["reduction"].is_none()) return scatter_update(x, indices, updates);
  return scatter_reduce(x, indices, updates, in.setting<std::string>("reduction"));
}

Tree run_unstack(OpArguments& in) {
  const Tensor x = in.tensor();
  const int axis = in.setting("axis", 0);
  if (const auto count = in.setting("num", x.dim(axis)); count != x.dim(axis)) {
    throw ShapeError("`num` is ", count, ", which is not the size of axis ", axis, " of ",
                     x.shape());
  }
  return unstack_few(x, axis);
}

}  // namespace

std::vector<Tensor> unstack_few(const Tensor& x, int axis) {
  constexpr std::int64_t kMaxEntries = 1 << 16;
  if (x.dim(axis) <= kMaxEntries) return unstack(x, axis);
  throw ValueError("a tensor can be taken apart into at most ", kMaxEntries, " entries, but axis ",
                   axis, " of ", x.shape(), " has more");
}

void add_core_ops(OpTable& table) {
  table.add_unary(kCore, {{"StopGradient", stop_gradient}}, "variable");
  table.add({
      {kCore, "Cast", "cast(x, dtype)", [](OpArguments& in) { return in.in_dtype(in.tensor()); }},
      {kCore, "ConvertToTensor", "convert_to_tensor(x, dtype, sparse, ragged)",
       [](OpArguments& in) { return in.in_dtype(in.tensor()); }},
      {kCore, "SaturateCast", "saturate_cast(x, dtype)",
       [](OpArguments& in) {
         return saturate_cast(in.tensor(), in.setting("dtype", in.floatx()));
       }},
      {kCore, "Scatter", "scatter(indices, values, shape)", run_scatter},
      {kCore, "ScatterUpdate", "scatter_update(inputs, indices, updates, reduction)",
       run_scatter_update},
      {kCore, "Slice", "slice(inputs, start_indices, shape)", run_slice},
      {kCore, "SliceUpdate", "slice_update(inputs, start_indices, updates)", run_slice_update},
      {kCore, "Unstack", "unstack(x, num, axis)", run_unstack},
  });
}

}  // namespace cornu::detail
