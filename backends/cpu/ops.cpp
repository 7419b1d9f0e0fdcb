#include "compiler/rewrites/stages.h"

#include "compiler/rewrites/sliced.h"
#include "cornu/framework/internal/shape_rules.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/kernels/normalization.h"
#include "ops/families.h"
#include "ops/pooling.h"
#include "ops/products.h"

namespace cornu::detail {
namespace {

using kernels::BatchNormalization;
using kernels::PoolingPass;

/// The epilogue whose arrays start at input `next`.
kernels::Epilogue epilogue_of(const Finish& finish, const Buffers& buffers, int next) {
  kernels::Epilogue epilogue{.low = finish.low, .high = finish.high, .divides = finish.divides};
  if (finish.bias) epilogue.bias = buffers.in<float>(next++);
  if (finish.scale) epilogue.scale = buffers.in<float>(next++);
  if (finish.shift) epilogue.shift = buffers.in<float>(next++);
  if (finish.residual) epilogue.residual = buffers.in<float>(next++);
  if (finish.gate) epilogue.gate = buffers.in<float>(next);
  if (finish.gate_high) epilogue.gate_high = *finish.gate_high;
  return epilogue;
}

struct PlannedProduct {
  std::shared_ptr<const kernels::Product> plan;
  double flops;
};

PlannedProduct plan_product(const Shape& a, const ProductAttrs& product) {
  if (product.op == &kMatmul) {
    kernels::MatmulShape shape = matmul_shape(a, product.b, product.attrs.as<MatmulOptions>());
    shape.packed = product.packed;
    return {plan_matmul(kernels::Type::float32, shape), flops_of(shape)};
  }
  const kernels::ConvolutionPass pass = convolution_pass(*product.op);
  const kernels::ConvolutionShape shape = convolution_shape(pass, a, product.b, product.attrs);
  return {product.packed ? plan_packed_convolution(shape, pass, product.method)
                         : plan_convolution(kernels::Type::float32, shape, pass),
          flops_of(shape)};
}

Specs infer_product(Inputs inputs, const Attrs& attrs) {
  const auto& product = attrs.as<ProductAttrs>();
  const Tensors operands{inputs[0], TensorBody::make(TensorBody::Kind::symbolic, {product.b})};
  return product.op->infer(operands, product.attrs);
}

Kernel bind_finished_product(const Signature& signature) {
  const auto& product = signature.attrs.as<ProductAttrs>();
  const PlannedProduct planned = plan_product(signature.inputs[0].shape, product);
  return {.run =
              [plan = planned.plan, finish = product.finish](const Buffers& at) {
                plan->run(at.inputs[0], at.inputs[1], at.outputs[0], epilogue_of(finish, at, 2),
                          at.scratch);
              },
          .scratch_bytes = planned.plan->scratch_bytes(),
          .flops = planned.flops};
}

Specs infer_pack(Inputs, const Attrs& attrs) {
  const auto& [product, a] = attrs.as<PackAttrs>();
  return {{{plan_product(a, product).plan->packed_floats()}}};
}

Kernel bind_pack(const Signature& signature) {
  const auto& [product, a] = signature.attrs.as<PackAttrs>();
  return {.run = [plan = plan_product(a, product).plan](const Buffers& at) {
    plan->pack(at.in<float>(0), at.out<float>());
  }};
}

Specs infer_sums(Inputs inputs, const Attrs&) { return {{{2, inputs[0].dim(-1)}, DType::float64}}; }

/// The plan for a stage whose first input is x.
BatchNormalization plan_rows(const Signature& signature) {
  const Shape& x = signature.inputs[0].shape;
  return {x.size() / x[-1], x[-1], 0};
}

/// The plan for a stage whose first input is sums.
BatchNormalization plan_sums(const Signature& signature) {
  const auto& [rows, epsilon] = signature.attrs.as<BatchAttrs>();
  return {rows, signature.inputs[0].shape[-1], epsilon};
}

Kernel bind_sum_moments(const Signature& signature) {
  const BatchNormalization plan = plan_rows(signature);
  return {.run =
              [plan](const Buffers& at) {
                plan.sum_moments(at.in<float>(0), at.out<double>(), at.scratch);
              },
          .scratch_bytes = plan.scratch_bytes()};
}

Kernel bind_find_statistics(const Signature& signature) {
  return {.run = [plan = plan_sums(signature)](const Buffers& at) {
    plan.find_statistics(at.in<double>(0), at.in<float>(1), at.out<float>(0), at.out<float>(1),
                         at.out<float>(2));
  }};
}

Kernel bind_scale_channels(const Signature& signature) {
  return {
      .run =
          [plan = plan_rows(signature), finish = signature.attrs.as<Finish>()](const Buffers& at) {
            plan.scale_channels(at.in<float>(0), at.in<float>(1), at.in<float>(2), at.in<float>(3),
                                epilogue_of(finish, at, 4), at.out<float>());
          },
      .in_place = {{0, 0}}};
}

Kernel bind_sum_slopes(const Signature& signature) {
  const BatchNormalization plan = plan_rows(signature);
  return {.run =
              [plan](const Buffers& at) {
                plan.sum_slopes(at.in<float>(0), at.in<float>(1), at.in<float>(2), at.out<double>(),
                                at.scratch);
              },
          .scratch_bytes = plan.scratch_bytes()};
}

Kernel bind_find_factors(const Signature& signature) {
  return {.run = [plan = plan_sums(signature)](const Buffers& at) {
    plan.find_factors(at.in<double>(0), at.in<float>(1), at.in<float>(2), at.out<float>(0),
                      at.out<float>(1), at.out<float>(2));
  }};
}

Kernel bind_project_slopes(const Signature& signature) {
  return {.run =
              [plan = plan_rows(signature)](const Buffers& at) {
                plan.project_slopes(at.in<float>(0), at.in<float>(1), at.in<float>(2),
                                    at.in<float>(3), at.out<float>());
              },
          .in_place = {{0, 1}, {0, 0}}};
}

Specs infer_pool_winners(Inputs inputs, const Attrs& attrs) {
  const TensorSpec pooled = pooling_op(PoolingPass::max).infer(inputs, attrs)[0];
  return {pooled, {pooled.shape, DType::uint8}};
}

std::shared_ptr<const kernels::Pooling> plan_max(PoolingPass pass, const Shape& input,
                                                 const Attrs& attrs) {
  return plan_pooling(kernels::Type::float32, pooling_shape(pass, input, attrs), pass);
}

Kernel bind_pool_winners(const Signature& signature) {
  const auto plan = plan_max(PoolingPass::max, signature.inputs[0].shape, signature.attrs);
  return {.run = [plan](const Buffers& at) {
    plan->run(at.inputs[0], at.inputs[0], at.outputs[0], at.out<std::uint8_t>(1), nullptr);
  }};
}

Kernel bind_route_to_winners(const Signature& signature) {
  const auto plan = plan_max(PoolingPass::max_gradient, signature.outputs[0].shape,
                             signature.attrs.as<RouteAttrs>().pooling);
  return {.run = [plan](const Buffers& at) {
    plan->run(nullptr, at.inputs[1], at.outputs[0],
              const_cast<std::uint8_t*>(at.in<std::uint8_t>(0)), nullptr);
  }};
}

}  // namespace

const Op kProduct = {"product", kCompilerOnly, infer_product};
const Op kPack = {"pack", kCompilerOnly, infer_pack};
const Op kSumMoments = {"sum_moments", kCompilerOnly, infer_sums};
const Op kFindStatistics = {"find_statistics", kCompilerOnly,
                            [](Inputs inputs, const Attrs&) { return Specs(3, inputs[1].spec()); }};
const Op kScaleChannels = {"scale_channels", kCompilerOnly, like_first};
const Op kSumSlopes = {"sum_slopes", kCompilerOnly, infer_sums};
const Op kFindFactors = {"find_factors", kCompilerOnly, [](Inputs inputs, const Attrs&) -> Specs {
                           return {{{3, inputs[1].size()}}, inputs[1].spec(), inputs[1].spec()};
                         }};
const Op kProjectSlopes = {"project_slopes", kCompilerOnly, like_first};
const Op kPoolWinners = {"pool_winners", kCompilerOnly, infer_pool_winners};
const Op kRouteToWinners = {
    "route_to_winners", kCompilerOnly, [](Inputs inputs, const Attrs& attrs) -> Specs {
      return {{attrs.as<RouteAttrs>().image.inserting(0, inputs[0].dim(0))}};
    }};

void add_stage_ops(OpRegistry& registry) {
  registry.add(kProduct, bind_finished_product);
  registry.add(kPack, bind_pack);
  registry.add(kSumMoments, bind_sum_moments);
  registry.add(kFindStatistics, bind_find_statistics);
  registry.add(kScaleChannels, bind_scale_channels);
  registry.add(kSumSlopes, bind_sum_slopes);
  registry.add(kFindFactors, bind_find_factors);
  registry.add(kProjectSlopes, bind_project_slopes);
  registry.add(kPoolWinners, bind_pool_winners);
  registry.add(kRouteToWinners, bind_route_to_winners);
  registry.add(kSliced, bind_sliced);
}

}  // namespace cornu::detail
