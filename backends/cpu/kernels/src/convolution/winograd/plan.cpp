// The cost model: whether to use Winograd's method, and how to split it among threads.

#include <algorithm>
#include <memory>

#include "convolution/convolution_plans.h"
#include "convolution/winograd/passes.h"

namespace cornu::kernels {
namespace {

// Rough cycles, measured on AVX-512 and AVX2.
constexpr double kMultiplyAdd = 0.58;
constexpr double kTransform = 150;   // Of one vector of channels, in one tile.
constexpr double kFetchFloat = 0.5;  // Of a kernel, from the shared cache.

// The share of the taps that are not in the padding. The direct method skips the others.
double share_inside(const Window& window) {
  double share = 1;
  for (const WindowAxis& axis : window.axes) {
    std::int64_t inside = 0;
    for (std::int64_t shift = -axis.padding; shift < axis.size - axis.padding; ++shift) {
      inside += std::max<std::int64_t>(
          std::min(axis.output + shift, axis.input) - std::max<std::int64_t>(shift, 0), 0);
    }
    share *= static_cast<double>(inside) / static_cast<double>(axis.output * axis.size);
  }
  return share;
}

}  // namespace

WinogradPartition partition_data_pass(const WinogradGeometry& geometry, std::int64_t lanes) {
  const std::int64_t depth = geometry.source.channels;
  const std::int64_t vectors = divide_up(geometry.target.channels, lanes);
  const int parts = gemm_parts(2 * geometry.tiles * kWinogradPoints * depth * vectors);
  WinogradPartition best;
  for (int channels = 1; channels <= std::min<std::int64_t>(parts, vectors); ++channels) {
    const auto tiles = static_cast<double>(divide_up(geometry.tiles, parts / channels));
    const std::int64_t own = divide_up(vectors, channels);
    const auto multiply_adds = static_cast<double>(kWinogradPoints * depth * own);
    const auto transforms = static_cast<double>(divide_up(depth, lanes) + own);
    const double cycles = tiles * (multiply_adds * kMultiplyAdd + transforms * kTransform) +
                          multiply_adds * static_cast<double>(lanes) * kFetchFloat;
    if (cycles < best.cycles) best = {parts / channels, channels, cycles};
  }
  return best;
}

bool suits_winograd(const ConvolutionShape& shape) {
  const auto& [depth, y, x] = shape.window.axes;
  const auto is_dense_three = [](const WindowAxis& axis) {
    return axis.size == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  return shape.batch > 0 && shape.groups == 1 && is_dense_three(y) && is_dense_three(x) &&
         depth.input == 1 && depth.output == 1 && depth.size == 1 && depth.padding == 0;
}

bool winograd_is_faster(const ConvolutionShape& shape, ConvolutionPass pass, bool packs_once) {
  // Smaller work gains too little to be worth the larger rounding errors.
  constexpr std::int64_t kMinTerms = 1 << 20;
  constexpr std::int64_t kMinChannels = 8;
  const std::int64_t terms = shape.batch * shape.window.outputs() * kernel_size(shape);
  if (terms < kMinTerms || std::min(shape.input_channels, shape.output_channels) < kMinChannels) {
    return false;
  }
  const WinogradGeometry geometry(shape, pass == ConvolutionPass::input_gradient);
  const std::int64_t lanes = current_microkernels().lanes;
  const WinogradPartition partition = partition_data_pass(geometry, lanes);
  const double parts = partition.tiles * partition.channels;
  const auto kernel = static_cast<double>(kWinogradTaps * geometry.source.channels *
                                          divide_up(geometry.target.channels, lanes));
  const double fetch = kernel * static_cast<double>(lanes) * kFetchFloat;
  const double direct = kernel * static_cast<double>(shape.batch * shape.window.outputs()) *
                            share_inside(shape.window) * kMultiplyAdd +
                        fetch;
  // In fetches of the kernel. Packing writes five times its size, and the gradient's transform
  // only once.
  const double transform = packs_once ? 0 : pass == ConvolutionPass::kernel_gradient ? 4 : 13;
  return partition.cycles + transform * fetch / parts < 0.9 * direct / parts;
}

std::unique_ptr<Gemm> plan_winograd_convolution(const ConvolutionShape& shape,
                                                ConvolutionPass pass) {
  if (pass == ConvolutionPass::kernel_gradient) return plan_winograd_kernel_gradient(shape);
  return plan_winograd_data_pass(shape, pass == ConvolutionPass::input_gradient);
}

}  // namespace cornu::kernels
