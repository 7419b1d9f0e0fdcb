#pragma once

#include "cornu/layers/layer.h"

// Inputs are (batch, spatial axes..., channels). In an option, a single number applies to every
// spatial axis.

namespace cornu {

/// Options of the max and average poolings.
struct PoolingOptions {
  Ints pool_size = 2;                         ///< The size of a window.
  Ints strides = {};                          ///< The step between windows; by default `pool_size`.
  std::string padding = "valid";              ///< Or "same".
  std::string data_format = "channels_last";  ///< Or "channels_first", which is slower.
};

/// The largest element of each window.
class MaxPooling : public LayerWith<PoolingOptions> {
 protected:
  /// For inputs with `rank` spatial axes.
  MaxPooling(int rank, const Options& options, const LayerOptions& common);

 private:
  Tensor call(const Tensor& input) override;
};

using MaxPooling1D = WithRank<MaxPooling, 1>;  ///< For sequences.
using MaxPooling2D = WithRank<MaxPooling, 2>;  ///< For images.
using MaxPooling3D = WithRank<MaxPooling, 3>;  ///< For volumes.

/// The mean of each window, in which padding does not count.
class AveragePooling : public LayerWith<PoolingOptions> {
 protected:
  /// For inputs with `rank` spatial axes.
  AveragePooling(int rank, const Options& options, const LayerOptions& common);

 private:
  Tensor call(const Tensor& input) override;
};

using AveragePooling1D = WithRank<AveragePooling, 1>;  ///< For sequences.
using AveragePooling2D = WithRank<AveragePooling, 2>;  ///< For images.
using AveragePooling3D = WithRank<AveragePooling, 3>;  ///< For volumes.

/// Options of the global poolings.
struct GlobalPoolingOptions {
  std::string data_format = "channels_last";  ///< Or "channels_first".
  bool keepdims = false;                      ///< Whether the spatial axes stay, with size 1.
};

/// The largest element of each channel.
class GlobalMaxPooling : public LayerWith<GlobalPoolingOptions> {
 protected:
  /// For inputs with `rank` spatial axes.
  GlobalMaxPooling(int rank, const Options& options, const LayerOptions& common);

 private:
  Tensor call(const Tensor& input) override;
};

using GlobalMaxPooling1D = WithRank<GlobalMaxPooling, 1>;  ///< For sequences.
using GlobalMaxPooling2D = WithRank<GlobalMaxPooling, 2>;  ///< For images.
using GlobalMaxPooling3D = WithRank<GlobalMaxPooling, 3>;  ///< For volumes.

/// The mean of each channel. The masked steps of a sequence do not count.
class GlobalAveragePooling : public LayerWith<GlobalPoolingOptions> {
 protected:
  /// For inputs with `rank` spatial axes.
  GlobalAveragePooling(int rank, const Options& options, const LayerOptions& common);

 private:
  Tensor call(const Tensor& input) override;
};

using GlobalAveragePooling1D = WithRank<GlobalAveragePooling, 1>;  ///< For sequences.
using GlobalAveragePooling2D = WithRank<GlobalAveragePooling, 2>;  ///< For images.
using GlobalAveragePooling3D = WithRank<GlobalAveragePooling, 3>;  ///< For volumes.

/// Options of the adaptive poolings.
struct AdaptivePoolingOptions {
  Ints output_size = {};                      ///< The number of windows along each axis; required.
  std::string data_format = "channels_last";  ///< Or "channels_first", which is slower.
};

/// The largest element of each of a given number of windows that cover the input.
class AdaptiveMaxPooling : public LayerWith<AdaptivePoolingOptions> {
 protected:
  /// For inputs with `rank` spatial axes.
  AdaptiveMaxPooling(int rank, const Options& options, const LayerOptions& common);

 private:
  Tensor call(const Tensor& input) override;
};

using AdaptiveMaxPooling1D = WithRank<AdaptiveMaxPooling, 1>;  ///< For sequences.
using AdaptiveMaxPooling2D = WithRank<AdaptiveMaxPooling, 2>;  ///< For images.
using AdaptiveMaxPooling3D = WithRank<AdaptiveMaxPooling, 3>;  ///< For volumes.

/// The mean of each of a given number of windows that cover the input.
class AdaptiveAveragePooling : public LayerWith<AdaptivePoolingOptions> {
 protected:
  /// For inputs with `rank` spatial axes.
  AdaptiveAveragePooling(int rank, const Options& options, const LayerOptions& common);

 private:
  Tensor call(const Tensor& input) override;
};

using AdaptiveAveragePooling1D = WithRank<AdaptiveAveragePooling, 1>;  ///< For sequences.
using AdaptiveAveragePooling2D = WithRank<AdaptiveAveragePooling, 2>;  ///< For images.
using AdaptiveAveragePooling3D = WithRank<AdaptiveAveragePooling, 3>;  ///< For volumes.

}  // namespace cornu
