#include "sharding/collectives.h"

#include <algorithm>

#include "cornu/framework/internal/backend.h"
#include "cornu/framework/internal/custom_call.h"
#include "cornu/framework/internal/dry_run.h"
#include "cornu/framework/internal/shape_rules.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/math.h"

namespace cornu::detail {
namespace {

struct AllReduceAttrs {
  ProcessGroup* group;
  double weight;

  bool operator==(const AllReduceAttrs&) const = default;
};

/// Scales a shard's term of a weighted sum. That sum is its own transpose, so the vjp of
/// `kWeightedAllReduce` applies the weight, and this one must not.
const Op kScaleShard = {
    .name = "scale_shard",
    .traits = kLinear,
    .infer = like_first,
    .vjp = [](const Call&, Inputs cotangents, const Flags&) -> Tensors { return {cotangents[0]}; },
    .decompose = [](Inputs inputs, const Attrs& attrs) -> Tensors {
      const double weight = attrs.as<double>();
      if (weight == 0) return {zeros_like(inputs[0])};
      return {weight == 1 ? inputs[0] : inputs[0] * weight};
    },
};

Kernel bind_weighted_all_reduce(const Signature& signature, Backend& backend) {
  const auto run = [&backend, group = custom_call_attrs<AllReduceAttrs>(signature.attrs).group,
                    spec = signature.inputs[0]](const Buffers& at) {
    backend.copy(at.outputs[0], at.inputs[0], byte_size(spec), Backend::Direction::within);
    group->communicator(backend).all_reduce(at.outputs[0], spec.shape.size(), spec.dtype,
                                            Reduction::sum);
  };
  return {.run = run, .in_place = {{0, 0}}};
}

const Op kWeightedAllReduce = {
    .name = "sum_over_ranks",
    .traits = kEffect | kLinear,
    .infer = like_first,
    .vjp = [](const Call& call, Inputs cotangents, const Flags&) -> Tensors {
      const auto [group, weight] = custom_call_attrs<AllReduceAttrs>(call.attrs);
      return {weighted_all_reduce(cotangents[0], *group, weight)};
    },
};

}  // namespace

Tensor as_reducible(const Tensor& x) {
  if (x.dtype() == DType::uint32) return cast(x, DType::int64);
  return cast(x, promote(x.dtype(), is_floating(x.dtype()) ? DType::float32 : DType::int32));
}

Tensor scale_shard(const Tensor& x, double weight) {
  return detail::apply(kScaleShard, {as_reducible(x)}, weight);
}

Tensor weighted_all_reduce(const Tensor& x, ProcessGroup& group, double weight) {
  return detail::apply(kWeightedAllReduce, {scale_shard(x, weight)},
                       CustomCall{bind_weighted_all_reduce, AllReduceAttrs{&group, weight}});
}

Tensor mean_over_shards(const Tensor& mean) {
  const Shard& shard = Shard::current();
  if (!shard) return mean;
  return cast(weighted_all_reduce(mean, *shard.group, shard.weight()), mean.dtype());
}

Tensor scale_to_batch(const Tensor& sum) {
  const Shard& shard = Shard::current();
  if (!shard) return sum;
  return sum * (static_cast<double>(shard.total) / static_cast<double>(shard.rows));
}

Tensor sum_over_shards(const Tensor& sum) { return mean_over_shards(scale_to_batch(sum)); }

Ints shard_offsets(const Shape& global, const Shape& local) {
  const Shard& shard = Shard::current();
  Ints start;
  for (int axis = 0; axis < local.rank(); ++axis) {
    start.push_back(std::min(global[axis] * shard.first / shard.total, global[axis] - local[axis]));
  }
  return start;
}

Tensor all_gather_batch(const Tensor& rows) {
  const Shard& shard = Shard::current();
  if (!shard || !rows.defined()) return rows;
  const Shape global = DryRun::global_shape(rows.shape());
  if (global == rows.shape()) {
    return is_floating(rows.dtype()) ? mean_over_shards(stop_gradient(rows)) : rows;
  }
  if (global.size() * shard.rows != rows.size() * shard.total) {
    throw ShapeError("expected as many values for each sample, to join those of the ranks, but ",
                     shard.rows, " samples give the shape ", rows.shape(), " and ", shard.total,
                     " give ", global, ". Take the mean first.");
  }
  // Each element comes from one process, and is 0 in the others.
  PadWidths widths;
  for (int axis = 0; const std::int64_t start : shard_offsets(global, rows.shape())) {
    widths.push_back({start, global[axis] - rows.dim(axis) - start});
    ++axis;
  }
  const Tensor placed = pad(stop_gradient(rows), widths);
  return cast(weighted_all_reduce(placed, *shard.group, shard.is_padding ? 0 : 1), rows.dtype());
}

}  // namespace cornu::detail
