#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cornu/layers/network.h"

// Layers that turn strings into ids, and those that hash. Tensors hold no strings, so an `Encoder`
// asks these layers for the ids of each string, and a `string_input` carries those to them.

namespace cornu {

/// A symbolic tensor for strings, of which a sample has `shape`. Only the layers of this header
/// take it, and an `Encoder` makes its values. They are uint32, with two more axes of unknown size.
Tensor string_input(const Shape& shape = {1}, std::string name = {});

namespace detail {

struct StringTable;

/// The half of a layer that runs in the encoder.
class StringReader {
 public:
  /// How many ids a string gives.
  enum class Count : std::uint8_t {
    fixed,    ///< Always as many.
    pooled,   ///< Any number, and padding changes nothing.
    longest,  ///< Any number, and the layer's output is as long as a batch's longest.
  };

  virtual ~StringReader() = default;

  /// The ids of `text`. -1 stands for nothing.
  virtual std::vector<std::int32_t> read(std::string_view text) const = 0;
  /// How many those are.
  virtual Count count() const { return Count::fixed; }
  /// Marks its ids among those for other layers. Layers that read alike share it.
  std::int32_t tag() const { return tag_; }

 protected:
  /// `options` are all that `read` depends on.
  explicit StringReader(const Config& options);

  /// Its ids among `strings`, as int64 along one last axis and padded with -1.
  Tensor ids_in(const Tensor& strings) const;

 private:
  std::int32_t tag_;
};

}  // namespace detail

/// Options of `StringLookup`.
struct StringLookupOptions {
  std::optional<std::int64_t> max_tokens = {};  ///< The most ids, the special ones included.
  std::int64_t num_oov_indices = 1;  ///< Ids shared by unknown tokens; with 0 one is an error.
  std::optional<std::string> mask_token = {};  ///< Gets id 0, or in a vector encodes as nothing.
  std::optional<std::string> oov_token = "[UNK]";  ///< Stands for unknown tokens in a vocabulary.
  std::vector<std::string> vocabulary = {};        ///< The tokens.
  std::vector<double> idf_weights = {};            ///< For "tf_idf", one for each token.
  std::string output_mode = "int";  ///< The id, a mode of `CategoryEncoding`, or "tf_idf".
  bool pad_to_max_tokens = false;   ///< Whether vectors have `max_tokens` entries.
  Ints salt = {};                   ///< As in `Hashing`, for unknown tokens.
};

/// Maps strings to consecutive ids: the mask's, those for unknown tokens, then the vocabulary's.
class StringLookup : public LayerWith<StringLookupOptions>, public detail::StringReader {
 public:
  /// Takes its own options and those that all layers share.
  explicit StringLookup(const Options& options, const LayerOptions& common = {});

  /// The token of each id.
  const std::vector<std::string>& get_vocabulary() const;
  /// Keras's config.
  Config get_config() const override;

 private:
  std::vector<std::int32_t> read(std::string_view text) const override;
  Tensor call(const Tensor& strings) override;

  std::shared_ptr<const detail::StringTable> table_;
};

/// Options of `TextVectorization`.
struct TextVectorizationOptions {
  std::optional<std::int64_t> max_tokens = {};  ///< The most ids, the special ones included.
  /// Or "lower", "strip_punctuation" or nothing. All of them change only ASCII characters.
  std::optional<std::string> standardize = "lower_and_strip_punctuation";
  std::optional<std::string> split = "whitespace";  ///< Or "character", or nothing.
  Ints ngrams = {};                 ///< The widths of n-grams: {1, 2} is Keras's `ngrams=2`.
  std::string output_mode = "int";  ///< Or "multi_hot", "count" or "tf_idf".
  /// For "int", the length that texts are cut or padded to; by default a batch's longest.
  std::optional<std::int64_t> output_sequence_length = {};
  bool pad_to_max_tokens = false;            ///< Whether vectors have `max_tokens` entries.
  std::vector<std::string> vocabulary = {};  ///< The tokens.
  std::vector<double> idf_weights = {};      ///< For "tf_idf", one for each token.
};

/// Splits texts into tokens, and gives their ids, with 0 for padding and 1 for unknown ones, or a
/// vector for each text.
class TextVectorization : public LayerWith<TextVectorizationOptions>, public detail::StringReader {
 public:
  /// Takes its own options and those that all layers share.
  explicit TextVectorization(const Options& options, const LayerOptions& common = {});

  /// The token of each id.
  const std::vector<std::string>& get_vocabulary() const;
  /// Keras's config.
  Config get_config() const override;

 private:
  std::vector<std::int32_t> read(std::string_view text) const override;
  Count count() const override;
  Tensor call(const Tensor& strings) override;

  std::shared_ptr<const detail::StringTable> table_;
};

/// Options of `Hashing`.
struct HashingOptions {
  std::int64_t num_bins = 0;        ///< Required.
  Config mask_value = {};           ///< A number or a string, which has bin 0 to itself.
  Ints salt = {};                   ///< One or two numbers, for SipHash in place of FarmHash.
  std::string output_mode = "int";  ///< The bin's number, or a mode of `CategoryEncoding`.
};

/// Sorts strings or whole numbers into bins, by TensorFlow's hashes.
class Hashing : public LayerWith<HashingOptions>, public detail::StringReader {
 public:
  /// Takes its own options and those that all layers share.
  explicit Hashing(const Options& options, const LayerOptions& common = {});

  /// Keras's config.
  Config get_config() const override;

 private:
  std::vector<std::int32_t> read(std::string_view text) const override;
  Tensor call(const Tensor& input) override;
};

/// Options of `HashedCrossing`.
struct HashedCrossingOptions {
  std::int64_t num_bins = 0;        ///< Required.
  std::string output_mode = "int";  ///< The bin's number, or "one_hot".
};

/// Sorts the combinations of several inputs into bins. Each has one string or integer a sample.
class HashedCrossing : public LayerWith<HashedCrossingOptions>, public detail::StringReader {
 public:
  /// Takes its own options and those that all layers share.
  explicit HashedCrossing(const Options& options, const LayerOptions& common = {});

 private:
  std::vector<std::int32_t> read(std::string_view text) const override;
  Tree call(const Tree& inputs) override;
};

}  // namespace cornu
