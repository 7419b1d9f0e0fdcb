#include "sharding/gradient_buckets.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "cornu/framework/internal/backend.h"
#include "cornu/framework/internal/context.h"
#include "cornu/framework/internal/custom_call.h"
#include "cornu/framework/internal/shape_rules.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/math.h"
#include "sharding/collectives.h"

// Buckets on the host are traced after the backward pass, and the compiler hoists their starts. A
// GPU's communicator needs the same order of calls in all processes, whose graphs differ if their
// shards do. So buckets on a GPU are traced during the pass, and stay where they are.

namespace cornu::detail {
namespace {

/// From about this size on, a message costs little more than its bytes.
constexpr std::size_t kBucketBytes = 256 << 10;

/// Copies a tensor times `weight`. A weight of 0 gives zeros, even for NaN.
void copy_scaled(const void* from, const TensorSpec& spec, double weight, void* to) {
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

/// Gradients of one dtype that are all-reduced together. It owns their staging memory, which is in
/// use from `kStartBucket` to `kFinishBucket`.
struct HostBucket {
  ProcessGroup* group;
  double weight;
  Specs specs = {};
  std::vector<std::byte> memory = {};
  int request = 0;
};

using HostBucketPointer = std::shared_ptr<HostBucket>;

Kernel bind_start_bucket(const Signature& signature, Backend&) {
  return {
      .run = [bucket = custom_call_attrs<HostBucketPointer>(signature.attrs)](const Buffers& at) {
        std::byte* place = bucket->memory.data();
        std::int64_t count = 0;
        for (int i = 0; const TensorSpec& spec : bucket->specs) {
          copy_scaled(at.inputs[i++], spec, bucket->weight, place);
          place += byte_size(spec);
          count += spec.shape.size();
        }
        bucket->request =
            bucket->group->start_all_reduce(bucket->memory.data(), count, bucket->specs[0].dtype);
      }};
}

Kernel bind_finish_bucket(const Signature& signature, Backend&) {
  return {
      .run = [bucket = custom_call_attrs<HostBucketPointer>(signature.attrs)](const Buffers& at) {
        bucket->group->wait_for(bucket->request);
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
    .infer = [](Inputs,
                const Attrs& attrs) { return custom_call_attrs<HostBucketPointer>(attrs)->specs; },
};

HostBucketPointer start_bucket(Inputs tensors) {
  auto bucket =
      std::make_shared<HostBucket>(HostBucket{Shard::current().group, Shard::current().weight()});
  std::size_t bytes = 0;
  for (const Tensor& tensor : tensors) {
    bucket->specs.push_back(tensor.spec());
    bytes += byte_size(tensor.spec());
  }
  bucket->memory.resize(bytes);
  apply_all(kStartBucket, tensors, CustomCall{bind_start_bucket, bucket, /*starts_early=*/true});
  return bucket;
}

void finish_bucket(const HostBucketPointer& bucket, std::span<const std::size_t> positions,
                   Gradients& gradients) {
  auto position = positions.begin();
  for (const Tensor& mean : apply_all(kFinishBucket, {}, CustomCall{bind_finish_bucket, bucket})) {
    Gradient& gradient = gradients[*position++];
    gradient = {gradient.variable(), cast(mean, gradient.variable().dtype())};
  }
}

/// Starts an all-reduce on a GPU. It goes on in the op's output, which only `kAllReduceDone` may
/// read.
const Op kAllReduceStart = {
    .name = "all_reduce_start", .traits = kEffect | kNoGradient, .infer = like_first};
const Op kAllReduceDone = {
    .name = "all_reduce_done", .traits = kEffect | kNoGradient, .infer = like_first};

Kernel bind_all_reduce_start(const Signature& signature, Backend& backend) {
  const auto run = [&backend, group = custom_call_attrs<ProcessGroup*>(signature.attrs),
                    spec = signature.inputs[0]](const Buffers& at) {
    backend.copy(at.outputs[0], at.inputs[0], byte_size(spec), Backend::Direction::within);
    group->communicator(backend).all_reduce_async(at.outputs[0], spec.shape.size(), spec.dtype);
  };
  return {.run = run, .in_place = {{0, 0}}};
}

Kernel bind_all_reduce_done(const Signature& signature, Backend& backend) {
  const auto run = [&backend, group = custom_call_attrs<ProcessGroup*>(signature.attrs),
                    bytes = byte_size(signature.inputs[0])](const Buffers& at) {
    group->communicator(backend).wait();
    backend.copy(at.outputs[0], at.inputs[0], bytes, Backend::Direction::within);
  };
  return {.run = run, .in_place = {{0, 0}}};
}

Tensor start_on_gpu(std::span<const std::size_t> positions, const Gradients& gradients) {
  std::vector<Tensor> parts;
  for (const std::size_t i : positions) parts.push_back(ravel(gradients[i].dense()));
  const Shard& shard = Shard::current();
  return detail::apply(kAllReduceStart, {scale_shard(concatenate(parts), shard.weight())},
                       CustomCall{bind_all_reduce_start, shard.group});
}

void finish_on_gpu(const Tensor& in_flight, std::span<const std::size_t> positions,
                   Gradients& gradients) {
  const Tensor means = detail::apply(kAllReduceDone, {in_flight},
                                     CustomCall{bind_all_reduce_done, Shard::current().group});
  for (std::int64_t start = 0; const std::size_t i : positions) {
    const Variable variable = gradients[i].variable();
    const std::int64_t size = variable.shape().size();
    const Tensor mean = reshape(slice(means, {{start, start + size}}), variable.shape());
    gradients[i] = {variable, cast(mean, variable.dtype())};
    start += size;
  }
}

}  // namespace

void GradientBuckets::add(std::size_t position) {
  Gradient& gradient = gradients_[position];
  if (!Shard::current() || !gradient.exists()) return;
  const Variable variable = gradient.variable();
  if (Frame::current().is_observed()) {  // An outer tape cannot see into buckets.
    gradient = {variable, mean_over_shards(gradient.dense())};
    return;
  }
  if (!filling_.empty() && gradients_[filling_[0]].variable().dtype() != variable.dtype()) seal();
  filling_.push_back(position);
  bytes_ += byte_size(variable.spec());
  if (bytes_ >= kBucketBytes) seal();
}

void GradientBuckets::seal() {
  if (filling_.empty()) return;
  Bucket& bucket = sealed_.emplace_back(Bucket{std::exchange(filling_, {})});
  bytes_ = 0;
  if (gradients_[bucket.positions[0]].variable().device().is_cpu()) return;
  bucket.on_gpu = start_on_gpu(bucket.positions, gradients_);
}

void GradientBuckets::abandon() {
  for (const auto& [positions, on_gpu] : sealed_) {
    if (on_gpu.defined()) finish_on_gpu(on_gpu, positions, gradients_);
  }
}

void GradientBuckets::finish() {
  seal();
  std::vector<HostBucketPointer> on_host(sealed_.size());
  for (std::size_t b = 0; b < sealed_.size(); ++b) {
    if (sealed_[b].on_gpu.defined()) continue;
    Tensors tensors;
    for (const std::size_t i : sealed_[b].positions) {
      tensors.push_back(as_reducible(gradients_[i].dense()));
    }
    on_host[b] = start_bucket(tensors);
  }
  for (std::size_t b = 0; const auto& [positions, on_gpu] : sealed_) {
    const HostBucketPointer& bucket = on_host[b++];
    bucket ? finish_bucket(bucket, positions, gradients_)
           : finish_on_gpu(on_gpu, positions, gradients_);
  }
}

}  // namespace cornu::detail
