#include "convolution/winograd/fallback.h"

#include <algorithm>

namespace cornu::kernels {
namespace {

std::int64_t offset_in(const TiledImages& grid, std::int64_t image, std::int64_t y,
                       std::int64_t x) {
  return ((image * grid.height + y) * grid.width + x) * grid.channels;
}

}  // namespace

DirectFallback::DirectFallback(const TiledImages& source, const TiledImages& target)
    : source_(source), target_(target) {}

void DirectFallback::Queue::add(std::int64_t image, std::int64_t y, std::int64_t x) {
  const TiledImages& source = filter_.source_;
  const std::int64_t top = std::max<std::int64_t>(y + source.top, 0);
  const std::int64_t left = std::max<std::int64_t>(x + source.left, 0);
  const std::int64_t rows = std::min(y + source.top + 3, source.height) - top;
  const std::int64_t columns = std::min(x + source.left + 3, source.width) - left;
  if (rows <= 0 || columns <= 0) return add_zero_window(image, y, x);
  pixels_[count_] = {offset_in(source, image, top, left),
                     offset_in(filter_.target_, image, y, x),
                     {static_cast<std::int8_t>(top - y - source.top),
                      static_cast<std::int8_t>(left - x - source.left),
                      static_cast<std::int8_t>(rows), static_cast<std::int8_t>(columns)}};
  if (++count_ == kCapacity) flush();
}

void DirectFallback::Queue::add_zero_window(std::int64_t image, std::int64_t y,
                                            std::int64_t x) const {
  const std::int64_t offset = offset_in(filter_.target_, image, y, x) + channels_.begin;
  float* const pixel = arrays_.target + offset;
  filter_.ukernels_.reduce_partials(pixel, 0, 0, channels_.end - channels_.begin, pixel,
                                    arrays_.epilogue.from(offset, channels_.begin));
}

void DirectFallback::Queue::flush() {
  Pixel* const end = pixels_.data() + count_;
  for (Pixel* first = pixels_.data(); first != end;) {
    Pixel* const others = std::partition(
        first, end, [taps = first->taps](const Pixel& pixel) { return pixel.taps == taps; });
    multiply(first, others - first);
    first = others;
  }
  count_ = 0;
}

// The pixels all have the same taps.
void DirectFallback::Queue::multiply(const Pixel* pixels, std::int64_t count) const {
  std::int64_t sources[kCapacity];
  std::int64_t targets[kCapacity];
  for (std::int64_t i = 0; i < count; ++i) {
    sources[i] = pixels[i].source;
    targets[i] = pixels[i].target;
  }
  const Taps taps = pixels[0].taps;
  const TiledImages& source = filter_.source_;
  const std::int64_t depth = taps.columns * source.channels;
  for (std::int64_t channel = channels_.begin; channel < channels_.end;) {
    const std::int64_t next = std::min(round_up(channel + 1, filter_.width_), channels_.end);
    for (int row = 0; row < taps.rows; ++row) {
      const std::int64_t tap = (taps.top + row) * 3 + taps.left;
      filter_.ukernels_.gemm(
          {.a = arrays_.source + row * source.width * source.channels,
           .a_rows = sources,
           .a_depth = filter_.source_terms_.data(),
           .b = arrays_.kernel + filter_.offset_of(channel) + tap * filter_.tap_step(),
           .b_depth = filter_.kernel_terms_.data(),
           .c = arrays_.target + channel,
           .c_rows = targets,
           .rows = count,
           .columns = next - channel,
           .depth = depth,
           .accumulate = row > 0,
           .epilogue = row + 1 < taps.rows ? Epilogue() : arrays_.epilogue.from(channel, channel),
           .paired = depth,
           .run = depth});
    }
    channel = next;
  }
}

}  // namespace cornu::kernels
