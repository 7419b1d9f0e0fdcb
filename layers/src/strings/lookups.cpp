#include <ranges>
#include <unordered_map>

#include "cornu/layers/strings.h"
#include "preprocessing/lookup_table.h"
#include "serialization/builtin_layers.h"
#include "strings/hashes.h"
#include "strings/tokens.h"

namespace cornu {

CORNU_FIELDS(StringLookupOptions, max_tokens, num_oov_indices, mask_token, oov_token, vocabulary,
             idf_weights, output_mode, pad_to_max_tokens, salt)
CORNU_FIELDS(TextVectorizationOptions, max_tokens, standardize, split, ngrams, output_mode,
             output_sequence_length, pad_to_max_tokens, vocabulary, idf_weights)

/// Finds the id of a string.
struct detail::StringTable : TokenTable<StringLookupOptions> {
  explicit StringTable(StringLookupOptions given) : TokenTable(std::move(given), "") {
    check_salt(options.salt);
    if (options.vocabulary.empty()) {
      throw ValueError("expected a `vocabulary`. Keras keeps an adapted one only in a .keras ",
                       "file, so save the model as one.");
    }
    for (auto id = static_cast<std::int32_t>(first_token()); id < std::ssize(tokens); ++id) {
      if (!ids.emplace(tokens[id], id).second)
        throw ValueError("the `vocabulary` must hold ", Config(tokens[id]), " only once");
    }
  }

  /// -1 for the mask.
  std::int32_t find(std::string_view token) const {
    if (token == options.mask_token) return -1;
    if (const auto known = ids.find(token); known != ids.end()) return known->second;
    if (options.num_oov_indices == 0) {
      throw ValueError(Config(token), " is not in the vocabulary, and its StringLookup has no ",
                       "`num_oov_indices` for unknown tokens.");
    }
    return static_cast<std::int32_t>(first_oov() +
                                     hash_bin(token, options.num_oov_indices, options.salt));
  }

