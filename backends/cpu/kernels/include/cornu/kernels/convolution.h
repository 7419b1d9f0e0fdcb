#pragma once

#include <cstdint>
#include <memory>

#include "cornu/kernels/base.h"
#include "cornu/kernels/gemm.h"

namespace cornu::kernels {

/// The ways to compute a float32 pass.
enum class ConvolutionMethod : std::uint8_t {
  direct,    ///< Sums the terms as they are defined.
  winograd,  ///< For 3x3 windows: a quarter of the products, with about ten times the rounding.
};

/// The faster method for a pass. `packs_once` tells that one kernel serves many runs.
ConvolutionMethod choose_method(const ConvolutionShape& shape, ConvolutionPass pass,
                                bool packs_once = false);

/// Plans one float32 pass that takes the kernel packed, if it has a layout of its own for that.
std::unique_ptr<Gemm> plan_packed_convolution(const ConvolutionShape& shape, ConvolutionPass pass,
                                              ConvolutionMethod method);

/// Plans one pass in float32, or in float64, which runs the plain reference.
std::unique_ptr<Gemm> plan_convolution(Type type, const ConvolutionShape& shape,
                                       ConvolutionPass pass);

}  // namespace cornu::kernels
