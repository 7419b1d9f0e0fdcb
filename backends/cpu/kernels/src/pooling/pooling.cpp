#include "cornu/kernels/pooling.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "convolution/indirection.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pooling/pooling.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "pairwise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cornu::kernels::HWY_NAMESPACE {
namespace {

using namespace simd;

// Where `candidate` replaces `best`: it is greater or NaN, and `best` is not NaN.
HWY_INLINE auto is_new_max(Vec candidate, Vec best) {
  return hn::AndNot(hn::Le(candidate, best), hn::Eq(best, best));
}

// Calls `body(source, target, lanes)` with the places of each window's first tap and of its result.
template <typename Body>
HWY_INLINE void for_each_window(const PixelSpan& span, std::int64_t channels, const Body& body) {
  for (std::int64_t pixel = 0; pixel < span.pixels; ++pixel) {
    const std::int64_t source = span.source + span.sources[pixel];
    const std::int64_t target = span.target + span.targets[pixel];
    for_each_vector(channels, [&](std::int64_t channel, auto lanes) CORNU_INLINE_LAMBDA {
      body(source + channel, target + channel, lanes);
    });
  }
}

using Indices = hn::Vec<Ints>;
using Bytes = hn::Rebind<std::uint8_t, Ints>;

HWY_INLINE void store_bytes(Indices indices, std::uint8_t* to, AllLanes /*lanes*/) {
  hn::StoreU(hn::DemoteTo(Bytes(), indices), Bytes(), to);
}

HWY_INLINE void store_bytes(Indices indices, std::uint8_t* to, FirstLanes lanes) {
  std::uint8_t all[kLanes];
  store_bytes(indices, all, AllLanes());
  std::copy_n(all, lanes.count, to);
}

HWY_INLINE Indices load_bytes(const std::uint8_t* from, AllLanes /*lanes*/) {
  return hn::PromoteTo(Ints(), hn::LoadU(Bytes(), from));
}

HWY_INLINE Indices load_bytes(const std::uint8_t* from, FirstLanes lanes) {
  std::uint8_t all[kLanes] = {};
  std::copy_n(from, lanes.count, all);
  return load_bytes(all, AllLanes());
}

}  // namespace

