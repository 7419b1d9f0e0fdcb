#include <algorithm>
#include <cmath>

#include "core/checks.h"
#include "cornu/framework/internal/attention.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/attention.h"
#include "functions/masked_softmax.h"
#include "sequence/attention_inputs.h"
#include "serialization/builtin_layers.h"

namespace cornu {

CORNU_FIELDS(MultiHeadAttentionOptions, num_heads, key_dim, value_dim, dropout, use_bias,
             output_shape, attention_axes, sliding_window, kernel_initializer, bias_initializer,
             kernel_regularizer, bias_regularizer, kernel_constraint, bias_constraint, use_gate,
             seed, mask_mode)
CORNU_FIELDS(GroupQueryAttentionOptions, head_dim, num_query_heads, num_key_value_heads, dropout,
             use_bias, sliding_window, kernel_initializer, bias_initializer, kernel_regularizer,
             bias_regularizer, kernel_constraint, bias_constraint, use_gate, seed, mask_mode)

/// Describes a `MultiHeadAttention` or a `GroupQueryAttention`.
struct detail::MultiHeadSettings : MultiHeadAttentionOptions {
  std::int64_t key_heads = 0;
  /// The prefix of the projections' paths in files: "_" or none. Keras 2 had "_" for both classes.
  std::string_view prefix = {};
};

namespace {

using detail::MultiHeadSettings;

MultiHeadSettings multi_head_settings(const MultiHeadAttentionOptions& options) {
  detail::require_positive("num_heads", options.num_heads);
  detail::require_positive("key_dim", options.key_dim);
  detail::require_positive("value_dim", options.value_dim.value_or(1));
  for (const std::int64_t size : options.output_shape)
    detail::require_positive("output_shape", size);
  return {options, options.num_heads};
}

MultiHeadSettings multi_head_settings(const GroupQueryAttentionOptions& o) {
  detail::require_positive("head_dim", o.head_dim);
  detail::require_positive("num_query_heads", o.num_query_heads);
  detail::require_positive("num_key_value_heads", o.num_key_value_heads);
  if (o.num_query_heads % o.num_key_value_heads != 0) {
    throw ValueError("`num_key_value_heads` must divide `num_query_heads`, but they are ",
                     o.num_key_value_heads, " and ", o.num_query_heads, ".");
  }
  return {{o.num_query_heads,
           o.head_dim,
           {},
           o.dropout,
           o.use_bias,
           {},
           {},
           o.sliding_window,
           o.kernel_initializer,
           o.bias_initializer,
           o.kernel_regularizer,
           o.bias_regularizer,
           o.kernel_constraint,
           o.bias_constraint,
           o.use_gate,
           o.seed,
           o.mask_mode},
          o.num_key_value_heads,
          "_"};
}

LayerOptions without_activity_regularizer(LayerOptions common) {
  common.activity_regularizer = {};
  return common;
}

/// Keys or values, with each of their heads repeated for the query heads that share it.
Tensor repeat_kv_heads(const Tensor& x, std::int64_t heads) {
  return x.dim(2) == heads ? x : repeat(x, heads / x.dim(2), 2);
}

/// The attention weights without the fused op, as (batch, heads, queries, keys).
Tensor unfused_attention_weights(const Tensor& queries, const Tensor& keys,
                                 const detail::AttentionPattern& pattern,
                                 std::string_view mask_mode) {
  Tensor visible = pattern.mask.defined() ? pattern.mask : ones({}, DType::boolean);
  const Tensor lead = expand_dims(arange(queries.dim(1), DType::int64), 1) - arange(keys.dim(1));
  if (pattern.causal) visible = logical_and(visible, lead >= 0);
  if (pattern.window > 0) visible = logical_and(visible, abs(lead) < pattern.window);
  if (const Tensor& asked = pattern.query_mask; asked.defined()) {
    visible = logical_and(visible, reshape(asked, {asked.dim(0), 1, asked.dim(1), 1}));
  }
  const Tensor scores =
      einsum("bqhd,bkhd->bhqk", {queries * pattern.scale, repeat_kv_heads(keys, queries.dim(2))});
  return detail::masked_softmax(scores, visible, mask_mode);
}

/// Reshapes inputs of any rank to the (batch, positions, ...) that the attention op takes, and
/// back. The attention axes are flattened into the positions, and the others into the batch.
class AxisFolding {
 public:
  AxisFolding(const Ints& attention_axes, int rank) {
    Ints attended = attention_axes.empty() ? Ints::range(1, rank - 1) : attention_axes;
    for (std::int64_t& axis : attended) axis += axis < 0 ? rank : 0;
    for (int axis = 0; axis < rank - 1; ++axis) {
      if (std::ranges::count(attended, axis) == 0) order_.push_back(axis);
    }
    batch_rank_ = static_cast<int>(order_.size());
    if (batch_rank_ + std::ssize(attended) != rank - 1) {
      throw ValueError(
          "`attention_axes` must be distinct axes before the last of inputs with ndim=", rank,
          ", but is ", attention_axes, ".");
    }
    for (const std::int64_t axis : attended) order_.push_back(axis);
  }

