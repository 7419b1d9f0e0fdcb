#include "cornu/framework/random.h"

#include <algorithm>
#include <cmath>

#include "core/dtypes.h"
#include "cornu/framework/internal/dry_run.h"
#include "cornu/framework/internal/symbolic.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/math.h"
#include "ops/fusion_rule.h"
#include "ops/primitives/random.h"
#include "ops/vmap_rule.h"
#include "sharding/collectives.h"

namespace cornu {
namespace detail {
namespace {

using base::Distribution;

void require_spec(const Tensor& input, const TensorSpec& expected) {
  if (input.spec() == expected) return;
  throw TypeError("expected random state of ", expected, ", but got ", input.spec(), ".");
}

const Sample::Input kSampleState = {.shape = {2}, .dtype = DType::int64, .low = 0, .high = 1e9};

Specs infer_random(Inputs inputs, const Attrs& attrs) {
  require_spec(inputs[0], {{2}, DType::int64});
  require_spec(inputs[1], {{}, DType::int64});
  const auto& [distribution, shape] = attrs.as<RandomAttrs>();
  if (!shape.is_known()) throw ShapeError("expected known sizes, but the shape is ", shape, ".");
  return {{shape, distribution == Distribution::bits ? DType::int64 : DType::float32}};
}

std::vector<Sample> random_samples() {
  std::vector<Sample> samples;
  for (const Distribution distribution : {Distribution::bits, Distribution::uniform,
                                          Distribution::normal, Distribution::truncated_normal}) {
    samples.push_back({{kSampleState, {.dtype = DType::int64, .low = 0, .high = 1000}},
                       RandomAttrs{distribution, {3, 5}}});
  }
  return samples;
}

std::optional<FusionRule> fuse_random(const Signature& signature) {
  const Distribution distribution = signature.attrs.as<RandomAttrs>().distribution;
  if (distribution == Distribution::bits) return {};  // Its elements take two positions each.
  return FusionRule{.kind = FusionRule::Kind::random, .distribution = distribution};
}

/// Each state of a batch makes its own draw.
template <const Op& kOp>
Tensors random_vmap(Inputs inputs, const Flags& batched, const Attrs& attrs) {
  return run_kernel_on_each(kOp, inputs, batched, attrs);
}

}  // namespace

const Op kPermutation = {
    .name = "permutation",
    .traits = kNoGradient,
    .infer = [](Inputs inputs, const Attrs& attrs) -> Specs {
      require_spec(inputs[0], {{2}, DType::int64});
      return {{{attrs.as<std::int64_t>()}, DType::int64}};
    },
    .vmap = random_vmap<kPermutation>,
    .samples = []() -> std::vector<Sample> { return {{{kSampleState}, std::int64_t{9}}}; },
};

const Op kRandom = {
    .name = "random",
    .traits = kNoGradient,
    .infer = infer_random,
    .vmap = random_vmap<kRandom>,
    .fuse = fuse_random,
    .samples = random_samples,
};

}  // namespace detail

namespace random {
namespace {

using base::Distribution;

/// A draw that begins at the element `position` of its stream.
Tensor draw_from(std::int64_t position, Distribution distribution, const Shape& shape,
                 const Seed& seed) {
  return detail::apply(detail::kRandom,
                       {seed.next(), detail::scalar_tensor(position, DType::int64)},
                       detail::RandomAttrs{distribution, shape});
}

/// Draws from `distribution`. On a shard of a batch, gives the shard's part of the draw for the
/// whole batch.
Tensor draw(Distribution distribution, const Shape& shape, const Seed& seed) {
  const Shape global = detail::DryRun::global_shape(shape);
  if (global == shape) return draw_from(0, distribution, shape, seed);
  const Ints start = detail::shard_offsets(global, shape);
  if (global.slice(1) == shape.slice(1)) {
    return draw_from(start[0] * shape.slice(1).size(), distribution, shape, seed);
  }
  std::vector<Slice> part;
  part.reserve(start.size());
  for (int axis = 0; axis < shape.rank(); ++axis) {
    part.push_back({start[axis], start[axis] + shape[axis]});
  }
  return slice(draw_from(0, distribution, global, seed), part);
}

void require_floating(std::string_view name, DType dtype) {
  if (is_floating(dtype)) return;
  throw TypeError(name, ": expected a floating-point dtype, but got ", dtype,
                  ". Use random::randint for integers.");
}

/// x * scale + offset, computed in at least float32.
Tensor rescale(Tensor x, double scale, double offset, DType dtype) {
  if (dtype == DType::float64) x = cast(x, dtype);
  if (scale != 1) x *= scale;
  return offset == 0 ? x : x + offset;
}

Tensor draw_normal(std::string_view name, Distribution distribution, const Shape& shape,
                   double mean, double stddev, DType dtype, const Seed& seed) {
  require_floating(name, dtype);
  if (!(stddev >= 0)) throw ValueError(name, ": stddev must be at least 0, but is ", stddev, ".");
  return cast(rescale(draw(distribution, shape, seed), stddev, mean, dtype), dtype);
}

/// The bits in the significand of a floating-point type.
int precision_of(DType dtype) {
  constexpr int kPrecisions[] = {24, 53, 11, 8};
  return kPrecisions[static_cast<int>(dtype)];
}

/// The shape of dropout's mask: `noise`, with the input's sizes for its unknown ones.
Shape resolve_noise_shape(const Shape& noise, const Shape& input) {
  Shape resolved = noise;
  bool fits = noise.rank() <= input.rank();
  for (int axis = -1; fits && axis >= -noise.rank(); --axis) {
    if (noise[axis] == Shape::unknown) resolved = resolved.with(axis, input[axis]);
    fits = resolved[axis] == 1 || resolved[axis] == input[axis];
  }
  if (fits) return resolved;
  throw ShapeError("random::dropout: noise_shape ", noise, " does not broadcast to the input's ",
                   input, ". Each size must be 1, unknown or the input's.");
}

}  // namespace

Tensor uniform(const Shape& shape, double minval, double maxval, DType dtype, const Seed& seed) {
  require_floating("random::uniform", dtype);
  if (!(minval <= maxval) || std::isinf(maxval - minval)) {
    throw ValueError("random::uniform: expected finite minval <= maxval, but got ", minval, " and ",
                     maxval, ".");
  }
  const Tensor unit =
      dtype == DType::float64
          ? cast(mod(draw(Distribution::bits, shape, seed), std::int64_t{1} << 53), dtype) * 0x1p-53
          : draw(Distribution::uniform, shape, seed);
  const Tensor scaled = rescale(unit, maxval - minval, minval, dtype);
  // Rounding must not reach maxval, which the interval excludes.
  const double gap = std::ldexp(std::max(std::abs(maxval), maxval - minval), -precision_of(dtype));
  return cast(minimum(scaled, std::max(minval, maxval - gap)), dtype);
}

Tensor normal(const Shape& shape, double mean, double stddev, DType dtype, const Seed& seed) {
  return draw_normal("random::normal", Distribution::normal, shape, mean, stddev, dtype, seed);
}

Tensor truncated_normal(const Shape& shape, double mean, double stddev, DType dtype,
                        const Seed& seed) {
  return draw_normal("random::truncated_normal", Distribution::truncated_normal, shape, mean,
                     stddev, dtype, seed);
}

Tensor randint(const Shape& shape, std::int64_t minval, std::int64_t maxval, DType dtype,
               const Seed& seed) {
  if (!is_integer(dtype)) {
    throw TypeError("random::randint: expected an integer dtype, but got ", dtype,
                    ". Use random::uniform for real numbers.");
  }
  std::int64_t range = 0;
  if (minval >= maxval || __builtin_sub_overflow(maxval, minval, &range) ||
      minval < detail::lowest_integer(dtype) || maxval - 1 > detail::highest_integer(dtype)) {
    throw ValueError("random::randint: expected minval < maxval and a range that fits in ", dtype,
                     ", but got ", minval, " and ", maxval, ".");
  }
  return cast(mod(draw(Distribution::bits, shape, seed), range) + minval, dtype);
}

Tensor permutation(std::int64_t count, const Seed& seed) {
  if (count < 0) {
    throw ValueError("random::permutation: count must be at least 0, but is ", count, ".");
  }
  return detail::apply(detail::kPermutation, {seed.next()}, count);
}

Tensor dropout(const Tensor& x, double rate, const std::optional<Shape>& noise_shape,
               const Seed& seed) {
  if (!(rate >= 0 && rate <= 1)) {
    throw ValueError("random::dropout: rate must be from 0 to 1, but is ", rate, ".");
  }
  if (detail::is_symbolic(x)) {
    throw UsageError(
        "random::dropout: the input is symbolic, so the network would keep one draw for good. "
        "Use the Dropout layer.");
  }
  const Shape shape = noise_shape ? resolve_noise_shape(*noise_shape, x.shape()) : x.shape();
  if (rate == 0) return x;
  const Tensor keep_mask = draw(Distribution::uniform, shape, seed) >= rate;
  return where(keep_mask, x * (rate == 1 ? 0 : 1 / (1 - rate)), 0);
}

}  // namespace random
}  // namespace cornu
