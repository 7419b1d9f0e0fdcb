// The ops that go to cuBLAS and cuDNN.

#include <algorithm>
#include <limits>
#include <optional>

#include "cornu/framework/gpu.h"
#include "cornu/framework/internal/kernel_type.h"
#include "cornu/framework/internal/tensor_body.h"
#include "gpu/bind/binders.h"
#include "gpu/codegen/programs.h"
#include "ops/primitives/convolution.h"
#include "ops/primitives/matmul.h"
#include "ops/primitives/pooling.h"

namespace cornu::detail::gpu {
namespace {

using base::BatchAxis;
using base::MatmulShape;
using base::Window;
using base::WindowAxis;

static_assert(static_cast<int>(Real::bfloat16) == static_cast<int>(DType::bfloat16));

bool fit_in_int(std::initializer_list<std::int64_t> sizes) {
  return std::ranges::max(sizes) <= std::numeric_limits<int>::max();
}

/// Joins neighbouring batch axes, and the last one with the rows if only `a` moves along it.
MatmulShape simplified(MatmulShape shape) {
  std::vector<BatchAxis> joined;
  for (BatchAxis axis : shape.batch) {
    if (axis.count == 1) continue;
    if (!joined.empty() && joined.back().a == axis.a * axis.count &&
        joined.back().b == axis.b * axis.count) {
      axis.count *= joined.back().count;
      joined.pop_back();
    }
    joined.push_back(axis);
  }
  if (!joined.empty() && joined.back().b == 0 && !shape.transpose_a) {
    shape.m *= joined.back().count;
    joined.pop_back();
  }
  shape.batch = std::move(joined);
  return shape;
}

/// A product as a generated sum over (batch..., m, k, n), for what cuBLAS does not take.
void add_plain_product(KernelBuilder& steps, const MatmulShape& shape) {
  Program::Extents sizes;
  Program::Extents in_a;
  Program::Extents in_b;
  std::int64_t rows = shape.m;
  for (const BatchAxis& axis : shape.batch) {
    sizes.push_back(axis.count);
    in_a.push_back(axis.a);
    in_b.push_back(axis.b);
    rows *= axis.count;
  }
  sizes.insert(sizes.end(), {shape.m, shape.k, shape.n});
  in_a.insert(in_a.end(), {shape.transpose_a ? 1 : shape.k, shape.transpose_a ? shape.m : 1, 0});
  in_b.insert(in_b.end(), {0, shape.transpose_b ? 1 : shape.n, shape.transpose_b ? shape.k : 1});
  Program program(sizes);
  const base::Type type = kernel_type(steps.output().dtype);
  const Program::Value factors[] = {program.strided_input(0, type, in_a, 0),
                                    program.strided_input(1, type, in_b, 0)};
  add_fold(steps, program, program.apply(base::Function::multiply, factors),
           {"Sum", {rows, shape.k, shape.n}}, steps.output());
}

/// A row-major matrix is its own transpose in column-major order, and (a b)' = b' a'.
Gemm swapped_for_columns(const MatmulShape& shape, const BatchAxis& batch, DType dtype) {
  return {.type = static_cast<Real>(dtype),
          .tf32 = dtype == DType::float32 && tf32_allowed(),
          .transpose_a = shape.transpose_b,
          .transpose_b = shape.transpose_a,
          .m = static_cast<int>(shape.n),
          .n = static_cast<int>(shape.m),
          .k = static_cast<int>(shape.k),
          .lda = static_cast<int>(shape.transpose_b ? shape.k : shape.n),
          .ldb = static_cast<int>(shape.transpose_a ? shape.m : shape.k),
          .ldc = static_cast<int>(shape.n),
          .batch = static_cast<int>(batch.count),
          .stride_a = batch.b,
          .stride_b = batch.a,
          .stride_c = batch.result};
}

std::int64_t extent_of(const WindowAxis& axis) { return (axis.size - 1) * axis.dilation + 1; }

/// Whether the padding at the start, repeated at the end, gives the same windows.
bool is_evenly_padded(const Window& window) {
  return std::ranges::all_of(window.axes, [](const WindowAxis& axis) {
    const std::int64_t room = axis.input + 2 * axis.padding - extent_of(axis);
    return axis.padding >= 0 && axis.padding < extent_of(axis) && room >= 0 &&
           room / axis.stride + 1 == axis.output;
  });
}

/// The same windows over an input that holds its padding, and nothing beyond the last window.
Window with_padding_inside(Window window) {
  for (WindowAxis& axis : window.axes) {
    axis.input = (axis.output - 1) * axis.stride + extent_of(axis);
    axis.padding = 0;
  }
  return window;
}

const WindowPlan* plan_for(KernelBuilder& steps, WindowPass pass,
                           const base::ConvolutionShape& shape) {
  const Window& window = shape.window;
  const DType dtype = steps.output().dtype;
  if (!fit_in_int({shape.batch * window.inputs() * shape.input_channels,
                   shape.batch * window.outputs() * shape.output_channels,
                   window.taps() * shape.input_channels / shape.groups * shape.output_channels})) {
    return nullptr;
  }
  bool fits = true;
  const auto sizes = [&](std::int64_t WindowAxis::* field) {
    Windows::Sizes result;
    for (std::size_t i = 0; i < result.size(); ++i) {
      fits = fits && fit_in_int({window.axes[i].*field});
      result[i] = static_cast<int>(window.axes[i].*field);
    }
    return result;
  };
  const Windows windows = {.pass = pass,
                           .type = static_cast<Real>(dtype),
                           .tf32 = dtype == DType::float32 && tf32_allowed(),
                           .batch = static_cast<int>(shape.batch),
                           .input_channels = static_cast<int>(shape.input_channels),
                           .output_channels = static_cast<int>(shape.output_channels),
                           .groups = static_cast<int>(shape.groups),
                           .input = sizes(&WindowAxis::input),
                           .output = sizes(&WindowAxis::output),
                           .taps = sizes(&WindowAxis::size),
                           .strides = sizes(&WindowAxis::stride),
                           .dilations = sizes(&WindowAxis::dilation),
                           .padding = sizes(&WindowAxis::padding)};
  return fits ? steps.gpu().plan(windows) : nullptr;
}

/// An array for cuDNN, which wants addresses aligned. Only a loop's slice of an odd size is not,
/// and then goes by way of the scratch memory.
class Aligned {
 public:
  Aligned(KernelBuilder& steps, const Array& array) : gpu_(steps.gpu()), array_(array) {
    if (array.kind == Array::Kind::scratch) return;
    const Signature& signature = steps.signature();
    bytes_ = byte_size(
        (array.kind == Array::Kind::input ? signature.inputs : signature.outputs)[array.index]);
    if (bytes_ % kWindowAlignment == 0) return;
    spare_ = steps.scratch(static_cast<std::int64_t>(bytes_), DType::uint8);
  }

