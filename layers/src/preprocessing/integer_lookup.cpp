#include <algorithm>
#include <cmath>
#include <map>

#include "core/checks.h"
#include "core/layer_state.h"
#include "cornu/framework/assertions.h"
#include "cornu/framework/internal/key_index.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/preprocessing.h"
#include "preprocessing/lookup_table.h"
#include "serialization/builtin_layers.h"
#include "strings/hashes.h"

namespace cornu {

CORNU_FIELDS(IntegerLookupOptions, max_tokens, num_oov_indices, mask_token, oov_token, vocabulary,
             idf_weights, invert, output_mode, pad_to_max_tokens, oov_method, salt)

/// The tables of an `IntegerLookup`. `adapt` replaces them, with the new vocabulary in `options`.
struct detail::Vocabulary : Adaptable, TokenTable<IntegerLookupOptions> {
  explicit Vocabulary(IntegerLookupOptions given)
      : TokenTable(std::move(given), -1), index({own_tokens().begin(), own_tokens().end()}) {
    if (options.invert && options.output_mode != "int") {
      throw ValueError("`invert` needs the output_mode \"int\"");
    }
    require_one_of("oov_method", options.oov_method, {"floormod", "farmhash"});
    check_salt(options.salt);
    if (!options.salt.empty() && options.oov_method == "floormod") {
      throw ValueError("a `salt` needs the oov_method \"farmhash\"");
    }
  }

  KeyIndex index;  // Of the tokens from `first_token()` on.
};

namespace {

Ref<Layer> read_lookup(ConfigReader& config, const LayerOptions& common) {
  config.ignore({"sparse", "has_input_vocabulary"});
  config.expect("vocabulary_dtype", "int64");
  const Config size = config.take("vocabulary_size");
  const Ref<IntegerLookup> layer =
      detail::read_layer<IntegerLookup>(config, common).as<IntegerLookup>();
  detail::check_vocabulary_size(size, layer->vocabulary_size());
  return layer;
}

}  // namespace

IntegerLookup::IntegerLookup(const Options& options, const LayerOptions& common)
    : LayerWith(options, common, {.autocast = false}),
      vocabulary_(std::make_shared<detail::Vocabulary>(options)) {}

void IntegerLookup::adapt(const Tensor& data) {
  struct Uses {
    std::int64_t count = 0;
    std::int64_t samples = 0;
    std::int64_t last_sample = -1;
  };
  const std::vector<std::int64_t> values = data.to_vector<std::int64_t>();
  const std::int64_t samples = data.rank() == 0 ? 1 : data.dim(0);
  std::map<std::int64_t, Uses> uses;
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    if (values[i] == options().mask_token || values[i] == options().oov_token) continue;
    Uses& use = uses[values[i]];
    const std::int64_t sample = i / (std::ssize(values) / samples);
    ++use.count;
    use.samples += std::exchange(use.last_sample, sample) != sample;
  }
  std::vector<std::pair<std::int64_t, std::int64_t>> ranking;
  for (const auto& [token, use] : uses) ranking.emplace_back(use.count, token);
  std::ranges::sort(ranking, std::greater());
  const std::int64_t room = options().max_tokens.value_or(INT64_MAX) - vocabulary_->first_token();
  ranking.resize(std::min<std::int64_t>(std::ssize(ranking), room));

  Options adapted = options();
  adapted.vocabulary.clear();
  adapted.idf_weights.clear();
  for (const auto& [count, token] : ranking) {
    adapted.vocabulary.push_back(token);
    if (vocabulary_->is_tf_idf()) {
      adapted.idf_weights.push_back(std::log1p(samples / (1.0 + uses[token].samples)));
    }
  }
  std::exchange(vocabulary_, std::make_shared<detail::Vocabulary>(adapted))->is_current.set(false);
}

std::vector<std::int64_t> IntegerLookup::get_vocabulary() const { return vocabulary_->tokens; }

std::int64_t IntegerLookup::vocabulary_size() const { return std::ssize(vocabulary_->tokens); }

Config IntegerLookup::get_config() const {
  Config config = Layer::get_config().update(options_config(vocabulary_->options));
  vocabulary_->describe_in(config);
  config.set("salt", detail::salt_config(options().salt));
  // Only recent releases of Keras know these two.
  if (options().salt.empty()) config.erase("salt");
  if (options().oov_method == "floormod") config.erase("oov_method");
  return config;
}

Ref<Layer> IntegerLookup::clone_structure(detail::Cloner& /*cloner*/) const {
  return make<IntegerLookup>(vocabulary_->options, detail::LayerState::of(*this).clone_options());
}

Tensor IntegerLookup::call(const Tensor& input) {
  const detail::Vocabulary& table = *vocabulary_;
  table.is_current.get();
  const Tensor x = cast(input, DType::int64);
  const std::int64_t size = vocabulary_size();
  if (options().invert) {
    std::vector<std::int64_t> tokens = table.tokens;
    tokens.push_back(options().oov_token.value_or(-1));
    return gather(Tensor::copy_of(tokens, {size + 1}), where(x < 0, size, minimum(x, size)));
  }

  const Tensor position = cast(table.index.find(x), DType::int64);
  const Tensor is_masked = options().mask_token ? equal(x, *options().mask_token) : tensor(false);
  Tensor ids = position + table.first_token();
  if (const std::int64_t bins = options().num_oov_indices; bins > 0) {
    const Tensor bin = options().oov_method == "floormod"
                           ? mod(x, bins)
                           : detail::hash_bins(x, bins, options().salt);
    ids = where(position < 0, bin + table.first_oov(), ids);
  } else {
    assert_all(logical_or(position >= 0, is_masked),
               "a token is not in the vocabulary. To accept such tokens, set `num_oov_indices`.");
  }
  return table.encode(where(is_masked, -1, ids), compute_dtype());
}

void detail::add_lookup_layers(BuiltinLayers& layers) {
  layers.add<IntegerLookup>("IntegerLookup", read_lookup);
}

}  // namespace cornu
