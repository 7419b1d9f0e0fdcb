#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "convolution/winograd/winograd.h"
#include "gemm/microkernels.h"

namespace cornu::kernels {

/// The layout of some `WinogradTiles`. Points lie an odd number of cache lines apart, to avoid set
/// conflicts.
struct WinogradLayout {
  WinogradLayout(std::int64_t rows, std::int64_t channels, std::int64_t lanes)
      : vector_step(rows * lanes),
        point_step(odd_lines(divide_up(channels, lanes) * vector_step)) {}

  std::int64_t floats() const { return kWinogradPoints * point_step; }
  std::int64_t floats_with_spare_point() const { return floats() + point_step; }
  WinogradTiles at(float* data) const { return {data, point_step, vector_step}; }

  std::int64_t vector_step;
  std::int64_t point_step;
};

/// How a pass tiles its images: it reads the source in 6x6 tiles, and writes the target in 4x4
/// ones.
class WinogradGeometry {
 public:
  /// Transposed, the windows slide over the output's gradient, with the kernel flipped.
  WinogradGeometry(const ConvolutionShape& shape, bool transposed) {
    const WindowAxis& y = shape.window.axes[1];
    const WindowAxis& x = shape.window.axes[2];
    const TiledImages input{.height = y.input, .width = x.input, .channels = shape.input_channels};
    const TiledImages output{
        .height = y.output, .width = x.output, .channels = shape.output_channels};
    source = transposed ? output : input;
    target = transposed ? input : output;
    source.top = transposed ? y.padding - 2 : -y.padding;
    source.left = transposed ? x.padding - 2 : -x.padding;
    source.tile_rows = target.tile_rows = divide_up(target.height, kWinogradTile);
    source.tile_columns = target.tile_columns = divide_up(target.width, kWinogradTile);
    tiles = shape.batch * target.tile_rows * target.tile_columns;
  }

  std::int64_t row_floats() const {
    return std::max(source.width * source.channels, target.width * target.channels);
  }

  TiledImages source;
  TiledImages target;
  std::int64_t tiles;
};

/// How threads split a pass, and its estimated time. Parts that split the tiles each fetch the
/// whole kernel, and parts that split the target channels each transform the whole source.
struct WinogradPartition {
  int tiles = 1;
  int channels = 1;
  double cycles = std::numeric_limits<double>::infinity();
};

/// The quickest split of a forward pass or of an input's gradient.
WinogradPartition partition_data_pass(const WinogradGeometry& geometry, std::int64_t lanes);

/// What all passes share.
class WinogradPass : public Gemm {
 public:
  std::string_view algorithm() const override { return "winograd"; }

 protected:
  WinogradPass(const ConvolutionShape& shape, bool transposed)
      : geometry_(shape, transposed), zeros_(geometry_.row_floats()) {
    geometry_.source.zeros = geometry_.target.zeros = zeros_.data();
  }

  const WinogradTransforms& transforms_ = current_winograd_transforms();
  const WinogradGemms& gemms_ = current_winograd_gemms();
  const Microkernels& ukernels_ = current_microkernels();
  std::int64_t lanes_ = ukernels_.lanes;
  WinogradGeometry geometry_;
  std::vector<float> zeros_;
};

/// Plans the forward pass or, if `transposed`, the input's gradient.
std::unique_ptr<Gemm> plan_winograd_data_pass(const ConvolutionShape& shape, bool transposed);

/// Plans the kernel's gradient.
std::unique_ptr<Gemm> plan_winograd_kernel_gradient(const ConvolutionShape& shape);

}  // namespace cornu::kernels
