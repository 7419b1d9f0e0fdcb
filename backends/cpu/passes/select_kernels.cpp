#include <algorithm>
#include <utility>

#include "cpu/ops.h"
#include "cpu/passes/epilogues.h"
#include "cpu/passes/passes.h"
#include "ops/primitives/array.h"
#include "ops/primitives/batch_norm_stages.h"
#include "ops/primitives/convolution.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/matmul.h"
#include "ops/primitives/normalization.h"
#include "ops/primitives/pooling.h"
#include "ops/primitives/reduce.h"

namespace cornu::detail::cpu {
namespace {

using F = base::Function;
using base::ConvolutionPass;
using base::PoolingPass;

/// Whether all of the node's arrays are float32 and have elements.
bool is_tuned(const Rewriter& rewriter, const Node& node) {
  const auto suits = [&](ValueId id) {
    return rewriter[id].spec.dtype == DType::float32 && rewriter[id].spec.shape.size() > 0;
  };
  return std::ranges::all_of(node.inputs, suits) && std::ranges::all_of(node.outputs, suits);
}

/// Looks through a transpose of the last two axes of `matrices`, and notes it in `turned`.
ValueId untransposed(const Rewriter& rewriter, ValueId matrices, bool& turned) {
  const Node* transpose = rewriter.producer(matrices, kTranspose);
  if (transpose == nullptr) return matrices;
  Ints swapped = Ints::range(0, rewriter.shape(matrices).rank());
  std::swap(swapped[swapped.size() - 2], swapped.back());
  if (transpose->attrs.as<Ints>() != swapped) return matrices;
  turned = !turned;
  return transpose->inputs[0];
}

void select_gemm(Rewriter& rewriter, const Node& node) {
  ValueIds operands = node.inputs;
  GemmAttrs gemm{.op = node.op, .attrs = node.attrs};
  if (node.op == &kMatmul) {
    MatmulOptions options = node.attrs.as<MatmulOptions>();
    operands = {untransposed(rewriter, operands[0], options.transpose_a),
                untransposed(rewriter, operands[1], options.transpose_b)};
    gemm.attrs = options;
  }
  gemm.b = rewriter.shape(operands[1]);
  rewriter.replace(node.outputs[0], rewriter.add(kGemm, operands, gemm));
}

BatchNormAttrs batch_attrs(const Rewriter& rewriter, const Node& node) {
  return {rewriter.shape(node.inputs[0]).without(-1).size(), node.attrs.as<double>()};
}

void open_normalization(Rewriter& rewriter, const Node& node) {
  const ValueId x = node.inputs[0];
  const ValueId sums = rewriter.add(kBatchNormReduce, {x});
  const auto& found =
      rewriter.add_node(kBatchNormFinalize, {sums, node.inputs[1]}, batch_attrs(rewriter, node))
          .outputs;
  rewriter.replace(node.outputs[0],
                   rewriter.add(kBatchNormElementwise, {x, found[0], found[2], node.inputs[2]},
                                EpilogueAttrs()));
  rewriter.replace(node.outputs[1], found[0]);
  rewriter.replace(node.outputs[2], found[1]);
}

void open_normalization_gradient(Rewriter& rewriter, const Node& node) {
  const ValueIds& in = node.inputs;
  const ValueId sums = rewriter.add(kBatchNormBackwardReduce, {in[0], in[4], in[2]});
  const auto& found =
      rewriter
          .add_node(kBatchNormBackwardFinalize, {sums, in[1], in[3]}, batch_attrs(rewriter, node))
          .outputs;
  rewriter.replace(node.outputs[0],
                   rewriter.add(kBatchNormBackwardElementwise, {in[0], in[4], in[2], found[0]}));
  rewriter.replace(node.outputs[1], found[1]);
  rewriter.replace(node.outputs[2], found[2]);
}

/// Whether the max pooling `node`, or its gradient, has few enough taps to number them in a byte.
bool has_few_taps(const Rewriter& rewriter, const Node& node) {
  return pooling_shape(PoolingPass::max, rewriter.shape(node.inputs[0]), node.attrs)
             .window.taps() <= 256;
}

void open_pooling_gradient(Rewriter& rewriter, const Node& node) {
  const ValueId x = node.inputs[0];
  const Node* forward = rewriter.find(kMaxPoolWithArgmax, {x});
  const auto window = [&](const Node& pool) {
    return pooling_shape(PoolingPass::max, rewriter.shape(x), pool.attrs).window;
  };
  if (forward == nullptr || window(*forward) != window(node)) return;
  rewriter.replace(node.outputs[0],
                   rewriter.add(kMaxUnpool, {forward->outputs[1], node.inputs[1]},
                                MaxUnpoolAttrs{node.attrs, rewriter.shape(x).slice(1)}));
}

/// Replaces ops by the stages that the later rules work on.
void open_into_stages(Rewriter& rewriter, const Node& node) {
  if (!is_tuned(rewriter, node)) return;
  if (node.op == &kMatmul || node.op == &convolution_op(ConvolutionPass::forward) ||
      node.op == &convolution_op(ConvolutionPass::input_gradient)) {
    select_gemm(rewriter, node);
  } else if (node.op == &kNormalizeBatch) {
    open_normalization(rewriter, node);
  } else if (node.op == &kNormalizeBatchGradient) {
    open_normalization_gradient(rewriter, node);
  } else if (node.op == &pooling_op(PoolingPass::max_gradient)) {
    open_pooling_gradient(rewriter, node);
  } else if (node.op == &pooling_op(PoolingPass::max) && node.inputs[0] == node.inputs[1] &&
             has_few_taps(rewriter, node)) {
    rewriter.replace(node.outputs[0],
                     rewriter.add(kMaxPoolWithArgmax, {node.inputs[0]}, node.attrs));
  }
}

/// What `level`, a pooling's input or a constant less that, is at the winners.
std::optional<ValueId> at_argmax(Rewriter& rewriter, ValueId level, const Node& pooling) {
  if (level == pooling.inputs[0]) return pooling.outputs[0];
  const Node* room = rewriter.producer(level, F::subtract);
  if (room == nullptr || room->inputs[1] != pooling.inputs[0] ||
      !rewriter.number(room->inputs[0])) {
    return {};
  }
  return rewriter.add(F::subtract, {room->inputs[0], pooling.outputs[0]});
}

/// Only the winners of a max pooling have a gradient, so a ReLU's gate and a bias's sum can work on
/// the pooled array instead. Then nothing needs the large one.
void move_before_unpooling(Rewriter& rewriter, const Node& node) {
  if (node.op == &kSum) {
    const Node* route = rewriter.producer(node.inputs[0], kMaxUnpool);
    const Ints rows = Ints::range(0, rewriter.shape(node.inputs[0]).rank() - 1);
    if (route == nullptr || node.attrs.as<ReduceAttrs>().axes != rows) return;
    rewriter.replace(node.outputs[0], rewriter.add(kSum, {route->inputs[1]}, node.attrs));
  } else if (function_of(*node.op) == F::if_positive) {
    const Node* route = rewriter.sole_producer(node.inputs[1]);
    if (route == nullptr || route->op != &kMaxUnpool) return;
    if (rewriter.shape(node.outputs[0]) != rewriter.shape(node.inputs[1])) return;
    const std::optional<ValueId> level = at_argmax(
        rewriter, node.inputs[0], *rewriter.producer(route->inputs[0], kMaxPoolWithArgmax));
    if (!level) return;
    const ValueId gated = rewriter.add(F::if_positive, {*level, route->inputs[1]});
    rewriter.replace(node.outputs[0],
                     rewriter.add(kMaxUnpool, {route->inputs[0], gated}, route->attrs, route));
  }
}

/// Packing as a node of its own runs once for invariant weights, and once for all slices of a
/// batch.
void pack_ahead(Rewriter& rewriter, const Node& node) {
  GemmAttrs gemm = node.attrs.as<GemmAttrs>();
  const Shape a = rewriter.shape(node.inputs[0]);
  const bool invariant = rewriter[node.inputs[1]].invariant;
  if (gemm.op == &kMatmul) {
    // With few rows, the product's own packing of each panel just before its use is cheaper.
    constexpr std::int64_t kManyRows = 1024;
    const bool tall = !gemm.attrs.as<MatmulOptions>().transpose_a && a.size() / a[-1] >= kManyRows;
    if (gemm.b.rank() != 2 || !(invariant || tall)) return;
  } else {
    const ConvolutionPass pass = convolution_pass(*gemm.op);
    gemm.method =
        kernels::choose_method(convolution_shape(pass, a, gemm.b, gemm.attrs), pass, invariant);
  }
  gemm.packed = true;
  ValueIds inputs = node.inputs;
  const ValueId packed = rewriter.add(kPackWeights, {inputs[1]}, PackAttrs{gemm, a});
  if (rewriter.shape(packed).size() > 0) inputs[1] = packed;
  rewriter.replace(node.outputs[0], rewriter.add(kGemm, inputs, gemm));
}

void settle_stages(Rewriter& rewriter, const Node& node) {
  if (node.op == &kGemm) return pack_ahead(rewriter, node);
  if (node.op != &kMaxPoolWithArgmax || rewriter.is_read(node.outputs[1])) return;
  const ValueId x = node.inputs[0];
  rewriter.replace(node.outputs[0], rewriter.add(pooling_op(PoolingPass::max), {x, x}, node.attrs));
}

}  // namespace

void select_kernels(Graph& graph) {
  for (const Rewriter::Rule rule :
       {open_into_stages, move_before_unpooling, absorb_into_epilogue, settle_stages}) {
    Rewriter::sweep(graph, rule);
  }
}

}  // namespace cornu::detail::cpu