  std::unordered_map<std::string_view, std::int32_t> ids;
};

namespace {

constexpr std::int64_t kWidestNgram = 64;
constexpr std::int64_t kLongestSequence = 1 << 20;

/// What a lookup's ids depend on, in a form that saving does not change.
template <typename Options>
Config id_options(Options options, const StringLookupOptions& lookup) {
  options.vocabulary = detail::TokenTable(lookup, "").tokens;
  options.idf_weights.clear();
  return options_config(std::move(options)).set("salt", detail::salt_config(lookup.salt));
}

StringLookupOptions lookup_of(const TextVectorizationOptions& options) {
  return {.max_tokens = options.max_tokens,
          .mask_token = "",
          .vocabulary = options.vocabulary,
          .idf_weights = options.idf_weights,
          .output_mode = options.output_mode,
          .pad_to_max_tokens = options.pad_to_max_tokens};
}

void check_text_options(const TextVectorizationOptions& options) {
  detail::require_one_of("standardize", options.standardize.value_or("lower"),
                         {"lower_and_strip_punctuation", "lower", "strip_punctuation"});
  detail::require_one_of("split", options.split.value_or("character"), {"whitespace", "character"});
  const auto is_odd = [](std::int64_t width) { return width < 1 || width > kWidestNgram; };
  if (std::ssize(options.ngrams) > kWidestNgram || std::ranges::any_of(options.ngrams, is_odd))
    throw ValueError("expected `ngrams` from 1 to ", kWidestNgram);
  if (options.split ? options.output_mode == "one_hot" : !options.ngrams.empty())
    throw UnsupportedError("`ngrams` need a `split`, and the output_mode \"one_hot\" needs none");
  if (const auto length = options.output_sequence_length;
      length && (options.output_mode != "int" || *length < 1 || *length > kLongestSequence)) {
    throw ValueError("expected an `output_sequence_length` only for \"int\", and from 1 to ",
                     kLongestSequence);
  }
}

/// `ids` cut or padded to `length` along their last axis.
Tensor with_length(const Tensor& ids, std::int64_t length) {
  if (ids.dim(-1) >= length) return split_at(ids, {length}, -1)[0];
  PadWidths widths(ids.rank());
  widths.back().second = length - ids.dim(-1);
  return pad(ids, widths, "constant", -1);
}

/// Takes what the configs of both layers have, beside their options.
template <typename T>
Ref<Layer> make_lookup(ConfigReader& config, const typename T::Options& given,
                       const LayerOptions& common) {
  config.ignore({"sparse", "has_input_vocabulary", "encoding", "dtype"});
  const Config size = config.take("vocabulary_size");
  if (config.unread().get("vocabulary").is_string()) {
    throw UnsupportedError("its `vocabulary` is the path of a file. In Keras, make the layer ",
                           "again with vocabulary=layer.get_vocabulary().");
  }
  const Ref<T> layer = make<T>(config.options(given), common);
  detail::check_vocabulary_size(size, std::ssize(layer->get_vocabulary()));
  return layer;
}

Ref<Layer> read_string_lookup(ConfigReader& config, const LayerOptions& common) {
  if (config.take<bool>("invert")) {
    throw UnsupportedError("with `invert` it gives strings, which no tensor holds. In Keras, save ",
                           "the model up to the ids, whose names its get_vocabulary() lists.");
  }
  config.ignore({"oov_method", "vocabulary_dtype"});  // Strings are always hashed.
  return make_lookup<StringLookup>(config, {}, common);
}

Ref<Layer> read_text_vectorization(ConfigReader& config, const LayerOptions& common) {
  config.expect("ragged", false);
  for (const char* key : {"standardize", "split"}) {
    if (!config.unread().get(key).is_dict()) continue;
    throw UnsupportedError("its `", key, "` is Python code, which cornu never runs. In Keras, ",
                           "choose a built-in one, and apply the rest to the texts beforehand.");
  }
  TextVectorizationOptions given;
  const Config ngrams = config.take("ngrams");
  if (ngrams.is_list()) from_config(ngrams, given.ngrams);
  const std::int64_t widest = ngrams.is_list() || ngrams.is_null() ? 0 : ngrams.integer();
  for (std::int64_t width = 1; width <= std::min(widest, kWidestNgram + 1); ++width)
    given.ngrams.push_back(width);
  return make_lookup<TextVectorization>(config, given, common);
}

}  // namespace

StringLookup::StringLookup(const Options& options, const LayerOptions& common)
    : LayerWith(options, common, {.autocast = false}),
      StringReader(id_options(options, options)),
      table_(std::make_shared<detail::StringTable>(options)) {}

const std::vector<std::string>& StringLookup::get_vocabulary() const { return table_->tokens; }

Config StringLookup::get_config() const {
  Config config = Layer::get_config().set("salt", detail::salt_config(options().salt));
  if (options().salt.empty()) config.erase("salt");  // Only recent releases of Keras know it.
  table_->describe_in(config);
  return config;
}

std::vector<std::int32_t> StringLookup::read(std::string_view text) const {
  return {table_->find(text)};
}

Tensor StringLookup::call(const Tensor& strings) {
  return table_->encode(squeeze(with_length(ids_in(strings), 1), -1), compute_dtype());
}

TextVectorization::TextVectorization(const Options& options, const LayerOptions& common)
    : LayerWith(options, common, {.autocast = false}),
      StringReader(id_options(options, lookup_of(options))),
      table_(std::make_shared<detail::StringTable>(lookup_of(options))) {
  check_text_options(options);
}

const std::vector<std::string>& TextVectorization::get_vocabulary() const { return table_->tokens; }

Config TextVectorization::get_config() const {
  Config config = Layer::get_config();
  // In Keras a number stands for all widths up to it.
  const std::vector<std::int64_t> widths(options().ngrams.begin(), options().ngrams.end());
  const bool counts_up =
      std::ranges::equal(widths, std::views::iota(1, 1 + static_cast<int>(widths.size())));
  config.set("ngrams", widths.empty() ? Config()
                       : counts_up    ? Config(widths.size())
                                      : to_config(widths));
  table_->describe_in(config);
  return config;
}

std::vector<std::int32_t> TextVectorization::read(std::string_view text) const {
  std::vector<std::int32_t> ids;
  for (const std::string& token : detail::tokens_of(text, options()))
    ids.push_back(table_->find(token));
  if (options().split && options().output_sequence_length)
    ids.resize(*options().output_sequence_length, -1);
  return ids;
}

TextVectorization::Count TextVectorization::count() const {
  if (!options().split || options().output_sequence_length) return Count::fixed;
  return options().output_mode == "int" ? Count::longest : Count::pooled;
}

Tensor TextVectorization::call(const Tensor& strings) {
  Tensor ids = ids_in(strings);
  if (!options().split) {
    ids = squeeze(with_length(ids, 1), -1);
  } else if (ids.rank() == 3 && ids.dim(1) == 1) {
    ids = squeeze(ids, 1);
  } else if (ids.rank() != 2) {
    throw ShapeError("expected one text for each sample, in the shape (batch) or (batch, 1)");
  }
  if (const auto length = options().output_sequence_length) ids = with_length(ids, *length);
  return table_->encode(ids, compute_dtype());
}

void detail::add_string_layers(BuiltinLayers& layers) {
  layers.add<StringLookup>("StringLookup", read_string_lookup);
  layers.add<TextVectorization>("TextVectorization", read_text_vectorization);
}

}  // namespace cornu
