#include "ops/shard.h"

#include <algorithm>
#include <utility>

#include "cornu/framework/internal/backend.h"
#include "cornu/framework/internal/context.h"
#include "cornu/framework/internal/own_kernel.h"
#include "cornu/framework/internal/rehearsal.h"
#include "cornu/framework/internal/shape_rules.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/math.h"

namespace cornu::detail {
namespace {

constinit thread_local Shard current_shard;

struct Term {
  Peers* peers;
  double weight;

  bool operator==(const Term&) const = default;
};

/// A weighted sum is its own transpose, so the rule of the sum below covers the weight too.
const Op kWeigh = {
    .name = "weigh_shard",
    .traits = kLinear,
    .infer = like_first,
    .reverse = [](const Call&, Inputs cotangents, const Flags&) -> Tensors {
      return {cotangents[0]};
    },
    .decompose = [](Inputs inputs, const Attrs& attrs) -> Tensors {
      const double weight = attrs.as<double>();
      if (weight == 0) return {zeros_like(inputs[0])};
      return {weight == 1 ? inputs[0] : inputs[0] * weight};
    },
};

Kernel bind_sum(const Signature& signature, Backend& backend) {
  const auto run = [&backend, peers = own_settings<Term>(signature.attrs).peers,
                    spec = signature.inputs[0]](const Buffers& at) {
    backend.copy(at.outputs[0], at.inputs[0], byte_size(spec), Backend::Direction::within);
    peers->links(backend).all_reduce(at.outputs[0], spec.shape.size(), spec.dtype, Reduction::sum);
  };
  return {.run = run, .in_place = {{0, 0}}};
}

const Op kSumOverRanks = {
    .name = "sum_over_ranks",
    .traits = kEffect | kLinear,
    .infer = like_first,
    .reverse = [](const Call& call, Inputs cotangents, const Flags&) -> Tensors {
      const auto [peers, weight] = own_settings<Term>(call.attrs);
      return {weighted_sum(cotangents[0], *peers, weight)};
    },
};

}  // namespace

const Shard& Shard::current() { return current_shard; }

double Shard::weight() const {
  return is_filler ? 0 : static_cast<double>(rows) / static_cast<double>(total);
}

ShardScope::ShardScope(const Shard& shard) : outer_(std::exchange(current_shard, shard)) {}

ShardScope::~ShardScope() { current_shard = outer_; }

Tensor widened(const Tensor& x) {
  return cast(x, promote(x.dtype(), is_floating(x.dtype()) ? DType::float32 : DType::int32));
}

Tensor weighed(const Tensor& x, double weight) {
  return detail::apply(kWeigh, {widened(x)}, weight);
}

Tensor weighted_sum(const Tensor& x, Peers& peers, double weight) {
  return detail::apply(kSumOverRanks, {weighed(x, weight)},
                       OwnKernel{bind_sum, Term{&peers, weight}});
}

Tensor mean_over_shards(const Tensor& mean) {
  if (!current_shard) return mean;
  return cast(weighted_sum(mean, *current_shard.peers, current_shard.weight()), mean.dtype());
}

Tensor extrapolated(const Tensor& sum) {
  if (!current_shard) return sum;
  return sum * (static_cast<double>(current_shard.total) / static_cast<double>(current_shard.rows));
}

Tensor sum_over_shards(const Tensor& sum) { return mean_over_shards(extrapolated(sum)); }

Ints start_within(const Shape& whole, const Shape& own) {
  Ints start;
  for (int axis = 0; axis < own.rank(); ++axis) {
    start.push_back(
        std::min(whole[axis] * current_shard.first / current_shard.total, whole[axis] - own[axis]));
  }
  return start;
}

Tensor whole_batch(const Tensor& rows) {
  if (!current_shard || !rows.defined()) return rows;
  const Shape whole = Rehearsal::whole_shape(rows.shape());
  if (whole == rows.shape()) {
    return is_floating(rows.dtype()) ? mean_over_shards(stop_gradient(rows)) : rows;
  }
  const Shard& shard = current_shard;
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
  return cast(weighted_sum(placed, *shard.peers, shard.is_filler ? 0 : 1), rows.dtype());
}

}  // namespace cornu::detail
