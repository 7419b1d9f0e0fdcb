// Direct convolution as an indirect GEMM: the micro-kernel reads the image through tables of
// offsets, so there is no im2col buffer. In each region, the forward pass and the input's gradient
// have a row for each pixel, and sum over taps and channels. The kernel's gradient has a row for
// each tap and channel, and sums over pixels.

#include <algorithm>
#include <numeric>
#include <vector>

#include "convolution/convolution_plans.h"
#include "convolution/indirection.h"
#include "cornu/base/machine.h"

namespace cornu::kernels {
namespace {

// What the passes share: the indirection tables, and the target's channels cut into panels.
class IgemmPass : public Gemm {
 protected:
  IgemmPass(const ConvolutionShape& shape, bool transposed)
      : shape_(shape),
        ukernels_(current_microkernels()),
        source_channels_((transposed ? shape.output_channels : shape.input_channels) /
                         shape.groups),
        target_channels_((transposed ? shape.input_channels : shape.output_channels) /
                         shape.groups),
        width_(ukernels_.panel_width(target_channels_)),
        group_panels_(divide_up(target_channels_, width_)),
        indirection_(shape.window, divide_work(transposed)) {}

  // Some channels of the target, and the group of the source's channels that they depend on.
  struct Panel {
    std::int64_t source_channel;
    std::int64_t target_channel;
    std::int64_t columns;
  };

  Panel panel_at(std::int64_t index) const {
    const std::int64_t group = index / group_panels_;
    const std::int64_t column = index % group_panels_ * width_;
    return {group * source_channels_, group * target_channels_ + column,
            std::min(width_, target_channels_ - column)};
  }

  std::int64_t panels() const { return shape_.groups * group_panels_; }
  int parts() const { return indirection_.parts() * panel_parts_; }
  Range panels_of(int part) const { return share_of(panels(), part % panel_parts_, panel_parts_); }
  int pixel_part(int part) const { return part / panel_parts_; }

  // The depth tables of a region: for each tap and each channel of a group, its offset in the
  // source and in the kernel.
  struct Terms {
    Offsets source;
    Offsets kernel;
    std::int64_t paired = 0;  // This and `run` are as in a `GemmBlock`.
    std::int64_t run = 0;
  };

  // The terms of each region, for a kernel whose rows lie `stride` apart.
  std::vector<Terms> list_terms(std::int64_t stride) const {
    std::vector<Terms> all;
    for (const Region& region : indirection_.regions()) {
      const std::size_t count = region.taps.size() * source_channels_;
      Terms& terms = all.emplace_back(Terms{Offsets(count), Offsets(count)});
      for (std::size_t tap = 0, term = 0; tap < region.taps.size(); ++tap) {
        for (std::int64_t channel = 0; channel < source_channels_; ++channel, ++term) {
          terms.source[term] = region.tap_sources[tap] + channel;
          terms.kernel[term] = (region.taps[tap] * source_channels_ + channel) * stride;
        }
      }
    }
    return all;
  }

  ConvolutionShape shape_;
  const Microkernels& ukernels_;
  std::int64_t source_channels_;  // In one group.
  std::int64_t target_channels_;
  std::int64_t width_;  // Of a panel.
  std::int64_t group_panels_;
  int panel_parts_ = 1;
  Indirection indirection_;

