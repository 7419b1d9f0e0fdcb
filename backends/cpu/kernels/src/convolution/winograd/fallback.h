#pragma once

#include <array>
#include <cstdint>

#include "convolution/winograd/winograd.h"
#include "gemm/microkernels.h"

namespace cornu::kernels {

/// Recomputes single pixels of a 3x3 convolution directly, where Winograd's result is inaccurate.
/// It takes the kernel packed as (panel, tap, source channel, column).
class DirectFallback {
 public:
  /// Target pixel (y, x) sums the window that starts at (y + source.top, x + source.left).
  DirectFallback(const TiledImages& source, const TiledImages& target);

  std::int64_t packed_floats() const {
    return divide_up(target_.channels, width_) * panel_floats();
  }
  /// From one source channel to the next in the packed kernel.
  std::int64_t row_step() const { return width_; }
  /// Likewise from one tap to the next.
  std::int64_t tap_step() const { return source_.channels * width_; }
  /// Where the weights of a target channel start.
  std::int64_t offset_of(std::int64_t channel) const {
    return channel / width_ * panel_floats() + channel % width_;
  }

  /// The arrays of one run.
  struct Arrays {
    const float* source;
    const float* kernel;
    float* target;
    const Epilogue& epilogue;
  };

  /// Collects one thread's pixels, so that several share each pass over the kernel.
  class Queue {
   public:
    /// Computes these target `channels`, which start at a whole vector.
    Queue(const DirectFallback& filter, const Arrays& arrays, Range channels)
        : filter_(filter), arrays_(arrays), channels_(channels) {}

    /// Queues a pixel. It is overwritten with its direct sum by the next `flush` at the latest.
    void add(std::int64_t image, std::int64_t y, std::int64_t x);
    /// Overwrites a pixel whose window is all zeros, so that its sum is exactly 0.
    void add_zero_window(std::int64_t image, std::int64_t y, std::int64_t x) const;
    /// Computes the queued pixels.
    void flush();

   private:
    /// Those taps of a window that lie inside the image.
    struct Taps {
      std::int8_t top;
      std::int8_t left;
      std::int8_t rows;
      std::int8_t columns;

      bool operator==(const Taps&) const = default;
    };

    struct Pixel {
      std::int64_t source;  // Of its first tap.
      std::int64_t target;
      Taps taps;
    };

    static constexpr std::int64_t kCapacity = 192;

    void multiply(const Pixel* pixels, std::int64_t count) const;

    const DirectFallback& filter_;
    Arrays arrays_;
    Range channels_;
    std::int64_t count_ = 0;
    std::array<Pixel, kCapacity> pixels_;
  };

 private:
  std::int64_t panel_floats() const { return kWinogradTaps * tap_step(); }

  const Microkernels& ukernels_ = current_microkernels();
  TiledImages source_;
  TiledImages target_;
  std::int64_t width_ = ukernels_.panel_width(target_.channels);  // Of a panel.
  // The terms of one row of a window lie side by side, in the source and in the kernel.
  Offsets source_terms_ = multiples_of(1, 3 * source_.channels);
  Offsets kernel_terms_ = multiples_of(width_, 3 * source_.channels);
};

}  // namespace cornu::kernels