  int position_rank() const { return static_cast<int>(order_.size()); }
  Shape batch(const Tensor& x) const { return ordered(x.shape()).slice(0, batch_rank_); }
  Shape positions(const Tensor& x) const { return ordered(x.shape()).slice(batch_rank_); }

  Tensor fold(const Tensor& x) const {
    return reshape(transpose(x, with_rest(order_, x.rank())),
                   Shape{batch(x).size(), positions(x).size()} + x.shape().slice(position_rank()));
  }

  Tensor unfold(const Tensor& folded, const Tensor& like) const {
    const Tensor x = reshape(folded, ordered(like.shape()) + folded.shape().slice(2));
    Ints inverse = order_;
    for (int i = 0; i < position_rank(); ++i) inverse[order_[i]] = i;
    return transpose(x, with_rest(inverse, x.rank()));
  }

  // The padding mask of `x`, as (batch, positions).
  Tensor fold_padding(Tensor mask, const Tensor& x) const {
    if (!mask.defined()) return mask;
    while (mask.rank() < position_rank()) mask = expand_dims(mask, -1);
    return fold(broadcast_to(cast(mask, DType::boolean), x.shape().without(-1)));
  }

  // A mask of (batch..., query positions..., key positions...), which may have heads after the
  // batch, as (batch, heads, queries, keys).
  Tensor fold_pairs(Tensor mask, const Tensor& query, const Tensor& key) const {
    const Shape pairs = positions(query) + positions(key);
    while (mask.rank() < pairs.rank()) mask = expand_dims(mask, 0);
    while (mask.rank() < batch_rank_ + 1 + pairs.rank())
      mask = expand_dims(mask, -pairs.rank() - 1);
    mask = cast(mask, DType::boolean);
    if (batch_rank_ == 1 && pairs.rank() == 2) return mask;
    const Shape heads{mask.dim(batch_rank_)};
    return reshape(broadcast_to(mask, batch(query) + heads + pairs),
                   {batch(query).size(), heads[0], positions(query).size(), positions(key).size()});
  }

 private:
  static Ints with_rest(Ints axes, int rank) {
    while (std::ssize(axes) < rank) axes.push_back(std::ssize(axes));
    return axes;
  }

  Shape ordered(const Shape& shape) const {
    Ints sizes;
    for (const std::int64_t axis : order_) sizes.push_back(shape[axis]);
    return Shape(sizes);
  }