 private:
  // Parts that divide the pixels each need the whole kernel, and parts that divide the panels each
  // need the whole source. Sets `panel_parts_` so that the slowest part is quickest.
  IndirectionOptions divide_work(bool transposed) {
    const std::int64_t pixels = shape_.batch * shape_.window.outputs();
    const std::int64_t depth = shape_.window.taps() * source_channels_;
    const int parts = gemm_parts(pixels * depth * panels() * width_ / ukernels_.lanes);
    const auto cost = [&](int panel_parts) {
      const auto own_pixels = static_cast<double>(divide_up(pixels, parts / panel_parts));
      const auto own_columns = static_cast<double>(divide_up(panels(), panel_parts) * width_);
      constexpr double kMultiplyAdd = 0.5;  // In cycles, for a vector.
      constexpr double kFetchFloat = 0.25;
      return own_pixels * own_columns * static_cast<double>(depth) * kMultiplyAdd /
                 static_cast<double>(ukernels_.lanes) +
             (own_columns * static_cast<double>(depth) +
              own_pixels * static_cast<double>(source_channels_)) *
                 kFetchFloat;
    };
    for (int candidate = 2; candidate <= std::min<std::int64_t>(parts, panels()); ++candidate) {
      if (cost(candidate) < cost(panel_parts_)) panel_parts_ = candidate;
    }
    return {.batch = shape_.batch,
            .source_channels = source_channels_ * shape_.groups,
            .target_channels = target_channels_ * shape_.groups,
            .transposed = transposed,
            .parts = parts / panel_parts_,
            // Each block reads the whole kernel.
            .block_bytes = kernel_size(shape_) * std::int64_t{sizeof(float)}};
  }
};

// The forward pass, or, transposed, the input's gradient.
class DataPass final : public IgemmPass {
 public:
  DataPass(const ConvolutionShape& shape, bool transposed)
      : IgemmPass(shape, transposed),
        transposed_(transposed),
        tap_floats_(source_channels_ * width_),
        terms_(list_terms(width_)),
        kernel_rows_(multiples_of(shape.output_channels, source_channels_)) {
    for (Terms& terms : terms_) {
      if (width_ == ukernels_.lanes) put_pairs_first(terms);
      find_runs(terms);
    }
    if (suits_taps()) list_taps();
  }

  bool applies_activation() const override { return panel_parts_ == 1; }

  PackedLayout packed_layout() const override {
    return {.order = PackedLayout::Order::panels,
            .floats = panels() * shape_.window.taps() * tap_floats_,
            .width = width_,
            .groups = shape_.groups,
            .transposed = transposed_};
  }

  void run(const void* a, const void* b, void* result, const Epilogue& epilogue,
           void* /*scratch*/) const override {
    const std::int64_t panel_floats = shape_.window.taps() * tap_floats_;
    run_parts(parts(), [&](int part) {
      const Range share = panels_of(part);
      indirection_.for_each_block(pixel_part(part), [&](const Indirection::Images& images) {
        for (std::int64_t index = share.begin; index < share.end; ++index) {
          const Panel panel = panel_at(index);
          const float* const weights = static_cast<const float*>(b) + index * panel_floats;
          const Operands operands{
              .source = static_cast<const float*>(a),
              .weights = weights,
              .next_weights = index + 1 < share.end ? weights + panel_floats : nullptr,
              .target = static_cast<float*>(result),
              .epilogue = epilogue};
          if (!taps_.empty()) {
            multiply_by_taps(images, panel, operands);
            continue;
          }
          indirection_.for_each_span(
              images, [&](const PixelSpan& span) { multiply(span, panel, operands); });
        }
        const Range done = indirection_.target_range(images);
        epilogue.activate(static_cast<float*>(result) + done.begin, done.end - done.begin);
      });
    });
  }

  // Lays the kernel out as (panel, tap, source channel, column).
  void pack(const float* kernel, float* packed) const override {
    const std::int64_t taps = shape_.window.taps();
    const std::int64_t stride = shape_.output_channels;
    const std::int64_t grain = kGemmGrain / tap_floats_;
    parallel_for(panels() * taps, grain, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t index = begin; index < end; ++index) {
        const Panel panel = panel_at(index / taps);
        const float* const tap = kernel + index % taps * (kernel_size(shape_) / taps);
        float* const to = packed + index * tap_floats_;
        if (transposed_) {
          const std::int64_t row = panel.target_channel % target_channels_;
          ukernels_.pack_transposed(tap + row * stride + panel.source_channel, stride,
                                    source_channels_, panel.columns, to, width_);
        } else {
          ukernels_.pack(tap + panel.target_channel, kernel_rows_.data(), source_channels_,
                         panel.columns, to, width_);
        }
      }
    });
  }

 private:
  // The arrays of one panel's work.
  struct Operands {
    const float* source;
    const float* weights;
    const float* next_weights;  // Of the panel that follows, if any.
    float* target;
    const Epilogue& epilogue;
  };

  // Some channels of one tap, and the pixels of a block for which that tap is inside the image.
  struct TapPiece {
    std::size_t pixels;  // A position in `tap_pixels_`.
    Range channels;
    std::int64_t weights;  // Their offset in a panel.
  };

