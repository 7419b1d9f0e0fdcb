// The forward pass and the input's gradient.

#include <algorithm>
#include <bit>
#include <memory>
#include <utility>

#include "convolution/winograd/accuracy.h"
#include "convolution/winograd/fallback.h"
#include "convolution/winograd/passes.h"
#include "cornu/base/machine.h"

namespace cornu::kernels {
namespace {

// The base of the passes that multiply by the transformed kernel. A block of tiles is transformed,
// multiplied and transformed back while it is cached. Inaccurate outputs are then recomputed
// directly.
//
// A packed kernel holds, in order: its transform, its taps for the fallback, the weights of its
// source channels, 1 or 0 for whether it suits Winograd's method, and scratch for `weigh_channels`.
class DataPass : public WinogradPass {
 public:
  PackedLayout packed_layout() const override {
    return {.order = PackedLayout::Order::winograd,
            .floats = round_up(suits_at_ + 1 + kWinogradTaps * (depth_ + width_), kLineFloats),
            .width = lanes_,
            .transposed = transposed_,
            .flipped = flipped_,
            .copies_begin = taps_at_,
            .copies_end = weights_at_};
  }

  void pack(const float* kernel, float* packed) const override {
    const bool suits =
        weigh_channels(kernel, transposed_ ? width_ : depth_, transposed_ ? depth_ : width_,
                       transposed_, packed + weights_at_, packed + suits_at_ + 1);
    packed[suits_at_] = suits ? 1 : 0;
    constexpr std::int64_t kRows = kLineFloats;
    const std::int64_t pieces = divide_up(depth_, kRows);
    parallel_for(vectors_ * pieces, 4, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t index = begin; index < end; ++index) {
        const std::int64_t row = index % pieces * kRows;
        pack_piece(kernel, row, std::min(kRows, depth_ - row), index / pieces * lanes_, packed);
      }
    });
  }

  void run(const void* a, const void* b, void* result, const Epilogue& epilogue,
           void* scratch) const final {
    const auto* const packed = static_cast<const float*>(b);
    const DirectFallback::Arrays arrays{static_cast<const float*>(a), packed + taps_at_,
                                        static_cast<float*>(result), epilogue};
    if (packed[suits_at_] == 0) return run_directly(arrays);
    run_tiles(arrays, packed, static_cast<float*>(scratch));
  }

 protected:
  // `transposed` swaps the kernel's channel axes. `flipped` reverses its taps, and the geometry.
  DataPass(const ConvolutionShape& shape, bool transposed, bool flipped)
      : WinogradPass(shape, flipped),
        transposed_(transposed),
        flipped_(flipped),
        batch_(shape.batch),
        gathered_(shape, transposed) {}

  virtual void run_tiles(const DirectFallback::Arrays& arrays, const float* packed,
                         float* scratch) const = 0;

  bool is_kernel_near() const {
    return kernel_.floats() * std::int64_t{sizeof(float)} <= base::cache_sizes().level2 / 4;
  }

  // Each block reads the whole kernel, so it is larger the farther away that lies. A `TileSet`
  // holds either size.
  std::int64_t block_for(std::int64_t tiles) const {
    return even_block_size(tiles, is_kernel_near() ? 12 : 24);
  }

  // The transformed kernel from `column` on. The result is only read.
  WinogradTiles kernel_from(const float* packed, std::int64_t column) const {
    return kernel_.at(const_cast<float*>(packed) + column * depth_);
  }

  bool transposed_;
  bool flipped_;
  std::int64_t batch_;
  WinogradGeometry gathered_;  // As the fallback sees the pass: each result sums one window.
  std::int64_t depth_ = gathered_.source.channels;
  std::int64_t width_ = gathered_.target.channels;
  std::int64_t vectors_ = divide_up(width_, lanes_);
  Offsets kernel_rows_ = multiples_of(width_, kLineFloats);
  WinogradLayout kernel_{depth_, width_, lanes_};
  DirectFallback direct_{gathered_.source, gathered_.target};
  std::int64_t taps_at_ = kernel_.floats();
  std::int64_t weights_at_ = taps_at_ + direct_.packed_floats();
  std::int64_t suits_at_ = weights_at_ + depth_;

