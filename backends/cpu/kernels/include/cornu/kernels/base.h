#pragma once

#include "cornu/base/elementwise.h"
#include "cornu/base/matmul.h"
#include "cornu/base/random.h"
#include "cornu/base/reduce.h"
#include "cornu/base/sequence.h"
#include "cornu/base/thread_pool.h"
#include "cornu/base/type.h"
#include "cornu/base/window.h"

// The names that kernels take from the shared base.

namespace cornu::kernels {

using base::AttentionRule, base::Cell, base::gate_count, base::RecurrenceRule,
    base::RecurrenceShape, base::ActivationKind;
using base::BatchAxis, base::MatmulShape;
using base::ConvolutionPass, base::ConvolutionShape, base::PoolingPass, base::PoolingShape,
    base::Window, base::WindowAxis;
using base::Distribution, base::threefry;
using base::Domain, base::Function, base::FunctionInfo, base::info, base::Signature;
using base::parallel_for, base::parts_for, base::Range, base::run_parts, base::share_of,
    base::thread_count;
using base::ReduceOp, base::kMaxFloat32Updates, base::Lines;
using base::size_of, base::Type;

}  // namespace cornu::kernels