  static void put_pairs_first(Terms& terms) {
    Terms singles;
    for (std::size_t term = 0; term < terms.source.size(); ++term) {
      if (term + 1 < terms.source.size() && terms.source[term + 1] == terms.source[term] + 1) {
        for (const std::size_t member : {term, term + 1}) {
          terms.source[terms.paired] = terms.source[member];
          terms.kernel[terms.paired++] = terms.kernel[member];
        }
        ++term;
      } else {
        singles.source.push_back(terms.source[term]);
        singles.kernel.push_back(terms.kernel[term]);
      }
    }
    std::ranges::copy(singles.source, terms.source.begin() + terms.paired);
    std::ranges::copy(singles.kernel, terms.kernel.begin() + terms.paired);
  }

  // Channels lie side by side, and so, without groups or dilation, do the taps of a window's row.
  void find_runs(Terms& terms) const {
    std::int64_t length = std::ssize(terms.source);
    for (std::int64_t term = 1; term < std::ssize(terms.source); ++term) {
      const bool follows = terms.source[term] == terms.source[term - 1] + 1 &&
                           terms.kernel[term] == terms.kernel[term - 1] + width_;
      if (!follows) length = std::gcd(length, term);
    }
    constexpr std::int64_t kShortest = 8;
    const std::int64_t longest = std::min(length, choose_block_depth(INT64_MAX, width_));
    for (std::int64_t run = kShortest; run <= longest; ++run) {
      if (length % run == 0 && (run % 2 == 0 || terms.paired == 0)) terms.run = run;
    }
  }

  void multiply(const PixelSpan& span, const Panel& panel, const Operands& operands) const {
    const auto& [source, weights, next_weights, target, epilogue] = operands;
    const Terms& terms = terms_[span.region];
    const std::int64_t depth = std::ssize(terms.source);
    const std::int64_t unit = std::max<std::int64_t>(terms.run, 2);
    const std::int64_t step =
        unit *
        even_block_size(divide_up(depth, unit), choose_block_depth(span.pixels, width_) / unit);
    const std::int64_t offset = span.target + panel.target_channel;
    std::int64_t k = 0;
    do {  // Without depth there is still an epilogue.
      // The first region is the largest, and fetches the weights for the others.
      const float* const next = k + step < depth ? weights + terms.kernel[k + step] : next_weights;
      ukernels_.gemm(
          {.a = source + span.source + panel.source_channel,
           .a_rows = span.sources,
           .a_depth = terms.source.data() + k,
           .b = weights,
           .b_depth = terms.kernel.data() + k,
           .c = target + offset,
           .c_rows = span.targets,
           .rows = span.pixels,
           .columns = panel.columns,
           .depth = std::min(step, depth - k),
           .accumulate = k > 0,
           .epilogue = k + step < depth ? Epilogue() : epilogue.from(offset, panel.target_channel),
           .paired = std::clamp<std::int64_t>(terms.paired - k, 0, step),
           .run = terms.run,
           .ahead = {weights_ahead(span.region == 0 ? next : nullptr, span.pixels, step)}});
      k += step;
    } while (k < depth);
  }

  Lookahead weights_ahead(const float* next, std::int64_t pixels, std::int64_t depth) const {
    if (next == nullptr || !looks_ahead_) return {};
    return Lookahead::stretch(next, depth * width_, Microkernels::tiles_in(pixels), depth);
  }

  // In a small image most regions are too small for a register tile, and each reads the weights
  // again. With many channels it is better to go tap by tap, and add each to all of its pixels.
  bool suits_taps() const {
    constexpr std::int64_t kMinChannels = 128;
    constexpr std::int64_t kMaxPixels = 256;
    return source_channels_ >= kMinChannels && indirection_.block_images() > 0 &&
           indirection_.regions().size() > 1 &&
           (transposed_ ? shape_.window.inputs() : shape_.window.outputs()) <= kMaxPixels;
  }