void pool_span(PoolingPass pass, const Offsets& tap_list, const PixelSpan& span,
               std::int64_t channels, bool overlapping, const float* input, const float* values,
               float* result, std::uint8_t* argmax) {
  const std::int64_t* const taps = tap_list.data();
  const auto count = static_cast<int>(tap_list.size());
  const Vec share = splat(1.0F / static_cast<float>(count));
  const auto scatter = [=](Vec value, std::int64_t at, auto lanes) CORNU_INLINE_LAMBDA {
    lanes.store(overlapping ? lanes.load(result + at) + value : value, result + at);
  };
  const auto max_only = [=](std::int64_t source, std::int64_t target, auto lanes)
                            CORNU_INLINE_LAMBDA {
                              Vec best = lanes.load(input + source);
                              for (int t = 1; t < count; ++t)
                                best = maximum(best, lanes.load(input + source + taps[t]));
                              lanes.store(best, result + target);
                            };
  const auto select_at_argmax = [=](std::int64_t source, std::int64_t target,
                                    auto lanes) CORNU_INLINE_LAMBDA {
    Vec best = lanes.load(input + source);
    Vec selected = lanes.load(values + source);
    for (int t = 1; t < count; ++t) {
      const Vec candidate = lanes.load(input + source + taps[t]);
      const auto replaces = is_new_max(candidate, best);
      best = hn::IfThenElse(replaces, candidate, best);
      selected = hn::IfThenElse(replaces, lanes.load(values + source + taps[t]), selected);
    }
    lanes.store(selected, result + target);
  };
  const auto find_argmax = [=](std::int64_t source, Vec& best, auto lanes) CORNU_INLINE_LAMBDA {
    best = lanes.load(input + source);
    Indices best_tap = hn::Zero(Ints());
    for (int t = 1; t < count; ++t) {
      const Vec candidate = lanes.load(input + source + taps[t]);
      const auto replaces = is_new_max(candidate, best);
      best = hn::IfThenElse(replaces, candidate, best);
      best_tap = hn::IfThenElse(hn::RebindMask(Ints(), replaces), hn::Set(Ints(), t), best_tap);
    }
    return best_tap;
  };
  const auto max_with_argmax = [=](std::int64_t source, std::int64_t target,
                                   auto lanes) CORNU_INLINE_LAMBDA {
    Vec best;
    store_bytes(find_argmax(source, best, lanes), argmax + target, lanes);
    lanes.store(best, result + target);
  };
  const auto unpool = [=](std::int64_t source, std::int64_t target,
                          auto lanes) CORNU_INLINE_LAMBDA {
    Vec best;
    const Indices best_tap =
        argmax ? load_bytes(argmax + target, lanes) : find_argmax(source, best, lanes);
    const Vec value = lanes.load(values + target);
    for (int t = 0; t < count; ++t) {
      const auto is_argmax = hn::RebindMask(Floats(), hn::Eq(best_tap, hn::Set(Ints(), t)));
      scatter(hn::IfThenElseZero(is_argmax, value), source + taps[t], lanes);
    }
  };
  const auto mean = [=](std::int64_t source, std::int64_t target, auto lanes) CORNU_INLINE_LAMBDA {
    Vec sum = lanes.load(values + source);
    for (int t = 1; t < count; ++t) sum += lanes.load(values + source + taps[t]);
    lanes.store(sum * share, result + target);
  };
  const auto long_mean = [=](std::int64_t source, std::int64_t target,
                             auto lanes) CORNU_INLINE_LAMBDA {
    const Vec sum = sum_of_terms(count, [=](std::int64_t t) CORNU_INLINE_LAMBDA {
      return lanes.load(values + source + taps[t]);
    });
    lanes.store(sum * share, result + target);
  };
  const auto spread = [=](std::int64_t source, std::int64_t target, auto lanes)
                          CORNU_INLINE_LAMBDA {
                            const Vec value = lanes.load(values + target) * share;
                            for (int t = 0; t < count; ++t) scatter(value, source + taps[t], lanes);
                          };
  switch (pass) {
    case PoolingPass::max:
      if (argmax) return for_each_window(span, channels, max_with_argmax);
      if (values == input) return for_each_window(span, channels, max_only);
      return for_each_window(span, channels, select_at_argmax);
    case PoolingPass::max_gradient:
      return for_each_window(span, channels, unpool);
    case PoolingPass::average:
      if (count > kLeafTerms) return for_each_window(span, channels, long_mean);
      return for_each_window(span, channels, mean);
    case PoolingPass::average_gradient:
      return for_each_window(span, channels, spread);
  }
}

}  // namespace cornu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::kernels {
namespace {

HWY_EXPORT(pool_span);

constexpr std::int64_t kGrain = 1 << 15;

bool is_gradient(PoolingPass pass) {
  return pass == PoolingPass::max_gradient || pass == PoolingPass::average_gradient;
}

// How many windows add to one float32 element of a gradient, one by one.
constexpr std::int64_t kMaxOverlaps = 512;

std::int64_t overlaps_of(const Window& window) {
  std::int64_t count = 1;
  for (const WindowAxis& axis : window.axes) {
    count *= std::min(divide_up(axis.size, axis.stride), axis.output);
  }
  return count;
}

// The float32 kernel, vectorized along the channels. A gradient scatters, so each of its images
// belongs to one thread.
class VectorPooling final : public Pooling {
 public:
  VectorPooling(const PoolingShape& shape, PoolingPass pass)
      : pass_(pass),
        channels_(shape.channels),
        image_floats_(shape.window.inputs() * channels_),
        overlapping_(std::any_of(shape.window.axes.begin(), shape.window.axes.end(),
                                 [](const WindowAxis& axis) { return axis.size > axis.stride; })),
        total_count_(is_gradient(pass) && overlaps_of(shape.window) > kMaxOverlaps
                         ? shape.batch * image_floats_
                         : 0),
        indirection_(shape.window, {.batch = shape.batch,
                                    .source_channels = channels_,
                                    .target_channels = channels_,
                                    .parts = parts_for(shape.batch * shape.window.outputs() *
                                                           shape.window.taps() * channels_,
                                                       kGrain),
                                    .whole_images = is_gradient(pass)}) {
    if (is_gradient(pass)) find_cleared(shape.window.inputs());
  }

  std::size_t scratch_bytes() const override { return total_count_ * sizeof(double); }

  void run(const void* input, const void* values, void* result, std::uint8_t* argmax,
           void* scratch) const override {
    auto* const out = static_cast<float*>(result);
    const auto pool = [&](const PixelSpan& span) {
      HWY_DYNAMIC_DISPATCH(pool_span)
      (pass_, indirection_.regions()[span.region].tap_sources, span, channels_, overlapping_,
       static_cast<const float*>(input), static_cast<const float*>(values), out, argmax);
    };
    run_parts(indirection_.parts(), [&](int part) {
      indirection_.for_each_block(part, [&](const Indirection::Images& images) {
        for (std::int64_t image = images.first; image < images.first + images.count; ++image) {
          for (const Range& range : cleared_) {
            std::fill_n(out + image * image_floats_ + range.begin, range.end - range.begin, 0.0F);
          }
        }
        if (total_count_ == 0) return indirection_.for_each_span(images, pool);
        pool_into_totals(images, pool, out, static_cast<double*>(scratch));
      });
    });
  }

