// Which nodes can work on a slice of the batch.

#include <algorithm>

#include "compiler/rewrites/sliced.h"
#include "compiler/rewrites/stages.h"
#include "ops/array.h"
#include "ops/attention.h"
#include "ops/elementwise.h"
#include "ops/families.h"
#include "ops/normalization.h"
#include "ops/pooling.h"
#include "ops/products.h"

namespace cornu::detail {
namespace {

// Rows that repay fetching a product's weights for each slice, and adding up their gradient.
constexpr std::int64_t kLeastRows = 192;
constexpr std::int64_t kLeastSummedRows = 384;

std::int64_t rows_of(const Graph& graph, ValueId value) {
  return graph.spec(value).shape.without(-1).size();
}

/// The rule of a node whose arrays are cut if they have the rank and first size of `like`.
SliceRule cut_like(const Graph& graph, const Node& node, ValueId like) {
  const Shape& batch = graph.spec(like).shape;
  const auto is_cut = [&](ValueId value) {
    const Shape& shape = graph.spec(value).shape;
    return shape.rank() == batch.rank() && shape[0] == batch[0];
  };
  SliceRule rule;
  for (const ValueId input : node.inputs) rule.cuts_input.push_back(is_cut(input));
  for (const ValueId output : node.outputs) rule.cuts_output.push_back(is_cut(output));
  return rule;
}

/// The rule of a node whose arrays all start with the batch, or broadcast along it.
SliceRule cut_batch(const Graph& graph, const Node& node) {
  const std::int64_t batch = graph.spec(node.inputs[0]).shape[0];
  SliceRule rule{.cuts_output = Flags(node.outputs.size(), true)};
  for (const ValueId input : node.inputs)
    rule.cuts_input.push_back(graph.spec(input).shape[0] == batch);
  return rule;
}

std::optional<SliceRule> product_rule(const Graph& graph, const Node& node) {
  const auto& product = node.attrs.as<ProductAttrs>();
  const ValueId a = node.inputs[0];
  if (product.op == &kMatmul) {
    const auto [turn_a, turn_b] = product.attrs.as<MatmulOptions>();
    if (product.b.rank() != 2) return {};
    if (turn_a) {
      const Shape& shape = graph.spec(a).shape;
      if (turn_b || product.packed || product.finish != Finish() || shape.rank() != 2) return {};
      return SliceRule{{true, true}, {false}, false, shape[0] / kLeastSummedRows};
    }
  }
  SliceRule rule = cut_like(graph, node, a);
  rule.cuts_input[1] = false;
  // A depthwise convolution's weights are too few to matter.
  if (product.op == &kMatmul || product.b[-2] > 1) {
    rule.most_slices = std::max(rows_of(graph, a), rows_of(graph, node.outputs[0])) / kLeastRows;
  }
  return rule;
}

bool rearranges_within_samples(const Graph& graph, const Node& node) {
  if (node.op == &kTranspose) return node.attrs.as<Ints>()[0] == 0;
  if (node.op == &kConcatenate) return node.attrs.as<int>() > 0;
  if (node.op == &kSplit) return node.attrs.as<SplitAttrs>().axis > 0;
  if (node.op != &kSlice && node.op != &kPad) return false;
  const auto& grid = node.attrs.as<GridAttrs>();
  return grid.starts[0] == 0 && grid.steps[0] == 1 &&
         grid.shape[0] == graph.spec(node.inputs[0]).shape[0];
}

std::optional<SliceRule> light_rule(const Graph& graph, const Node& node) {
  const TensorSpec& output = graph.spec(node.outputs[0]);
  if (node.op == &kSum || node.op == &kMean) {
    const Ints& axes = node.attrs.as<ReduceAttrs>().axes;
    const bool adds_up = !axes.empty() && axes[0] == 0;
    if (graph.spec(node.inputs[0]).shape.rank() == 0) return {};
    if (adds_up && (node.op == &kMean || output.dtype != DType::float32)) return {};
    return SliceRule{{true}, {!adds_up}};
  }
  if (output.shape.rank() == 0) return {};
  if (node.op == &kReshape && graph.spec(node.inputs[0]).shape.rank() > 0) {
    return SliceRule{{true}, {true}};
  }
  const bool broadcasts = node.op == &kBroadcastTo || node.op == &kCast || function_of(*node.op);
  if (!broadcasts && !rearranges_within_samples(graph, node)) return {};
  return cut_like(graph, node, node.outputs[0]);
}

}  // namespace

Attrs attrs_for_slice(const Node& node, const Shape& output) {
  if (node.op == &kReshape || node.op == &kBroadcastTo) return output;
  if (node.op != &kSlice && node.op != &kPad) return node.attrs;
  const auto& grid = node.attrs.as<GridAttrs>();
  return GridAttrs{grid.starts, grid.steps, output};
}

std::optional<SliceRule> slice_rule(const Graph& graph, const Node& node) {
  const auto is_empty = [&](ValueId value) { return graph.spec(value).shape.size() == 0; };
  if (node.inputs.empty() || node.outputs.empty() || graph.values[node.outputs[0]].steady ||
      std::ranges::any_of(node.inputs, is_empty) || std::ranges::any_of(node.outputs, is_empty)) {
    return {};
  }
  if (std::optional<SliceRule> rule = light_rule(graph, node)) {
    rule->is_light = true;
    return rule;
  }
  const Op* const op = node.op;
  if (op == &kProduct) return product_rule(graph, node);
  if (op == &convolution_op(kernels::ConvolutionPass::kernel_gradient)) {
    const bool is_depthwise = graph.spec(node.outputs[0]).shape[-2] == 1;
    return SliceRule{{true, true},
                     {false},
                     false,
                     rows_of(graph, node.inputs[1]) / (is_depthwise ? 64 : kLeastSummedRows)};
  }
  if (graph.spec(node.inputs[0]).shape.rank() < 2) return {};
  if (op == &kAttention || op == &kAttentionGradient) return cut_batch(graph, node);
  if (op == &kSumMoments) return SliceRule{{true}, {false}};
  if (op == &kSumSlopes) return SliceRule{{true, true, false}, {false}};
  if (op == &kProjectSlopes) return SliceRule{{true, true, false, false}, {true}};
  const bool pools = std::ranges::any_of(kPoolings, [&](const Op& pass) { return op == &pass; });
  if (pools || op == &kPoolWinners || op == &kRouteToWinners || op == &kScaleChannels ||
      op == &kNormalizeLayer || op == &kNormalizeLayerGradient) {
    return cut_like(graph, node, node.inputs[0]);
  }
  return {};
}

}  // namespace cornu::detail