  // Needs a tap that all pixels have: its first piece starts their sums, and its last ends them.
  void list_taps() {
    std::vector<Region> by_tap = indirection_.pixels_by_tap(shape_.window.taps());
    const auto full = std::ranges::max_element(by_tap, {}, &Region::pixels);
    if (full->pixels < (transposed_ ? shape_.window.inputs() : shape_.window.outputs())) return;
    const std::int64_t step = even_block_size(
        source_channels_, std::min(choose_block_depth(INT64_MAX, width_), source_channels_ - 1));
    const auto add = [&](std::size_t tap, std::int64_t first) {
      taps_.push_back({tap,
                       {first, std::min(first + step, source_channels_)},
                       static_cast<std::int64_t>(tap) * tap_floats_ + first * width_});
    };
    const std::size_t everywhere = full - by_tap.begin();
    add(everywhere, 0);
    for (std::size_t tap = 0; tap < by_tap.size(); ++tap) {
      if (tap == everywhere || by_tap[tap].pixels == 0) continue;
      for (std::int64_t first = 0; first < source_channels_; first += step) add(tap, first);
    }
    for (std::int64_t first = step; first < source_channels_; first += step) add(everywhere, first);
    tap_pixels_ = std::move(by_tap);
    adjacent_ = multiples_of(1, step);
    packed_rows_ = multiples_of(width_, step);
  }

  void multiply_by_taps(const Indirection::Images& images, const Panel& panel,
                        const Operands& operands) const {
    const auto& [source, weights, next_weights, target, epilogue] = operands;
    const std::int64_t offset = indirection_.target_of(images) + panel.target_channel;
    for (const TapPiece& piece : taps_) {
      const Region& pixels = tap_pixels_[piece.pixels];
      const std::int64_t rows = pixels.pixels * images.count;
      const std::int64_t depth = piece.channels.end - piece.channels.begin;
      const bool is_last = &piece == &taps_.back();
      const float* const next = !is_last       ? weights + (&piece + 1)->weights
                                : next_weights ? next_weights + taps_.front().weights
                                               : nullptr;
      ukernels_.gemm(
          {.a = source + indirection_.source_of(images) + panel.source_channel +
                piece.channels.begin,
           .a_rows = pixels.sources.data(),
           .a_depth = adjacent_.data(),
           .b = weights + piece.weights,
           .b_depth = packed_rows_.data(),
           .c = target + offset,
           .c_rows = pixels.targets.data(),
           .rows = rows,
           .columns = panel.columns,
           .depth = depth,
           .accumulate = &piece != &taps_.front(),
           .epilogue = is_last ? epilogue.from(offset, panel.target_channel) : Epilogue(),
           .paired = depth,
           .run = depth,
           .ahead = {weights_ahead(next, rows, depth)}});
    }
  }

  bool transposed_;
  bool looks_ahead_ = kernel_size(shape_) * 8 > base::cache_sizes().level1;
  std::int64_t tap_floats_;  // In a packed panel.
  std::vector<Terms> terms_;
  Offsets kernel_rows_;
  std::vector<TapPiece> taps_;  // In the order of their use; empty to go region by region.
  std::vector<Region> tap_pixels_;
  Offsets adjacent_;
  Offsets packed_rows_;
};

// Like `DataPass`, for so few target channels that it vectorizes along the source channels.
class NarrowDataPass final : public IgemmPass {
 public:
  NarrowDataPass(const ConvolutionShape& shape, bool transposed)
      : IgemmPass(shape, transposed), transposed_(transposed) {
    for (const Region& region : indirection_.regions()) {
      Offsets& taps = kernel_taps_.emplace_back(region.taps);
      for (std::int64_t& tap : taps) tap *= target_channels_ * run_floats_;
    }
  }

  PackedLayout packed_layout() const override {
    return {.order = PackedLayout::Order::columns,
            .floats = shape_.window.taps() * target_channels_ * run_floats_,
            .width = ukernels_.lanes,
            .transposed = transposed_};
  }

  // Lays the kernel out as (tap, target channel, source channel).
  void pack(const float* kernel, float* packed) const override {
    const std::int64_t source_step = transposed_ ? 1 : target_channels_;
    const std::int64_t target_step = transposed_ ? source_channels_ : 1;
    for (std::int64_t row = 0; row < shape_.window.taps() * target_channels_; ++row) {
      const std::int64_t target = row % target_channels_;
      const float* const from = kernel + (row - target) * source_channels_ + target * target_step;
      for (std::int64_t i = 0; i < run_floats_; ++i) {
        *packed++ = i < source_channels_ ? from[i * source_step] : 0;
      }
    }
  }

