#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "cornu/layers/layer.h"

// Layers that rearrange, repeat, crop or pad each sample.

namespace cornu {

/// Options of `Reshape`.
struct ReshapeOptions {
  Ints target_shape = {};  ///< Without the batch. One size may be -1: whatever is left.
};

/// Gives each sample another shape.
class Reshape : public LayerWith<ReshapeOptions> {
 public:
  /// Takes its own options and those that all layers share.
  explicit Reshape(const Options& options, const LayerOptions& common = {});

  /// Its options, with a list even for no axes.
  Config get_config() const override;

 private:
  Tree compute_output_spec(const Tree& inputs) override;
  Tensor call(const Tensor& input) override;
  Shape shape_for(const Shape& input) const;
};

/// Options of `Permute`.
struct PermuteOptions {
  Ints dims = {};  ///< The new order of the axes after the batch, which count from 1.
};

/// Reorders the axes of each sample.
class Permute : public LayerWith<PermuteOptions> {
 public:
  /// Takes its own options and those that all layers share.
  explicit Permute(const Options& options, const LayerOptions& common = {});

 private:
  Tensor call(const Tensor& input) override;
};

/// Options of `RepeatVector`.
struct RepeatVectorOptions {
  int n = 0;  ///< Required: how many times.
};

/// Turns (batch, features) into (batch, n, features).
class RepeatVector : public LayerWith<RepeatVectorOptions> {
 public:
  /// Takes its own options and those that all layers share.
  explicit RepeatVector(const Options& options, const LayerOptions& common = {});

 private:
  Tensor call(const Tensor& input) override;
};

/// How much to pad or crop the spatial axes: `1` at all, `{1, 2}` at both ends of
/// each axis, or `{{0, 1}, {2, 1}}` before and after each. With one axis, `{1, 2}` is before and
/// after.
struct Margins {
  /// The layer's default.
  Margins() = default;
  /// The same at all ends.
  Margins(int all) : entries(1, all) {}
  /// One entry for each axis.
  Margins(std::initializer_list<Ints> each) : entries(each) {}

  std::vector<Ints> entries;  ///< As written.
};

/// Options of the cropping layers.
struct CroppingOptions {
  Margins cropping = {};                      ///< By default 1, but 0 for `Cropping2D`.
  std::string data_format = "channels_last";  ///< Or, from 2 spatial axes, "channels_first".
};

/// Drops the ends of the spatial axes.
class Cropping : public LayerWith<CroppingOptions> {
 public:
  /// Its options, with both ends of each axis.
  Config get_config() const override;

 protected:
  /// For inputs with `rank` spatial axes.
  Cropping(int rank, const Options& options, const LayerOptions& common);

 private:
  Tensor call(const Tensor& input) override;

  std::vector<Ints> margins_;
};

using Cropping1D = WithRank<Cropping, 1>;  ///< For sequences.
using Cropping2D = WithRank<Cropping, 2>;  ///< For images.
using Cropping3D = WithRank<Cropping, 3>;  ///< For volumes.

/// Options of the padding layers.
struct ZeroPaddingOptions {
  Margins padding = 1;                        ///< How many zeros to add.
  std::string data_format = "channels_last";  ///< Or "channels_first".
};

/// Adds zeros at the ends of the spatial axes.
class ZeroPadding : public LayerWith<ZeroPaddingOptions> {
 public:
  /// Its options, with both ends of each axis.
  Config get_config() const override;

 protected:
  /// For inputs with `rank` spatial axes.
  ZeroPadding(int rank, const Options& options, const LayerOptions& common);

 private:
  Tensor call(const Tensor& input) override;

  std::vector<Ints> margins_;
};

using ZeroPadding1D = WithRank<ZeroPadding, 1>;  ///< For sequences.
using ZeroPadding2D = WithRank<ZeroPadding, 2>;  ///< For images.
using ZeroPadding3D = WithRank<ZeroPadding, 3>;  ///< For volumes.

/// Options of the up-sampling layers.
struct UpSamplingOptions {
  Ints size = 2;                              ///< The factor, for all spatial axes or for each.
  std::string data_format = "channels_last";  ///< Or, from 2 spatial axes, "channels_first".
  /// For images, any that `image::resize` takes. Or "asymmetric_bilinear", which aligns the first
  /// pixels of the input and output in place of their edges.
  std::string interpolation = "nearest";
};

/// Enlarges the spatial axes by whole factors.
class UpSampling : public LayerWith<UpSamplingOptions> {
 public:
  /// The options that Keras's class of this rank has.
  Config get_config() const override;

 protected:
  /// For inputs with `rank` spatial axes.
  UpSampling(int rank, const Options& options, const LayerOptions& common);

 private:
  Tensor call(const Tensor& input) override;

  Ints factors_;
};

using UpSampling1D = WithRank<UpSampling, 1>;  ///< For sequences.
using UpSampling2D = WithRank<UpSampling, 2>;  ///< For images.
using UpSampling3D = WithRank<UpSampling, 3>;  ///< For volumes.

}  // namespace cornu
