// Inside these ops, scores and masks are (batch, heads, keys, queries), as the kernels like them.

#include "cornu/framework/ops/attention.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <numbers>

#include "cornu/framework/internal/attention.h"
#include "cornu/framework/ops.h"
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

ByRole checked(Inputs inputs, const Attrs& attrs) {
  ByRole given = attrs.as<AttentionSettings>().inputs.spread(inputs);
  check_heads(given[kQuery].shape(), given[kKey].shape(), given[kValue].shape());
  const Shape scores = scores_shape(given[kQuery], given[kKey]);
  if (const Tensor &mask = given[kScoreMask];
      mask.defined() && !std::ranges::equal(mask.shape(), scores, [](auto own, auto whole) {
        return own == 1 || own == whole;
      })) {
    const auto as_given = [](const Shape& s) { return Shape{s[0], s[1], s[3], s[2]}; };
    throw ShapeError("the mask must broadcast to (batch, heads, queries, keys) = ",
                     as_given(scores), ", but has shape ", as_given(mask.shape()), ".");
  }
  return given;
}

// (batch, positions, heads, depth) as (batch, `heads`, positions, depth).
Tensor by_head(const Tensor& x, std::int64_t heads) {
  return swapaxes(x.dim(2) == heads ? x : repeat(x, heads / x.dim(2), 2), 1, 2);
}

// The transpose of `by_head`.
Tensor from_heads(const Tensor& x, const Shape& shape) {
  return sum(reshape(swapaxes(x, 1, 2), shape.inserting(3, x.dim(1) / shape[2])), 3);
}

// One number for each query and head, laid out like the scores.
Tensor like_scores(const Tensor& x) { return expand_dims(swapaxes(x, 1, 2), 2); }
Tensor from_like_scores(const Tensor& x) { return swapaxes(squeeze(x, 2), 1, 2); }

Tensor visible(const ByRole& given, const base::AttentionRule& rule) {
  const Shape shape = scores_shape(given[kQuery], given[kKey]);
  Tensor seen = given[kScoreMask].defined() ? given[kScoreMask] : ones({}, DType::boolean);
  const Tensor lead = arange(shape[3]) - expand_dims(arange(shape[2]), 1);
  if (rule.causal) seen = logical_and(seen, lead >= 0);
  if (rule.window > 0)
    seen = logical_and(seen, abs(lead) < std::min(rule.window, shape[2] + shape[3]));
  return broadcast_to(seen, shape);
}

Tensor scores_of(const ByRole& given, const base::AttentionRule& rule) {
  const std::int64_t heads = given[kQuery].dim(2);
  return matmul(by_head(given[kKey], heads), by_head(given[kQuery], heads), {.transpose_b = true}) *
         rule.scale;
}

Tensor dropped(const Tensor& x, const ByRole& given, const base::AttentionRule& rule) {
  return given[kKept].defined() ? where(given[kKept], x * rule.kept_scale, 0) : x;
}

struct Softmax {
  Tensor weights;
  Tensor log_total;
  Tensor sees;
};

Softmax plain_softmax(const ByRole& given, const base::AttentionRule& rule) {
  constexpr double kHidden = -std::numeric_limits<double>::infinity();
  const Tensor seen = visible(given, rule);
  const Tensor sees = any(seen, 2, true);
  const Tensor scores = where(sees, where(seen, scores_of(given, rule), kHidden), 0);
  return {where(sees, softmax(scores, 2), 0),
          where(sees, logsumexp(scores, 2, true) * std::numbers::log2e, 0), sees};
}

Tensors decompose_attention(Inputs inputs, const Attrs& attrs) {
  const auto& [rule, roles] = attrs.as<AttentionSettings>();
  const ByRole given = roles.spread(inputs);
  const Softmax plain = plain_softmax(given, rule);
  const Tensor sums = matmul(dropped(plain.weights, given, rule),
                             by_head(given[kValue], given[kQuery].dim(2)), {.transpose_a = true});
  return {swapaxes(sums, 1, 2), from_like_scores(plain.log_total), from_like_scores(plain.sees)};
}

Tensors decompose_gradient(Inputs inputs, const Attrs& attrs) {
  const auto& [rule, roles] = attrs.as<AttentionSettings>();
  const ByRole given = roles.spread(inputs);
  const auto heads = [&](AttentionRole role) { return by_head(given[role], given[kQuery].dim(2)); };
  const Tensor seen = visible(given, rule);
  const Tensor lowered = scores_of(given, rule) - like_scores(given[kLogTotal]) * std::numbers::ln2;
  const Tensor weights = where(seen, exp(where(seen, lowered, 0)), 0);
  const Tensor weight_grads =
      dropped(matmul(heads(kValue), heads(kGrad), {.transpose_b = true}), given, rule);
  const Tensor grads = weights * (weight_grads - like_scores(given[kExpected])) * rule.scale;
  return {swapaxes(matmul(grads, heads(kKey), {.transpose_a = true}), 1, 2),
          from_heads(matmul(grads, heads(kQuery)), given[kKey].shape()),
          from_heads(matmul(dropped(weights, given, rule), heads(kGrad)), given[kValue].shape())};
}