  void run(const void* a, const void* b, void* result, const Epilogue& epilogue,
           void* /*scratch*/) const override {
    run_parts(parts(), [&](int part) {
      indirection_.for_each_span(part, [&](const PixelSpan& span) {
        const Offsets& taps = indirection_.regions()[span.region].tap_sources;
        const std::int64_t depth = std::ssize(taps);
        std::int64_t tap = 0;
        do {  // Without depth there is still an epilogue.
          const bool is_last = tap + block_taps_ >= depth;
          ukernels_.gemm_narrow({.a = static_cast<const float*>(a) + span.source,
                                 .a_rows = span.sources,
                                 .a_depth = taps.data() + tap,
                                 .b = static_cast<const float*>(b),
                                 .b_depth = kernel_taps_[span.region].data() + tap,
                                 .c = static_cast<float*>(result) + span.target,
                                 .c_rows = span.targets,
                                 .rows = span.pixels,
                                 .columns = target_channels_,
                                 .depth = std::min(block_taps_, depth - tap),
                                 .accumulate = tap > 0,
                                 .epilogue = is_last ? epilogue.from(span.target, 0) : Epilogue()},
                                source_channels_);
          tap += block_taps_;
        } while (tap < depth);
      });
    });
  }

 private:
  bool transposed_;
  std::int64_t run_floats_ = round_up(source_channels_, ukernels_.lanes);
  // Summed at a time, so that no lane adds more than a few hundred terms one by one.
  std::int64_t block_taps_ = divide_up(256 * ukernels_.lanes, run_floats_);
  std::vector<Offsets> kernel_taps_;  // For each region.
};

// The kernel's gradient. Parts that split the pixels each sum into gradients of their own. If
// `transposed`, the input and the output's gradient swap roles, and so do the result's channel
// axes.
class KernelGradientPass final : public IgemmPass {
 public:
  KernelGradientPass(const ConvolutionShape& shape, bool transposed)
      : IgemmPass(shape, transposed),
        part_partials_(partials_for(
            shape.batch * (transposed ? shape.window.inputs() : shape.window.outputs()),
            indirection_.parts())),
        packs_(worth_packing(shape.window.taps() * source_channels_, width_, row_floats_)),
        terms_(list_terms(row_floats_)),
        packed_depth_(multiples_of(width_, max_depth_)) {}

  std::size_t scratch_bytes() const override {
    return (parts() * packed_floats_ +
            (partial_count() > 1 ? partial_count() : 0) * partial_floats_) *
           sizeof(float);
  }

  void run(const void* a, const void* b, void* result, const Epilogue& /*epilogue*/,
           void* scratch) const override {
    auto* const packed = static_cast<float*>(scratch);
    float* const partials =
        partial_count() > 1 ? packed + parts() * packed_floats_ : static_cast<float*>(result);
    run_parts(parts(), [&](int part) {
      const Range share = panels_of(part);
      float* const own = partials + pixel_part(part) * part_partials_ * partial_floats_;
      for (std::int64_t i = 0; i < part_partials_; ++i) clear(own + i * partial_floats_, share);
      std::int64_t pixels = 0;
      indirection_.for_each_span(pixel_part(part), [&](const PixelSpan& span) {
        multiply(span, share, static_cast<const float*>(a), static_cast<const float*>(b),
                 own + partial_after(pixels, part_partials_) * partial_floats_,
                 packed + part * packed_floats_);
        pixels += span.pixels;
      });
    });
    if (partial_count() > 1) {
      reduce_partial_gradients(ukernels_, partials, partial_count(), partial_floats_,
                               kernel_size(shape_), static_cast<float*>(result));
    }
  }

 private:
  std::int64_t partial_count() const { return indirection_.parts() * part_partials_; }

  // Each term reads a line of the source, which the next tiles need again. Lines that lie a large
  // power of two apart share few cache sets.
  std::int64_t choose_depth() const {
    const std::int64_t step = source_channels_ * shape_.groups * shape_.window.axes[2].stride;
    return std::min(std::max<std::int64_t>(2048 / std::gcd(step, 2048), 64),
                    choose_block_depth(shape_.window.taps() * source_channels_, width_));
  }

  void clear(float* gradient, Range share) const {
    const std::int64_t begin = panel_at(share.begin).target_channel;
    const std::int64_t end = panel_at(share.end).target_channel;
    for (std::int64_t row = 0; row < kernel_size(shape_); row += row_floats_) {
      std::fill(gradient + row + begin, gradient + row + end, 0.0F);
    }
  }

