#pragma once

#include "cornu/layers/layer.h"

// Layers that disturb their input in training, and pass it on unchanged otherwise.

namespace cornu {

/// Options of `Dropout` and `AlphaDropout`.
struct DropoutOptions {
  double rate = 0;  ///< The share of elements to drop, from 0 to 1.
  /// The shape of the dropout mask, which broadcasts to the input. An unknown size is the input's.
  std::optional<Shape> noise_shape = {};
  std::optional<std::int64_t> seed = {};  ///< Fixes the sequence of draws.
};

/// Zeroes elements at random, and scales up the others to keep the mean.
class Dropout : public LayerWith<DropoutOptions> {
 public:
  /// Throws `ValueError` if the rate is outside [0, 1].
  explicit Dropout(const Options& options, const LayerOptions& common = {});

 private:
  Tensor call(const Tensor& input) override;

  SeedGenerator seeds_;
};

/// The dropout for `selu`: keeps the mean at 0 and the variance at 1.
class AlphaDropout : public LayerWith<DropoutOptions> {
 public:
  /// Throws `ValueError` if the rate is outside [0, 1].
  explicit AlphaDropout(const Options& options, const LayerOptions& common = {});

 private:
  Tensor call(const Tensor& input) override;

  SeedGenerator seeds_;
};

/// Options of the spatial dropouts.
struct SpatialDropoutOptions {
  double rate = 0;                            ///< The share of channels to drop, from 0 to 1.
  std::string data_format = "channels_last";  ///< Or, from 2 spatial axes, "channels_first".
  std::optional<std::int64_t> seed = {};      ///< Fixes the sequence of draws.
};

/// Drops whole channels of each sample.
class SpatialDropout : public LayerWith<SpatialDropoutOptions> {
 public:
  Config get_config() const override;

 protected:
  /// For inputs with `rank` spatial axes.
  SpatialDropout(int rank, const Options& options, const LayerOptions& common);

 private:
  Tensor call(const Tensor& input) override;

  int rank_;
  SeedGenerator seeds_;
};

using SpatialDropout1D = WithRank<SpatialDropout, 1>;  ///< For sequences.
using SpatialDropout2D = WithRank<SpatialDropout, 2>;  ///< For images.
using SpatialDropout3D = WithRank<SpatialDropout, 3>;  ///< For volumes.

/// Options of `GaussianDropout`.
struct GaussianDropoutOptions {
  double rate = 0;                        ///< The rate of a `Dropout` with the same variance.
  std::optional<std::int64_t> seed = {};  ///< Fixes the sequence of draws.
};

/// Multiplies by normal noise with the mean 1 and the variance rate / (1 - rate).
class GaussianDropout : public LayerWith<GaussianDropoutOptions> {
 public:
  /// Throws `ValueError` if the rate is outside [0, 1].
  explicit GaussianDropout(const Options& options, const LayerOptions& common = {});

 private:
  Tensor call(const Tensor& input) override;

  SeedGenerator seeds_;
};

/// Options of `GaussianNoise`.
struct GaussianNoiseOptions {
  double stddev = 0;                      ///< The noise's standard deviation.
  std::optional<std::int64_t> seed = {};  ///< Fixes the sequence of draws.
};

/// Adds normal noise with the mean 0.
class GaussianNoise : public LayerWith<GaussianNoiseOptions> {
 public:
  /// Throws `ValueError` if `stddev` is negative.
  explicit GaussianNoise(const Options& options, const LayerOptions& common = {});

 private:
  Tensor call(const Tensor& input) override;

  SeedGenerator seeds_;
};

}  // namespace cornu
