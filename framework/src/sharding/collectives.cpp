#include "sharding/collectives.h"

#include <algorithm>
#include <utility>

#include "cornu/framework/internal/backend.h"
#include "cornu/framework/internal/context.h"
#include "cornu/framework/internal/custom_call.h"
#include "cornu/framework/internal/dry_run.h"
#include "cornu/framework/internal/shape_rules.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/math.h"

namespace cornu::detail {
namespace {

struct Term {
  ProcessGroup* group;
  double weight;

  bool operator==(const Term&) const = default;
};

/// A weighted sum is its own transpose, so the rule of the sum below covers the weight too.
const Op kWeigh = {
    .name = "weigh_shard",
    .traits = kLinear,
    .infer = like_first,
    .vjp = [](const Call&, Inputs cotangents, const Flags&) -> Tensors { return {cotangents[0]}; },
    .decompose = [](Inputs inputs, const Attrs& attrs) -> Tensors {
      const double weight = attrs.as<double>();
      if (weight == 0) return {zeros_like(inputs[0])};
      return {weight == 1 ? inputs[0] : inputs[0] * weight};
    },
};

Kernel bind_sum(const Signature& signature, Backend& backend) {
  const auto run = [&backend, group = custom_call_attrs<Term>(signature.attrs).group,
                    spec = signature.inputs[0]](const Buffers& at) {
    backend.copy(at.outputs[0], at.inputs[0], byte_size(spec), Backend::Direction::within);
    group->links(backend).all_reduce(at.outputs[0], spec.shape.size(), spec.dtype, Reduction::sum);
  };
  return {.run = run, .in_place = {{0, 0}}};
}

const Op kSumOverRanks = {
    .name = "sum_over_ranks",
    .traits = kEffect | kLinear,
    .infer = like_first,
    .vjp = [](const Call& call, Inputs cotangents, const Flags&) -> Tensors {
      const auto [group, weight] = custom_call_attrs<Term>(call.attrs);
      return {weighted_sum(cotangents[0], *group, weight)};
    },
};

}  // namespace

Tensor widened(const Tensor& x) {
  return cast(x, promote(x.dtype(), is_floating(x.dtype()) ? DType::float32 : DType::int32));
}

Tensor weighed(const Tensor& x, double weight) {
  return detail::apply(kWeigh, {widened(x)}, weight);
}

Tensor weighted_sum(const Tensor& x, ProcessGroup& group, double weight) {
  return detail::apply(kSumOverRanks, {weighed(x, weight)},
                       CustomCall{bind_sum, Term{&group, weight}});
}

Tensor mean_over_shards(const Tensor& mean) {
  const Shard& shard = Shard::current();
  if (!shard) return mean;
  return cast(weighted_sum(mean, *shard.group, shard.weight()), mean.dtype());
}

Tensor extrapolated(const Tensor& sum) {
  const Shard& shard = Shard::current();
  if (!shard) return sum;
  return sum * (static_cast<double>(shard.total) / static_cast<double>(shard.rows));
}

Tensor sum_over_shards(const Tensor& sum) { return mean_over_shards(extrapolated(sum)); }

Ints start_within(const Shape& whole, const Shape& own) {
  const Shard& shard = Shard::current();
  Ints start;
  for (int axis = 0; axis < own.rank(); ++axis) {
    start.push_back(std::min(whole[axis] * shard.first / shard.total, whole[axis] - own[axis]));
  }
  return start;
}

Tensor whole_batch(const Tensor& rows) {
  const Shard& shard = Shard::current();
  if (!shard || !rows.defined()) return rows;
  const Shape whole = DryRun::whole_shape(rows.shape());
  if (whole == rows.shape()) {
    return is_floating(rows.dtype()) ? mean_over_shards(stop_gradient(rows)) : rows;
  }
  if (whole.size() * shard.rows != rows.size() * shard.total) {
    throw ShapeError("expected as many values for each sample, to join those of the ranks, but ",
                     shard.rows, " samples give the shape ", rows.shape(), " and ", shard.total,
                     " give ", whole, ". Take the mean first.");
  }
  // Each element comes from one process, and is 0 in the others.
  PadWidths widths;
  for (int axis = 0; const std::int64_t start : start_within(whole, rows.shape())) {
    widths.push_back({start, whole[axis] - rows.dim(axis) - start});
    ++axis;
  }
  const Tensor placed = pad(stop_gradient(rows), widths);
  return cast(weighted_sum(placed, *shard.group, shard.is_filler ? 0 : 1), rows.dtype());
}

}  // namespace cornu::detail
