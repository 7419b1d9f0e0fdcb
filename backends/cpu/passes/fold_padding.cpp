#include "cpu/passes/fold_padding.h"

#include <algorithm>
#include <optional>

#include "ops/primitives/array.h"
#include "ops/primitives/convolution.h"

namespace cornu::detail::cpu {
namespace {

using base::ConvolutionPass;

/// The attributes with which `convolution` would take images of the shape `inner` in place of the
/// `outer` ones, of which they are the `region`. None unless the rest is a margin that its windows
/// could have had as their own padding.
std::optional<ConvolutionAttrs> with_margin(const Rewriter& rewriter, const Node& convolution,
                                            const SliceAttrs& region, const Shape& inner,
                                            const Shape& outer) {
  if (inner.size() == 0 || inner[0] != outer[0] || inner[-1] != outer[-1] ||
      region.steps != Ints::repeat(1, inner.rank())) {
    return {};
  }
  const base::Window window =
      convolution_shape(convolution_pass(*convolution.op), rewriter.shape(convolution.inputs[0]),
                        rewriter.shape(convolution.inputs[1]), convolution.attrs)
          .window;
  ConvolutionAttrs attrs = convolution.attrs.as<ConvolutionAttrs>();
  WindowParams& params = attrs.params = attrs.params.fitted_to(window);
  for (int i = 0; i < params.axes(); ++i) {
    params.before[i] += region.starts[i + 1];
    params.after[i] += outer[i + 1] - inner[i + 1] - region.starts[i + 1];
    const base::WindowAxis& axis = window.axes[3 - params.axes() + i];
    if (std::max(params.before[i], params.after[i]) > (axis.size - 1) * axis.dilation) return {};
  }
  return attrs;
}

}  // namespace

void fold_padding(Rewriter& rewriter, const Node& node) {
  if (node.op == &convolution_op(ConvolutionPass::forward) ||
      node.op == &convolution_op(ConvolutionPass::kernel_gradient)) {
    const Node* pad = rewriter.producer(node.inputs[0], kPad);
    if (pad == nullptr) return;
    const ValueId images = pad->inputs[0];
    const auto attrs = with_margin(rewriter, node, pad->attrs.as<SliceAttrs>(),
                                   rewriter.shape(images), rewriter.shape(node.inputs[0]));
    if (!attrs) return;
    rewriter.replace(node.outputs[0], rewriter.add(*node.op, {images, node.inputs[1]}, *attrs));
  } else if (node.op == &kSlice) {
    const Node* gradient = rewriter.sole_producer(node.inputs[0]);
    if (gradient == nullptr || gradient->op != &convolution_op(ConvolutionPass::input_gradient))
      return;
    const auto attrs = with_margin(rewriter, *gradient, node.attrs.as<SliceAttrs>(),
                                   rewriter.shape(node.outputs[0]), rewriter.shape(node.inputs[0]));
    if (!attrs) return;
    rewriter.replace(node.outputs[0],
                     rewriter.add(*gradient->op, gradient->inputs, *attrs, gradient));
  }
}

}  // namespace cornu::detail::cpu
