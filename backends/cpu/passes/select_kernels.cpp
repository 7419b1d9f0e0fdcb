#include <algorithm>
#include <utility>

#include "compiler/passes.h"
#include "compiler/rewrites/epilogues.h"
#include "compiler/rewrites/stages.h"
#include "ops/array.h"
#include "ops/elementwise.h"
#include "ops/normalization.h"
#include "ops/pooling.h"
#include "ops/products.h"

namespace cornu::detail {
namespace {

using F = kernels::Function;
using kernels::ConvolutionPass;
using kernels::PoolingPass;

/// Whether all of the node's arrays are float32 and have elements.
bool is_tuned(const Editor& editor, const Node& node) {
  const auto suits = [&](ValueId id) {
    return editor[id].spec.dtype == DType::float32 && editor[id].spec.shape.size() > 0;
  };
  return std::ranges::all_of(node.inputs, suits) && std::ranges::all_of(node.outputs, suits);
}

/// Looks through a transpose of the last two axes of `matrices`, and notes it in `turned`.
ValueId untransposed(const Editor& editor, ValueId matrices, bool& turned) {
  const Node* transpose = editor.maker(matrices, kTranspose);
  if (transpose == nullptr) return matrices;
  Ints swapped = Ints::range(0, editor.shape(matrices).rank());
  std::swap(swapped[swapped.size() - 2], swapped.back());
  if (transpose->attrs.as<Ints>() != swapped) return matrices;
  turned = !turned;
  return transpose->inputs[0];
}

void open_product(Editor& editor, const Node& node) {
  ValueIds operands = node.inputs;
  ProductAttrs product{.op = node.op, .attrs = node.attrs};
  if (node.op == &kMatmul) {
    MatmulOptions options = node.attrs.as<MatmulOptions>();
    operands = {untransposed(editor, operands[0], options.transpose_a),
                untransposed(editor, operands[1], options.transpose_b)};
    product.attrs = options;
  }
  product.b = editor.shape(operands[1]);
  editor.replace(node.outputs[0], editor.add(kProduct, operands, product));
}

BatchAttrs batch_attrs(const Editor& editor, const Node& node) {
  return {editor.shape(node.inputs[0]).without(-1).size(), node.attrs.as<double>()};
}

void open_normalization(Editor& editor, const Node& node) {
  const ValueId x = node.inputs[0];
  const ValueId sums = editor.add(kSumMoments, {x});
  const auto& found =
      editor.add_node(kFindStatistics, {sums, node.inputs[1]}, batch_attrs(editor, node)).outputs;
  editor.replace(node.outputs[0],
                 editor.add(kScaleChannels, {x, found[0], found[2], node.inputs[2]}, Finish()));
  editor.replace(node.outputs[1], found[0]);
  editor.replace(node.outputs[2], found[1]);
}

void open_normalization_gradient(Editor& editor, const Node& node) {
  const ValueIds& in = node.inputs;
  const ValueId sums = editor.add(kSumSlopes, {in[0], in[4], in[2]});
  const auto& found =
      editor.add_node(kFindFactors, {sums, in[1], in[3]}, batch_attrs(editor, node)).outputs;
  editor.replace(node.outputs[0], editor.add(kProjectSlopes, {in[0], in[4], in[2], found[0]}));
  editor.replace(node.outputs[1], found[1]);
  editor.replace(node.outputs[2], found[2]);
}

/// Whether the max pooling `node`, or its gradient, has few enough taps to number them in a byte.
bool has_few_taps(const Editor& editor, const Node& node) {
  return pooling_shape(PoolingPass::max, editor.shape(node.inputs[0]), node.attrs).window.taps() <=
         256;
}

void open_pooling_gradient(Editor& editor, const Node& node) {
  const ValueId x = node.inputs[0];
  const Node* forward = editor.find(kPoolWinners, {x});
  const auto window = [&](const Node& pool) {
    return pooling_shape(PoolingPass::max, editor.shape(x), pool.attrs).window;
  };
  if (forward == nullptr || window(*forward) != window(node)) return;
  editor.replace(node.outputs[0], editor.add(kRouteToWinners, {forward->outputs[1], node.inputs[1]},
                                             RouteAttrs{node.attrs, editor.shape(x).slice(1)}));
}

/// Replaces ops by the stages that the later rules work on.
void open_into_stages(Editor& editor, const Node& node) {
  if (!is_tuned(editor, node)) return;
  if (node.op == &kMatmul || node.op == &convolution_op(ConvolutionPass::forward) ||
      node.op == &convolution_op(ConvolutionPass::input_gradient)) {
    open_product(editor, node);
  } else if (node.op == &kNormalizeBatch) {
    open_normalization(editor, node);
  } else if (node.op == &kNormalizeBatchGradient) {
    open_normalization_gradient(editor, node);
  } else if (node.op == &pooling_op(PoolingPass::max_gradient)) {
    open_pooling_gradient(editor, node);
  } else if (node.op == &pooling_op(PoolingPass::max) && node.inputs[0] == node.inputs[1] &&
             has_few_taps(editor, node)) {
    editor.replace(node.outputs[0], editor.add(kPoolWinners, {node.inputs[0]}, node.attrs));
  }
}

/// What `level`, a pooling's input or a constant less that, is at the winners.
std::optional<ValueId> at_winners(Editor& editor, ValueId level, const Node& pooling) {
  if (level == pooling.inputs[0]) return pooling.outputs[0];
  const Node* room = editor.maker(level, F::subtract);
  if (room == nullptr || room->inputs[1] != pooling.inputs[0] || !editor.number(room->inputs[0])) {
    return {};
  }
  return editor.add(F::subtract, {room->inputs[0], pooling.outputs[0]});
}

/// Only the winners of a max pooling have a gradient, so a ReLU's gate and a bias's sum can work on
/// the pooled array instead. Then nothing needs the large one.
void move_before_routing(Editor& editor, const Node& node) {
  if (node.op == &kSum) {
    const Node* route = editor.maker(node.inputs[0], kRouteToWinners);
    const Ints rows = Ints::range(0, editor.shape(node.inputs[0]).rank() - 1);
    if (route == nullptr || node.attrs.as<ReduceAttrs>().axes != rows) return;
    editor.replace(node.outputs[0], editor.add(kSum, {route->inputs[1]}, node.attrs));
  } else if (function_of(*node.op) == F::if_positive) {
    const Node* route = editor.sole_maker(node.inputs[1]);
    if (route == nullptr || route->op != &kRouteToWinners) return;
    if (editor.shape(node.outputs[0]) != editor.shape(node.inputs[1])) return;
    const std::optional<ValueId> level =
        at_winners(editor, node.inputs[0], *editor.maker(route->inputs[0], kPoolWinners));
    if (!level) return;
    const ValueId gated = editor.add(F::if_positive, {*level, route->inputs[1]});
    editor.replace(node.outputs[0],
                   editor.add(kRouteToWinners, {route->inputs[0], gated}, route->attrs, route));
  }
}

/// Packing as a node of its own runs once for steady weights, and once for all slices of a batch.
void pack_ahead(Editor& editor, const Node& node) {
  ProductAttrs product = node.attrs.as<ProductAttrs>();
  const Shape a = editor.shape(node.inputs[0]);
  const bool steady = editor[node.inputs[1]].steady;
  if (product.op == &kMatmul) {
    // With few rows, the product's own packing of each panel just before its use is cheaper.
    constexpr std::int64_t kManyRows = 1024;
    const bool tall =
        !product.attrs.as<MatmulOptions>().transpose_a && a.size() / a[-1] >= kManyRows;
    if (product.b.rank() != 2 || !(steady || tall)) return;
  } else {
    const ConvolutionPass pass = convolution_pass(*product.op);
    product.method =
        choose_method(convolution_shape(pass, a, product.b, product.attrs), pass, steady);
  }
  product.packed = true;
  ValueIds inputs = node.inputs;
  const ValueId packed = editor.add(kPack, {inputs[1]}, PackAttrs{product, a});
  if (editor.shape(packed).size() > 0) inputs[1] = packed;
  editor.replace(node.outputs[0], editor.add(kProduct, inputs, product));
}

void settle_stages(Editor& editor, const Node& node) {
  if (node.op == &kProduct) return pack_ahead(editor, node);
  if (node.op != &kPoolWinners || editor.is_read(node.outputs[1])) return;
  const ValueId x = node.inputs[0];
  editor.replace(node.outputs[0], editor.add(pooling_op(PoolingPass::max), {x, x}, node.attrs));
}

}  // namespace

void rewrite_products(Graph& graph) {
  for (const Editor::Rule rule :
       {open_into_stages, move_before_routing, absorb_into_epilogue, settle_stages}) {
    Editor::sweep(graph, rule);
  }
}

}  // namespace cornu::detail
