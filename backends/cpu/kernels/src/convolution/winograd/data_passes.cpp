#include <algorithm>
#include <atomic>
#include <bit>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "convolution/convolution_plans.h"
#include "convolution/winograd/accuracy.h"
#include "convolution/winograd/fallback.h"
#include "convolution/winograd/winograd.h"
#include "cornu/base/machine.h"

namespace cornu::kernels {
namespace {

constexpr int kTaps = kWinogradTaps;

// The size of a spectrum whose points lie an odd number of lines apart, in different cache sets.
struct SpectrumSize {
  SpectrumSize(std::int64_t rows, std::int64_t channels, std::int64_t lanes)
      : vector_step(rows * lanes),
        point_step(odd_lines(divide_up(channels, lanes) * vector_step)) {}

  std::int64_t floats() const { return kWinogradPoints * point_step; }
  std::int64_t floats_with_spare_point() const { return floats() + point_step; }
  Spectrum at(float* data) const { return {data, point_step, vector_step}; }

  std::int64_t vector_step;
  std::int64_t point_step;
};

// The images that a pass reads in windows and those that it covers with tiles.
class Geometry {
 public:
  // Transposed, the windows slide over the output's gradient, with the kernel turned around.
  Geometry(const ConvolutionShape& shape, bool transposed) {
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

// Rough cycles, measured on AVX-512 and AVX2.
constexpr double kMultiplyAdd = 0.58;
constexpr double kTransform = 150;   // Of one vector of channels, in one tile.
constexpr double kFetchFloat = 0.5;  // Of a kernel, from the shared cache.

// Parts that divide the tiles each fetch the whole kernel, and parts that divide the target's
// channels each transform all of the source.
struct Division {
  int tiles = 1;
  int channels = 1;
  double cycles = std::numeric_limits<double>::infinity();
};

Division divide_image_pass(const Geometry& geometry, std::int64_t lanes) {
  const std::int64_t depth = geometry.source.channels;
  const std::int64_t vectors = divide_up(geometry.target.channels, lanes);
  const int parts = product_parts(2 * geometry.tiles * kWinogradPoints * depth * vectors);
  Division best;
  for (int channels = 1; channels <= std::min<std::int64_t>(parts, vectors); ++channels) {
    const auto tiles = static_cast<double>(divide_up(geometry.tiles, parts / channels));
    const std::int64_t own = divide_up(vectors, channels);
    const auto products = static_cast<double>(kWinogradPoints * depth * own);
    const auto transforms = static_cast<double>(divide_up(depth, lanes) + own);
    const double cycles = tiles * (products * kMultiplyAdd + transforms * kTransform) +
                          products * static_cast<double>(lanes) * kFetchFloat;
    if (cycles < best.cycles) best = {parts / channels, channels, cycles};
  }
  return best;
}

class WinogradPass : public Gemm {
 protected:
  WinogradPass(const ConvolutionShape& shape, bool transposed)
      : geometry_(shape, transposed), zeros_(geometry_.row_floats()) {
    geometry_.source.zeros = geometry_.target.zeros = zeros_.data();
  }

  const WinogradTransforms& transforms_ = current_winograd_transforms();
  const WinogradProducts& products_ = current_winograd_products();
  const Tile& tile_ = current_tile();
  std::int64_t lanes_ = tile_.lanes;
  Geometry geometry_;
  std::vector<float> zeros_;
};

// A pass that multiplies by the transformed kernel. A block of tiles is transformed, multiplied and
// transformed back while it is in the cache. Outputs that their tile drowns are then computed
// again, directly.
//
// Packed, a kernel is its transform, its taps for the direct method, the weights of its source
// channels, 1 or 0 for whether it suits Winograd's method, and the memory that finding those needs.
class FilteringPass : public WinogradPass {
 public:
  std::int64_t packed_floats() const override {
    return round_up(verdict_at_ + 1 + kTaps * (depth_ + width_), kLineFloats);
  }

  void pack(const float* kernel, float* packed) const override {
    const bool suits =
        weigh_channels(kernel, transposed_ ? width_ : depth_, transposed_ ? depth_ : width_,
                       transposed_, packed + weights_at_, packed + verdict_at_ + 1);
    packed[verdict_at_] = suits ? 1 : 0;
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
    const DirectFilter::Arrays arrays{static_cast<const float*>(a), packed + taps_at_,
                                      static_cast<float*>(result), epilogue};
    if (packed[verdict_at_] == 0) return run_directly(arrays);
    run_tiles(arrays, packed, static_cast<float*>(scratch));
  }

 protected:
  // `transposed` exchanges the kernel's channels. `turned` reverses its taps, and the geometry.
  FilteringPass(const ConvolutionShape& shape, bool transposed, bool turned)
      : WinogradPass(shape, turned),
        transposed_(transposed),
        turned_(turned),
        batch_(shape.batch),
        gathered_(shape, transposed) {}

  virtual void run_tiles(const DirectFilter::Arrays& arrays, const float* packed,
                         float* scratch) const = 0;

  // Each block reads the whole kernel, so it is larger the farther away that lies. A `TileSet`
  // holds either size.
  std::int64_t block_for(std::int64_t tiles) const {
    const bool near =
        kernel_.floats() * std::int64_t{sizeof(float)} <= base::cache_sizes().level2 / 4;
    return even_piece(tiles, near ? 12 : 24);
  }

  // Only ever read.
  Spectrum kernel_from(const float* packed, std::int64_t column) const {
    return kernel_.at(const_cast<float*>(packed) + column * depth_);
  }

  bool transposed_;
  bool turned_;
  std::int64_t batch_;
  Geometry gathered_;  // As each pixel of the result sums a window, whatever the pass does.
  std::int64_t depth_ = gathered_.source.channels;
  std::int64_t width_ = gathered_.target.channels;
  std::int64_t vectors_ = divide_up(width_, lanes_);
  Offsets kernel_rows_ = multiples_of(width_, kLineFloats);
  SpectrumSize kernel_{depth_, width_, lanes_};
  DirectFilter direct_{gathered_.source, gathered_.target};
  std::int64_t taps_at_ = kernel_.floats();
  std::int64_t weights_at_ = taps_at_ + direct_.packed_floats();
  std::int64_t verdict_at_ = weights_at_ + depth_;

 private:
  // Packs some rows of one vector of columns.
  void pack_piece(const float* kernel, std::int64_t row, std::int64_t rows, std::int64_t column,
                  float* packed) const {
    const std::int64_t columns = std::min(lanes_, width_ - column);
    const std::int64_t tap_step = direct_.tap_step();
    const std::int64_t row_step = direct_.row_step();
    float* const taps = packed + taps_at_ + direct_.offset_of(column) + row * row_step;
    for (int t = 0; t < kTaps; ++t) {
      const float* const tap = kernel + t * depth_ * width_;
      if (transposed_) {
        tile_.pack_transposed(tap + column * depth_ + row, depth_, rows, columns,
                              taps + (kTaps - 1 - t) * tap_step, row_step);
      } else {
        tile_.pack(tap + row * width_ + column, kernel_rows_.data(), rows, columns,
                   taps + t * tap_step, row_step);
      }
    }
    const bool backwards = transposed_ != turned_;
    transforms_.read_kernel(backwards ? taps + (kTaps - 1) * tap_step : taps,
                            backwards ? -tap_step : tap_step, row_step, rows,
                            kernel_.at(packed + column * depth_ + row * lanes_));
  }

  void run_directly(const DirectFilter::Arrays& arrays) const {
    const TiledImages& target = gathered_.target;
    const std::int64_t row_work = target.width * kTaps * depth_ * vectors_;
    parallel_for(batch_ * target.height, kProductGrain / std::max<std::int64_t>(row_work, 1),
                 [&](std::int64_t begin, std::int64_t end) {
                   DirectFilter::Queue queue(direct_, arrays, {0, width_});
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
class ImagePass final : public FilteringPass {
 public:
  ImagePass(const ConvolutionShape& shape, bool transposed)
      : FilteringPass(shape, transposed, transposed) {}

  std::size_t scratch_bytes() const override { return parts_ * part_floats_ * sizeof(float); }

 private:
  void run_tiles(const DirectFilter::Arrays& arrays, const float* packed,
                 float* scratch) const override {
    const float* const weights = packed + weights_at_;
    run_parts(parts_, [&](int part) {
      const Range share = share_of(geometry_.tiles, part / division_.channels, division_.tiles);
      const Range vectors = share_of(vectors_, part % division_.channels, division_.channels);
      const std::int64_t first = vectors.begin * lanes_;
      const std::int64_t channels = std::min(vectors.end * lanes_, width_) - first;
      const Spectrum sums = block_.at(scratch + part * part_floats_);
      const Spectrum windows = block_.at(sums.data + block_.point_step);
      DirectFilter::Queue queue(direct_, arrays, {first, first + channels});
      for (std::int64_t begin = share.begin; begin < share.end; begin += block_tiles_) {
        const Range tiles{begin, std::min(begin + block_tiles_, share.end)};
        TileSet doubtful = transforms_.read_windows(arrays.source, geometry_.source,
                                                    geometry_.target, tiles, weights, windows);
        products_.multiply(windows, kernel_from(packed, first), sums, tiles.end - begin, depth_,
                           vectors.end - vectors.begin);
        transforms_.write_tiles(sums, geometry_.target, tiles, channels,
                                arrays.epilogue.from(first, first), arrays.target + first);
        for (; doubtful != 0; doubtful &= doubtful - 1) {
          redo_drowned(arrays.source, begin + std::countr_zero(doubtful), weights, queue);
        }
      }
      queue.flush();
    });
  }

  void redo_drowned(const float* images, std::int64_t tile, const float* weights,
                    DirectFilter::Queue& queue) const {
    const TiledImages& source = geometry_.source;
    const std::int64_t image = tile / source.tile_columns / source.tile_rows;
    const std::int64_t top = tile / source.tile_columns % source.tile_rows * kWinogradTile;
    const std::int64_t left = tile % source.tile_columns * kWinogradTile;
    float memory[2 * kWinogradPoints];
    const EnergyMap energies(images + image * source.height * source.width * depth_, source,
                             {source.top + top, source.left + left, 6, 6}, weights, memory);
    if (energies.total() == 0) return;
    for (std::int64_t y = top; y < std::min(top + kWinogradTile, geometry_.target.height); ++y) {
      for (std::int64_t x = left; x < std::min(left + kWinogradTile, geometry_.target.width); ++x) {
        const float own = energies.window(y - top, x - left);
        if (own == 0) {
          queue.add_blank(image, y, x);
        } else if (is_drowned(own, energies.total())) {
          queue.add(image, y, x);
        }
      }
    }
  }

  Division division_ = divide_image_pass(geometry_, lanes_);
  int parts_ = division_.tiles * division_.channels;
  std::int64_t block_tiles_ = block_for(divide_up(geometry_.tiles, division_.tiles));
  SpectrumSize block_{block_tiles_,
                      std::max(depth_, divide_up(vectors_, division_.channels) * lanes_), lanes_};
  // The products of each point overwrite the factors of the one before, so one more is enough.
  std::int64_t part_floats_ = block_.floats_with_spare_point();
};

// The input's gradient as the forward pass run backwards, for an unpadded output that takes fewer
// tiles than the input. Windows overlap and are added up, so each image belongs to one thread.
class ScatteringPass final : public FilteringPass {
 public:
  explicit ScatteringPass(const ConvolutionShape& shape) : FilteringPass(shape, true, false) {}

  static bool pays(const ConvolutionShape& shape) {
    return 4 * Geometry(shape, false).tiles <= 3 * Geometry(shape, true).tiles;
  }

  std::size_t scratch_bytes() const override { return parts_ * part_floats_ * sizeof(float); }

 private:
  void run_tiles(const DirectFilter::Arrays& arrays, const float* packed,
                 float* scratch) const override {
    float* const gradient = arrays.target;
    const Epilogue& epilogue = arrays.epilogue;
    const std::int64_t image_floats = geometry_.source.height * geometry_.source.width * width_;
    const bool finishes =
        epilogue.bias || epilogue.scale || epilogue.residual || epilogue.gate || epilogue.clamps();
    // Without arrays for the channels, the epilogue takes a whole image as one row.
    const std::int64_t stretch = epilogue.bias || epilogue.scale ? width_ : image_floats;
    run_parts(parts_, [&](int part) {
      const Range images = share_of(batch_, part, parts_);
      const Spectrum sums = block_.at(scratch + part * part_floats_);
      DirectFilter::Queue queue(direct_, arrays, {0, width_});
      const Spectrum grads = block_.at(sums.data + block_.point_step);
      std::int64_t cleared = images.begin * image_floats;
      std::int64_t finished = images.begin;
      const std::int64_t last = images.end * image_tiles_;
      for (std::int64_t begin = images.begin * image_tiles_; begin < last; begin += block_tiles_) {
        const Range tiles{begin, std::min(begin + block_tiles_, last)};
        transforms_.read_tiles(arrays.source, geometry_.target, tiles, depth_, grads);
        products_.multiply(grads, kernel_from(packed, 0), sums, tiles.end - begin, depth_,
                           vectors_);
        const std::int64_t reached = divide_up(tiles.end, image_tiles_) * image_floats;
        std::fill(gradient + std::exchange(cleared, reached), gradient + reached, 0.0F);
        transforms_.add_windows(sums, geometry_.source, tiles, gradient);
        for (; finished < tiles.end / image_tiles_; ++finished) {
          const std::int64_t end = (finished + 1) * image_floats;
          for (std::int64_t at = end - image_floats; finishes && at < end; at += stretch) {
            tile_.add_up(gradient + at, 1, 0, stretch, gradient + at, epilogue.from(at, 0));
          }
          redo_drowned(arrays.source, finished, packed + weights_at_,
                       sums.data + block_.floats_with_spare_point(), queue);
        }
      }
      queue.flush();
    });
  }

  // Each tile of the output's gradient reaches 6x6 pixels, so up to four tiles reach each pixel.
  void redo_drowned(const float* images, std::int64_t image, const float* weights, float* memory,
                    DirectFilter::Queue& queue) const {
    const TiledImages& output = geometry_.target;
    const TiledImages& input = geometry_.source;
    const EnergyMap energies(images + image * output.height * output.width * depth_, output, area_,
                             weights, memory);
    if (energies.total() == 0) return;
    float* const tiles = memory + 2 * area_.rows * area_.columns;
    for (std::int64_t tile = 0; tile < image_tiles_; ++tile) {
      tiles[tile] = energies.tile(tile / output.tile_columns * kWinogradTile + 2,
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
        const float own = energies.window(y - input.top, x - input.left);
        const auto [left, right] = reaching(x - input.left, output.tile_columns);
        // A tile that counts twice errs on the safe side.
        const float whole = (above[left] + above[right]) + (below[left] + below[right]);
        if (own == 0) {
          queue.add_blank(image, y, x);
        } else if (is_drowned(own, whole)) {
          queue.add(image, y, x);
        }
      }
    }
  }

  std::int64_t image_tiles_ = geometry_.tiles / batch_;
  int parts_ = static_cast<int>(std::min<std::int64_t>(
      batch_, product_parts(2 * geometry_.tiles * kWinogradPoints * depth_ * vectors_)));
  std::int64_t block_tiles_ = block_for(divide_up(batch_, parts_) * image_tiles_);
  SpectrumSize block_{block_tiles_, std::max(depth_, width_), lanes_};
  // The tiles of one image, and as much around them as the windows of their pixels cover.
  Area area_{-2, -2, geometry_.target.tile_rows* kWinogradTile + 4,
             geometry_.target.tile_columns* kWinogradTile + 4};
  std::int64_t part_floats_ = block_.floats_with_spare_point() +
                              round_up(2 * area_.rows * area_.columns + image_tiles_, kLineFloats);
};

// The kernel is cut into patches of channels whose transformed gradient stays in the cache. If
// there are fewer patches than threads, or very many tiles, shares of the tiles each sum into a
// gradient of their own. If the tiles drown a patch, the direct method does the whole pass again.
class KernelPass final : public WinogradPass {
 public:
  explicit KernelPass(const ConvolutionShape& shape)
      : WinogradPass(shape, false),
        direct_(plan_tiled_convolution(shape, ConvolutionPass::kernel_gradient)) {}

  std::size_t scratch_bytes() const override {
    const std::int64_t floats =
        parts_ * part_floats_ + (shares_ > 1 ? shares_ * partial_floats_ : 0);
    return std::max(floats * sizeof(float), direct_->scratch_bytes());
  }

  void run(const void* a, const void* b, void* result, const Epilogue& epilogue,
           void* scratch) const override {
    std::atomic<bool> drowned = false;
    auto* const own = static_cast<float*>(scratch);
    float* const partials = shares_ > 1 ? own + parts_ * part_floats_ : static_cast<float*>(result);
    run_parts(parts_, [&](int part) {
      const Range units = share_of(shares_ * patches_, part, parts_);
      for (std::int64_t unit = units.begin; unit < units.end && !drowned; ++unit) {
        const auto share = static_cast<int>(unit / patches_);
        const bool holds = sum_patch(static_cast<const float*>(a), static_cast<const float*>(b),
                                     unit % patches_, share_of(geometry_.tiles, share, shares_),
                                     partials + share * partial_floats_, own + part * part_floats_);
        if (!holds) drowned = true;
      }
    });
    if (drowned) return direct_->run(a, b, result, epilogue, scratch);
    if (shares_ > 1) {
      add_up_gradients(tile_, partials, shares_, partial_floats_, kTaps * inputs_ * outputs_,
                       static_cast<float*>(result));
    }
  }

 private:
  // Returns whether the sums can be trusted.
  bool sum_patch(const float* input, const float* output, std::int64_t patch, Range share,
                 float* gradient, float* scratch) const {
    const std::int64_t row = patch / divide_up(outputs_, columns_) * rows_;
    const std::int64_t column = patch % divide_up(outputs_, columns_) * columns_;
    const std::int64_t rows = std::min(rows_, inputs_ - row);
    const std::int64_t columns = std::min(columns_, outputs_ - column);
    const Spectrum sums = sums_.at(scratch);
    const Spectrum windows = windows_.at(sums.data + sums_.floats());
    const Spectrum grads = grads_.at(windows.data + windows_.floats_with_spare_point());
    PatchNoise noise{rows, columns};
    for (std::int64_t begin = share.begin; begin < share.end; begin += block_tiles_) {
      const Range tiles{begin, std::min(begin + block_tiles_, share.end)};
      transforms_.measure_windows(input + row, geometry_.source, tiles, rows, windows);
      transforms_.measure_tiles(output + column, geometry_.target, tiles, columns, grads);
      noise.add(windows, grads, tiles.end - begin);
      products_.correlate(windows, grads, sums, divide_up(rows, lanes_), tiles.end - begin,
                          divide_up(columns, lanes_), begin > share.begin);
    }
    float* const corner = gradient + row * outputs_ + column;
    transforms_.write_kernel(sums, rows, columns, corner, inputs_ * outputs_, outputs_);
    return noise.spares(corner, inputs_ * outputs_, outputs_);
  }

  std::int64_t patch_side(std::int64_t channels) const {
    return even_piece(divide_up(channels, lanes_), kLongestPatch / lanes_) * lanes_;
  }

  int count_shares() const {
    const int threads =
        product_parts(geometry_.tiles * kWinogradPoints * inputs_ * outputs_ / lanes_);
    // So many patches share out evenly enough.
    const std::int64_t shares =
        patches_ >= 4 * threads ? 1 : threads / std::gcd<std::int64_t>(patches_, threads);
    const auto useful = static_cast<int>(std::clamp<std::int64_t>(geometry_.tiles / 8, 1, shares));
    return useful *
           static_cast<int>(partials_for(geometry_.tiles * kWinogradTile * kWinogradTile, useful));
  }

  std::unique_ptr<Gemm> direct_;
  std::int64_t inputs_ = geometry_.source.channels;
  std::int64_t outputs_ = geometry_.target.channels;
  std::int64_t rows_ = patch_side(inputs_);
  std::int64_t columns_ = patch_side(outputs_);
  std::int64_t patches_ = divide_up(inputs_, rows_) * divide_up(outputs_, columns_);
  int shares_ = count_shares();
  int parts_ = parts_for(shares_ * patches_, 1);
  std::int64_t block_tiles_ = even_piece(divide_up(geometry_.tiles, shares_), 32);
  SpectrumSize sums_{rows_, columns_, lanes_};
  SpectrumSize windows_{block_tiles_, rows_, lanes_};
  SpectrumSize grads_{block_tiles_, columns_, lanes_};
  std::int64_t part_floats_ =
      sums_.floats() + windows_.floats_with_spare_point() + grads_.floats_with_spare_point();
  std::int64_t partial_floats_ = round_up(kTaps * inputs_ * outputs_, kLineFloats);
};

}  // namespace

bool suits_winograd(const ConvolutionShape& shape) {
  const auto& [depth, y, x] = shape.window.axes;
  const auto is_dense_three = [](const WindowAxis& axis) {
    return axis.size == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  return shape.batch > 0 && shape.groups == 1 && is_dense_three(y) && is_dense_three(x) &&
         depth.input == 1 && depth.output == 1 && depth.size == 1 && depth.padding == 0;
}

bool winograd_is_faster(const ConvolutionShape& shape, ConvolutionPass pass, bool packs_once) {
  // Smaller work gains too little to be worth the larger rounding errors.
  constexpr std::int64_t kLeastTerms = 1 << 20;
  constexpr std::int64_t kLeastChannels = 8;
  const std::int64_t terms = shape.batch * shape.window.outputs() * kernel_size(shape);
  if (terms < kLeastTerms ||
      std::min(shape.input_channels, shape.output_channels) < kLeastChannels) {
    return false;
  }
  const Geometry geometry(shape, pass == ConvolutionPass::input_gradient);
  const std::int64_t lanes = current_tile().lanes;
  const Division division = divide_image_pass(geometry, lanes);
  const double parts = division.tiles * division.channels;
  const auto kernel = static_cast<double>(kTaps * geometry.source.channels *
                                          divide_up(geometry.target.channels, lanes));
  const double fetch = kernel * static_cast<double>(lanes) * kFetchFloat;
  const double direct =
      kernel * static_cast<double>(shape.batch * shape.window.outputs()) * kMultiplyAdd + fetch;
  return division.cycles + (packs_once ? 0 : 6 * fetch / parts) < 0.9 * direct / parts;
}

std::unique_ptr<Gemm> plan_winograd_convolution(const ConvolutionShape& shape,
                                                ConvolutionPass pass) {
  if (pass == ConvolutionPass::kernel_gradient) return std::make_unique<KernelPass>(shape);
  if (pass == ConvolutionPass::input_gradient && ScatteringPass::pays(shape)) {
    return std::make_unique<ScatteringPass>(shape);
  }
  return std::make_unique<ImagePass>(shape, pass == ConvolutionPass::input_gradient);
}

}  // namespace cornu::kernels
