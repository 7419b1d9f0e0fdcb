// Inside these ops, scores and masks are (batch, heads, keys, queries), as the kernels like them.

#include "cornu/framework/ops/attention.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "cornu/framework/internal/attention.h"
#include "cornu/framework/ops.h"
#include "ops/composites/composite.h"
#include "ops/primitives/attention.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/operand_set.h"
#include "ops/tiling_rule.h"

namespace cornu {
namespace detail {
namespace {

using namespace attention;

Shape scores_shape(const Tensor& query, const Tensor& key) {
  return {query.dim(0), query.dim(2), key.dim(1), query.dim(1)};
}

void check_heads(const Shape& query, const Shape& key, const Shape& value) {
  if (query.rank() != 4 || key.rank() != 4 || value.rank() != 4 || key[2] == 0 ||
      !key.slice(0, 3).is_compatible_with(value.slice(0, 3)) || query[2] % key[2] != 0 ||
      !Shape{query[0], query[3]}.is_compatible_with({key[0], key[3]})) {
    throw ShapeError(
        "expected a query of (batch, queries, heads, depth), a key of (batch, keys, key heads, "
        "depth) and a value of (batch, keys, key heads, any depth), where the key heads divide the "
        "heads, but their shapes are ",
        query, ", ", key, " and ", value, ".");
  }
}

OperandArray checked_attention_inputs(Inputs inputs, const Attrs& attrs) {
  OperandArray in = attrs.as<AttentionAttrs>().inputs.unpack(inputs);
  check_heads(in[kQuery].shape(), in[kKey].shape(), in[kValue].shape());
  const Shape scores = scores_shape(in[kQuery], in[kKey]);
  if (const Tensor &mask = in[kScoreMask];
      mask.defined() && !std::ranges::equal(mask.shape(), scores, [](auto own, auto whole) {
        return own == 1 || own == whole;
      })) {
    const auto as_given = [](const Shape& s) { return Shape{s[0], s[1], s[3], s[2]}; };
    throw ShapeError("the mask must broadcast to (batch, heads, queries, keys) = ",
                     as_given(scores), ", but has shape ", as_given(mask.shape()), ".");
  }
  return in;
}

/// (batch, positions, heads, depth) as (batch, `heads`, positions, depth).
Tensor by_head(const Tensor& x, std::int64_t heads) {
  return swapaxes(x.dim(2) == heads ? x : repeat(x, heads / x.dim(2), 2), 1, 2);
}

/// The transpose of `by_head`.
Tensor from_heads(const Tensor& x, const Shape& shape) {
  return sum(reshape(swapaxes(x, 1, 2), shape.inserting(3, x.dim(1) / shape[2])), 3);
}

/// One number for each query and head, laid out like the scores.
Tensor like_scores(const Tensor& x) { return expand_dims(swapaxes(x, 1, 2), 2); }
Tensor from_like_scores(const Tensor& x) { return swapaxes(squeeze(x, 2), 1, 2); }

/// The score mask, the causal mask and the sliding window in one, in the shape of the scores.
Tensor combined_mask(const OperandArray& in, const base::AttentionRule& rule) {
  const Shape shape = scores_shape(in[kQuery], in[kKey]);
  Tensor unmasked = in[kScoreMask].defined() ? in[kScoreMask] : ones({}, DType::boolean);
  const Tensor distance = arange(shape[3]) - expand_dims(arange(shape[2]), 1);
  if (rule.causal) unmasked = logical_and(unmasked, distance >= 0);
  if (rule.window > 0)
    unmasked = logical_and(unmasked, abs(distance) < std::min(rule.window, shape[2] + shape[3]));
  return broadcast_to(unmasked, shape);
}

Tensor scores_of(const OperandArray& in, const base::AttentionRule& rule) {
  const std::int64_t heads = in[kQuery].dim(2);
  return matmul(by_head(in[kKey], heads), by_head(in[kQuery], heads), {.transpose_b = true}) *
         rule.scale;
}

Tensor apply_dropout(const Tensor& x, const OperandArray& in, const base::AttentionRule& rule) {
  return in[kDropoutMask].defined() ? where(in[kDropoutMask], x * rule.kept_scale, 0) : x;
}

struct MaskedSoftmax {
  Tensor weights;
  Tensor logsumexp_2;  // In base 2, which the kernels compute in.
  Tensor has_key;
};

MaskedSoftmax masked_softmax(const OperandArray& in, const base::AttentionRule& rule) {
  constexpr double kMaskedScore = -std::numeric_limits<double>::infinity();
  const Tensor unmasked = combined_mask(in, rule);
  const Tensor has_key = any(unmasked, 2, true);
  const Tensor scores = where(has_key, where(unmasked, scores_of(in, rule), kMaskedScore), 0);
  return {where(has_key, softmax(scores, 2), 0),
          where(has_key, logsumexp(scores, 2, true) * std::numbers::log2e, 0), has_key};
}

Tensors decompose_attention(Inputs inputs, const Attrs& attrs) {
  const auto& [rule, slots] = attrs.as<AttentionAttrs>();
  const OperandArray in = slots.unpack(inputs);
  const MaskedSoftmax plain = masked_softmax(in, rule);
  const Tensor sums = matmul(apply_dropout(plain.weights, in, rule),
                             by_head(in[kValue], in[kQuery].dim(2)), {.transpose_a = true});
  return {swapaxes(sums, 1, 2), from_like_scores(plain.logsumexp_2),
          from_like_scores(plain.has_key)};
}

Tensors decompose_attention_gradient(Inputs inputs, const Attrs& attrs) {
  const auto& [rule, slots] = attrs.as<AttentionAttrs>();
  const OperandArray in = slots.unpack(inputs);
  const auto heads = [&](AttentionSlot slot) { return by_head(in[slot], in[kQuery].dim(2)); };
  const Tensor unmasked = combined_mask(in, rule);
  const Tensor log_weights = scores_of(in, rule) - like_scores(in[kLogSumExp]) * std::numbers::ln2;
  const Tensor weights = where(unmasked, exp(where(unmasked, log_weights, 0)), 0);
  const Tensor weight_grads =
      apply_dropout(matmul(heads(kValue), heads(kOutputGrad), {.transpose_b = true}), in, rule);
  const Tensor score_grads = weights * (weight_grads - like_scores(in[kDelta])) * rule.scale;
  return {
      swapaxes(matmul(score_grads, heads(kKey), {.transpose_a = true}), 1, 2),
      from_heads(matmul(score_grads, heads(kQuery)), in[kKey].shape()),
      from_heads(matmul(apply_dropout(weights, in, rule), heads(kOutputGrad)), in[kValue].shape())};
}

Tensors attention_vjp(const Call& call, Inputs cotangents, const Flags& /*wanted*/) {
  const auto& [rule, slots] = call.attrs.as<AttentionAttrs>();
  OperandArray in = slots.unpack(call.inputs);
  in[kLogSumExp] = call.outputs[1];
  in[kOutputGrad] = cotangents[0].defined() ? cotangents[0] : zeros_like(call.outputs[0]);
  in[kDelta] = sum(in[kOutputGrad] * call.outputs[0], -1);
  // The derivative of the logsumexp by a score is that score's weight.
  if (cotangents[1].defined()) in[kDelta] -= cotangents[1] * std::numbers::log2e;
  const OperandSet filled = OperandSet::defined_in(in);
  Tensors grads = apply_all(kAttentionGradient, filled.pack(in), AttentionAttrs{rule, filled});
  grads.resize(call.inputs.size());
  return grads;
}

std::vector<Sample> attention_samples(bool gradient) {
  const auto sample = [&](const base::AttentionRule& rule, bool masked) {
    Sample made{{{{2, 3, 4, 2}}, {{2, 5, 2, 2}}, {{2, 5, 2, 3}}}};
    OperandSet slots{kQuery, kKey, kValue};
    if (gradient) {
      slots.add(kLogSumExp).add(kOutputGrad).add(kDelta);
      made.inputs.insert(made.inputs.end(),
                         {{{2, 3, 4}, DType::float32, 2, 4}, {{2, 3, 4, 3}}, {{2, 3, 4}}});
    }
    if (masked) {
      slots.add(kScoreMask).add(kDropoutMask);
      made.inputs.push_back({{2, 1, 5, 3}, DType::boolean, 0, 2});
      made.inputs.push_back({{2, 4, 5, 3}, DType::boolean, 0, 2});
    }
    made.attrs = AttentionAttrs{rule, slots};
    return made;
  };
  return {sample({.scale = 0.5}, false),
          sample({.scale = 0.25, .causal = true, .window = 2, .kept_scale = 1.5}, true)};
}

/// All arrays start with the batch, but a mask may broadcast along it.
std::optional<TilingRule> tile_attention(const Signature& signature) {
  TilingRule rule{.tiles_output = Flags(signature.outputs.size(), true)};
  for (const TensorSpec& input : signature.inputs) {
    rule.tiles_input.push_back(input.shape[0] == signature.inputs[0].shape[0]);
  }
  return rule;
}

/// The query, key and value in one floating-point dtype, and the mask in the layout of the scores.
OperandArray attention_inputs(const Tensor& query, const Tensor& key, const Tensor& value,
                              const AttentionPattern& pattern) {
  check_heads(query.shape(), key.shape(), value.shape());
  OperandArray in{as_floating(query), as_floating(key), as_floating(value)};
  DType dtype = in[kQuery].dtype();
  for (const AttentionSlot slot : {kKey, kValue}) {
    if (in[slot].dtype() != dtype) dtype = promote(zeros({}, dtype), in[slot]);
  }
  for (const AttentionSlot slot : {kQuery, kKey, kValue}) in[slot] = cast(in[slot], dtype);
  if (Tensor mask = pattern.mask; mask.defined()) {
    if (mask.rank() > 4) {
      throw ShapeError("the mask must broadcast to (batch, heads, queries, keys), but has shape ",
                       mask.shape(), ".");
    }
    while (mask.rank() < 4) mask = expand_dims(mask, 0);
    in[kScoreMask] = swapaxes(cast(mask, DType::boolean), 2, 3);
  }
  return in;
}

/// Attention in plain ops, for changes to the scores that the fused op cannot make.
Tensor unfused_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                         const DotProductAttentionOptions& options,
                         const AttentionScoreOptions& changes) {
  const auto& [soft_cap, bias] = changes;
  OperandArray in = attention_inputs(query, key, value, {.mask = options.mask});
  const DType dtype = in[kQuery].dtype();
  for (const AttentionSlot slot : {kQuery, kKey, kValue}) {
    in[slot] = cast(in[slot], promote(dtype, DType::float32));
  }
  const base::AttentionRule rule{
      options.scale.value_or(1 / std::sqrt(static_cast<double>(query.dim(3)))), options.is_causal};
  Tensor scores = swapaxes(scores_of(in, rule), 2, 3);
  if (soft_cap) {
    if (!(*soft_cap > 0))
      throw ValueError("the soft cap must be positive, but is ", *soft_cap, ".");
    scores = tanh(scores / *soft_cap) * *soft_cap;
  }
  if (bias.defined()) scores += broadcast_to(cast(bias, scores.dtype()), scores.shape());
  if (in[kScoreMask].defined() || rule.causal) {
    // Finite, so that a query that sees no key gets the mean of the values.
    constexpr double kMaskedScore = -0.7 * std::numeric_limits<float>::max();
    scores = where(swapaxes(combined_mask(in, rule), 2, 3), scores, kMaskedScore);
  }
  return cast(swapaxes(matmul(softmax(scores), by_head(in[kValue], query.dim(2))), 1, 2), dtype);
}

}  // namespace

const Op kAttention = {
    .name = "attention",
    .infer = [](Inputs inputs, const Attrs& attrs) -> Specs {
      const OperandArray in = checked_attention_inputs(inputs, attrs);
      const TensorSpec& query = in[kQuery].spec();
      return {{query.shape.with(3, in[kValue].dim(3)), query.dtype},
              {query.shape.without(3), query.dtype},
              {query.shape.without(3), DType::boolean}};
    },
    .vjp = attention_vjp,
    .decompose = decompose_attention,
    .tile = tile_attention,
    .samples = [] { return attention_samples(false); },
};

const Op kAttentionGradient = {
    .name = "attention_gradient",
    .infer = [](Inputs inputs, const Attrs& attrs) -> Specs {
      const OperandArray in = checked_attention_inputs(inputs, attrs);
      return {in[kQuery].spec(), in[kKey].spec(), in[kValue].spec()};
    },
    .decompose = decompose_attention_gradient,
    .tile = tile_attention,
    .samples = [] { return attention_samples(true); },
};

Tensor fused_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                       const AttentionPattern& pattern, const FusedAttentionOptions& options) {
  OperandArray in = attention_inputs(query, key, value, pattern);
  base::AttentionRule rule{pattern.scale, pattern.causal, pattern.window};
  if (options.dropout > 0) {
    in[kDropoutMask] = random::uniform(scores_shape(query, key), 0, 1, DType::float32,
                                       options.seed) >= options.dropout;
    rule.kept_scale = options.dropout < 1 ? 1 / (1 - options.dropout) : 0;
  }
  const OperandSet slots = OperandSet::defined_in(in);
  const Tensors results = apply_all(kAttention, slots.pack(in), AttentionAttrs{rule, slots});

  const bool averages =
      options.average_if_fully_masked && (pattern.mask.defined() || pattern.window > 0);
  if (!averages && !pattern.query_mask.defined()) return results[0];
  Tensor has_key = results[2];
  if (pattern.query_mask.defined())
    has_key = logical_and(has_key, expand_dims(pattern.query_mask, -1));
  has_key = expand_dims(has_key, -1);
  if (!options.average_if_fully_masked) return where(has_key, results[0], 0);
  return where(has_key, results[0],
               repeat(mean(in[kValue], 1, true), query.dim(2) / key.dim(2), 2));
}

