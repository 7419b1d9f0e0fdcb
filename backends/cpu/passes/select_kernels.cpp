#include <algorithm>
#include <utility>

#include "cornu/kernels/recurrence.h"
#include "cpu/ops.h"
#include "cpu/passes/epilogues.h"
#include "cpu/passes/fold_padding.h"
#include "cpu/passes/match_updates.h"
#include "cpu/passes/passes.h"
#include "ops/primitives/array.h"
#include "ops/primitives/batch_norm_stages.h"
#include "ops/primitives/convolution.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/matmul.h"
#include "ops/primitives/normalization.h"
#include "ops/primitives/pooling.h"
#include "ops/primitives/reduce.h"
#include "ops/primitives/rnn.h"

namespace cornu::detail::cpu {
namespace {

using F = base::Function;
using base::ConvolutionPass;
using base::PoolingPass;

/// Whether all of the node's arrays are float32 and have elements.
bool is_nonempty_float32(const Rewriter& rewriter, const Node& node) {
  const auto suits = [&](ValueId id) {
    return rewriter[id].spec.dtype == DType::float32 && rewriter[id].spec.shape.size() > 0;
  };
  return std::ranges::all_of(node.inputs, suits) && std::ranges::all_of(node.outputs, suits);
}

/// If `matrices` is a transpose of the last two axes, returns its input and toggles `transposed`.
ValueId absorb_transpose(const Rewriter& rewriter, ValueId matrices, bool& transposed) {
  const Node* transpose = rewriter.producer(matrices, kTranspose);
  if (transpose == nullptr) return matrices;
  Ints swapped = Ints::range(0, rewriter.shape(matrices).rank());
  std::swap(swapped[swapped.size() - 2], swapped.back());
  if (transpose->attrs.as<Ints>() != swapped) return matrices;
  transposed = !transposed;
  return transpose->inputs[0];
}

void select_gemm(Rewriter& rewriter, const Node& node) {
  ValueIds operands = node.inputs;
  GemmAttrs gemm{.op = node.op, .attrs = node.attrs};
  if (node.op == &kMatmul) {
    MatmulOptions options = node.attrs.as<MatmulOptions>();
    operands = {absorb_transpose(rewriter, operands[0], options.transpose_a),
                absorb_transpose(rewriter, operands[1], options.transpose_b)};
    gemm.attrs = options;
  }
  gemm.b = rewriter.shape(operands[1]);
  rewriter.replace(node.outputs[0], rewriter.add(kGemm, operands, gemm));
}

BatchNormAttrs batch_attrs(const Rewriter& rewriter, const Node& node) {
  return {rewriter.shape(node.inputs[0]).without(-1).size(), node.attrs.as<double>()};
}

void lower_batch_norm(Rewriter& rewriter, const Node& node) {
  const ValueId x = node.inputs[0];
  // Keras asks for the moments first, and then for the normalized batch.
  const Node* earlier = rewriter.find(kBatchNormReduce, {x});
  const ValueId sums =
      earlier != nullptr ? earlier->outputs[0] : rewriter.add(kBatchNormReduce, {x});
  const auto& finalized =
      rewriter.add_node(kBatchNormFinalize, {sums, node.inputs[1]}, batch_attrs(rewriter, node))
          .outputs;
  rewriter.replace(node.outputs[0],
                   rewriter.add(kBatchNormElementwise,
                                {x, finalized[0], finalized[2], node.inputs[2]}, EpilogueAttrs()));
  rewriter.replace(node.outputs[1], finalized[0]);
  rewriter.replace(node.outputs[2], finalized[1]);
}

void lower_batch_norm_gradient(Rewriter& rewriter, const Node& node) {
  const ValueIds& in = node.inputs;
  const ValueId sums = rewriter.add(kBatchNormBackwardReduce, {in[0], in[4], in[2]});
  const auto& finalized =
      rewriter
          .add_node(kBatchNormBackwardFinalize, {sums, in[1], in[3]}, batch_attrs(rewriter, node))
          .outputs;
  rewriter.replace(node.outputs[0], rewriter.add(kBatchNormBackwardElementwise,
                                                 {in[0], in[4], in[2], finalized[0]}));
  rewriter.replace(node.outputs[1], finalized[1]);
  rewriter.replace(node.outputs[2], finalized[2]);
}

/// Whether the max pooling `node`, or its gradient, has few enough taps to number them in a byte.
bool has_few_taps(const Rewriter& rewriter, const Node& node) {
  return pooling_shape(PoolingPass::max, rewriter.shape(node.inputs[0]), node.attrs)
             .window.taps() <= 256;
}

void lower_max_pool_gradient(Rewriter& rewriter, const Node& node) {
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

/// Replaces ops by the CPU's own, which the later rules work on.
void lower_to_cpu_ops(Rewriter& rewriter, const Node& node) {
  if (!is_nonempty_float32(rewriter, node)) return;
  if (node.op == &kMatmul || node.op == &convolution_op(ConvolutionPass::forward) ||
      node.op == &convolution_op(ConvolutionPass::input_gradient)) {
    select_gemm(rewriter, node);
  } else if (node.op == &kBatchNorm) {
    lower_batch_norm(rewriter, node);
  } else if (node.op == &kBatchNormGradient) {
    lower_batch_norm_gradient(rewriter, node);
  } else if (node.op == &pooling_op(PoolingPass::max_gradient)) {
    lower_max_pool_gradient(rewriter, node);
  } else if (node.op == &pooling_op(PoolingPass::max) && node.inputs[0] == node.inputs[1] &&
             has_few_taps(rewriter, node)) {
    rewriter.replace(node.outputs[0],
                     rewriter.add(kMaxPoolWithArgmax, {node.inputs[0]}, node.attrs));
  }
}

/// `gate` at each window's argmax, if it is the pooling's input or a constant minus that.
std::optional<ValueId> at_argmax(Rewriter& rewriter, ValueId gate, const Node& pooling) {
  if (gate == pooling.inputs[0]) return pooling.outputs[0];
  const Node* headroom = rewriter.producer(gate, F::subtract);
  if (headroom == nullptr || headroom->inputs[1] != pooling.inputs[0] ||
      !rewriter.number(headroom->inputs[0])) {
    return {};
  }
  return rewriter.add(F::subtract, {headroom->inputs[0], pooling.outputs[0]});
}

/// Only the argmax of each window has a gradient, so a ReLU's mask and a bias's sum can be applied
/// before the unpooling, to the smaller array. Then nothing needs the pooling's input.
void move_before_unpooling(Rewriter& rewriter, const Node& node) {
  if (node.op == &kSum) {
    const Node* unpool = rewriter.producer(node.inputs[0], kMaxUnpool);
    const Ints rows = Ints::range(0, rewriter.shape(node.inputs[0]).rank() - 1);
    if (unpool == nullptr || node.attrs.as<ReduceAttrs>().axes != rows) return;
    rewriter.replace(node.outputs[0], rewriter.add(kSum, {unpool->inputs[1]}, node.attrs));
  } else if (function_of(*node.op) == F::if_positive) {
    const Node* unpool = rewriter.sole_producer(node.inputs[1]);
    if (unpool == nullptr || unpool->op != &kMaxUnpool) return;
    if (rewriter.shape(node.outputs[0]) != rewriter.shape(node.inputs[1])) return;
    const std::optional<ValueId> gate = at_argmax(
        rewriter, node.inputs[0], *rewriter.producer(unpool->inputs[0], kMaxPoolWithArgmax));
    if (!gate) return;
    const ValueId gated = rewriter.add(F::if_positive, {*gate, unpool->inputs[1]});
    rewriter.replace(node.outputs[0],
                     rewriter.add(kMaxUnpool, {unpool->inputs[0], gated}, unpool->attrs, unpool));
  }
}

/// Moves the packing of a GEMM's weights to a node of its own, which runs once for invariant
/// weights, and once for all tiles of a batch.
void prepack_weights(Rewriter& rewriter, const Node& node) {
  GemmAttrs gemm = node.attrs.as<GemmAttrs>();
  const Shape a = rewriter.shape(node.inputs[0]);
  const bool invariant = rewriter[node.inputs[1]].invariant;
  if (gemm.op == &kMatmul) {
    // With few rows, the GEMM's own packing of each panel just before its use is cheaper.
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
  const PackAttrs packing{plan_gemm(a, gemm).plan};
  if (packing.packer->packed_floats() > 0)
    inputs[1] = rewriter.add(kPackWeights, {inputs[1]}, packing);
  rewriter.replace(node.outputs[0], rewriter.add(kGemm, inputs, gemm));
}

/// Likewise for the invariant weights of a recurrence.
void prepack_recurrent_weights(Rewriter& rewriter, const Node& node) {
  RnnAttrs settings = node.attrs.as<RnnAttrs>();
  ValueIds inputs = node.inputs;
  ValueId& weights = inputs[settings.inputs.position(rnn::kRecurrentKernel)];
  if (settings.packed || !rewriter[weights].invariant) return;
  const PackAttrs packing{
      kernels::recurrent_packer(settings.rule.cell, rewriter.shape(weights)[0])};
  weights = rewriter.add(kPackWeights, {weights}, packing);
  settings.packed = true;
  const Node& packed = rewriter.add_node(*node.op, inputs, settings);
  for (std::size_t i = 0; i < node.outputs.size(); ++i)
    rewriter.replace(node.outputs[i], packed.outputs[i]);
}

/// The last rule: prepacks weights, and drops an argmax that no gradient reads.
void finalize_kernels(Rewriter& rewriter, const Node& node) {
  if (node.op == &kGemm) return prepack_weights(rewriter, node);
  if (node.op == &kRnn) return prepack_recurrent_weights(rewriter, node);
  if (node.op != &kMaxPoolWithArgmax || rewriter.is_read(node.outputs[1])) return;
  const ValueId x = node.inputs[0];
  rewriter.replace(node.outputs[0], rewriter.add(pooling_op(PoolingPass::max), {x, x}, node.attrs));
}

}  // namespace

void select_kernels(Graph& graph) {
  for (const Rewriter::Rule rule : {match_updates, fold_padding, lower_to_cpu_ops,
                                    move_before_unpooling, fuse_epilogue, finalize_kernels}) {
    Rewriter::sweep(graph, rule);
  }
}

}  // namespace cornu::detail::cpu