 private:
  // Packs some rows of one vector of columns.
  void pack_piece(const float* kernel, std::int64_t row, std::int64_t rows, std::int64_t column,
                  float* packed) const {
    const std::int64_t columns = std::min(lanes_, width_ - column);
    const std::int64_t tap_step = direct_.tap_step();
    const std::int64_t row_step = direct_.row_step();
    float* const taps = packed + taps_at_ + direct_.offset_of(column) + row * row_step;
    for (int t = 0; t < kWinogradTaps; ++t) {
      const float* const tap = kernel + t * depth_ * width_;
      if (transposed_) {
        ukernels_.pack_transposed(tap + column * depth_ + row, depth_, rows, columns,
                                  taps + (kWinogradTaps - 1 - t) * tap_step, row_step);
      } else {
        ukernels_.pack(tap + row * width_ + column, kernel_rows_.data(), rows, columns,
                       taps + t * tap_step, row_step);
      }
    }
    const bool backwards = transposed_ != flipped_;
    transforms_.transform_kernel(backwards ? taps + (kWinogradTaps - 1) * tap_step : taps,
                                 backwards ? -tap_step : tap_step, row_step, rows,
                                 kernel_.at(packed + column * depth_ + row * lanes_));
  }

  void run_directly(const DirectFallback::Arrays& arrays) const {
    const TiledImages& target = gathered_.target;
    const std::int64_t row_work = target.width * kWinogradTaps * depth_ * vectors_;
    parallel_for(batch_ * target.height, kGemmGrain / std::max<std::int64_t>(row_work, 1),
                 [&](std::int64_t begin, std::int64_t end) {
                   DirectFallback::Queue queue(direct_, arrays, {0, width_});
                   for (std::int64_t row = begin; row < end; ++row) {
                     for (std::int64_t x = 0; x < target.width; ++x) {
                       queue.add(row / target.height, row % target.height, x);
                     }
                   }
                   queue.flush();
                 });
  }
};

// The forward pass, or, transposed, the input's gradient.
class GatherPass final : public DataPass {
 public:
  GatherPass(const ConvolutionShape& shape, bool transposed)
      : DataPass(shape, transposed, transposed) {}

  std::size_t scratch_bytes() const override { return parts_ * part_floats_ * sizeof(float); }

 private:
  void run_tiles(const DirectFallback::Arrays& arrays, const float* packed,
                 float* scratch) const override {
    const float* const weights = packed + weights_at_;
    run_parts(parts_, [&](int part) {
      const Range share = share_of(geometry_.tiles, part / partition_.channels, partition_.tiles);
      const Range vectors = share_of(vectors_, part % partition_.channels, partition_.channels);
      const std::int64_t first = vectors.begin * lanes_;
      const std::int64_t channels = std::min(vectors.end * lanes_, width_) - first;
      const WinogradTiles sums = block_.at(scratch + part * part_floats_);
      const WinogradTiles windows = block_.at(sums.data + block_.point_step);
      DirectFallback::Queue queue(direct_, arrays, {first, first + channels});
      for (std::int64_t begin = share.begin; begin < share.end; begin += block_tiles_) {
        const Range tiles{begin, std::min(begin + block_tiles_, share.end)};
        TileSet suspect = transforms_.transform_input(arrays.source, geometry_.source,
                                                      geometry_.target, tiles, weights, windows);
        gemms_.multiply(windows, kernel_from(packed, first), sums, tiles.end - begin, depth_,
                        vectors.end - vectors.begin, !is_kernel_near());
        transforms_.transform_output(sums, geometry_.target, tiles, channels,
                                     arrays.epilogue.from(first, first), arrays.target + first);
        for (; suspect != 0; suspect &= suspect - 1) {
          recompute_inaccurate(arrays.source, begin + std::countr_zero(suspect), weights, queue);
        }
      }
      queue.flush();
    });
  }

