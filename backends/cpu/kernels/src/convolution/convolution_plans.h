#pragma once

#include <memory>

#include "cornu/kernels/base.h"
#include "cornu/kernels/convolution.h"
#include "gemm/microkernels.h"

namespace cornu::kernels {

/// Elements in the kernel.
inline std::int64_t kernel_size(const ConvolutionShape& shape) {
  return shape.window.taps() * shape.input_channels / shape.groups * shape.output_channels;
}

/// How many partial sums of the kernel's gradient each of `parts` keeps for its share of `pixels`,
/// so that none is deeper than `kMaxPartialDepth`.
inline std::int64_t partials_for(std::int64_t pixels, int parts) {
  return std::max<std::int64_t>(divide_up(pixels, parts * kMaxPartialDepth), 1);
}

/// Which of its `count` partial sums a part adds to, once it has done so many `pixels`.
inline std::int64_t partial_after(std::int64_t pixels, std::int64_t count) {
  return std::min(pixels / kMaxPartialDepth, count - 1);
}

/// Adds up `count` partial gradients of a kernel of `size` elements, which lie `stride` apart.
inline void reduce_partial_gradients(const Microkernels& ukernels, const float* partials,
                                     std::int64_t count, std::int64_t stride, std::int64_t size,
                                     float* result) {
  parallel_for(size, kGemmGrain / count, [&](std::int64_t begin, std::int64_t end) {
    ukernels.reduce_partials(partials + begin, count, stride, end - begin, result + begin,
                             Epilogue());
  });
}

/// Whether a pass has so few target channels that it should vectorize along the source channels.
bool is_narrow(const ConvolutionShape& shape, ConvolutionPass pass);

/// Plans a direct float32 pass as an indirect GEMM. No channel count is 0.
std::unique_ptr<Gemm> plan_indirect_convolution(const ConvolutionShape& shape,
                                                ConvolutionPass pass);

/// Whether Winograd's method can compute this convolution.
bool suits_winograd(const ConvolutionShape& shape);

/// Whether the cost model expects Winograd's method to beat the direct one.
bool winograd_is_faster(const ConvolutionShape& shape, ConvolutionPass pass, bool packs_once);

/// Plans a float32 pass by Winograd's method.
std::unique_ptr<Gemm> plan_winograd_convolution(const ConvolutionShape& shape,
                                                ConvolutionPass pass);

/// Plans a float32 pass in which each channel is a group.
std::unique_ptr<Gemm> plan_depthwise_convolution(const ConvolutionShape& shape,
                                                 ConvolutionPass pass);

}  // namespace cornu::kernels
