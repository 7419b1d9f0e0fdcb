#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "cornu/kernels/base.h"
#include "gemm/microkernels.h"

// The indirection tables through which convolutions and poolings read their windows. A pass reads
// a "source" image and writes a "target": the input and the output, or the reverse if transposed.

namespace cornu::kernels {

/// Target pixels that all have the same taps inside the source image. A padded 3x3 window has nine
/// such regions: the interior, four edges and four corners. Within one, no tap needs a test, no
/// padded copy is needed, and no time is spent multiplying zeros.
///
/// Tap t of pixel p reads the source at `sources[p] + tap_sources[t]`.
struct Region {
  Offsets sources;          ///< The source offset of each pixel of a block, image by image.
  Offsets targets;          ///< The same pixels' target offsets.
  Offsets tap_sources;      ///< The source offset of each tap, in the kernel's order.
  Offsets taps;             ///< The same taps' numbers in the whole window.
  std::int64_t pixels = 0;  ///< In one image.
};

/// Some pixels of one region, in a few neighbouring images.
struct PixelSpan {
  std::size_t region;           ///< Its index in `Indirection::regions()`.
  std::int64_t source;          ///< The base offset of `sources`.
  std::int64_t target;          ///< The base offset of `targets`.
  const std::int64_t* sources;  ///< One for each pixel.
  const std::int64_t* targets;  ///< One for each pixel.
  std::int64_t pixels;
};

/// The sizes and the threading of an `Indirection`.
struct IndirectionOptions {
  std::int64_t batch = 1;
  std::int64_t source_channels = 1;
  std::int64_t target_channels = 1;
  bool transposed = false;  ///< The target is the window's input, and the source its output.
  int parts = 1;
  bool whole_images = false;     ///< Never gives pixels of one image to different parts.
  std::int64_t block_bytes = 0;  ///< Raises a block's size beyond what the caches suggest.
};

/// Builds the regions of a window, and visits every target pixel of a batch once. It goes in blocks
/// that stay in one core's cache: several small images, or a band of a large one.
class Indirection {
 public:
  Indirection(const Window& window, const IndirectionOptions& options);

  const std::vector<Region>& regions() const { return regions_; }
  int parts() const { return parts_; }
  /// How many images a block holds at most, or 0 if it is a band of one.
  std::int64_t block_images() const { return bands_ == 1 ? block_images_ : 0; }

  /// Consecutive images, or one band of one.
  struct Images {
    std::int64_t first;
    std::int64_t count;
    std::int64_t band;
  };

  /// Where a block starts in the source.
  std::int64_t source_of(const Images& images) const { return images.first * source_floats_; }
  /// Where it starts in the target.
  std::int64_t target_of(const Images& images) const { return images.first * target_floats_; }

  /// The stretch of the target that a block covers.
  Range target_range(const Images& images) const {
    const std::int64_t first = target_of(images);
    if (bands_ == 1) return {first, first + images.count * target_floats_};
    const auto start_of = [&](std::int64_t band) {
      return first + round_up(target_floats_ * band / bands_, target_channels_);
    };
    return {start_of(images.band), start_of(images.band + 1)};
  }

  /// For each of the window's `taps`, a region of all pixels that have it, with that tap alone.
  std::vector<Region> pixels_by_tap(std::int64_t taps) const;

  /// Calls `body(images)` for each block that falls to `part`.
  template <typename Body>
  void for_each_block(int part, const Body& body) const {
    const Range share = share_of(batch_ * bands_, part, parts_);
    for (std::int64_t unit = share.begin; unit < share.end; unit += block_images_) {
      body(Images{unit / bands_, std::min(block_images_, share.end - unit), unit % bands_});
    }
  }

  /// Calls `body(span)` for each region that has pixels in the block.
  template <typename Body>
  void for_each_span(const Images& images, const Body& body) const {
    for (std::size_t index = 0; index < regions_.size(); ++index) {
      const Region& region = regions_[index];
      const std::int64_t begin = first_pixel(region, images.band);
      const std::int64_t end =
          bands_ == 1 ? region.pixels * images.count : first_pixel(region, images.band + 1);
      if (begin == end) continue;
      body(PixelSpan{index, source_of(images), target_of(images), region.sources.data() + begin,
                     region.targets.data() + begin, end - begin});
    }
  }

  /// Calls `body(span)` for each span that falls to `part`.
  template <typename Body>
  void for_each_span(int part, const Body& body) const {
    for_each_block(part, [&](const Images& images) { for_each_span(images, body); });
  }

 private:
  // A band is one stretch of the target in every region, so a core writes what it reads next.
  std::int64_t first_pixel(const Region& region, std::int64_t band) const {
    if (band == 0) return 0;
    if (band == bands_) return region.pixels;
    return std::ranges::lower_bound(region.targets, target_floats_ * band / bands_) -
           region.targets.begin();
  }

  std::int64_t batch_;
  std::int64_t target_channels_;
  std::int64_t source_floats_;  // In one image.
  std::int64_t target_floats_;
  int parts_;
  std::int64_t bands_ = 1;  // Of one image. Either this or `block_images_` is 1.
  std::int64_t block_images_ = 1;
  std::vector<Region> regions_;
};

/// Calls `body(input, tap)` for each tap of position `output` that lies inside the image, in order.
/// The reference kernels are written on this.
template <typename Body>
void for_each_tap(const Window& window, std::int64_t output, const Body& body) {
  for (std::int64_t tap = 0; tap < window.taps(); ++tap) {
    std::int64_t input = 0;
    std::int64_t scale = 1;
    std::int64_t outputs_left = output;
    std::int64_t taps_left = tap;
    bool inside = true;
    for (auto axis = window.axes.rbegin(); axis != window.axes.rend(); ++axis) {
      const std::int64_t position = outputs_left % axis->output * axis->stride +
                                    taps_left % axis->size * axis->dilation - axis->padding;
      inside = inside && position >= 0 && position < axis->input;
      input += position * scale;
      scale *= axis->input;
      outputs_left /= axis->output;
      taps_left /= axis->size;
    }
    if (inside) body(input, tap);
  }
}

}  // namespace cornu::kernels
