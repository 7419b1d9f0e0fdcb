#pragma once

#include <cstdint>
#include <memory>

#include "cornu/kernels/base.h"
#include "cornu/kernels/gemm.h"

namespace cornu::kernels {

/// The algorithms for a float32 convolution.
enum class ConvolutionMethod : std::uint8_t {
  direct,    ///< Sums the terms as they are defined.
  winograd,  ///< For 3x3 windows: a quarter of the multiplications, ten times the rounding.
};

/// The faster algorithm for a pass. `packs_once` says that the packed weights serve many runs.
ConvolutionMethod choose_method(const ConvolutionShape& shape, ConvolutionPass pass,
                                bool packs_once = false);

/// Plans one float32 pass that takes its weights prepacked by `Gemm::pack`. If the plan's
/// `packed_floats()` is 0, it takes them as they are.
std::unique_ptr<Gemm> plan_packed_convolution(const ConvolutionShape& shape, ConvolutionPass pass,
                                              ConvolutionMethod method);

/// Plans one pass on unpacked weights, in float32 or float64. Float64 runs the reference kernel.
std::unique_ptr<Gemm> plan_convolution(Type type, const ConvolutionShape& shape,
                                       ConvolutionPass pass);

}  // namespace cornu::kernels
