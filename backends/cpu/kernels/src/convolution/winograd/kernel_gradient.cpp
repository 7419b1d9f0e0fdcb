#include <algorithm>
#include <atomic>
#include <memory>
#include <numeric>

#include "convolution/convolution_plans.h"
#include "convolution/winograd/accuracy.h"
#include "convolution/winograd/passes.h"

namespace cornu::kernels {
namespace {

// The kernel's gradient, cut into blocks of channels whose transform stays in the cache. With fewer
// blocks than threads, or very many tiles, shares of the tiles each sum into a gradient of their
// own. If any block is inaccurate, the whole pass is done again by the direct method.
class KernelGradientPass final : public WinogradPass {
 public:
  explicit KernelGradientPass(const ConvolutionShape& shape)
      : WinogradPass(shape, false),
        direct_(plan_indirect_convolution(shape, ConvolutionPass::kernel_gradient)) {}

  std::size_t scratch_bytes() const override {
    const std::int64_t floats =
        parts_ * part_floats_ + (shares_ > 1 ? shares_ * partial_floats_ : 0);
    return std::max(floats * sizeof(float), direct_->scratch_bytes());
  }

  void run(const void* a, const void* b, void* result, const Epilogue& epilogue,
           void* scratch) const override {
    std::atomic<bool> inaccurate = false;
    auto* const own = static_cast<float*>(scratch);
    float* const partials = shares_ > 1 ? own + parts_ * part_floats_ : static_cast<float*>(result);
    run_parts(parts_, [&](int part) {
      const Range units = share_of(shares_ * blocks_, part, parts_);
      for (std::int64_t unit = units.begin; unit < units.end && !inaccurate; ++unit) {
        const auto share = static_cast<int>(unit / blocks_);
        const bool accurate =
            sum_block(static_cast<const float*>(a), static_cast<const float*>(b), unit % blocks_,
                      share_of(geometry_.tiles, share, shares_), partials + share * partial_floats_,
                      own + part * part_floats_);
        if (!accurate) inaccurate = true;
      }
    });
    if (inaccurate) return direct_->run(a, b, result, epilogue, scratch);
    if (shares_ > 1) {
      reduce_partial_gradients(ukernels_, partials, shares_, partial_floats_,
                               kWinogradTaps * inputs_ * outputs_, static_cast<float*>(result));
    }
  }

 private:
  // Returns whether the sums are accurate.
  bool sum_block(const float* input, const float* output, std::int64_t block, Range share,
                 float* gradient, float* scratch) const {
    const std::int64_t row = block / divide_up(outputs_, columns_) * rows_;
    const std::int64_t column = block % divide_up(outputs_, columns_) * columns_;
    const std::int64_t rows = std::min(rows_, inputs_ - row);
    const std::int64_t columns = std::min(columns_, outputs_ - column);
    const WinogradTiles sums = sums_.at(scratch);
    const WinogradTiles windows = windows_.at(sums.data + sums_.floats());
    const WinogradTiles grads = grads_.at(windows.data + windows_.floats_with_spare_point());
    GradientNoise noise{rows, columns};
    for (std::int64_t begin = share.begin; begin < share.end; begin += block_tiles_) {
      const Range tiles{begin, std::min(begin + block_tiles_, share.end)};
      transforms_.transform_input_with_norms(input + row, geometry_.source, tiles, rows, windows);
      transforms_.transform_output_grad_with_norms(output + column, geometry_.target, tiles,
                                                   columns, grads);
      noise.add(windows, grads, tiles.end - begin);
      gemms_.correlate(windows, grads, sums, divide_up(rows, lanes_), tiles.end - begin,
                       divide_up(columns, lanes_), begin > share.begin);
    }
    float* const corner = gradient + row * outputs_ + column;
    transforms_.transform_kernel_grad(sums, rows, columns, corner, inputs_ * outputs_, outputs_);
    return noise.is_negligible_in(corner, inputs_ * outputs_, outputs_);
  }

  std::int64_t block_side(std::int64_t channels) const {
    return even_block_size(divide_up(channels, lanes_), kMaxBlockChannels / lanes_) * lanes_;
  }

  int count_shares() const {
    const int threads = gemm_parts(geometry_.tiles * kWinogradPoints * inputs_ * outputs_ / lanes_);
    // So many blocks split evenly enough.
    const std::int64_t shares =
        blocks_ >= 4 * threads ? 1 : threads / std::gcd<std::int64_t>(blocks_, threads);
    const auto useful = static_cast<int>(std::clamp<std::int64_t>(geometry_.tiles / 8, 1, shares));
    return useful *
           static_cast<int>(partials_for(geometry_.tiles * kWinogradTile * kWinogradTile, useful));
  }

  std::unique_ptr<Gemm> direct_;
  std::int64_t inputs_ = geometry_.source.channels;
  std::int64_t outputs_ = geometry_.target.channels;
  std::int64_t rows_ = block_side(inputs_);
  std::int64_t columns_ = block_side(outputs_);
  std::int64_t blocks_ = divide_up(inputs_, rows_) * divide_up(outputs_, columns_);
  int shares_ = count_shares();
  int parts_ = parts_for(shares_ * blocks_, 1);
  std::int64_t block_tiles_ = even_block_size(divide_up(geometry_.tiles, shares_), 32);
  WinogradLayout sums_{rows_, columns_, lanes_};
  WinogradLayout windows_{block_tiles_, rows_, lanes_};
  WinogradLayout grads_{block_tiles_, columns_, lanes_};
  std::int64_t part_floats_ =
      sums_.floats() + windows_.floats_with_spare_point() + grads_.floats_with_spare_point();
  std::int64_t partial_floats_ = round_up(kWinogradTaps * inputs_ * outputs_, kLineFloats);
};

}  // namespace

std::unique_ptr<Gemm> plan_winograd_kernel_gradient(const ConvolutionShape& shape) {
  return std::make_unique<KernelGradientPass>(shape);
}

}  // namespace cornu::kernels