  void* address(const Buffers& at) const {
    const bool is_aligned = reinterpret_cast<std::uintptr_t>(array_.in(at)) % kWindowAlignment == 0;
    return (is_aligned || !spare_ ? array_ : *spare_).in(at);
  }
  const void* fetched(const Buffers& at) const {
    gpu_.copy(address(at), array_.in(at), bytes_, Backend::Direction::within);
    return address(at);
  }
  void deliver(const Buffers& at) const {
    gpu_.copy(array_.in(at), address(at), bytes_, Backend::Direction::within);
  }

 private:
  Gpu& gpu_;
  Array array_;
  std::size_t bytes_ = 0;
  std::optional<Array> spare_;
};

KernelBuilder::Step step_of(KernelBuilder& steps, const WindowPlan& plan, Array a, Array b,
                            Array result) {
  const Array workspace =
      steps.scratch(static_cast<std::int64_t>(plan.workspace_bytes()), DType::uint8);
  return [&gpu = steps.gpu(), &plan, workspace, first = Aligned(steps, a),
          second = Aligned(steps, b), target = Aligned(steps, result)](const Buffers& at) {
    gpu.submit([&](Runtime&) {
      plan.run(first.fetched(at), second.fetched(at), target.address(at), workspace.in(at));
      target.deliver(at);
    });
  };
}

/// Adds the copy of images between the inputs of two versions of the same windows.
void add_reframing(KernelBuilder& steps, const base::ConvolutionShape& shape,
                   const Window& old_window, const Array& from, const Window& new_window,
                   const Array& to) {
  const auto images = [&](const Window& window) {
    const auto& [z, y, x] = window.axes;
    return concat('{', listed({z.input, y.input, x.input, shape.input_channels}), "}, ");
  };
  const auto shift = [&](int i) { return old_window.axes[i].padding - new_window.axes[i].padding; };
  steps.call(shape.batch * new_window.inputs() * shape.input_channels, Team::thread, {from, to},
             concat("reframe(item, ", images(old_window), images(new_window),
                    listed({shift(0), shift(1), shift(2)})));
}

void add_generated_pooling(KernelBuilder& steps, const base::PoolingShape& shape) {
  // The device's functions, by `base::PoolingPass`.
  constexpr const char* kFunctions[] = {"max_pool", "max_pool_gradient", "average_pool",
                                        "average_pool_gradient"};
  const char* const function = kFunctions[static_cast<int>(pooling_pass(steps.signature().op))];
  std::string opening = "Pooling{";
  for (const WindowAxis& axis : shape.window.axes) {
    opening +=
        concat('{', listed({axis.input, axis.output, axis.size, axis.stride, axis.padding}), "}, ");
  }
  Arrays arrays = steps.inputs();
  arrays.push_back(steps.output());
  steps.call(steps.signature().outputs[0].shape.size(), Team::thread, arrays,
             concat(opening, shape.channels, "}.", function, "(item"));
}

bool has_empty_input(const Signature& signature) {
  return std::ranges::any_of(signature.inputs,
                             [](const TensorSpec& input) { return input.shape.size() == 0; });
}

bool add_matmul(KernelBuilder& steps) {
  const Signature& signature = steps.signature();
  const DType dtype = signature.outputs[0].dtype;
  MatmulShape shape = simplified(matmul_shape(signature.inputs[0].shape, signature.inputs[1].shape,
                                              signature.attrs.as<MatmulOptions>()));
  steps.count_flops(shape.flops());
  // cuBLAS's manual asks for strides other than 0, though it lists no error for one. Only a
  // broadcast factor has that, where a call for each matrix would cost far more.
  const BatchAxis last = shape.batch.empty()
                             ? BatchAxis{1, shape.m * shape.k, shape.k * shape.n, shape.m * shape.n}
                             : shape.batch.back();
  if (!is_floating(dtype) || shape.k == 0 || !fit_in_int({shape.m, shape.n, shape.k, last.count})) {
    add_plain_product(steps, shape);
    return true;
  }
  // cuBLAS takes one batch axis, so each position along the others is a call of its own.
  std::int64_t calls = 1;
  if (!shape.batch.empty()) shape.batch.pop_back();
  for (const BatchAxis& axis : shape.batch) calls *= axis.count;
  steps.add([&gpu = steps.gpu(), gemm = swapped_for_columns(shape, last, dtype), calls,
             axes = shape.batch, bytes = size_of(dtype)](const Buffers& buffers) {
    for (std::int64_t call = 0; call < calls; ++call) {
      const auto* a = buffers.in<std::byte>(0);
      const auto* b = buffers.in<std::byte>(1);
      auto* result = buffers.out<std::byte>();
      std::int64_t rest = call;
      for (const BatchAxis& axis : axes) {
        const auto step = static_cast<std::int64_t>(rest % axis.count * bytes);
        a += step * axis.a;
        b += step * axis.b;
        result += step * axis.result;
        rest /= axis.count;
      }
      gpu.submit([&](Runtime& runtime) { runtime.multiply(gemm, b, a, result); });
    }
  });
  return true;
}

// cuDNN wants a filter's output channels first, and even padding. So the filter, and if need be the
// input, go by way of the scratch memory: before the pass if it reads them, else after it.
bool add_convolution(KernelBuilder& steps) {
  using Pass = base::ConvolutionPass;
  const Signature& signature = steps.signature();
  const auto& [result_shape, dtype] = signature.outputs[0];
  if (has_empty_input(signature)) {
    steps.launch(result_shape.size(), Team::thread, {steps.output()}, "    p0[item] = {};\n");
    return true;
  }
  const Pass pass = convolution_pass(signature.op);
  base::ConvolutionShape shape = convolution_shape(pass, signature.inputs[0].shape,
                                                   signature.inputs[1].shape, signature.attrs);
  steps.count_flops(shape.flops());
  const Window given = shape.window;
  const bool reframes = !is_evenly_padded(given);
  if (reframes) shape.window = with_padding_inside(given);
  static_assert(static_cast<int>(Pass::kernel_gradient) ==
                static_cast<int>(WindowPass::filter_gradient));
  const WindowPlan* const plan = plan_for(steps, static_cast<WindowPass>(pass), shape);
  if (plan == nullptr) return false;

  const std::int64_t depth = given.taps() * shape.input_channels / shape.groups;
  const std::int64_t filters = shape.output_channels;
  const Array filter = steps.scratch(depth * filters, dtype);
  const Array own_images = pass == Pass::input_gradient ? steps.output() : steps.input(0);
  const Array images =
      reframes ? steps.scratch(shape.batch * shape.window.inputs() * shape.input_channels, dtype)
               : own_images;
  if (pass != Pass::kernel_gradient) {
    add_strided_read(steps, steps.input(1), filter, {filters, depth}, {1, filters});
  }
  if (pass == Pass::input_gradient) {
    steps.add(step_of(steps, *plan, steps.input(0), filter, images));
    if (reframes) add_reframing(steps, shape, shape.window, images, given, own_images);
    return true;
  }
  if (reframes) add_reframing(steps, shape, given, own_images, shape.window, images);
  if (pass == Pass::forward) {
    steps.add(step_of(steps, *plan, images, filter, steps.output()));
  } else {
    steps.add(step_of(steps, *plan, images, steps.input(1), filter));
    add_strided_read(steps, filter, steps.output(), {depth, filters}, {1, depth});
  }
  return true;
}

// Gradients are always generated. cuDNN's manual does not say which of equal maxima gets one, and
// promises none with channels last.
bool add_pooling(KernelBuilder& steps) {
  using Pass = base::PoolingPass;
  const Signature& signature = steps.signature();
  const auto pass = pooling_pass(signature.op);
  const auto [batch, window, channels] =
      pooling_shape(pass, signature.inputs[0].shape, signature.attrs);
  add_generated_pooling(steps, {batch, window, channels});
  const bool is_gradient = pass != Pass::max && pass != Pass::average;
  if (is_gradient || has_empty_input(signature) || !is_evenly_padded(window)) return true;
  // The generated kernel adds in float64, and cuDNN does not say how it adds.
  constexpr std::int64_t kMostLibraryTaps = 1024;
  if (pass == Pass::average && window.taps() > kMostLibraryTaps) return true;
  const WindowPass library_pass =
      pass == Pass::max ? WindowPass::max_pool : WindowPass::average_pool;
  const WindowPlan* const plan =
      plan_for(steps, library_pass, {batch, window, channels, channels, channels});
  if (plan == nullptr) return true;
  const KernelBuilder::Step generated = steps.take_last();
  const KernelBuilder::Step library =
      step_of(steps, *plan, steps.input(0), steps.input(0), steps.output());
  if (pass != Pass::max) {
    steps.add(library);
    return true;
  }
  // Only a derivative takes other values than the keys that decide the winners.
  steps.add([=](const Buffers& at) { (at.inputs[0] == at.inputs[1] ? library : generated)(at); });
  return true;
}

}  // namespace

void add_library_kernels(KernelTable& table) {
  table[&kMatmul] = add_matmul;
  for (const Op& op : kConvolutions) table[&op] = add_convolution;
  for (const Op& op : kPoolings) table[&op] = add_pooling;
}

}  // namespace cornu::detail::gpu