  void recompute_inaccurate(const float* images, std::int64_t tile, const float* weights,
                            DirectFallback::Queue& queue) const {
    const TiledImages& source = geometry_.source;
    const std::int64_t image = tile / source.tile_columns / source.tile_rows;
    const std::int64_t top = tile / source.tile_columns % source.tile_rows * kWinogradTile;
    const std::int64_t left = tile % source.tile_columns * kWinogradTile;
    float memory[2 * kWinogradPoints];
    const SquaredNormMap squared_norms(images + image * source.height * source.width * depth_,
                                       source, {source.top + top, source.left + left, 6, 6},
                                       weights, memory);
    if (squared_norms.total() == 0) return;
    for (std::int64_t y = top; y < std::min(top + kWinogradTile, geometry_.target.height); ++y) {
      for (std::int64_t x = left; x < std::min(left + kWinogradTile, geometry_.target.width); ++x) {
        const float own = squared_norms.window(y - top, x - left);
        if (own == 0) {
          queue.add_zero_window(image, y, x);
        } else if (needs_fallback(own, squared_norms.total())) {
          queue.add(image, y, x);
        }
      }
    }
  }

  WinogradPartition partition_ = partition_data_pass(geometry_, lanes_);
  int parts_ = partition_.tiles * partition_.channels;
  std::int64_t block_tiles_ = block_for(divide_up(geometry_.tiles, partition_.tiles));
  WinogradLayout block_{
      block_tiles_, std::max(depth_, divide_up(vectors_, partition_.channels) * lanes_), lanes_};
  // Each point's results overwrite the inputs of the point before, so one spare point is enough.
  std::int64_t part_floats_ = block_.floats_with_spare_point();
};

// The input's gradient as the forward pass run backwards, for an unpadded output that takes fewer
// tiles than the input. Windows overlap and are added up, so each image belongs to one thread.
class ScatterPass final : public DataPass {
 public:
  explicit ScatterPass(const ConvolutionShape& shape) : DataPass(shape, true, false) {}

  static bool pays(const ConvolutionShape& shape) {
    return 4 * WinogradGeometry(shape, false).tiles <= 3 * WinogradGeometry(shape, true).tiles;
  }

  std::size_t scratch_bytes() const override { return parts_ * part_floats_ * sizeof(float); }

 private:
  void run_tiles(const DirectFallback::Arrays& arrays, const float* packed,
                 float* scratch) const override {
    float* const gradient = arrays.target;
    const Epilogue& epilogue = arrays.epilogue;
    const std::int64_t image_floats = geometry_.source.height * geometry_.source.width * width_;
    const bool has_epilogue =
        epilogue.bias || epilogue.scale || epilogue.residual || epilogue.gate || epilogue.clamps();
    // Without arrays for the channels, the epilogue takes a whole image as one row.
    const std::int64_t stretch = epilogue.bias || epilogue.scale ? width_ : image_floats;
    run_parts(parts_, [&](int part) {
      const Range images = share_of(batch_, part, parts_);
      const WinogradTiles sums = block_.at(scratch + part * part_floats_);
      DirectFallback::Queue queue(direct_, arrays, {0, width_});
      const WinogradTiles grads = block_.at(sums.data + block_.point_step);
      std::int64_t cleared = images.begin * image_floats;
      std::int64_t finished = images.begin;
      const std::int64_t last = images.end * image_tiles_;
      for (std::int64_t begin = images.begin * image_tiles_; begin < last; begin += block_tiles_) {
        const Range tiles{begin, std::min(begin + block_tiles_, last)};
        transforms_.transform_output_grad(arrays.source, geometry_.target, tiles, depth_, grads);
        gemms_.multiply(grads, kernel_from(packed, 0), sums, tiles.end - begin, depth_, vectors_,
                        !is_kernel_near());
        const std::int64_t reached = divide_up(tiles.end, image_tiles_) * image_floats;
        std::fill(gradient + std::exchange(cleared, reached), gradient + reached, 0.0F);
        transforms_.accumulate_input_grad(sums, geometry_.source, tiles, gradient);
        for (; finished < tiles.end / image_tiles_; ++finished) {
          const std::int64_t end = (finished + 1) * image_floats;
          for (std::int64_t at = end - image_floats; has_epilogue && at < end; at += stretch) {
            ukernels_.reduce_partials(gradient + at, 1, 0, stretch, gradient + at,
                                      epilogue.from(at, 0));
          }
          recompute_inaccurate(arrays.source, finished, packed + weights_at_,
                               sums.data + block_.floats_with_spare_point(), queue);
        }
      }
      queue.flush();
    });
  }

