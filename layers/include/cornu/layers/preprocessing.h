#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cornu/framework/numbers.h"
#include "cornu/layers/layer.h"

// Layers that turn raw features into a network's inputs. Training does not change them; some learn
// from data beforehand, through `adapt`.

namespace cornu {

/// Options of `Normalization`.
struct NormalizationOptions {
  Ints axis = -1;  ///< The axes whose positions have statistics of their own; may be none.
  std::optional<Numbers> mean = {};      ///< Fixed statistics, in place of `adapt`.
  std::optional<Numbers> variance = {};  ///< Given together with `mean`.
  bool invert = false;                   ///< Whether it undoes the normalization.
};

/// Gives each feature the mean 0 and the variance 1, by given or adapted statistics.
class Normalization : public LayerWith<NormalizationOptions> {
 public:
  /// Takes its own options and those that all layers share.
  explicit Normalization(const Options& options = {}, const LayerOptions& common = {});

  /// Takes the statistics of `data`, and builds the layer if need be.
  void adapt(const Tensor& data);

 private:
  void build(const Shape& input) override;
  Tensor call(const Tensor& input) override;

  Ints kept_axes_;
  Variable mean_;
  Variable variance_;
};

/// Options of `CategoryEncoding`.
struct CategoryEncodingOptions {
  std::int64_t num_tokens = 0;  ///< Required. Ids outside [0, num_tokens) encode as nothing.
  /// "one_hot" for each id, or for each sample "multi_hot" or "count".
  std::string output_mode = "multi_hot";
};

/// Turns integer ids into vectors. For "count", the argument "count_weights" weights each id.
class CategoryEncoding : public LayerWith<CategoryEncodingOptions> {
 public:
  /// Takes its own options and those that all layers share.
  explicit CategoryEncoding(const Options& options, const LayerOptions& common = {});

 private:
  Tensor call(const Tensor& input) override;
};

namespace detail {
struct Boundaries;
struct Vocabulary;
}  // namespace detail

/// Options of `Discretization`.
struct DiscretizationOptions {
  std::optional<std::vector<double>> bin_boundaries = {};  ///< Ascending; each starts a bin.
  std::optional<int> num_bins = {};  ///< Or how many equally full bins `adapt` finds.
  double epsilon = 0.01;             ///< The error that `adapt` may make in a quantile.
  std::string output_mode = "int";   ///< The bin's number, or a mode of `CategoryEncoding`.
};

/// Sorts numbers into bins.
class Discretization : public LayerWith<DiscretizationOptions> {
 public:
  /// Takes its own options and those that all layers share.
  explicit Discretization(const Options& options, const LayerOptions& common = {});

  /// Puts the boundaries at the quantiles of `data`.
  void adapt(const Tensor& data);

  /// Its options, with the adapted boundaries.
  Config get_config() const override;

 private:
  Tensor call(const Tensor& input) override;
  Ref<Layer> clone_structure(detail::Cloner& cloner) const override;

  std::shared_ptr<const detail::Boundaries> boundaries_;
};

/// Options of `IntegerLookup`.
struct IntegerLookupOptions {
  std::optional<std::int64_t> max_tokens = {};  ///< The most ids, the special ones included.
  std::int64_t num_oov_indices = 1;  ///< Ids shared by unknown tokens; with 0 one is an error.
  std::optional<std::int64_t> mask_token = {};  ///< Gets id 0, or in a vector encodes as nothing.
  std::optional<std::int64_t> oov_token = -1;   ///< What `invert` gives for an unknown id.
  std::vector<std::int64_t> vocabulary = {};    ///< The tokens, in place of `adapt`.
  std::vector<double> idf_weights = {};         ///< For "tf_idf", one for each token.
  bool invert = false;                          ///< Whether it maps ids to tokens.
  std::string output_mode = "int";      ///< The id, a mode of `CategoryEncoding`, or "tf_idf".
  bool pad_to_max_tokens = false;       ///< Whether vectors have `max_tokens` entries.
  std::string oov_method = "floormod";  ///< Or "farmhash": how unknown tokens share their ids.
  Ints salt = {};                       ///< For "farmhash", as in `Hashing`.
};

/// Maps arbitrary integers to consecutive ids: the mask's, those for unknown tokens, then the
/// vocabulary's.
class IntegerLookup : public LayerWith<IntegerLookupOptions> {
 public:
  /// Takes its own options and those that all layers share.
  explicit IntegerLookup(const Options& options = {}, const LayerOptions& common = {});

  /// Takes the tokens of `data` as its vocabulary, the most frequent first.
  void adapt(const Tensor& data);

  /// The token of each id.
  std::vector<std::int64_t> get_vocabulary() const;
  /// The number of ids.
  std::int64_t vocabulary_size() const;

  /// Its options, with the adapted vocabulary.
  Config get_config() const override;

 private:
  Tensor call(const Tensor& input) override;
  Ref<Layer> clone_structure(detail::Cloner& cloner) const override;

  std::shared_ptr<const detail::Vocabulary> vocabulary_;
};

/// Options of `Resizing`.
struct ResizingOptions {
  int height = 0;                             ///< Required.
  int width = 0;                              ///< Required.
  std::string interpolation = "bilinear";     ///< Any that `image::resize` takes.
  bool crop_to_aspect_ratio = false;          ///< Whether to crop rather than distort.
  bool pad_to_aspect_ratio = false;           ///< Whether to add a border rather than distort.
  std::string fill_mode = "constant";         ///< The only kind of border.
  double fill_value = 0;                      ///< The border's value.
  bool antialias = false;                     ///< Whether shrinking widens the filter to match.
  std::string data_format = "channels_last";  ///< Or "channels_first".
};

/// Resizes a batch of images, or one image.
class Resizing : public LayerWith<ResizingOptions> {
 public:
  /// Takes its own options and those that all layers share.
  explicit Resizing(const Options& options, const LayerOptions& common = {});

 private:
  Tensor call(const Tensor& input) override;
};

/// Options of `CenterCrop`.
struct CenterCropOptions {
  int height = 0;                             ///< Required.
  int width = 0;                              ///< Required.
  std::string data_format = "channels_last";  ///< Or "channels_first".
};

/// Takes the middle of each image. Of a smaller image, it enlarges the largest part that fits.
class CenterCrop : public LayerWith<CenterCropOptions> {
 public:
  /// Takes its own options and those that all layers share.
  explicit CenterCrop(const Options& options, const LayerOptions& common = {});

 private:
  Tensor call(const Tensor& input) override;
};

/// Options of `Pipeline`.
struct PipelineOptions {
  std::vector<Ref<Layer>> layers = {};  ///< At least one. Each reads the output of the one before.
};

/// Several layers as one. Unlike a `Sequential` it is no network, and declares no input.
class Pipeline : public Layer {
 public:
  using Options = PipelineOptions;  ///< The first argument of `make` and `add`.

  /// Throws `ValueError` if there is no layer.
  explicit Pipeline(const Options& options, const LayerOptions& common = {});

  /// The options that it was made with.
  const Options& options() const { return options_; }
  /// Keras's config, which has only the name and the layers.
  Config get_config() const override;

 private:
  Tree call(const Tree& inputs) override;

  Options options_;
};

}  // namespace cornu
