#include "cornu/kernels/convolution.h"

#include <algorithm>

#include "convolution/convolution_plans.h"
#include "convolution/indirection.h"
#include "cornu/kernels/matmul.h"

namespace cornu::kernels {
namespace {

// The float64 reference: every pass as scalar loops over the terms.
class ReferenceConvolution final : public Gemm {
 public:
  ReferenceConvolution(const ConvolutionShape& shape, ConvolutionPass pass)
      : shape_(shape), pass_(pass) {}

  void run(const void* first, const void* second, void* result, const Epilogue& /*epilogue*/,
           void* /*scratch*/) const override {
    const auto* const a = static_cast<const double*>(first);
    const auto* const b = static_cast<const double*>(second);
    auto* const c = static_cast<double*>(result);
    const Window& window = shape_.window;
    const Range images{0, shape_.batch};
    const Range channels{0, shape_.output_channels};
    using Index = std::int64_t;
    // Threads divide an axis of the result: its images, or else its output channels.
    switch (pass_) {
      case ConvolutionPass::forward:
        std::fill_n(c, shape_.batch * window.outputs() * shape_.output_channels, 0);
        return share(shape_.batch, [&](Range some) {
          for_each_term(some, channels, [&](Index x, Index w, Index y) { c[y] += a[x] * b[w]; });
        });
      case ConvolutionPass::input_gradient:
        std::fill_n(c, shape_.batch * window.inputs() * shape_.input_channels, 0);
        return share(shape_.batch, [&](Range some) {
          for_each_term(some, channels, [&](Index x, Index w, Index y) { c[x] += a[y] * b[w]; });
        });
      case ConvolutionPass::kernel_gradient:
        std::fill_n(c, kernel_size(shape_), 0);
        return share(shape_.output_channels, [&](Range some) {
          for_each_term(images, some, [&](Index x, Index w, Index y) { c[w] += a[x] * b[y]; });
        });
    }
  }

 private:
  template <typename Body>
  void share(std::int64_t count, const Body& body) const {
    const std::int64_t terms = shape_.batch * shape_.window.outputs() * kernel_size(shape_);
    parallel_for(count, kGemmGrain * count / (terms + 1),
                 [&](std::int64_t begin, std::int64_t end) { body({begin, end}); });
  }

  // Calls `body` with the places in the input, the kernel and the output that each term joins.
  template <typename Body>
  void for_each_term(Range images, Range channels, const Body& body) const {
    const Window& window = shape_.window;
    const std::int64_t group_inputs = shape_.input_channels / shape_.groups;
    const std::int64_t group_outputs = shape_.output_channels / shape_.groups;
    for (std::int64_t image = images.begin; image < images.end; ++image) {
      for (std::int64_t output = 0; output < window.outputs(); ++output) {
        const std::int64_t y = (image * window.outputs() + output) * shape_.output_channels;
        for_each_tap(window, output, [&](std::int64_t input, std::int64_t tap) {
          const std::int64_t x = (image * window.inputs() + input) * shape_.input_channels;
          for (std::int64_t out = channels.begin; out < channels.end; ++out) {
            const std::int64_t first_input = out / group_outputs * group_inputs;
            for (std::int64_t in = 0; in < group_inputs; ++in) {
              body(x + first_input + in, (tap * group_inputs + in) * shape_.output_channels + out,
                   y + out);
            }
          }
        });
      }
    }
  }

  ConvolutionShape shape_;
  ConvolutionPass pass_;
};

// The GEMM that a pointwise convolution is. It also serves any convolution without input or output
// channels, whose sums are all empty.
MatmulShape as_matmul(const ConvolutionShape& shape, ConvolutionPass pass) {
  const std::int64_t in = shape.input_channels;
  const std::int64_t out = shape.output_channels;
  const std::int64_t outputs = shape.batch * shape.window.outputs();
  if (pass == ConvolutionPass::forward) return {.m = outputs, .n = out, .k = in};
  if (pass == ConvolutionPass::kernel_gradient) {
    return {.m = in, .n = out, .k = outputs, .transpose_a = true};
  }
  return {.m = shape.batch * shape.window.inputs(), .n = in, .k = out, .transpose_b = true};
}

bool is_matmul(const ConvolutionShape& shape, ConvolutionPass pass) {
  if (shape.input_channels == 0 || shape.output_channels == 0) return true;
  return shape.is_pointwise() &&
         !(pass == ConvolutionPass::kernel_gradient && is_narrow(shape, pass));
}

// Adapts a plan that takes b prepacked to an unpacked b, by packing in each run.
class PackOnEachRun final : public Gemm {
 public:
  explicit PackOnEachRun(std::unique_ptr<Gemm> plan)
      : plan_(std::move(plan)), packed_floats_(round_up(plan_->packed_floats(), kLineFloats)) {}

  std::string_view algorithm() const override { return plan_->algorithm(); }

  std::size_t scratch_bytes() const override {
    return packed_floats_ * sizeof(float) + plan_->scratch_bytes();
  }

  void run(const void* a, const void* b, void* result, const Epilogue& epilogue,
           void* scratch) const override {
    auto* const packed = static_cast<float*>(scratch);
    plan_->pack(static_cast<const float*>(b), packed);
    plan_->run(a, packed, result, epilogue, packed + packed_floats_);
  }

 private:
  std::unique_ptr<Gemm> plan_;
  std::int64_t packed_floats_;
};

}  // namespace

ConvolutionMethod choose_method(const ConvolutionShape& shape, ConvolutionPass pass,
                                bool packs_once) {
  return suits_winograd(shape) && winograd_is_faster(shape, pass, packs_once)
             ? ConvolutionMethod::winograd
             : ConvolutionMethod::direct;
}

std::unique_ptr<Gemm> plan_packed_convolution(const ConvolutionShape& shape, ConvolutionPass pass,
                                              ConvolutionMethod method) {
  if (is_matmul(shape, pass)) {
    MatmulShape matmul = as_matmul(shape, pass);
    matmul.packed = pass != ConvolutionPass::kernel_gradient;
    return plan_matmul(Type::float32, std::move(matmul));
  }
  if (method == ConvolutionMethod::winograd) return plan_winograd_convolution(shape, pass);
  if (shape.groups == shape.input_channels && shape.groups == shape.output_channels) {
    return plan_depthwise_convolution(shape, pass);
  }
  return plan_indirect_convolution(shape, pass);
}

std::unique_ptr<Gemm> plan_convolution(Type type, const ConvolutionShape& shape,
                                       ConvolutionPass pass) {
  if (is_matmul(shape, pass)) return plan_matmul(type, as_matmul(shape, pass));
  if (type == Type::float64) return std::make_unique<ReferenceConvolution>(shape, pass);
  std::unique_ptr<Gemm> plan = plan_packed_convolution(shape, pass, choose_method(shape, pass));
  if (plan->packed_floats() == 0) return plan;
  return std::make_unique<PackOnEachRun>(std::move(plan));
}

}  // namespace cornu::kernels
