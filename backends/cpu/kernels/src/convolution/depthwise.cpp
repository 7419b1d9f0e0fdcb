// Depthwise convolutions, in which each channel is a group. Vectors run along the channels.

#include <algorithm>

#include "convolution/convolution_plans.h"
#include "convolution/indirection.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "convolution/depthwise.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "pairwise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cornu::kernels::HWY_NAMESPACE {
namespace {

using namespace simd;

// The arguments for one span of a forward pass, or of the input's gradient.
struct FilterArguments {
  const Region& region;
  const PixelSpan& span;
  std::int64_t channels;
  const float* source;
  const float* kernel;
  float* target;
  const Epilogue& epilogue;
};

template <int kPixels, int kVectors, typename Lanes>
HWY_INLINE void filter_tile(const FilterArguments& work, const float* const (&pixels)[kPixels],
                            const std::int64_t* targets, std::int64_t channel, Lanes last) {
  const RowLanes<kVectors, Lanes> lanes{last};
  Vec sums[kPixels][kVectors];
  for_each_register<kPixels, kVectors>([&](int p, int v)
                                           CORNU_INLINE_LAMBDA { sums[p][v] = splat(0); });
  const std::int64_t* const taps = work.region.taps.data() + work.region.taps.size();
  const std::int64_t* const sources = work.region.tap_sources.data() + work.region.taps.size();
  for (std::int64_t tap = -std::ssize(work.region.taps); tap != 0; ++tap) {
    const float* const weights = work.kernel + channel + taps[tap] * work.channels;
    const std::int64_t offset = opaque(sources[tap] + channel);
    for_each_register<kPixels, kVectors>([&](int p, int v) CORNU_INLINE_LAMBDA {
      sums[p][v] =
          hn::MulAdd(lanes.load(pixels[p] + offset, v), lanes.load(weights, v), sums[p][v]);
    });
  }
  store_with_epilogue(sums, work.epilogue, work.target, targets, channel, last);
}

// Filters the pixels from `first` on, `kPixels` at a time, and returns the first that is left.
template <int kPixels>
HWY_NOINLINE std::int64_t filter_pixels(const FilterArguments& work, std::int64_t first) {
  for (; first + kPixels <= work.span.pixels; first += kPixels) {
    const std::int64_t* const sources = opaque(work.span.sources + first);
    const std::int64_t* const targets = opaque(work.span.targets + first);
    const float* pixels[kPixels];
    CORNU_UNROLL
    for (int p = 0; p < kPixels; ++p) pixels[p] = work.source + sources[p];
    std::int64_t channel = 0;
    for (; channel + 2 * kLanes <= work.channels; channel += 2 * kLanes) {
      filter_tile<kPixels, 2>(work, pixels, targets, channel, AllLanes());
    }
    for_each_vector(work.channels - channel,
                    [&](std::int64_t more, auto lanes) CORNU_INLINE_LAMBDA {
                      filter_tile<kPixels, 1>(work, pixels, targets, channel + more, lanes);
                    });
  }
  return first;
}

// For a window with too many taps to add them one by one, as a long audio filter has.
void filter_pairwise(const FilterArguments& work) {
  const Region& region = work.region;
  for (std::int64_t pixel = 0; pixel < work.span.pixels; ++pixel) {
    const float* const source = work.source + work.span.sources[pixel];
    for_each_vector(work.channels, [&](std::int64_t channel, auto lanes) CORNU_INLINE_LAMBDA {
      const Vec sum =
          sum_of_terms(std::ssize(region.taps), [&](std::int64_t tap) CORNU_INLINE_LAMBDA {
            return lanes.load(source + region.tap_sources[tap] + channel) *
                   lanes.load(work.kernel + region.taps[tap] * work.channels + channel);
          });
      store_with_epilogue(sum, work.epilogue, work.target, work.span.targets[pixel], channel,
                          lanes);
    });
  }
}

template <int kTaps>
HWY_INLINE void correlate_taps(const Region& region, const PixelSpan& span, Range pixels,
                               std::int64_t first, std::int64_t channels, const float* input,
                               const float* output, float* gradient) {
  for_each_vector(channels, [&](std::int64_t channel, auto lanes) CORNU_INLINE_LAMBDA {
    const float* taps[kTaps];
    Vec sums[kTaps];
    CORNU_UNROLL
    for (int t = 0; t < kTaps; ++t) {
      taps[t] = input + region.tap_sources[first + t] + channel;
      sums[t] = splat(0);
    }
    for (std::int64_t pixel = pixels.begin; pixel < pixels.end; ++pixel) {
      const Vec grad = lanes.load(output + span.targets[pixel] + channel);
      const std::int64_t offset = span.sources[pixel];
      CORNU_UNROLL
      for (int t = 0; t < kTaps; ++t) {
        sums[t] = hn::MulAdd(lanes.load(taps[t] + offset), grad, sums[t]);
      }
    }
    CORNU_UNROLL
    for (int t = 0; t < kTaps; ++t) {
      float* const weight = gradient + region.taps[first + t] * channels + channel;
      lanes.store(lanes.load(weight) + sums[t], weight);
    }
  });
}

}  // namespace