  void multiply(const PixelSpan& span, Range share, const float* input, const float* output,
                float* gradient, float* packed) const {
    const Terms& terms = terms_[span.region];
    const std::int64_t step = even_block_size(span.pixels, max_depth_);
    for (std::int64_t pixel = 0; pixel < span.pixels; pixel += step) {
      for (std::int64_t index = share.begin; index < share.end; ++index) {
        const Panel panel = panel_at(index);
        GemmBlock block{.a = input + span.source + panel.source_channel,
                        .a_rows = terms.source.data(),
                        .a_depth = span.sources + pixel,
                        .b = output + span.target + panel.target_channel,
                        .b_depth = span.targets + pixel,
                        .c = gradient + panel.target_channel,
                        .c_rows = terms.kernel.data(),
                        .rows = std::ssize(terms.source),
                        .columns = panel.columns,
                        .depth = std::min(step, span.pixels - pixel),
                        .accumulate = true};
        if (packs_ || block.columns % ukernels_.lanes != 0) {
          ukernels_.pack(block.b, block.b_depth, block.depth, block.columns, packed, width_);
          block.b = packed;
          block.b_depth = packed_depth_.data();
        }
        ukernels_.gemm(block);
      }
    }
  }

  std::int64_t row_floats_ = target_channels_ * shape_.groups;  // Of the result.
  std::int64_t max_depth_ = choose_depth();
  std::int64_t packed_floats_ = round_up(max_depth_ * width_, kLineFloats);
  std::int64_t partial_floats_ = round_up(kernel_size(shape_), kLineFloats);
  std::int64_t part_partials_;
  bool packs_;
  std::vector<Terms> terms_;
  Offsets packed_depth_;
};

// The kernel's gradient for few output channels, with vectors along the input's.
class NarrowKernelGradientPass final : public Gemm {
 public:
  explicit NarrowKernelGradientPass(const ConvolutionShape& shape)
      : shape_(shape), transposed_pass_(shape, true) {}

  std::size_t scratch_bytes() const override {
    return transposed_floats_ * sizeof(float) + transposed_pass_.scratch_bytes();
  }

  void run(const void* a, const void* b, void* result, const Epilogue& epilogue,
           void* scratch) const override {
    auto* const transposed = static_cast<float*>(scratch);
    transposed_pass_.run(b, a, transposed, epilogue, transposed + transposed_floats_);
    const std::int64_t inputs = shape_.input_channels;
    const std::int64_t outputs = shape_.output_channels;
    for (std::int64_t tap = 0; tap < kernel_size(shape_); tap += inputs * outputs) {
      for (std::int64_t out = 0; out < outputs; ++out) {
        for (std::int64_t in = 0; in < inputs; ++in) {
          static_cast<float*>(result)[tap + in * outputs + out] =
              transposed[tap + out * inputs + in];
        }
      }
    }
  }

 private:
  ConvolutionShape shape_;
  KernelGradientPass transposed_pass_;
  std::int64_t transposed_floats_ = round_up(kernel_size(shape_), kLineFloats);
};

}  // namespace

bool is_narrow(const ConvolutionShape& shape, ConvolutionPass pass) {
  const bool transposed = pass == ConvolutionPass::input_gradient;
  const std::int64_t sources = transposed ? shape.output_channels : shape.input_channels;
  const std::int64_t targets = transposed ? shape.input_channels : shape.output_channels;
  return shape.groups == 1 && targets <= kMaxNarrowColumns &&
         2 * targets <= std::min(current_microkernels().lanes, sources / 2);
}

std::unique_ptr<Gemm> plan_indirect_convolution(const ConvolutionShape& shape,
                                                ConvolutionPass pass) {
  const bool transposed = pass == ConvolutionPass::input_gradient;
  if (pass == ConvolutionPass::kernel_gradient) {
    if (is_narrow(shape, pass)) return std::make_unique<NarrowKernelGradientPass>(shape);
    return std::make_unique<KernelGradientPass>(shape, false);
  }
  if (is_narrow(shape, pass)) return std::make_unique<NarrowDataPass>(shape, transposed);
  return std::make_unique<DataPass>(shape, transposed);
}

}  // namespace cornu::kernels
