#include "ops/shard.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "cornu/framework/internal/backend.h"
#include "cornu/framework/internal/context.h"
#include "cornu/framework/internal/own_kernel.h"
#include "cornu/framework/internal/shape_rules.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/math.h"

namespace cornu::detail {
namespace {

constinit thread_local Shard current_shard;

/// From about this size on, a message costs little more than its bytes.
constexpr std::size_t kBucketBytes = 256 << 10;

/// A weight of 0 gives zeros, whatever the numbers are.
void weigh(const void* from, const TensorSpec& spec, double weight, void* to) {
  const auto scale = [&]<typename T>(T factor) {
    const auto* const first = static_cast<const T*>(from);
    std::transform(first, first + spec.shape.size(), static_cast<T*>(to),
                   [factor](T x) { return x * factor; });
  };
  if (weight == 0) {
    std::fill_n(static_cast<std::byte*>(to), byte_size(spec), std::byte());
  } else if (spec.dtype == DType::float64) {
    scale(weight);
  } else {
    scale(static_cast<float>(weight));
  }
}

Tensor widened(const Tensor& x) {
  return cast(x, promote(x.dtype(), is_floating(x.dtype()) ? DType::float32 : DType::int32));
}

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

/// Gradients of one dtype that travel together. Its memory is on the host and outlives a kernel.
struct Bucket {
  Term term;
  Specs specs = {};
  std::vector<std::byte> memory = {};
  int ticket = 0;
};

using BucketPointer = std::shared_ptr<Bucket>;

Kernel bind_start(const Signature& signature, Backend&) {
  return {.run = [bucket = own_settings<BucketPointer>(signature.attrs)](const Buffers& at) {
    std::byte* place = bucket->memory.data();
    std::int64_t count = 0;
    for (int i = 0; const TensorSpec& spec : bucket->specs) {
      weigh(at.inputs[i++], spec, bucket->term.weight, place);
      place += byte_size(spec);
      count += spec.shape.size();
    }
    bucket->ticket =
        bucket->term.peers->start_sum(bucket->memory.data(), count, bucket->specs[0].dtype);
  }};
}

Kernel bind_finish(const Signature& signature, Backend&) {
  return {.run = [bucket = own_settings<BucketPointer>(signature.attrs)](const Buffers& at) {
    bucket->term.peers->wait_for(bucket->ticket);
    const std::byte* place = bucket->memory.data();
    for (int i = 0; const TensorSpec& spec : bucket->specs) {
      std::copy_n(place, byte_size(spec), at.out<std::byte>(i++));
      place += byte_size(spec);
    }
  }};
}

const Op kStartBucket = {
    .name = "start_bucket",
    .traits = kEffect | kNoGradient,
    .infer = [](Inputs, const Attrs&) { return Specs(); },
};

const Op kFinishBucket = {
    .name = "finish_bucket",
    .traits = kEffect | kNoGradient,
    .infer = [](Inputs, const Attrs& attrs) { return own_settings<BucketPointer>(attrs)->specs; },
};

/// The positions of the gradients in each bucket, from the last, which a backward pass gives first.
std::vector<std::vector<std::size_t>> grouped(const Gradients& gradients) {
  std::vector<std::vector<std::size_t>> groups;
  std::size_t bytes = kBucketBytes;
  DType dtype = DType::float32;
  for (std::size_t i = gradients.size(); i-- > 0;) {
    if (!gradients[i].exists()) continue;
    const TensorSpec& spec = gradients[i].variable().spec();
    if (std::exchange(dtype, spec.dtype) != spec.dtype || bytes >= kBucketBytes) {
      groups.emplace_back();
      bytes = 0;
    }
    groups.back().push_back(i);
    bytes += byte_size(spec);
  }
  return groups;
}

BucketPointer start_bucket(Inputs tensors) {
  auto bucket = std::make_shared<Bucket>(Bucket{{current_shard.peers, current_shard.weight()}});
  std::size_t bytes = 0;
  for (const Tensor& tensor : tensors) {
    bucket->specs.push_back(tensor.spec());
    bytes += byte_size(tensor.spec());
  }
  bucket->memory.resize(bytes);
  apply_all(kStartBucket, tensors, OwnKernel{bind_start, bucket, /*starts_early=*/true});
  return bucket;
}

void finish_bucket(const BucketPointer& bucket, std::span<const std::size_t> group,
                   Gradients& gradients) {
  auto position = group.begin();
  for (const Tensor& mean : apply_all(kFinishBucket, {}, OwnKernel{bind_finish, bucket})) {
    Gradient& gradient = gradients[*position++];
    gradient = {gradient.variable(), cast(mean, gradient.variable().dtype())};
  }
}

/// A GPU has one queue, so its bucket takes its turn there, as one tensor.
void average_in_turn(std::span<const std::size_t> group, Gradients& gradients) {
  std::vector<Tensor> parts;
  for (const std::size_t i : group) parts.push_back(ravel(gradients[i].dense()));
  const Tensor means = mean_over_shards(concatenate(parts));
  for (std::int64_t start = 0; const std::size_t i : group) {
    const Variable variable = gradients[i].variable();
    const std::int64_t size = variable.shape().size();
    gradients[i] = {variable, reshape(slice(means, {{start, start + size}}), variable.shape())};
    start += size;
  }
}

}  // namespace

const Shard& Shard::current() { return current_shard; }

double Shard::weight() const {
  return is_filler ? 0 : static_cast<double>(rows) / static_cast<double>(total);
}

ShardScope::ShardScope(const Shard& shard) : outer_(std::exchange(current_shard, shard)) {}

ShardScope::~ShardScope() { current_shard = outer_; }

Tensor weighted_sum(const Tensor& x, Peers& peers, double weight) {
  return detail::apply(kSumOverRanks, {detail::apply(kWeigh, {widened(x)}, weight)},
                       OwnKernel{bind_sum, Term{&peers, weight}});
}

Tensor mean_over_shards(const Tensor& mean) {
  if (!current_shard) return mean;
  return cast(weighted_sum(mean, *current_shard.peers, current_shard.weight()), mean.dtype());
}

Gradients mean_over_shards(Gradients gradients) {
  if (!current_shard) return gradients;
  if (Frame::current().is_observed()) {  // An outer tape cannot see into buckets.
    for (Gradient& gradient : gradients) {
      if (gradient.exists()) gradient = {gradient.variable(), mean_over_shards(gradient.dense())};
    }
    return gradients;
  }
  const std::vector<std::vector<std::size_t>> groups = grouped(gradients);
  if (!groups.empty() && !gradients[groups[0][0]].variable().device().is_cpu()) {
    for (const std::vector<std::size_t>& group : groups) average_in_turn(group, gradients);
    return gradients;
  }
  std::vector<BucketPointer> buckets;
  for (const std::vector<std::size_t>& group : groups) {
    Tensors tensors;
    for (const std::size_t i : group) tensors.push_back(widened(gradients[i].dense()));
    buckets.push_back(start_bucket(tensors));
  }
  for (std::size_t b = 0; b < groups.size(); ++b) finish_bucket(buckets[b], groups[b], gradients);
  return gradients;
}

Tensor extrapolated(const Tensor& sum) {
  if (!current_shard) return sum;
  return sum * (static_cast<double>(current_shard.total) / static_cast<double>(current_shard.rows));
}

Tensor sum_over_shards(const Tensor& sum) { return mean_over_shards(extrapolated(sum)); }

Tensor whole_batch(const Tensor& rows) {
  if (!current_shard || !rows.defined()) return rows;
  if (rows.rank() == 0) {
    return is_floating(rows.dtype()) ? mean_over_shards(stop_gradient(rows)) : rows;
  }
  if (!current_shard.cuts(rows.shape())) {
    throw ShapeError("expected the ", current_shard.rows, " samples of this rank along the first ",
                     "axis, to join them with the others', but the shape is ", rows.shape(), '.');
  }
  // Each element comes from one process, and is 0 in the others.
  const auto& [peers, first, count, total, is_filler] = current_shard;
  const std::int64_t repeats = rows.dim(0) / count;
  PadWidths widths(rows.rank());
  widths[0] = {repeats * first, repeats * (total - first - count)};
  const Tensor placed = pad(stop_gradient(rows), widths);
  return cast(weighted_sum(placed, *peers, is_filler ? 0 : 1), rows.dtype());
}

}  // namespace cornu::detail