void filter_span(const Region& region, const PixelSpan& span, std::int64_t channels,
                 const float* source, const float* kernel, float* target,
                 const Epilogue& epilogue) {
  const FilterArguments work{region, span, channels, source, kernel, target, epilogue};
  constexpr std::size_t kMaxTaps = 1024;
  if (region.taps.size() > kMaxTaps) return filter_pairwise(work);
  filter_pixels<1>(work, filter_pixels<4>(work, filter_pixels<6>(work, 0)));
}

// Adds one span's terms to the kernel's gradient.
void correlate_span(const Region& region, const PixelSpan& span, std::int64_t channels,
                    const float* input, const float* output, float* gradient) {
  // Each vector of channels reads the same pixels, which should still be in the first-level cache.
  const std::int64_t step = std::clamp<std::int64_t>(2048 / channels, 16, 128);
  const std::int64_t taps = std::ssize(region.taps);
  for (std::int64_t begin = 0; begin < span.pixels; begin += step) {
    const Range pixels{begin, std::min(begin + step, span.pixels)};
    std::int64_t tap = 0;
    for (; tap + 9 <= taps; tap += 9) {
      correlate_taps<9>(region, span, pixels, tap, channels, input, output, gradient);
    }
    for (; tap + 3 <= taps; tap += 3) {
      correlate_taps<3>(region, span, pixels, tap, channels, input, output, gradient);
    }
    for (; tap < taps; ++tap) {
      correlate_taps<1>(region, span, pixels, tap, channels, input, output, gradient);
    }
  }
}

}  // namespace cornu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::kernels {
namespace {

HWY_EXPORT(filter_span);
HWY_EXPORT(correlate_span);

// Each term costs a load, and each vector of the images a trip to a farther cache.
int parts_of(const ConvolutionShape& shape) {
  const Window& window = shape.window;
  const std::int64_t cost =
      3 * window.outputs() * window.taps() + 12 * (window.inputs() + window.outputs());
  return gemm_parts(shape.batch * divide_up(shape.groups, current_microkernels().lanes) * cost);
}

class DepthwiseConvolution final : public Gemm {
 public:
  DepthwiseConvolution(const ConvolutionShape& shape, ConvolutionPass pass)
      : channels_(shape.groups),
        kernel_size_(kernel_size(shape)),
        partial_floats_(
            pass == ConvolutionPass::kernel_gradient ? round_up(kernel_size_, kLineFloats) : 0),
        indirection_(shape.window, {.batch = shape.batch,
                                    .source_channels = channels_,
                                    .target_channels = channels_,
                                    .transposed = pass == ConvolutionPass::input_gradient,
                                    .parts = parts_of(shape)}),
        part_partials_(partials_for(shape.batch * shape.window.outputs(), indirection_.parts())) {}

  std::string_view algorithm() const override { return "depthwise"; }
  bool applies_activation() const override { return true; }

  std::size_t scratch_bytes() const override {
    return indirection_.parts() * part_partials_ * partial_floats_ * sizeof(float);
  }

  void run(const void* a, const void* b, void* result, const Epilogue& epilogue,
           void* scratch) const override {
    const auto* const source = static_cast<const float*>(a);
    auto* const target = static_cast<float*>(result);
    if (partial_floats_ > 0) {
      return correlate(source, static_cast<const float*>(b), target, static_cast<float*>(scratch));
    }
    run_parts(indirection_.parts(), [&](int part) {
      indirection_.for_each_block(part, [&](const Indirection::Images& images) {
        indirection_.for_each_span(images, [&](const PixelSpan& span) {
          HWY_DYNAMIC_DISPATCH(filter_span)
          (indirection_.regions()[span.region], span, channels_, source + span.source,
           static_cast<const float*>(b), target + span.target, epilogue.from(span.target, 0));
        });
        const Range done = indirection_.target_range(images);
        epilogue.activate(target + done.begin, done.end - done.begin);
      });
    });
  }

 private:
  void correlate(const float* input, const float* output, float* result, float* partials) const {
    run_parts(indirection_.parts(), [&](int part) {
      float* const own = partials + part * part_partials_ * partial_floats_;
      std::fill_n(own, part_partials_ * partial_floats_, 0.0F);
      std::int64_t pixels = 0;
      indirection_.for_each_span(part, [&](const PixelSpan& span) {
        HWY_DYNAMIC_DISPATCH(correlate_span)
        (indirection_.regions()[span.region], span, channels_, input + span.source,
         output + span.target, own + partial_after(pixels, part_partials_) * partial_floats_);
        pixels += span.pixels;
      });
    });
    reduce_partial_gradients(current_microkernels(), partials,
                             indirection_.parts() * part_partials_, partial_floats_, kernel_size_,
                             result);
  }

  std::int64_t channels_;
  std::int64_t kernel_size_;
  std::int64_t partial_floats_;  // 0 unless this is the kernel's gradient.
  Indirection indirection_;
  std::int64_t part_partials_;
};

}  // namespace

std::unique_ptr<Gemm> plan_depthwise_convolution(const ConvolutionShape& shape,
                                                 ConvolutionPass pass) {
  return std::make_unique<DepthwiseConvolution>(shape, pass);
}

}  // namespace cornu::kernels
#endif
