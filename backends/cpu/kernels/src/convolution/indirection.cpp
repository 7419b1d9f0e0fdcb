#include "convolution/indirection.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "cornu/base/machine.h"

namespace cornu::kernels {
namespace {

// The regions along one axis, in positions.
std::vector<Region> regions_of(const WindowAxis& axis, bool transposed) {
  std::map<Offsets, Region> by_taps;
  Offsets taps;
  Offsets sources;
  for (std::int64_t target = 0; target < (transposed ? axis.input : axis.output); ++target) {
    taps.clear();
    sources.clear();
    for (std::int64_t tap = 0; tap < axis.size; ++tap) {
      const std::int64_t shift = tap * axis.dilation - axis.padding;
      if (transposed && (target - shift) % axis.stride != 0) continue;
      const std::int64_t source =
          transposed ? (target - shift) / axis.stride : target * axis.stride + shift;
      if (source < 0 || source >= (transposed ? axis.output : axis.input)) continue;
      taps.push_back(tap);
      sources.push_back(source);
    }
    Region& region = by_taps[taps];
    if (region.targets.empty()) {
      region.taps = taps;
      for (const std::int64_t source : sources) region.tap_sources.push_back(source - sources[0]);
    }
    region.targets.push_back(target);
    region.sources.push_back(sources.empty() ? 0 : sources[0]);
  }
  std::vector<Region> regions;
  regions.reserve(by_taps.size());
  for (auto& [key, region] : by_taps) regions.push_back(std::move(region));
  return regions;
}

// Every outer * scale + inner, the inner varying fastest.
Offsets combine(const Offsets& outer, std::int64_t scale, const Offsets& inner) {
  Offsets all(outer.size() * inner.size());
  auto next = all.begin();
  for (const std::int64_t high : outer) {
    for (const std::int64_t low : inner) *next++ = high * scale + low;
  }
  return all;
}

}  // namespace

Indirection::Indirection(const Window& window, const IndirectionOptions& options)
    : batch_(options.batch), target_channels_(options.target_channels), parts_(options.parts) {
  const std::int64_t targets = options.transposed ? window.inputs() : window.outputs();
  const std::int64_t sources = options.transposed ? window.outputs() : window.inputs();
  source_floats_ = sources * options.source_channels;
  target_floats_ = targets * options.target_channels;

  const std::int64_t image_bytes =
      (source_floats_ + target_floats_) * sizeof(float) + 2 * targets * sizeof(std::int64_t) + 1;
  const std::int64_t block_bytes = std::max(base::cache_sizes().level2 / 4, options.block_bytes);
  if (!options.whole_images) {
    bands_ = std::max<std::int64_t>(image_bytes / block_bytes, 1);
    // Few units that do not share out evenly would leave threads idle.
    if (const std::int64_t units = batch_ * bands_; units < 8 * parts_) {
      bands_ *= parts_ / std::gcd<std::int64_t>(units, parts_);
    }
  }
  if (bands_ == 1) {
    block_images_ = even_block_size(divide_up(batch_, parts_),
                                    std::max<std::int64_t>(block_bytes / image_bytes, 1));
  }

  // Regions grow from a single pixel, by one axis at a time, the innermost first.
  regions_ = {Region{.sources = {0}, .targets = {0}, .tap_sources = {0}, .taps = {0}}};
  std::int64_t source_step = options.source_channels;
  std::int64_t target_step = options.target_channels;
  std::int64_t tap_step = 1;
  for (auto axis = window.axes.rbegin(); axis != window.axes.rend(); ++axis) {
    std::vector<Region> grown;
    for (const Region& outer : regions_of(*axis, options.transposed)) {
      for (const Region& inner : regions_) {
        grown.push_back({.sources = combine(outer.sources, source_step, inner.sources),
                         .targets = combine(outer.targets, target_step, inner.targets),
                         .tap_sources = combine(outer.tap_sources, source_step, inner.tap_sources),
                         .taps = combine(outer.taps, tap_step, inner.taps)});
      }
    }
    regions_ = std::move(grown);
    source_step *= options.transposed ? axis->output : axis->input;
    target_step *= options.transposed ? axis->input : axis->output;
    tap_step *= axis->size;
  }
  const Offsets images = multiples_of(1, block_images_);
  for (Region& region : regions_) {
    region.pixels = std::ssize(region.targets);
    region.sources = combine(images, source_floats_, region.sources);
    region.targets = combine(images, target_floats_, region.targets);
  }
  // The largest region goes first: it streams the block into the cache for the others.
  std::sort(regions_.begin(), regions_.end(),
            [](const Region& a, const Region& b) { return a.pixels > b.pixels; });
}

std::vector<Region> Indirection::pixels_by_tap(std::int64_t taps) const {
  std::vector<Region> by_tap(taps);
  for (const Region& region : regions_) {
    for (std::size_t i = 0; i < region.taps.size(); ++i) {
      Region& all = by_tap[region.taps[i]];
      all.pixels += region.pixels;
      for (std::int64_t pixel = 0; pixel < region.pixels; ++pixel) {
        all.sources.push_back(region.sources[pixel] + region.tap_sources[i]);
        all.targets.push_back(region.targets[pixel]);
      }
    }
  }
  const Offsets images = multiples_of(1, block_images_);
  for (Region& all : by_tap) {
    all.sources = combine(images, source_floats_, all.sources);
    all.targets = combine(images, target_floats_, all.targets);
  }
  return by_tap;
}

}  // namespace cornu::kernels