  Ints order_;  // The axes that form the batch, then the attention axes.
  int batch_rank_;
};

}  // namespace

detail::MultiHeadAttentionBase::MultiHeadAttentionBase(const MultiHeadSettings& settings,
                                                       const LayerOptions& common)
    : Layer(without_activity_regularizer(common),
            {.supports_masking = true,
             .input_names = {"query", "value", "key"},
             .argument_names = {"query_mask", "value_mask", "key_mask", "attention_mask",
                                "return_attention_scores", "use_causal_mask"}}),
      settings_(std::make_shared<MultiHeadSettings>(settings)),
      activity_regularizer_(common.activity_regularizer),
      seeds_(add_seed_generator(settings.seed)) {
  detail::require_fraction("dropout", settings.dropout);
  detail::require_mask_mode(settings.mask_mode);
  detail::require_positive("sliding_window", settings.sliding_window.value_or(1));
}

Config detail::MultiHeadAttentionBase::get_config() const {
  Config config = detail::without_default_mask_mode(Layer::get_config());
  config.set("activity_regularizer", activity_regularizer_.get_config());
  return config;
}

std::vector<TrackedChild> detail::MultiHeadAttentionBase::tracked_children() const {
  std::vector<TrackedChild> children = Layer::tracked_children();
  for (TrackedChild& child : children) {
    if (!child.name.starts_with('_')) child.alias = "_" + child.name;
  }
  return children;
}

void detail::MultiHeadAttentionBase::build(const Shape& query) {
  const MultiHeadSettings& s = *settings_;
  const auto projection = [&](const std::string& path, const char* name, const std::string& from,
                              const Shape& shape, const ActivationFunction& activation = {}) {
    const std::string to = std::string("ijklmnopqrstuvwxyz").substr(0, shape.rank());
    return add<EinsumDense>(path,
                            {.equation = detail::concat("...", from, ",", from, to, "->...", to),
                             .output_shape = shape,
                             .activation = activation,
                             .bias_axes = s.use_bias ? std::optional(to) : std::nullopt,
                             .kernel_initializer = s.kernel_initializer,
                             .bias_initializer = s.bias_initializer,
                             .kernel_regularizer = s.kernel_regularizer,
                             .bias_regularizer = s.bias_regularizer,
                             .kernel_constraint = s.kernel_constraint,
                             .bias_constraint = s.bias_constraint},
                            {.name = name, .activity_regularizer = activity_regularizer_});
  };
  const std::string prefix(s.prefix);
  const std::int64_t value_dim = s.value_dim.value_or(s.key_dim);
  query_ = projection(prefix + "query_dense", "query", "a", {s.num_heads, s.key_dim});
  key_ = projection(prefix + "key_dense", "key", "a", {s.key_heads, s.key_dim});
  if (s.use_gate)
    gate_ = projection("_gate_dense", "gate", "a", {s.num_heads, value_dim}, "sigmoid");
  value_ = projection(prefix + "value_dense", "value", "a", {s.key_heads, value_dim});
  output_ = projection(
      prefix + "output_dense", "attention_output", "ab",
      s.output_shape.empty() ? Shape{detail::known_size(query, -1)} : Shape(s.output_shape));
}

Tree detail::MultiHeadAttentionBase::call(const Tree& inputs) {
  const MultiHeadSettings& s = *settings_;
  const auto [query, value, key] = detail::AttentionInputs(inputs);
  const auto mismatch = [&, q = query, v = value, k = key] {
    return ShapeError(
        "expected a query of (batch, queries, features), and a value and a key of (batch, keys, "
        "features), but their shapes are ",
        q.shape(), ", ", v.shape(), " and ", k.shape(), ".");
  };
  if (query.rank() < 2 || key.rank() != query.rank() || value.rank() != query.rank() ||
      key.shape().without(-1) != value.shape().without(-1)) {
    throw mismatch();
  }
  const AxisFolding folding(s.attention_axes, query.rank());
  if (folding.batch(query) != folding.batch(key)) throw mismatch();

  const auto padding = [&](std::string_view name, const Tensor& x) {
    const Tree& given = argument(name);
    return folding.fold_padding(given.is_none() ? mask_of(x) : given.tensor(), x);
  };
  detail::AttentionPattern pattern{.scale = 1 / std::sqrt(static_cast<double>(s.key_dim)),
                                   .causal = detail::is_set(argument("use_causal_mask")),
                                   .window = s.sliding_window.value_or(0),
                                   .query_mask = padding("query_mask", query)};
  if (const Tree& given = argument("attention_mask"); !given.is_none()) {
    pattern.mask = folding.fold_pairs(given, query, key);
  }
  for (Tensor mask : {padding("value_mask", value), padding("key_mask", key)}) {
    if (!mask.defined()) continue;
    mask = reshape(mask, {mask.dim(0), 1, 1, mask.dim(1)});
    pattern.mask = pattern.mask.defined() ? logical_and(pattern.mask, mask) : mask;
  }

  const bool with_scores = detail::is_set(argument("return_attention_scores"));
  const Tensor queries = folding.fold(query_(query));
  const Tensor keys = folding.fold(key_(key));
  const Tensor values = folding.fold(value_(value));
  const double dropout = training() ? s.dropout : 0;
  const bool excludes = detail::excludes_masked(s.mask_mode);
  const bool may_see_none =
      pattern.mask.defined() || pattern.query_mask.defined() || pattern.window > 0;
  Tensor weights;
  Tensor heads;
  if (!excludes && may_see_none && (training() || with_scores)) {
    // The fused op has neither weights nor their gradient for a query that sees no key.
    weights = unfused_attention_weights(queries, keys, pattern, s.mask_mode);
    const Tensor kept = dropout > 0 ? random::dropout(weights, dropout, {}, seeds_) : weights;
    heads = einsum("bhqk,bkhd->bqhd", {kept, repeat_kv_heads(values, s.num_heads)});
  } else {
    // A query that sees no key gets the mean of the values on Keras's fused path, and zeros on its
    // plain one. This picks as Keras does.
    const bool gets_mean = !excludes || (s.dropout == 0 && !with_scores && query.rank() == 3);
    heads = detail::fused_attention(
        queries, keys, values, pattern,
        {.average_if_fully_masked = gets_mean, .dropout = dropout, .seed = seeds_});
    if (with_scores) weights = detail::attention_weights(queries, keys, pattern);
  }
  heads = folding.unfold(heads, query);
  if (gate_) heads *= gate_(query);
  const Tensor output = output_(heads);
  if (!with_scores) return output;
  return {output, reshape(weights, folding.batch(query) + Shape{s.num_heads} +
                                       folding.positions(query) + folding.positions(key))};
}

Tree detail::MultiHeadAttentionBase::compute_mask(const Tree& /*inputs*/, const Tree& mask) {
  return detail::attention_output_mask(mask, detail::is_set(argument("return_attention_scores")));
}

MultiHeadAttention::MultiHeadAttention(const Options& options, const LayerOptions& common)
    : MultiHeadAttentionBase(multi_head_settings(options), common), options_(options) {}

GroupQueryAttention::GroupQueryAttention(const Options& options, const LayerOptions& common)
    : MultiHeadAttentionBase(multi_head_settings(options), common), options_(options) {}

void detail::add_multi_head_attention_layers(BuiltinLayers& layers) {
  layers.add<MultiHeadAttention>("MultiHeadAttention");
  layers.add<GroupQueryAttention>("GroupQueryAttention");
}

}  // namespace cornu
