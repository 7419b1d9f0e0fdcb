#pragma once

#include <memory>

#include "cornu/layers/dense.h"

// Attention layers. Each is called on `{query, value}` or `{query, value, key}`; without a key, the
// value serves. The inputs' masks hide their padding.

namespace cornu {

/// Options of one call of an attention layer: `attention({x, x}, {.use_causal_mask = true})`.
struct AttentionCallOptions {
  /// Boolean (batch, queries, keys), or (batch, heads, queries, keys), whose sizes may be 1; false
  /// where a query may not see a key. Only for the layers that have heads.
  Tensor attention_mask = {};
  bool return_attention_scores = false;  ///< Gives a list: the output, then the weights.
  std::optional<bool> training = {};     ///< By default that of the enclosing call, or else false.
  bool use_causal_mask = false;          ///< Whether query i sees no key after i.
  Tree mask = {};                        ///< Replaces the masks that travel with the inputs.

  /// Converts to the options that any layer takes.
  operator CallOptions() const;
};

namespace detail {

struct MultiHeadSettings;

/// The base of `Attention` and `AdditiveAttention`, which score queries against keys without
/// projecting them.
class AttentionBase : public Layer {
 public:
  using CallOptions = AttentionCallOptions;  ///< The second argument of a call.

  Config get_config() const override;

 protected:
  /// `dropout` is the share of the weights to drop in training.
  AttentionBase(double dropout, std::optional<std::int64_t> seed, std::string mask_mode,
                const LayerOptions& common);

  /// The scores, as (batch, queries, keys).
  virtual Tensor score(const Tensor& query, const Tensor& key) const = 0;

 private:
  using Layer::call;
  Tree call(const Tree& inputs) final;
  Tree compute_mask(const Tree& inputs, const Tree& mask) final;
  /// For dot-product scores, the query times its scale, which allows the fused op. Else undefined.
  virtual Tensor scaled_query(const Tensor& /*query*/) const { return {}; }

  double dropout_;
  std::string mask_mode_;
  SeedGenerator seeds_;
};

/// The base of `MultiHeadAttention` and `GroupQueryAttention`, which project their inputs to heads,
/// attend in each, and project the results back.
class MultiHeadAttentionBase : public Layer {
 public:
  using CallOptions = AttentionCallOptions;  ///< The second argument of a call.

  Config get_config() const override;
  std::vector<TrackedChild> tracked_children() const override;

 protected:
  MultiHeadAttentionBase(const MultiHeadSettings& settings, const LayerOptions& common);

 private:
  using Layer::build;
  using Layer::call;
  void build(const Shape& query) final;
  Tree call(const Tree& inputs) final;
  Tree compute_mask(const Tree& inputs, const Tree& mask) final;

  std::shared_ptr<const MultiHeadSettings> settings_;
  Regularizer activity_regularizer_;
  Ref<EinsumDense> query_;
  Ref<EinsumDense> key_;
  Ref<EinsumDense> gate_;
  Ref<EinsumDense> value_;
  Ref<EinsumDense> output_;
  SeedGenerator seeds_;
};

}  // namespace detail

/// Options of `Attention`.
struct AttentionOptions {
  bool use_scale = false;                 ///< Learns one factor for all scores.
  std::string score_mode = "dot";         ///< Or "concat": the sum of tanh(query + key).
  double dropout = 0;                     ///< The share of the weights to drop.
  std::optional<std::int64_t> seed = {};  ///< Fixes the sequence of draws.
  std::string mask_mode = "exclude";      ///< As for `Softmax`.
};

/// Luong's attention.
///
/// Query: (batch, queries, depth). Key: (batch, keys, depth). Value: (batch, keys, any). Output:
/// (batch, queries, any), with zeros for queries that are masked or see no key.
class Attention : public detail::AttentionBase {
 public:
  using Options = AttentionOptions;  ///< The first argument of `make` and `add`.

  /// Throws `ValueError` for an unknown `score_mode`, or a rate outside [0, 1].
  explicit Attention(const Options& options = {}, const LayerOptions& common = {});

  /// The options that it was made with.
  const Options& options() const { return options_; }

 private:
  using AttentionBase::build;
  void build(const Shape& query) override;
  Tensor score(const Tensor& query, const Tensor& key) const override;
  Tensor scaled_query(const Tensor& query) const override;

  Options options_;
  Variable scale_;
  Variable concat_score_weight_;
};

/// Options of `AdditiveAttention`.
struct AdditiveAttentionOptions {
  bool use_scale = true;                  ///< Learns a factor for each feature.
  double dropout = 0;                     ///< The share of the weights to drop.
  std::optional<std::int64_t> seed = {};  ///< Fixes the sequence of draws.
  std::string mask_mode = "exclude";      ///< As for `Softmax`.
};

/// Bahdanau's attention, whose scores are the sum of scale * tanh(query + key). Its inputs and
/// output are those of `Attention`.
class AdditiveAttention : public detail::AttentionBase {
 public:
  using Options = AdditiveAttentionOptions;  ///< The first argument of `make` and `add`.

