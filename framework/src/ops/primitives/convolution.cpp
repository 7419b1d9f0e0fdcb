// A convolution is linear in each of its input, its kernel and its output's gradient, and each pass
// computes one of the three from the other two. So the passes are each other's derivatives.

#include "ops/primitives/convolution.h"

#include <algorithm>

#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/nn.h"
#include "ops/composites/composite.h"
#include "ops/primitives/window_params.h"
#include "ops/tiling_rule.h"
#include "ops/vmap_rule.h"

namespace cornu {
namespace detail {
namespace {

using base::ConvolutionPass;
using base::WindowAxis;

Ints window_sizes(const Shape& kernel) { return kernel.slice(0, kernel.rank() - 2).dims(); }

/// The sizes of the window that joins `input` and `output` under `params` that are `fitted_to`
/// them.
Ints window_sizes_between(const Shape& input, const Shape& output, const WindowParams& params) {
  Ints sizes;
  for (int i = 0; i < params.axes(); ++i) {
    const std::int64_t padded = input[i + 1] + params.before[i] + params.after[i];
    const std::int64_t extent = padded - (output[i + 1] - 1) * params.strides[i];
    sizes.push_back((extent - 1) / params.dilations[i] + 1);
  }
  return sizes;
}

template <ConvolutionPass kPass>
Specs infer_convolution(Inputs inputs, const Attrs& attrs) {
  const Shape& a = inputs[0].shape();
  const Shape& b = inputs[1].shape();
  const auto& [params, groups] = attrs.as<ConvolutionAttrs>();
  const base::ConvolutionShape sizes = convolution_shape(kPass, a, b, attrs);
  const DType dtype = inputs[0].dtype();
  if (kPass == ConvolutionPass::kernel_gradient) {
    const Shape channels{sizes.input_channels / groups, sizes.output_channels};
    return {{Shape(window_sizes_between(a, b, params)) + channels, dtype}};
  }
  const std::int64_t channels = kPass == ConvolutionPass::forward ? b[-2] * groups : b[-1];
  if (a[-1] != channels) {
    throw ShapeError("the kernel of shape ", b, " expects ", channels,
                     " channels, but the input has shape ", a, ". Channels come last.");
  }
  if (kPass == ConvolutionPass::forward) {
    return {{params.images(a[0], sizes.window, &WindowAxis::output, b[-1]), dtype}};
  }
  return {{params.images(a[0], sizes.window, &WindowAxis::input, sizes.input_channels), dtype}};
}

Tensors convolution_vjp(const Call& call, Inputs cotangents, const Flags& wanted) {
  const ConvolutionPass pass = convolution_pass(call.op);
  const Tensor& a = call.inputs[0];
  const Tensor& b = call.inputs[1];
  const Tensor& g = cotangents[0];
  const auto& [params, groups] = call.attrs.as<ConvolutionAttrs>();
  const Attrs fitted = ConvolutionAttrs{
      params.fitted_to(convolution_shape(pass, a.shape(), b.shape(), call.attrs).window), groups};
  const auto run = [&](int index, ConvolutionPass other, const Tensor& first,
                       const Tensor& second) {
    return wanted[index] ? detail::apply(convolution_op(other), {first, second}, fitted) : Tensor();
  };
  if (pass == ConvolutionPass::forward) {
    // The kernel's gradient goes first: it may be the last reader of the input.
    Tensor kernel = run(1, ConvolutionPass::kernel_gradient, a, g);
    return {run(0, ConvolutionPass::input_gradient, g, b), std::move(kernel)};
  }
  if (pass == ConvolutionPass::input_gradient) {
    return {run(0, ConvolutionPass::forward, g, b), run(1, ConvolutionPass::kernel_gradient, g, a)};
  }
  return {run(0, ConvolutionPass::input_gradient, b, g), run(1, ConvolutionPass::forward, a, g)};
}

template <ConvolutionPass kPass>
Tensors convolution_vmap(Inputs inputs, const Flags& batched, const Attrs& attrs) {
  const Op& op = convolution_op(kPass);
  if (kPass != ConvolutionPass::kernel_gradient && !batched[1]) {
    return {
        split_leading(detail::apply(op, {merge_leading(inputs[0]), inputs[1]}, attrs), inputs[0])};
  }
  // Otherwise each member of the batch gets groups of its own.
  Tensors operands = all_batched(inputs, batched);
  const std::int64_t count = operands[0].dim(0);
  if (count == 0) throw UnsupportedError("cannot map a convolution over no kernels at all.");
  for (Tensor& x : operands) {
    x = reshape(moveaxis(x, 0, -2), x.shape().slice(1).with(-1, count * x.dim(-1)));
  }
  ConvolutionAttrs grouped = attrs.as<ConvolutionAttrs>();
  grouped.groups *= count;
  const Tensor result = apply_all(op, operands, grouped)[0];
  const Shape apart = result.shape().with(-1, count) + Shape{result.dim(-1) / count};
  return {moveaxis(reshape(result, apart), -2, 0)};
}

template <ConvolutionPass kPass>
std::vector<Sample> convolution_samples() {
  const auto sample = [](const Shape& input, const Shape& kernel, const WindowParams& params) {
    const base::Window window = params.over(input, window_sizes(kernel));
    const Shape output = params.images(input[0], window, &WindowAxis::output, kernel[-1]);
    return Sample{
        {{kPass == ConvolutionPass::input_gradient ? output : input},
         {kPass == ConvolutionPass::kernel_gradient ? output : kernel}},
        ConvolutionAttrs{kPass == ConvolutionPass::forward ? params : params.fitted_to(window),
                         input[-1] / kernel[-2]}};
  };
  return {sample({2, 4, 3, 2}, {3, 2, 2, 3}, make_window_params(2, {2, 1}, 1, "same")),
          sample({1, 8, 4}, {2, 2, 2}, make_window_params(1, 2, 2, "valid")),
          sample({2, 2, 3, 2, 2}, {2, 2, 1, 1, 2}, make_window_params(3, 1, 1, "same"))};
}

/// Only this pass has a tiling rule. The other two are tiled as the GEMM that a back end makes of
/// them.
std::optional<TilingRule> tile_kernel_gradient(const Signature& signature) {
  const bool is_depthwise = signature.outputs[0].shape[-2] == 1;
  const std::int64_t rows = signature.inputs[1].shape.without(-1).size();
  return TilingRule{
      .tiles_input = {true, true},
      .tiles_output = {false},
      .max_tiles = rows / (is_depthwise ? 64 : kMinSummedRows),
      .cuts_samples = convolution_shape(ConvolutionPass::kernel_gradient, signature.inputs[0].shape,
                                        signature.inputs[1].shape, signature.attrs)
                          .is_pointwise()};
}

template <ConvolutionPass kPass>
constexpr Op convolution_record(std::string_view name) {
  return {
      .name = name,
      .traits = kMultilinear,
      .infer = infer_convolution<kPass>,
      .vjp = convolution_vjp,
      .vmap = convolution_vmap<kPass>,
      .tile = kPass == ConvolutionPass::kernel_gradient ? tile_kernel_gradient : nullptr,
      .samples = convolution_samples<kPass>,
  };
}

/// The number of spatial axes that images and a kernel share.
int common_axes(const Tensor& x, const Tensor& kernel) {
  const int axes = spatial_axes(x.shape());
  if (kernel.rank() != x.rank() || !kernel.shape().is_known()) {
    throw ShapeError("expected a kernel of ", x.rank(), " known sizes for an input of shape ",
                     x.shape(), ", but it has shape ", kernel.shape(), ".");
  }
  return axes;
}

WindowParams forward_params(int axes, const Shape& kernel, const ConvOptions& options) {
  const bool causal = options.padding == "causal" && axes == 1;
  WindowParams params = make_window_params(axes, options.strides, options.dilation_rate,
                                           causal ? "valid" : options.padding);
  if (causal) params.before[0] = (kernel[0] - 1) * params.dilations[0];
  return params;
}

std::int64_t groups_of(const Shape& input, const Shape& kernel) {
  // `infer_convolution` reports channels that do not fit.
  if (kernel[-2] == 0 || input[-1] <= 0 || input[-1] % kernel[-2] != 0) return 1;
  const std::int64_t groups = input[-1] / kernel[-2];
  if (kernel[-1] % groups != 0) {
    throw ShapeError("an input of shape ", input, " and a kernel of shape ", kernel, " make ",
                     groups, " groups, which do not divide the ", kernel[-1], " filters.");
  }
  return groups;
}

WindowParams transposed_params(int axes, const Shape& kernel, const ConvOptions& options,
                               const Ints& output_padding) {
  WindowParams params =
      make_window_params(axes, options.strides, options.dilation_rate, options.padding);
  const bool same = std::exchange(params.same, false);
  const Ints extra =
      output_padding.empty() ? Ints() : for_each_axis("output_padding", output_padding, axes, 0);
  for (int i = 0; i < axes; ++i) {
    const std::int64_t extent = (kernel[i] - 1) * params.dilations[i] + 1;
    // How much is cut from the full reach of the windows; if negative, how much is added.
    std::int64_t cut = extent - params.strides[i];
    if (!extra.empty()) {
      cut = (same ? extent - extent % 2 : 0) - extra[i];
    } else if (!same) {
      cut = std::min<std::int64_t>(cut, 0);
    }
    params.before[i] = std::max<std::int64_t>(cut, 0) / 2;
    params.after[i] = cut - params.before[i];
  }
  return params;
}

DType convolution_dtype(const Tensor& x, const Tensor& kernel) {
  const DType dtype = promote(x.dtype(), kernel.dtype());
  return is_floating(dtype) ? dtype : DType::float32;
}

Tensor convolve(ConvolutionPass pass, const Tensor& x, const Tensor& kernel,
                const ConvolutionAttrs& attrs) {
  const DType dtype = convolution_dtype(x, kernel);
  return detail::apply(convolution_op(pass), {cast(x, dtype), cast(kernel, dtype)}, attrs);
}

/// Records `function` on symbolic operands with its options, which the op's attributes lose.
Tensor record_convolution(std::string_view name, const Tensor& x, const Tensor& kernel,
                          const ConvOptions& options,
                          const std::function<Tensor(const Tensor&, const Tensor&)>& function,
                          const auto&... more_settings) {
  // Keras's ops promote no dtypes.
  const DType dtype = convolution_dtype(x, kernel);
  return compose_all(
      name, Tensors{cast(x, dtype), cast(kernel, dtype)},
      [function](Inputs in) { return function(in[0], in[1]); }, options.strides,
      Config(options.padding), options.dilation_rate, more_settings...);
}

/// The same for `conv` or `depthwise_conv`. Keras's ops lack "causal", so that becomes a `pad`.
Tensor record_forward(std::string_view name,
                      Tensor (*function)(const Tensor&, const Tensor&, const ConvOptions&),
                      Tensor x, const Tensor& kernel, ConvOptions options,
                      const WindowParams& params) {
  if (options.padding == "causal") {
    x = pad(x, {{0, 0}, {params.before[0], 0}, {0, 0}});
    options.padding = "valid";
  }
  return record_convolution(name, x, kernel, options, [=](const Tensor& a, const Tensor& b) {
    return function(a, b, options);
  });
}

}  // namespace

const Op kConvolutions[3] = {
    convolution_record<ConvolutionPass::forward>("conv"),
    convolution_record<ConvolutionPass::input_gradient>("conv_transpose"),
    convolution_record<ConvolutionPass::kernel_gradient>("conv_kernel_gradient")};

base::ConvolutionShape convolution_shape(ConvolutionPass pass, const Shape& a, const Shape& b,
                                         const Attrs& attrs) {
  const auto& [params, groups] = attrs.as<ConvolutionAttrs>();
  if (pass == ConvolutionPass::input_gradient) {
    return {a[0], params.onto(a, window_sizes(b)), b[-2] * groups, b[-1], groups};
  }
  const Ints sizes =
      pass == ConvolutionPass::forward ? window_sizes(b) : window_sizes_between(a, b, params);
  return {a[0], params.over(a, sizes), a[-1], b[-1], groups};
}

}  // namespace detail

Tensor conv(const Tensor& x, const Tensor& kernel, const ConvOptions& options) {
  const detail::ConvolutionAttrs attrs = detail::checked_for("conv", [&] {
    const int axes = detail::common_axes(x, kernel);
    return detail::ConvolutionAttrs{detail::forward_params(axes, kernel.shape(), options),
                                    detail::groups_of(x.shape(), kernel.shape())};
  });
  if (detail::is_symbolic(x) || detail::is_symbolic(kernel)) {
    return detail::record_forward("conv", conv, x, kernel, options, attrs.params);
  }
  return detail::convolve(detail::ConvolutionPass::forward, x, kernel, attrs);
}

Tensor depthwise_conv(const Tensor& x, const Tensor& kernel, const ConvOptions& options) {
  const detail::ConvolutionAttrs attrs = detail::checked_for("depthwise_conv", [&] {
    const int axes = detail::common_axes(x, kernel);
    if (kernel.dim(-2) == 0 || (x.dim(-1) != kernel.dim(-2) && x.dim(-1) != Shape::unknown)) {
      throw ShapeError(
          "expected a kernel of (spatial..., channels, multiplier) for an input of "
          "shape ",
          x.shape(), ", but it has shape ", kernel.shape(), ".");
    }
    return detail::ConvolutionAttrs{detail::forward_params(axes, kernel.shape(), options),
                                    kernel.dim(-2) * std::max<std::int64_t>(kernel.dim(-1), 1)};
  });
  if (detail::is_symbolic(x) || detail::is_symbolic(kernel)) {
    return detail::record_forward("depthwise_conv", depthwise_conv, x, kernel, options,
                                  attrs.params);
  }
  const Shape grouped = kernel.shape().with(-2, 1).with(-1, kernel.dim(-2) * kernel.dim(-1));
  // The fast kernel has one output for each channel, so each of a channel's filters gets a copy.
  const Tensor copies = kernel.dim(-1) > 1 ? repeat(x, kernel.dim(-1), -1) : x;
  return detail::convolve(detail::ConvolutionPass::forward, copies, reshape(kernel, grouped),
                          attrs);
}

Tensor conv_transpose(const Tensor& x, const Tensor& kernel, const ConvOptions& options,
                      const Ints& output_padding) {
  const detail::WindowParams params = detail::checked_for("conv_transpose", [&] {
    const int axes = detail::common_axes(x, kernel);
    return detail::transposed_params(axes, kernel.shape(), options, output_padding);
  });
  if (detail::is_symbolic(x) || detail::is_symbolic(kernel)) {
    const auto again = [=](const Tensor& a, const Tensor& b) {
      return conv_transpose(a, b, options, output_padding);
    };
    return detail::record_convolution("conv_transpose", x, kernel, options, again, output_padding);
  }
  return detail::convolve(detail::ConvolutionPass::input_gradient, x, kernel, {params});
}

}  // namespace cornu
