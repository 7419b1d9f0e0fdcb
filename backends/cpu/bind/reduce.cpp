#include "cornu/kernels/reduce.h"

#include <utility>

#include "cpu/bind/binders.h"
#include "ops/primitives/reduce.h"
#include "ops/primitives/scan.h"

namespace cornu::detail::cpu {
namespace {

using base::ReduceOp;

template <ReduceOp kReduceOp>
Kernel bind_reduction(const Signature& signature) {
  const auto& [shape, dtype] = signature.inputs[0];
  if (is_storage_only(dtype)) return {};
  kernels::Reduction reduction(kReduceOp, kernel_type(dtype), shape.dims(),
                               signature.attrs.as<ReduceAttrs>().axes);
  Kernel kernel{.scratch_bytes = reduction.scratch_bytes()};
  kernel.run = [reduction = std::move(reduction)](const Buffers& buffers) {
    reduction.run(buffers.inputs[0], buffers.outputs[0], buffers.scratch);
  };
  return kernel;
}

template <bool kLargest>
Kernel bind_arg_reduction(const Signature& signature) {
  const auto& [shape, dtype] = signature.inputs[0];
  if (is_storage_only(dtype)) return {};
  const auto lines = lines_along(shape, signature.attrs.as<ReduceAttrs>().axes[0]);
  return {.run = [lines, type = kernel_type(dtype)](const Buffers& buffers) {
    kernels::arg_reduce(type, buffers.inputs[0], lines, kLargest, buffers.out<std::int32_t>());
  }};
}

Kernel bind_scan(const Signature& signature) {
  const auto& [shape, dtype] = signature.outputs[0];
  if (is_storage_only(dtype)) return {};
  const auto scan = signature.attrs.as<CumulativeAttrs>();
  return {.run = [lines = lines_along(shape, scan.axis), type = kernel_type(dtype), scan,
                  terms = signature.inputs.size() - 1](const Buffers& buffers) {
    kernels::scan(type, terms == 0 ? nullptr : buffers.inputs[0], buffers.inputs[terms], lines,
                  scan.reverse, buffers.outputs[0]);
  }};
}

}  // namespace

void add_reduction_kernels(KernelTable& table) {
  table[&kSum] = bind_reduction<ReduceOp::sum>;
  table[&kMean] = bind_reduction<ReduceOp::mean>;
  table[&kProd] = bind_reduction<ReduceOp::product>;
  table[&kMax] = bind_reduction<ReduceOp::max>;
  table[&kMin] = bind_reduction<ReduceOp::min>;
  table[&kArgmax] = bind_arg_reduction<true>;
  table[&kArgmin] = bind_arg_reduction<false>;
  table[&kCumsum] = bind_scan;
  table[&kLinearScan] = bind_scan;
}

}  // namespace cornu::detail::cpu
