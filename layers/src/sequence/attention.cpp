#include "cornu/framework/internal/attention.h"

#include <algorithm>

#include "core/checks.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/attention.h"
#include "functions/masked_softmax.h"
#include "sequence/attention_inputs.h"
#include "serialization/builtin_layers.h"

namespace cornu {

CORNU_FIELDS(AttentionOptions, use_scale, score_mode, dropout, seed, mask_mode)
CORNU_FIELDS(AdditiveAttentionOptions, use_scale, dropout, seed, mask_mode)

namespace {

/// The sum of each query and each key, as (batch, queries, keys, depth).
Tensor pair_sums(const Tensor& query, const Tensor& key) {
  return expand_dims(query, -2) + expand_dims(key, -3);
}

}  // namespace

AttentionCallOptions::operator CallOptions() const {
  CallOptions options{training, mask};
  if (attention_mask.defined()) options.arguments.emplace_back("attention_mask", attention_mask);
  if (return_attention_scores) options.arguments.emplace_back("return_attention_scores", true);
  if (use_causal_mask) options.arguments.emplace_back("use_causal_mask", true);
  return options;
}

detail::AttentionBase::AttentionBase(double dropout, std::optional<std::int64_t> seed,
                                     std::string mask_mode, const LayerOptions& common)
    : Layer(common, {.supports_masking = true,
                     .argument_names = {"return_attention_scores", "use_causal_mask"}}),
      dropout_(dropout),
      mask_mode_(std::move(mask_mode)),
      seeds_(add_seed_generator(seed)) {
  detail::require_fraction("dropout", dropout);
  detail::require_mask_mode(mask_mode_);
}

Config detail::AttentionBase::get_config() const {
  return detail::without_default_mask_mode(Layer::get_config());
}

Tree detail::AttentionBase::call(const Tree& inputs) {
  const auto [query, value, key] = detail::AttentionInputs(inputs);
  if (std::min({query.rank(), key.rank(), value.rank()}) < 2 || query.dim(-1) != key.dim(-1) ||
      key.dim(-2) != value.dim(-2)) {
    throw ShapeError(
        "expected a query of (batch, queries, depth), a value of (batch, keys, any depth) and a "
        "key of (batch, keys, depth), but their shapes are ",
        query.shape(), ", ", value.shape(), " and ", key.shape(), ".");
  }
  const bool causal = detail::is_set(argument("use_causal_mask"));
  const bool with_scores = detail::is_set(argument("return_attention_scores"));
  const double dropout = training() ? dropout_ : 0;
  Tensor visible = mask_of(value);
  const bool fusable = !with_scores && !visible.defined() && query.rank() == 3 &&
                       key.shape().without(-1) == value.shape().without(-1) && key.rank() == 3 &&
                       key.dim(0) == query.dim(0);

  Tensor output;
  Tensor weights;
  if (const Tensor scaled = fusable ? scaled_query(query) : Tensor(); scaled.defined()) {
    output = squeeze(
        detail::fused_attention(expand_dims(scaled, 2), expand_dims(key, 2), expand_dims(value, 2),
                                {.causal = causal}, {.dropout = dropout, .seed = seeds_}),
        2);
  } else {
    if (visible.defined()) visible = expand_dims(visible, -2);
    if (causal) {
      const Tensor earlier = expand_dims(arange(query.dim(-2)), 1) >= arange(key.dim(-2));
      visible = visible.defined() ? logical_and(visible, earlier) : earlier;
    }
    weights = detail::masked_softmax(score(query, key), visible, mask_mode_);
    if (dropout > 0) weights = random::dropout(weights, dropout, {}, seeds_);
    output = matmul(weights, value);
  }
  if (const Tensor asked = mask_of(query); asked.defined()) {
    output = where(expand_dims(asked, -1), output, 0);
  }
  return with_scores ? Tree{output, weights} : Tree(output);
}

Tree detail::AttentionBase::compute_mask(const Tree& /*inputs*/, const Tree& mask) {
  return detail::attention_output_mask(mask, detail::is_set(argument("return_attention_scores")));
}

Attention::Attention(const Options& options, const LayerOptions& common)
    : AttentionBase(options.dropout, options.seed, options.mask_mode, common), options_(options) {
  detail::require_one_of("score_mode", options.score_mode, {"dot", "concat"});
}

void Attention::build(const Shape& /*query*/) {
  if (options_.use_scale) scale_ = add_weight("scale", {}, {.initializer = "ones"});
  if (options_.score_mode == "concat") {
    concat_score_weight_ = add_weight("concat_score_weight", {}, {.initializer = "ones"});
  }
}

Tensor Attention::scaled_query(const Tensor& query) const {
  if (options_.score_mode != "dot") return {};
  return options_.use_scale ? query * scale_ : query;
}

Tensor Attention::score(const Tensor& query, const Tensor& key) const {
  if (options_.score_mode == "dot") return matmul(scaled_query(query), key, {.transpose_b = true});
  const Tensor sums = pair_sums(query, key);
  return concat_score_weight_ * sum(tanh(options_.use_scale ? scale_ * sums : sums), -1);
}

AdditiveAttention::AdditiveAttention(const Options& options, const LayerOptions& common)
    : AttentionBase(options.dropout, options.seed, options.mask_mode, common), options_(options) {}

void AdditiveAttention::build(const Shape& query) {
  if (options_.use_scale) scale_ = add_weight("scale", {detail::known_size(query, -1)});
}

Tensor AdditiveAttention::score(const Tensor& query, const Tensor& key) const {
  const Tensor terms = tanh(pair_sums(query, key));
  return sum(options_.use_scale ? scale_ * terms : terms, -1);
}

void detail::add_attention_layers(BuiltinLayers& layers) {
  layers.add<Attention>("Attention");
  layers.add<AdditiveAttention>("AdditiveAttention");
}

}  // namespace cornu
