#include "cornu/kernels/normalization.h"

#include <utility>

#include "cpu/bind/binders.h"
#include "ops/primitives/batch_norm_stages.h"
#include "ops/primitives/normalization.h"

namespace cornu::detail::cpu {
namespace {

/// Binds `run(plan, buffers)`, for a float32 input that is not empty.
template <typename Plan, typename Run>
Kernel bind_plan(const Signature& signature, SmallVector<InPlace, 4> in_place, Run run) {
  const TensorSpec& x = signature.inputs[0];
  if (x.dtype != DType::float32 || x.shape.size() == 0) return {};
  const Plan plan(x.shape.size() / x.shape[-1], x.shape[-1], signature.attrs.as<double>());
  return {.run = [plan, run](const Buffers& buffers) { run(plan, buffers); },
          .scratch_bytes = plan.scratch_bytes(),
          .in_place = std::move(in_place)};
}

kernels::NormalizationGradients gradients_in(const Buffers& buffers) {
  return {buffers.out<float>(0), buffers.out<float>(1), buffers.out<float>(2)};
}

Kernel bind_batch_norm(const Signature& signature) {
  using Plan = kernels::BatchNormalization;
  return bind_plan<Plan>(signature, {{0, 0}}, [](const Plan& plan, const Buffers& at) {
    plan.forward(at.in<float>(0), at.in<float>(1), at.in<float>(2), at.out<float>(0),
                 at.out<float>(1), at.out<float>(2), at.scratch);
  });
}

Kernel bind_batch_norm_gradient(const Signature& signature) {
  using Plan = kernels::BatchNormalization;
  return bind_plan<Plan>(signature, {{0, 4}, {0, 0}}, [](const Plan& plan, const Buffers& at) {
    plan.backward(at.in<float>(0), at.in<float>(1), at.in<float>(2), at.in<float>(3),
                  at.in<float>(4), gradients_in(at), at.scratch);
  });
}

Kernel bind_layer_norm(const Signature& signature) {
  using Plan = kernels::LayerNormalization;
  return bind_plan<Plan>(signature, {{0, 0}}, [](const Plan& plan, const Buffers& at) {
    plan.forward(at.in<float>(0), at.in<float>(1), at.in<float>(2), at.out<float>());
  });
}

Kernel bind_layer_norm_gradient(const Signature& signature) {
  using Plan = kernels::LayerNormalization;
  return bind_plan<Plan>(signature, {{0, 2}, {0, 0}}, [](const Plan& plan, const Buffers& at) {
    plan.backward(at.in<float>(0), at.in<float>(1), at.in<float>(2), gradients_in(at), at.scratch);
  });
}

using kernels::BatchNormalization;

/// The plan for a stage whose first input is x.
BatchNormalization plan_rows(const Signature& signature) {
  const Shape& x = signature.inputs[0].shape;
  return {x.size() / x[-1], x[-1], 0};
}

/// The plan for a stage whose first input is sums.
BatchNormalization plan_sums(const Signature& signature) {
  const auto& [rows, epsilon] = signature.attrs.as<BatchNormAttrs>();
  return {rows, signature.inputs[0].shape[-1], epsilon};
}

Kernel bind_batch_norm_reduce(const Signature& signature) {
  const BatchNormalization plan = plan_rows(signature);
  return {.run =
              [plan](const Buffers& at) {
                plan.forward_reduce(at.in<float>(0), at.out<double>(), at.scratch);
              },
          .scratch_bytes = plan.scratch_bytes()};
}

Kernel bind_batch_norm_finalize(const Signature& signature) {
  return {.run = [plan = plan_sums(signature)](const Buffers& at) {
    plan.forward_finalize(at.in<double>(0), at.in<float>(1), at.out<float>(0), at.out<float>(1),
                          at.out<float>(2));
  }};
}

Kernel bind_batch_norm_elementwise(const Signature& signature) {
  return {.run =
              [plan = plan_rows(signature),
               epilogue = signature.attrs.as<EpilogueAttrs>()](const Buffers& at) {
                plan.forward_elementwise(at.in<float>(0), at.in<float>(1), at.in<float>(2),
                                         at.in<float>(3), epilogue_of(epilogue, at, 4),
                                         at.out<float>());
              },
          .in_place = {{0, 0}}};
}

Kernel bind_batch_norm_backward_reduce(const Signature& signature) {
  const BatchNormalization plan = plan_rows(signature);
  return {.run =
              [plan](const Buffers& at) {
                plan.backward_reduce(at.in<float>(0), at.in<float>(1), at.in<float>(2),
                                     at.out<double>(), at.scratch);
              },
          .scratch_bytes = plan.scratch_bytes()};
}

Kernel bind_batch_norm_backward_finalize(const Signature& signature) {
  return {.run = [plan = plan_sums(signature)](const Buffers& at) {
    plan.backward_finalize(at.in<double>(0), at.in<float>(1), at.in<float>(2), at.out<float>(0),
                           at.out<float>(1), at.out<float>(2));
  }};
}

Kernel bind_batch_norm_backward_elementwise(const Signature& signature) {
  return {.run =
              [plan = plan_rows(signature)](const Buffers& at) {
                plan.backward_elementwise(at.in<float>(0), at.in<float>(1), at.in<float>(2),
                                          at.in<float>(3), at.out<float>());
              },
          .in_place = {{0, 1}, {0, 0}}};
}

}  // namespace

void add_normalization_kernels(KernelTable& table) {
  table[&kBatchNorm] = bind_batch_norm;
  table[&kBatchNormGradient] = bind_batch_norm_gradient;
  table[&kLayerNorm] = bind_layer_norm;
  table[&kLayerNormGradient] = bind_layer_norm_gradient;
  table[&kBatchNormReduce] = bind_batch_norm_reduce;
  table[&kBatchNormFinalize] = bind_batch_norm_finalize;
  table[&kBatchNormElementwise] = bind_batch_norm_elementwise;
  table[&kBatchNormBackwardReduce] = bind_batch_norm_backward_reduce;
  table[&kBatchNormBackwardFinalize] = bind_batch_norm_backward_finalize;
  table[&kBatchNormBackwardElementwise] = bind_batch_norm_backward_elementwise;
}

}  // namespace cornu::detail::cpu