  // Each tile of the output's gradient reaches 6x6 pixels, so up to four tiles reach each pixel.
  void recompute_inaccurate(const float* images, std::int64_t image, const float* weights,
                            float* memory, DirectFallback::Queue& queue) const {
    const TiledImages& output = geometry_.target;
    const TiledImages& input = geometry_.source;
    const SquaredNormMap squared_norms(images + image * output.height * output.width * depth_,
                                       output, area_, weights, memory);
    if (squared_norms.total() == 0) return;
    float* const tiles = memory + 2 * area_.rows * area_.columns;
    for (std::int64_t tile = 0; tile < image_tiles_; ++tile) {
      tiles[tile] = squared_norms.tile(tile / output.tile_columns * kWinogradTile + 2,
                                       tile % output.tile_columns * kWinogradTile + 2);
    }
    // The first and the last of the `count` tiles along an axis that reach a position.
    const auto reaching = [](std::int64_t position, std::int64_t count) {
      return std::pair(std::max<std::int64_t>(position - 2, 0) / kWinogradTile,
                       std::min(position / kWinogradTile, count - 1));
    };
    for (std::int64_t y = 0; y < input.height; ++y) {
      const auto [upper, lower] = reaching(y - input.top, output.tile_rows);
      const float* const above = tiles + upper * output.tile_columns;
      const float* const below = tiles + lower * output.tile_columns;
      for (std::int64_t x = 0; x < input.width; ++x) {
        const float own = squared_norms.window(y - input.top, x - input.left);
        const auto [left, right] = reaching(x - input.left, output.tile_columns);
        // A tile that counts twice errs on the safe side.
        const float whole = (above[left] + above[right]) + (below[left] + below[right]);
        if (own == 0) {
          queue.add_zero_window(image, y, x);
        } else if (needs_fallback(own, whole)) {
          queue.add(image, y, x);
        }
      }
    }
  }

  std::int64_t image_tiles_ = geometry_.tiles / batch_;
  int parts_ = static_cast<int>(std::min<std::int64_t>(
      batch_, gemm_parts(2 * geometry_.tiles * kWinogradPoints * depth_ * vectors_)));
  std::int64_t block_tiles_ = block_for(divide_up(batch_, parts_) * image_tiles_);
  WinogradLayout block_{block_tiles_, std::max(depth_, width_), lanes_};
  // The tiles of one image, and as much around them as the windows of their pixels cover.
  Area area_{-2, -2, geometry_.target.tile_rows* kWinogradTile + 4,
             geometry_.target.tile_columns* kWinogradTile + 4};
  std::int64_t part_floats_ = block_.floats_with_spare_point() +
                              round_up(2 * area_.rows * area_.columns + image_tiles_, kLineFloats);
};

}  // namespace

std::unique_ptr<Gemm> plan_winograd_data_pass(const ConvolutionShape& shape, bool transposed) {
  if (transposed && ScatterPass::pays(shape)) return std::make_unique<ScatterPass>(shape);
  return std::make_unique<GatherPass>(shape, transposed);
}

}  // namespace cornu::kernels
