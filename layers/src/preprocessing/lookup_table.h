#pragma once

#include <algorithm>
#include <numeric>
#include <span>

#include "core/checks.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/options.h"
#include "preprocessing/encoding.h"

namespace cornu::detail {

/// The ids of a lookup of integers or of strings: the mask's, those for unknown tokens, and then
/// the vocabulary's. A vocabulary may list the special tokens or leave them out.
template <typename Options>
struct TokenTable {
  using Token = typename decltype(Options::vocabulary)::value_type;

  /// `unknown` stands for the ids of unknown tokens if there is no `oov_token`.
  TokenTable(Options given, const Token& unknown) : options(std::move(given)) {
    check_options();
    tokens.assign(first_token(), options.oov_token.value_or(unknown));
    if (first_oov() == 1) tokens[0] = *options.mask_token;
    const std::vector<Token>& listed = options.vocabulary;
    const bool lists_special =
        listed.size() >= tokens.size() && std::equal(tokens.begin(), tokens.end(), listed.begin());
    tokens.insert(tokens.end(), listed.begin() + (lists_special ? first_token() : 0), listed.end());
    if (options.mask_token && std::ranges::count(own_tokens(), *options.mask_token) > 0) {
      throw ValueError("the `vocabulary` holds the `mask_token` ", Config(*options.mask_token));
    }
    if (std::ssize(tokens) > options.max_tokens.value_or(INT64_MAX)) {
      throw ValueError("the `vocabulary` needs ", tokens.size(), " ids, but `max_tokens` is ",
                       *options.max_tokens);
    }

    idf_weights = options.idf_weights;
    if (idf_weights.size() != (is_tf_idf() ? listed.size() : 0)) {
      throw ValueError("expected `idf_weights` only for \"tf_idf\", and then one for each token");
    }
    if (!lists_special && !idf_weights.empty()) {
      const double average = std::reduce(idf_weights.begin(), idf_weights.end()) / listed.size();
      idf_weights.insert(idf_weights.begin(), first_token(), average);
    }
  }

  std::int64_t first_oov() const { return options.mask_token && options.output_mode == "int"; }
  std::int64_t first_token() const { return first_oov() + options.num_oov_indices; }
  std::span<const Token> own_tokens() const { return std::span(tokens).subspan(first_token()); }
  bool is_tf_idf() const { return options.output_mode == "tf_idf"; }

  /// The layer's output for `ids`, in which -1 stands for the mask.
  Tensor encode(const Tensor& ids, DType compute_dtype) const {
    if (options.output_mode == "int") return maximum(ids, 0);
    if (options.vocabulary.empty() && !options.pad_to_max_tokens) {
      throw UsageError("the size of its vectors is not known yet. Call adapt() first.");
    }
    const std::int64_t depth = options.pad_to_max_tokens ? *options.max_tokens : std::ssize(tokens);
    const DType dtype = is_floating(compute_dtype) ? compute_dtype : DType::float32;
    Tensor vectors = encode_ids(ids, is_tf_idf() ? "count" : options.output_mode, depth, dtype);
    if (!is_tf_idf()) return vectors;
    const Tensor weights = Tensor::copy_of(idf_weights, {std::ssize(idf_weights)});
    return vectors * pad(cast(weights, dtype), {{0, depth - weights.size()}});
  }

  /// Puts the vocabulary into a layer's `config`. Weights are listed by id, as files hold them.
  void describe_in(Config& config) const {
    const bool has_weights = !idf_weights.empty();
    config.set("idf_weights", has_weights ? to_config(idf_weights) : Config());
    config.set("vocabulary", options.vocabulary.empty()
                                 ? Config()
                                 : to_config(has_weights ? tokens : options.vocabulary));
  }

  Options options;
  std::vector<Token> tokens;        ///< By id.
  std::vector<double> idf_weights;  ///< By id.

 private:
  void check_options() const {
    require_one_of("output_mode", options.output_mode,
                   {"int", "one_hot", "multi_hot", "count", "tf_idf"});
    constexpr std::int64_t kMostEntries = 1 << 26;
    constexpr std::int64_t kMostIds = std::is_integral_v<Token> ? kMostEntries : 1 << 20;
    if (options.num_oov_indices < 0 || options.num_oov_indices > kMostIds ||
        options.max_tokens.value_or(2) < 2) {
      throw ValueError("expected `num_oov_indices` from 0 to ", kMostIds,
                       " and `max_tokens` above 1");
    }
    if (options.pad_to_max_tokens && options.max_tokens.value_or(INT64_MAX) > kMostEntries) {
      throw ValueError("`pad_to_max_tokens` needs `max_tokens`, of at most ", kMostEntries);
    }
  }
};

/// Throws unless a lookup has as many ids as its config said. An .h5 file lacks adapted ones.
inline void check_vocabulary_size(const Config& expected, std::int64_t found) {
  if (expected.is_null() || expected == found) return;
  throw UnsupportedError("expected a `vocabulary` of ", expected, " ids in the config, found ",
                         found, ". In Keras, make the layer again with ",
                         "vocabulary=layer.get_vocabulary().");
}

}  // namespace cornu::detail
