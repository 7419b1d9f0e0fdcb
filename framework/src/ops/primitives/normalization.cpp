#include "ops/primitives/normalization.h"

#include "cornu/framework/internal/batch_moments.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/nn.h"
#include "cornu/framework/ops/normalization.h"
#include "cornu/framework/ops/reduce.h"
#include "ops/composites/composite.h"
#include "ops/tiling_rule.h"
#include "sharding/collectives.h"

namespace cornu {
namespace detail {
namespace {

Axes row_axes(const Tensor& x) { return Ints::range(0, x.rank() - 1); }

/// The spec of one value for each channel of input 0.
TensorSpec channel_spec(Inputs inputs) { return {{inputs[0].dim(-1)}, inputs[0].dtype()}; }

Specs infer_normalized(Inputs inputs, const Attrs&) {
  const TensorSpec channels = channel_spec(inputs);
  if (inputs[1].spec() != channels || inputs[2].spec() != channels) {
    throw ShapeError("expected a scale and an offset of shape ", channels.shape,
                     " for an input of shape ", inputs[0].shape(), ", but theirs are ",
                     inputs[1].shape(), " and ", inputs[2].shape(), ".");
  }
  return {inputs[0].spec()};
}

Specs infer_with_channels(Inputs inputs, const Attrs&) {
  return {inputs[0].spec(), channel_spec(inputs), channel_spec(inputs)};
}

Tensors decompose_batch_norm(Inputs inputs, const Attrs& attrs) {
  const Tensor& x = inputs[0];
  const Tensor center = mean(x, row_axes(x));
  const Tensor distance = x - center;
  const Tensor variance = mean(square(distance), row_axes(x));
  const Tensor gain = inputs[1] * rsqrt(variance + attrs.as<double>());
  return {distance * gain + inputs[2], center, variance};
}

Tensors decompose_batch_norm_gradient(Inputs inputs, const Attrs& attrs) {
  const Tensor& grad = inputs[4];
  const Axes rows = row_axes(grad);
  const Tensor inv_std = rsqrt(inputs[3] + attrs.as<double>());
  const Tensor x_hat = (inputs[0] - inputs[2]) * inv_std;
  const Tensor moments = grad * x_hat;
  return {(grad - mean(grad, rows) - x_hat * mean(moments, rows)) * (inputs[1] * inv_std),
          sum(moments, rows), sum(grad, rows)};
}

Tensors only_wanted(Tensors cotangents, const Flags& wanted) {
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (!wanted[i]) cotangents[i] = Tensor();
  }
  return cotangents;
}

Tensors batch_norm_vjp(const Call& call, Inputs cotangents, const Flags& wanted) {
  const Tensor& x = call.inputs[0];
  const Tensor& center = call.outputs[1];
  const Tensor grad = cotangents[0].defined() ? cotangents[0] : zeros_like(x);
  const Tensors operands{x, call.inputs[1], center, call.outputs[2], grad};
  Tensors result = apply_all(kBatchNormGradient, operands, call.attrs);
  // Only a second derivative arrives through the statistics.
  const auto rows = static_cast<double>(x.shape().without(-1).size());
  if (cotangents[1].defined()) result[0] += cotangents[1] / rows;
  if (cotangents[2].defined()) result[0] += (x - center) * (cotangents[2] * (2 / rows));
  return only_wanted(std::move(result), wanted);
}

struct NormalizedRows {
  Tensor x_hat;
  Tensor inv_std;
};

NormalizedRows normalized_rows(const Tensor& x, const Attrs& attrs) {
  const Tensor distance = x - mean(x, -1, true);
  const Tensor inv_std = rsqrt(mean(square(distance), -1, true) + attrs.as<double>());
  // The mean of the distances is the first mean's rounding error, which a constant row would show.
  return {(distance - mean(stop_gradient(distance), -1, true)) * inv_std, inv_std};
}

Tensors decompose_layer_norm_gradient(Inputs inputs, const Attrs& attrs) {
  const auto [x_hat, inv_std] = normalized_rows(inputs[0], attrs);
  const Tensor& grad = inputs[2];
  const Tensor scaled = grad * inputs[1];
  return {(scaled - mean(scaled, -1, true) - x_hat * mean(scaled * x_hat, -1, true)) * inv_std,
          sum(grad * x_hat, row_axes(grad)), sum(grad, row_axes(grad))};
}

std::vector<Sample> normalization_samples() {
  return {{{{{2, 3, 5}}, {{5}}, {{5}}}, 1e-3}, {{{{4, 3}}, {{3}}, {{3}}}, 0.1}};
}

/// Records a forward op on symbolic operands as the functions that Keras has for it.
Tensors record_normalization(const Op& op, const Tensors& operands, double epsilon) {
  if (&op == &kLayerNorm) {
    const auto run = [=](Inputs in) { return apply_all(kLayerNorm, in, epsilon)[0]; };
    return {compose_all(op.name, operands, run, Ints(-1), Config(epsilon))};
  }
  const Ints rows = Ints::range(0, operands[0].rank() - 1);
  const auto statistics = [rows](const Tensor& x) {
    const Moments both = moments(x, rows);
    return std::vector{both.mean, both.variance};
  };
  const std::vector<Tensor> both = compose("moments", operands[0], statistics, rows);
  // The statistics are operands for Keras's sake. The fused op finds the same ones itself.
  const auto run = [=](Inputs in) {
    return apply_all(kBatchNorm, Tensors{in[0], in[4], in[3]}, epsilon)[0];
  };
  const Tensors all{operands[0], both[0], both[1], operands[2], operands[1]};
  return {compose_all("batch_normalization", all, run, -1, Config(epsilon)), both[0], both[1]};
}

/// Applies a forward op in at least float32, and gives its output the dtype of `x` again.
Tensors normalize(const Op& op, const Tensor& x, const Tensor& scale, const Tensor& offset,
                  double epsilon) {
  if (x.rank() == 0 || x.dim(-1) == Shape::unknown) {
    throw ShapeError(op.name, ": expected a last axis of known size, but the input has shape ",
                     x.shape(), ".");
  }
  if (!(epsilon >= 0)) {
    throw ValueError(op.name, ": expected an epsilon of at least 0, but got ", epsilon, ".");
  }
  const DType dtype = promote(x.dtype(), DType::float32);
  const Tensors operands{cast(x, dtype),
                         scale.defined() ? cast(scale, dtype) : ones({x.dim(-1)}, dtype),
                         offset.defined() ? cast(offset, dtype) : zeros({x.dim(-1)}, dtype)};
  const bool spans_ranks = &op == &kBatchNorm && Shard::current();
  Tensors results = any_symbolic(operands) ? record_normalization(op, operands, epsilon)
                    : spans_ranks          ? sync_batch_norm(operands, epsilon)
                                           : apply_all(op, operands, epsilon);
  if (is_floating(x.dtype())) results[0] = cast(results[0], x.dtype());
  return results;
}

}  // namespace

const Op kBatchNorm = {
    .name = "normalize_batch",
    .infer =
        [](Inputs inputs, const Attrs& attrs) {
          infer_normalized(inputs, attrs);
          return infer_with_channels(inputs, attrs);
        },
    .vjp = batch_norm_vjp,
    .decompose = decompose_batch_norm,
    .samples = normalization_samples,
};

const Op kBatchNormGradient = {
    .name = "normalize_batch_gradient",
    .infer = infer_with_channels,
    .decompose = decompose_batch_norm_gradient,
    .samples = []() -> std::vector<Sample> {
      return {{{{{2, 3, 5}}, {{5}}, {{5}}, {.shape = {5}, .low = 0.5}, {{2, 3, 5}}}, 1e-3}};
    },
};

const Op kLayerNorm = {
    .name = "layer_normalization",
    .infer = infer_normalized,
    .vjp =
        [](const Call& call, Inputs cotangents, const Flags& wanted) {
          const Tensors operands{call.inputs[0], call.inputs[1], cotangents[0]};
          return only_wanted(apply_all(kLayerNormGradient, operands, call.attrs), wanted);
        },
    .decompose = [](Inputs inputs, const Attrs& attrs) -> Tensors {
      return {normalized_rows(inputs[0], attrs).x_hat * inputs[1] + inputs[2]};
    },
    .tile = tile_per_sample,
    .samples = normalization_samples,
};

const Op kLayerNormGradient = {
    .name = "layer_normalization_gradient",
    .infer = infer_with_channels,
    .decompose = decompose_layer_norm_gradient,
    .tile = tile_per_sample,
    .samples = []() -> std::vector<Sample> { return {{{{{2, 3, 5}}, {{5}}, {{2, 3, 5}}}, 1e-3}}; },
};

std::pair<Tensor, Tensor> batch_moments(const Tensor& x) {
  const Tensors all = normalize(kBatchNorm, x, {}, {}, 1);  // Nothing reads the output.
  return {all[1], all[2]};
}

}  // namespace detail

NormalizedBatch normalize_batch(const Tensor& x, const Tensor& scale, const Tensor& offset,
                                double epsilon) {
  const detail::Tensors all = detail::normalize(detail::kBatchNorm, x, scale, offset, epsilon);
  return {all[0], stop_gradient(all[1]), stop_gradient(all[2])};
}

Tensor layer_normalization(const Tensor& x, const Tensor& gamma, const Tensor& beta, int axis,
                           double epsilon) {
  if (axis != -1) {
    return moveaxis(layer_normalization(moveaxis(x, axis, -1), gamma, beta, -1, epsilon), -1, axis);
  }
  return detail::normalize(detail::kLayerNorm, x, gamma, beta, epsilon)[0];
}

}  // namespace cornu
