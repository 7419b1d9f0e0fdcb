#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "cornu/kernels/base.h"
#include "cornu/kernels/gemm.h"

namespace cornu::kernels {

/// Plans a matmul of float32, float64, int32 or int64 matrices. Integers wrap around.
std::unique_ptr<Gemm> plan_matmul(Type type, MatmulShape shape);

}  // namespace cornu::kernels