 private:
  // For windows that overlap too much for float32: flushes the result into float64 totals after
  // every `kMaxOverlaps` windows, and rounds them back at the end.
  template <typename Pool>
  void pool_into_totals(const Indirection::Images& images, const Pool& pool, float* result,
                        double* totals) const {
    const Range all{images.first * image_floats_, (images.first + images.count) * image_floats_};
    std::fill(totals + all.begin, totals + all.end, 0.0);
    indirection_.for_each_span(images, [&](const PixelSpan& span) {
      const std::int64_t reach = indirection_.regions()[span.region].tap_sources.back() + channels_;
      for (std::int64_t first = 0; first < span.pixels; first += kMaxOverlaps) {
        const std::int64_t count = std::min(kMaxOverlaps, span.pixels - first);
        const std::int64_t* const sources = span.sources + first;
        pool({span.region, span.source, span.target, sources, span.targets + first, count});
        const std::int64_t end = span.source + sources[count - 1] + reach;
        for (std::int64_t i = span.source + sources[0]; i < end; ++i) {
          totals[i] += std::exchange(result[i], 0.0F);
        }
      }
    });
    for (std::int64_t i = all.begin; i < all.end; ++i) result[i] = static_cast<float>(totals[i]);
  }

  // Windows that do not overlap overwrite their taps, which leaves only the gaps to clear.
  void find_cleared(std::int64_t pixels) {
    if (overlapping_) return cleared_.push_back({0, image_floats_});
    std::vector<bool> written(pixels);
    for (const Region& region : indirection_.regions()) {
      for (std::int64_t pixel = 0; pixel < region.pixels; ++pixel) {
        for (const std::int64_t tap : region.tap_sources) {
          written[(region.sources[pixel] + tap) / channels_] = true;
        }
      }
    }
    for (std::int64_t pixel = 0; pixel < pixels; ++pixel) {
      if (written[pixel]) continue;
      if (pixel == 0 || written[pixel - 1]) cleared_.push_back({.begin = pixel * channels_});
      cleared_.back().end = (pixel + 1) * channels_;
    }
  }

  PoolingPass pass_;
  std::int64_t channels_;
  std::int64_t image_floats_;  // Of the input.
  bool overlapping_;
  std::int64_t total_count_;  // Of a gradient whose windows overlap too much for float32; else 0.
  Indirection indirection_;
  std::vector<Range> cleared_;  // What a gradient first sets to zero, in each image.
};

// The float64 reference.
class ReferencePooling final : public Pooling {
 public:
  ReferencePooling(const PoolingShape& shape, PoolingPass pass) : shape_(shape), pass_(pass) {}

  void run(const void* input, const void* values, void* result, std::uint8_t* /*argmax*/,
           void* /*scratch*/) const override {
    const std::int64_t inputs = shape_.window.inputs() * shape_.channels;
    const std::int64_t outputs = shape_.window.outputs() * shape_.channels;
    const std::int64_t value_count = is_gradient(pass_) ? outputs : inputs;
    const std::int64_t result_count = is_gradient(pass_) ? inputs : outputs;
    parallel_for(shape_.batch, kGrain / (inputs + 1), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t image = begin; image < end; ++image) {
        double* const out = static_cast<double*>(result) + image * result_count;
        std::fill_n(out, result_count, 0.0);
        for (std::int64_t output = 0; output < outputs; ++output) {
          pool(output, static_cast<const double*>(input), image * inputs,
               static_cast<const double*>(values) + image * value_count, out);
        }
      }
    });
  }

 private:
  void pool(std::int64_t output, const double* input, std::int64_t image_start,
            const double* values, double* result) const {
    const auto for_each_place = [&](const auto& body) {
      for_each_tap(shape_.window, output / shape_.channels, [&](std::int64_t pixel, std::int64_t) {
        body(pixel * shape_.channels + output % shape_.channels);
      });
    };
    const auto join = [&](std::int64_t place, double divisor) {
      if (is_gradient(pass_)) {
        result[place] += values[output] / divisor;
      } else {
        result[output] += values[place] / divisor;
      }
    };
    if (pass_ == PoolingPass::average || pass_ == PoolingPass::average_gradient) {
      double count = 0;
      for_each_place([&](std::int64_t) { ++count; });
      return for_each_place([&](std::int64_t place) { join(place, count); });
    }
    const double* const image = input + image_start;
    std::int64_t best = -1;
    for_each_place([&](std::int64_t place) {
      if (best < 0 || !(std::isnan(image[best]) || image[place] <= image[best])) {
        best = place;
      }
    });
    join(best, 1);
  }

  PoolingShape shape_;
  PoolingPass pass_;
};

}  // namespace

std::unique_ptr<Pooling> plan_pooling(Type type, const PoolingShape& shape, PoolingPass pass) {
  if (type == Type::float64 || shape.channels == 0) {
    return std::make_unique<ReferencePooling>(shape, pass);
  }
  return std::make_unique<VectorPooling>(shape, pass);
}

}  // namespace cornu::kernels
#endif