Tensor attention_weights(const Tensor& query, const Tensor& key, const AttentionPattern& pattern) {
  const OperandArray in = attention_inputs(query, key, key, pattern);
  const Tensor weights =
      swapaxes(masked_softmax(in, {pattern.scale, pattern.causal, pattern.window}).weights, 2, 3);
  if (!pattern.query_mask.defined()) return weights;
  return where(expand_dims(expand_dims(pattern.query_mask, 1), -1), weights, 0);
}

}  // namespace detail

Tensor dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                             const DotProductAttentionOptions& options) {
  try {
    detail::check_heads(query.shape(), key.shape(), value.shape());
  } catch (Error& error) {
    error.add_context("dot_product_attention");
    throw;
  }
  const double scale = options.scale.value_or(1 / std::sqrt(static_cast<double>(query.dim(3))));
  return detail::fused_attention(
      query, key, value, {.scale = scale, .causal = options.is_causal, .mask = options.mask},
      {.average_if_fully_masked = true});
}

Tensor dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                             const DotProductAttentionOptions& options,
                             const AttentionScoreOptions& scores) {
  const bool has_mask = options.mask.defined();
  const bool has_bias = scores.bias.defined();
  if (!has_bias && !scores.soft_cap) return dot_product_attention(query, key, value, options);
  detail::Tensors operands{query, key, value};
  if (has_mask) operands.push_back(options.mask);
  if (has_bias) operands.push_back(scores.bias);
  const auto body = [=, scale = options.scale, is_causal = options.is_causal,
                     soft_cap = scores.soft_cap](detail::Inputs in) {
    return detail::unfused_attention(in[0], in[1], in[2],
                                     {has_mask ? in[3] : Tensor(), scale, is_causal},
                                     {soft_cap, has_bias ? in.back() : Tensor()});
  };
  return detail::compose_all("dot_product_attention", operands, body);
}

}  // namespace cornu
