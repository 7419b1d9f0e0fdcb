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

/// Into how many partial gradients of a kernel each of `parts` sums its share of `pixels`.
inline std::int64_t partials_for(std::int64_t pixels, int parts) {
  return std::max<std::int64_t>(divide_up(pixels, parts * kLongestPartial), 1);
}

/// Which of its `count` partial gradients a part adds to when it has done so many `pixels`.
inline std::int64_t partial_after(std::int64_t pixels, std::int64_t count) {
  return std::min(pixels / kLongestPartial, count - 1);
}

/// Adds up `count` partial gradients of a kernel of `size` elements, which lie `stride` apart.
inline void add_up_gradients(const Tile& tile, const float* partials, std::int64_t count,
                             std::int64_t stride, std::int64_t size, float* result) {
  parallel_for(size, kProductGrain / count, [&](std::int64_t begin, std::int64_t end) {
    tile.add_up(partials + begin, count, stride, end - begin, result + begin, Epilogue());
  });
}

/// Whether a pass has so few target channels that vectors had better run along the source's.
bool is_narrow(const ConvolutionShape& shape, ConvolutionPass pass);

/// Plans a float32 pass on the product's tile. No channel count is 0.
std::unique_ptr<Gemm> plan_tiled_convolution(const ConvolutionShape& shape, ConvolutionPass pass);

/// Whether Winograd's method can compute this convolution.
bool suits_winograd(const ConvolutionShape& shape);

/// Whether it also should.
bool winograd_is_faster(const ConvolutionShape& shape, ConvolutionPass pass, bool packs_once);

/// Plans a float32 pass by that method.
std::unique_ptr<Gemm> plan_winograd_convolution(const ConvolutionShape& shape,
                                                ConvolutionPass pass);

/// Plans a float32 pass in which each channel is a group.
std::unique_ptr<Gemm> plan_depthwise_convolution(const ConvolutionShape& shape,
                                                 ConvolutionPass pass);

}  // namespace cornu::kernels
