#pragma once

#include "cornu/layers/augmentation.h"

// Layers that flatten the histogram of each channel. They take a batch or one image.

namespace cornu {

/// Options of `Equalization`.
struct EqualizationOptions {
  Interval value_range = {0, 255};            ///< The darkest and the brightest value.
  int bins = 256;                             ///< Of the histogram.
  std::string data_format = "channels_last";  ///< Or "channels_first".
};

/// Spreads the values of each channel evenly over the range. As in Keras, it acts only in training,
/// and one histogram serves the whole batch.
class Equalization : public LayerWith<EqualizationOptions> {
 public:
  /// Checks the options.
  explicit Equalization(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tensor call(const Tensor& input) override;
};

/// Options of `ContrastLimitedAdaptiveHistogramEqualization`.
struct ClaheOptions {
  Interval value_range = {0, 255};  ///< The darkest and the brightest value.
  double clip_limit = 4;    ///< The largest count of a bin, over the mean count; 0 for no limit.
  Ints tile_grid_size = 8;  ///< The rows and the columns of tiles.
  std::string data_format = "channels_last";  ///< Or "channels_first".
};

/// CLAHE: equalizes each tile of each image by its own histogram, and interpolates between the
/// tiles. It acts outside training too, and keeps the input's dtype.
class ContrastLimitedAdaptiveHistogramEqualization : public LayerWith<ClaheOptions> {
 public:
  /// Checks the options.
  explicit ContrastLimitedAdaptiveHistogramEqualization(const Options& options = {},
                                                        const LayerOptions& common = {});

 private:
  Tensor call(const Tensor& input) override;
};

}  // namespace cornu