  /// Throws `ValueError` for a rate outside [0, 1].
  explicit AdditiveAttention(const Options& options = {}, const LayerOptions& common = {});

  /// The options that it was made with.
  const Options& options() const { return options_; }

 private:
  using AttentionBase::build;
  void build(const Shape& query) override;
  Tensor score(const Tensor& query, const Tensor& key) const override;

  Options options_;
  Variable scale_;
};

/// Options of `MultiHeadAttention`.
struct MultiHeadAttentionOptions {
  std::int64_t num_heads = 0;                  ///< Required.
  std::int64_t key_dim = 0;                    ///< The depth of each head's keys; required.
  std::optional<std::int64_t> value_dim = {};  ///< The depth of its values; by default `key_dim`.
  double dropout = 0;                          ///< The share of the weights to drop.
  bool use_bias = true;                        ///< Whether the projections have a bias.
  Ints output_shape = {};    ///< For each position; by default the query's features.
  Ints attention_axes = {};  ///< By default all between the batch and the features.
  std::optional<std::int64_t> sliding_window = {};  ///< A query sees keys less than this far away.
  Initializer kernel_initializer = "glorot_uniform";  ///< Each kernel's first value.
  Initializer bias_initializer = "zeros";             ///< Each bias's first value.
  Regularizer kernel_regularizer = {};                ///< Each kernel's penalty.
  Regularizer bias_regularizer = {};                  ///< Each bias's penalty.
  Constraint kernel_constraint = {};                  ///< Projects each kernel after each update.
  Constraint bias_constraint = {};                    ///< Projects each bias after each update.
  bool use_gate = false;                  ///< Scales the heads by a sigmoid of the query.
  std::optional<std::int64_t> seed = {};  ///< Fixes the sequence of draws.
  std::string mask_mode = "exclude";      ///< As for `Softmax`.
};

/// The attention of the Transformer. Its inputs may have several axes of positions.
///
/// Query: (batch, queries, features). Key and value: (batch, keys, features), with features of
/// their own. Output: like the query. Scores: (batch, heads, queries, keys). As in Keras, the
/// `activity_regularizer` applies to each projection.
class MultiHeadAttention : public detail::MultiHeadAttentionBase {
 public:
  using Options = MultiHeadAttentionOptions;  ///< The first argument of `make` and `add`.

  /// Throws `ValueError` unless the sizes are positive and the rate is from 0 to 1.
  explicit MultiHeadAttention(const Options& options, const LayerOptions& common = {});

  /// The options that it was made with.
  const Options& options() const { return options_; }

 private:
  Options options_;
};

/// Options of `GroupQueryAttention`.
struct GroupQueryAttentionOptions {
  std::int64_t head_dim = 0;                        ///< The depth of each head; required.
  std::int64_t num_query_heads = 0;                 ///< Required.
  std::int64_t num_key_value_heads = 0;             ///< Divides `num_query_heads`; required.
  double dropout = 0;                               ///< The share of the weights to drop.
  bool use_bias = true;                             ///< Whether the projections have a bias.
  std::optional<std::int64_t> sliding_window = {};  ///< A query sees keys less than this far away.
  Initializer kernel_initializer = "glorot_uniform";  ///< Each kernel's first value.
  Initializer bias_initializer = "zeros";             ///< Each bias's first value.
  Regularizer kernel_regularizer = {};                ///< Each kernel's penalty.
  Regularizer bias_regularizer = {};                  ///< Each bias's penalty.
  Constraint kernel_constraint = {};                  ///< Projects each kernel after each update.
  Constraint bias_constraint = {};                    ///< Projects each bias after each update.
  bool use_gate = false;                  ///< Scales the heads by a sigmoid of the query.
  std::optional<std::int64_t> seed = {};  ///< Fixes the sequence of draws.
  std::string mask_mode = "exclude";      ///< As for `Softmax`.
};

/// Attention in which neighbouring query heads share their keys and values. Its inputs and output
/// are those of `MultiHeadAttention`.
class GroupQueryAttention : public detail::MultiHeadAttentionBase {
 public:
  using Options = GroupQueryAttentionOptions;  ///< The first argument of `make` and `add`.

  /// Throws `ValueError` unless the sizes are positive and the rate is from 0 to 1.
  explicit GroupQueryAttention(const Options& options, const LayerOptions& common = {});

  /// The options that it was made with.
  const Options& options() const { return options_; }

 private:
  Options options_;
};

/// The name of `GroupQueryAttention` since Keras 3.16.
using GroupedQueryAttention = GroupQueryAttention;

}  // namespace cornu