Tensors attention_vjp(const Call& call, Inputs cotangents, const Flags& /*wanted*/) {
  const auto& [rule, roles] = call.attrs.as<AttentionSettings>();
  ByRole given = roles.spread(call.inputs);
  given[kLogTotal] = call.outputs[1];
  given[kGrad] = cotangents[0].defined() ? cotangents[0] : zeros_like(call.outputs[0]);
  given[kExpected] = sum(given[kGrad] * call.outputs[0], -1);
  // The derivative of the log total by a score is that score's weight.
  if (cotangents[1].defined()) given[kExpected] -= cotangents[1] * std::numbers::log2e;
  const OperandSet known = OperandSet::defined_in(given);
  Tensors grads = apply_all(kAttentionGradient, known.list(given), AttentionSettings{rule, known});
  grads.resize(call.inputs.size());
  return grads;
}

std::vector<Sample> attention_samples(bool gradient) {
  const auto sample = [&](const base::AttentionRule& rule, bool masked) {
    Sample made{{{{2, 3, 4, 2}}, {{2, 5, 2, 2}}, {{2, 5, 2, 3}}}};
    OperandSet roles{kQuery, kKey, kValue};
    if (gradient) {
      roles.add(kLogTotal).add(kGrad).add(kExpected);
      made.inputs.insert(made.inputs.end(),
                         {{{2, 3, 4}, DType::float32, 2, 4}, {{2, 3, 4, 3}}, {{2, 3, 4}}});
    }
    if (masked) {
      roles.add(kScoreMask).add(kKept);
      made.inputs.push_back({{2, 1, 5, 3}, DType::boolean, 0, 2});
      made.inputs.push_back({{2, 4, 5, 3}, DType::boolean, 0, 2});
    }
    made.attrs = AttentionSettings{rule, roles};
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

ByRole arguments(const Tensor& query, const Tensor& key, const Tensor& value,
                 const AttentionPattern& pattern) {
  check_heads(query.shape(), key.shape(), value.shape());
  ByRole given{as_floating(query), as_floating(key), as_floating(value)};
  DType dtype = given[kQuery].dtype();
  for (const AttentionRole role : {kKey, kValue}) {
    if (given[role].dtype() != dtype) dtype = promote(zeros({}, dtype), given[role]);
  }
  for (const AttentionRole role : {kQuery, kKey, kValue}) given[role] = cast(given[role], dtype);
  if (Tensor mask = pattern.mask; mask.defined()) {
    if (mask.rank() > 4) {
      throw ShapeError("the mask must broadcast to (batch, heads, queries, keys), but has shape ",
                       mask.shape(), ".");
    }
    while (mask.rank() < 4) mask = expand_dims(mask, 0);
    given[kScoreMask] = swapaxes(cast(mask, DType::boolean), 2, 3);
  }
  return given;
}

}  // namespace

const Op kAttention = {
    .name = "attention",
    .infer = [](Inputs inputs, const Attrs& attrs) -> Specs {
      const ByRole given = checked(inputs, attrs);
      const TensorSpec& query = given[kQuery].spec();
      return {{query.shape.with(3, given[kValue].dim(3)), query.dtype},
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
      const ByRole given = checked(inputs, attrs);
      return {given[kQuery].spec(), given[kKey].spec(), given[kValue].spec()};
    },
    .decompose = decompose_gradient,
    .tile = tile_attention,
    .samples = [] { return attention_samples(true); },
};

Tensor attend(const Tensor& query, const Tensor& key, const Tensor& value,
              const AttentionPattern& pattern, const AttendOptions& options) {
  ByRole given = arguments(query, key, value, pattern);
  base::AttentionRule rule{pattern.scale, pattern.causal, pattern.window};
  if (options.dropout > 0) {
    given[kKept] = random::uniform(scores_shape(query, key), 0, 1, DType::float32, options.seed) >=
                   options.dropout;
    rule.kept_scale = options.dropout < 1 ? 1 / (1 - options.dropout) : 0;
  }
  const OperandSet roles = OperandSet::defined_in(given);
  const Tensors results = apply_all(kAttention, roles.list(given), AttentionSettings{rule, roles});

  const bool mends = options.blind_get_mean && (pattern.mask.defined() || pattern.window > 0);
  if (!mends && !pattern.query_mask.defined()) return results[0];
  Tensor sees = results[2];
  if (pattern.query_mask.defined()) sees = logical_and(sees, expand_dims(pattern.query_mask, -1));
  sees = expand_dims(sees, -1);
  if (!options.blind_get_mean) return where(sees, results[0], 0);
  return where(sees, results[0],
               repeat(mean(given[kValue], 1, true), query.dim(2) / key.dim(2), 2));
}

Tensor attention_weights(const Tensor& query, const Tensor& key, const AttentionPattern& pattern) {
  const ByRole given = arguments(query, key, key, pattern);
  const Tensor weights =
      swapaxes(plain_softmax(given, {pattern.scale, pattern.causal, pattern.window}).weights, 2, 3);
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
  return detail::attend(query, key, value,
                        {.scale = scale, .causal = options.is_causal, .mask = options.mask},
                        {.blind_get_mean = true});
}

}  // namespace cornu
