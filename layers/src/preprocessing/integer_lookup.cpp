#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "core/checks.h"
#include "core/layer_state.h"
#include "cornu/framework/assertions.h"
#include "cornu/framework/internal/key_index.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/preprocessing.h"
#include "preprocessing/encoding.h"
#include "serialization/builtin_layers.h"

namespace cornu {

CORNU_FIELDS(IntegerLookupOptions, max_tokens, num_oov_indices, mask_token, oov_token, vocabulary,
             idf_weights, invert, output_mode, pad_to_max_tokens)

/// The tables of an `IntegerLookup`. `adapt` replaces them, with the new vocabulary in `options`.
struct detail::Vocabulary : Adaptable {
  explicit Vocabulary(IntegerLookupOptions given);

  std::int64_t first_oov() const { return options.mask_token && options.output_mode == "int"; }
  std::int64_t first_token() const { return first_oov() + options.num_oov_indices; }
  bool is_tf_idf() const { return options.output_mode == "tf_idf"; }
  std::int64_t depth() const {
    return options.pad_to_max_tokens ? *options.max_tokens : std::ssize(tokens);
  }

  IntegerLookupOptions options;
  std::vector<std::int64_t> tokens;  // By id.
  std::vector<double> idf_weights;   // By id.
  KeyIndex index;                    // Of the tokens from `first_token()` on.
};

namespace {

void check_lookup_options(const IntegerLookupOptions& options) {
  detail::require_one_of("output_mode", options.output_mode,
                         {"int", "one_hot", "multi_hot", "count", "tf_idf"});
  constexpr std::int64_t kMostIds = 1 << 26;
  if (options.num_oov_indices < 0 || options.num_oov_indices > kMostIds ||
      options.max_tokens.value_or(2) < 2) {
    throw ValueError("expected `num_oov_indices` from 0 to ", kMostIds,
                     " and `max_tokens` above 1");
  }
  if (options.pad_to_max_tokens && !options.max_tokens) {
    throw ValueError("`pad_to_max_tokens` needs `max_tokens`");
  }
  if (options.invert && options.output_mode != "int") {
    throw ValueError("`invert` needs the output_mode \"int\"");
  }
}

Ref<Layer> read_lookup(ConfigReader& config, const LayerOptions& common) {
  config.ignore({"sparse", "has_input_vocabulary"});
  config.expect("vocabulary_dtype", "int64");
  config.expect("oov_method", "floormod");
  const Config size = config.take("vocabulary_size");
  const Ref<IntegerLookup> layer =
      detail::read_layer<IntegerLookup>(config, common).as<IntegerLookup>();
  if (!size.is_null() && size != layer->vocabulary_size()) {
    throw UnsupportedError("expected a `vocabulary` of ", size, " ids in the config, found ",
                           layer->vocabulary_size(), ". In Keras, make the layer again with ",
                           "vocabulary=layer.get_vocabulary().");
  }
  return layer;
}

}  // namespace

detail::Vocabulary::Vocabulary(IntegerLookupOptions given) : options(std::move(given)) {
  check_lookup_options(options);
  tokens.assign(first_token(), options.oov_token.value_or(-1));
  if (first_oov() == 1) tokens[0] = *options.mask_token;
  const std::vector<std::int64_t>& listed = options.vocabulary;
  const bool lists_special =
      listed.size() >= tokens.size() && std::equal(tokens.begin(), tokens.end(), listed.begin());
  const std::vector<std::int64_t> own(listed.begin() + (lists_special ? first_token() : 0),
                                      listed.end());
  if (options.mask_token && std::ranges::count(own, *options.mask_token) > 0) {
    throw ValueError("the `vocabulary` holds the `mask_token` ", *options.mask_token);
  }
  index = KeyIndex(own);
  tokens.insert(tokens.end(), own.begin(), own.end());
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
  for (const std::string_view key : {"vocabulary", "idf_weights"}) {
    if (config[key].items().empty()) config.set(key, nullptr);
  }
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
  if (options().num_oov_indices > 0) {
    ids = where(position < 0, mod(x, options().num_oov_indices) + table.first_oov(), ids);
  } else {
    assert_all(logical_or(position >= 0, is_masked),
               "a token is not in the vocabulary. To accept such tokens, set `num_oov_indices`.");
  }
  if (options().output_mode == "int") return where(is_masked, 0, ids);

  if (table.options.vocabulary.empty() && !options().pad_to_max_tokens) {
    throw UsageError("the size of its vectors is not known yet. Call adapt() first.");
  }
  const DType dtype = is_floating(compute_dtype()) ? compute_dtype() : DType::float32;
  Tensor vectors =
      detail::encode_ids(where(is_masked, -1, ids),
                         table.is_tf_idf() ? "count" : options().output_mode, table.depth(), dtype);
  if (!table.is_tf_idf()) return vectors;
  const Tensor weights = Tensor::copy_of(table.idf_weights, {std::ssize(table.idf_weights)});
  return vectors * pad(cast(weights, dtype), {{0, table.depth() - weights.size()}});
}

void detail::add_lookup_layers(BuiltinLayers& layers) {
  layers.add<IntegerLookup>("IntegerLookup", read_lookup);
}

}  // namespace cornu
