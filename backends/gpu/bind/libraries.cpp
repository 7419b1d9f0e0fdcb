// Binders of the ops that run on cuBLAS and cuDNN.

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

/// Merges adjacent batch axes, and folds the last one into the rows if `b` is broadcast along it.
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

/// A matmul as a generated sum over (batch..., m, k, n), for the cases that cuBLAS does not take.
void add_generated_matmul(KernelBuilder& builder, const MatmulShape& shape) {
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
  const base::Type type = kernel_type(builder.output().dtype);
  const Program::Value factors[] = {program.strided_input(0, type, in_a, 0),
                                    program.strided_input(1, type, in_b, 0)};
  add_reduce(builder, program, program.apply(base::Function::multiply, factors),
             {"Sum", {rows, shape.k, shape.n}}, builder.output());
}

/// The row-major product a b as cuBLAS's column-major b' a', which has the same bytes.
Gemm column_major_gemm(const MatmulShape& shape, const BatchAxis& batch, DType dtype) {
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

/// The same windows over an input that has been padded explicitly, and cropped after the last one.
Window with_padding_inside(Window window) {
  for (WindowAxis& axis : window.axes) {
    axis.input = (axis.output - 1) * axis.stride + extent_of(axis);
    axis.padding = 0;
  }
  return window;
}

const DnnPlan* plan_for(KernelBuilder& builder, DnnPass pass, const base::ConvolutionShape& shape) {
  const Window& window = shape.window;
  const DType dtype = builder.output().dtype;
  if (!fit_in_int({shape.batch * window.inputs() * shape.input_channels,
                   shape.batch * window.outputs() * shape.output_channels,
                   window.taps() * shape.input_channels / shape.groups * shape.output_channels})) {
    return nullptr;
  }
  bool fits = true;
  const auto sizes = [&](std::int64_t WindowAxis::* field) {
    DnnDescriptor::Sizes result;
    for (std::size_t i = 0; i < result.size(); ++i) {
      fits = fits && fit_in_int({window.axes[i].*field});
      result[i] = static_cast<int>(window.axes[i].*field);
    }
    return result;
  };
  const DnnDescriptor descriptor = {.pass = pass,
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
  return fits ? builder.gpu().plan(descriptor) : nullptr;
}

/// An array for cuDNN, which needs aligned addresses. Only a loop's slice of an odd size can be
/// misaligned, and that is staged in scratch memory.
class AlignedArray {
 public:
  AlignedArray(KernelBuilder& builder, const Array& array) : gpu_(builder.gpu()), array_(array) {
    if (array.kind == Array::Kind::scratch) return;
    const Signature& signature = builder.signature();
    bytes_ = byte_size(
        (array.kind == Array::Kind::input ? signature.inputs : signature.outputs)[array.index]);
    if (bytes_ % kDnnAlignment == 0) return;
    spare_ = builder.scratch(static_cast<std::int64_t>(bytes_), DType::uint8);
  }

  void* address(const Buffers& at) const {
    const bool is_aligned = reinterpret_cast<std::uintptr_t>(array_.in(at)) % kDnnAlignment == 0;
    return (is_aligned || !spare_ ? array_ : *spare_).in(at);
  }
  const void* copy_in(const Buffers& at) const {
    gpu_.copy(address(at), array_.in(at), bytes_, Backend::Direction::within);
    return address(at);
  }
  void copy_out(const Buffers& at) const {
    gpu_.copy(array_.in(at), address(at), bytes_, Backend::Direction::within);
  }

 private:
  Gpu& gpu_;
  Array array_;
  std::size_t bytes_ = 0;
  std::optional<Array> spare_;
};

/// The step that runs `plan` on these arrays.
KernelBuilder::Step dnn_step(KernelBuilder& builder, const DnnPlan& plan, Array a, Array b,
                             Array result) {
  const Array workspace =
      builder.scratch(static_cast<std::int64_t>(plan.workspace_bytes()), DType::uint8);
  return [&gpu = builder.gpu(), &plan, workspace, first = AlignedArray(builder, a),
          second = AlignedArray(builder, b),
          target = AlignedArray(builder, result)](const Buffers& at) {
    gpu.submit([&](Runtime&) {
      plan.run(first.copy_in(at), second.copy_in(at), target.address(at), workspace.in(at));
      target.copy_out(at);
    });
  };
}

/// Adds the copy of images from the padding of `old_window` to that of `new_window`.
void add_pad_or_crop(KernelBuilder& builder, const base::ConvolutionShape& shape,
                     const Window& old_window, const Array& from, const Window& new_window,
                     const Array& to) {
  const auto images = [&](const Window& window) {
    const auto& [z, y, x] = window.axes;
    return concat('{', comma_separated({z.input, y.input, x.input, shape.input_channels}), "}, ");
  };
  const auto shift = [&](int i) { return old_window.axes[i].padding - new_window.axes[i].padding; };
  builder.call(shape.batch * new_window.inputs() * shape.input_channels, ThreadGroup::thread,
               {from, to},
               concat("pad_or_crop(item, ", images(old_window), images(new_window),
                      comma_separated({shift(0), shift(1), shift(2)})));
}

void add_generated_pooling(KernelBuilder& builder, const base::PoolingShape& shape) {
  // The device's functions, by `base::PoolingPass`.
  constexpr const char* kFunctions[] = {"max_pool", "max_pool_gradient", "average_pool",
                                        "average_pool_gradient"};
  const char* const function = kFunctions[static_cast<int>(pooling_pass(builder.signature().op))];
  std::string opening = "Pooling{";
  for (const WindowAxis& axis : shape.window.axes) {
    opening += concat(
        '{', comma_separated({axis.input, axis.output, axis.size, axis.stride, axis.padding}),
        "}, ");
  }
  Arrays arrays = builder.inputs();
  arrays.push_back(builder.output());
  builder.call(builder.signature().outputs[0].shape.size(), ThreadGroup::thread, arrays,
               concat(opening, shape.channels, "}.", function, "(item"));
}

bool has_empty_input(const Signature& signature) {
  return std::ranges::any_of(signature.inputs,
                             [](const TensorSpec& input) { return input.shape.size() == 0; });
}

bool add_matmul(KernelBuilder& builder) {
  const Signature& signature = builder.signature();
  const DType dtype = signature.outputs[0].dtype;
  MatmulShape shape = simplified(matmul_shape(signature.inputs[0].shape, signature.inputs[1].shape,
                                              signature.attrs.as<MatmulOptions>()));
  builder.count_flops(shape.flops());
  // cuBLAS's manual asks for strides other than 0, though it lists no error for one. Only a
  // broadcast factor has that, where a call for each matrix would cost far more.
  const BatchAxis last = shape.batch.empty()
                             ? BatchAxis{1, shape.m * shape.k, shape.k * shape.n, shape.m * shape.n}
                             : shape.batch.back();
  if (!is_floating(dtype) || shape.k == 0 || !fit_in_int({shape.m, shape.n, shape.k, last.count})) {
    add_generated_matmul(builder, shape);
    return true;
  }
  // cuBLAS takes one batch axis, so each position along the others is a call of its own.
  std::int64_t calls = 1;
  if (!shape.batch.empty()) shape.batch.pop_back();
  for (const BatchAxis& axis : shape.batch) calls *= axis.count;
  builder.add([&gpu = builder.gpu(), gemm = column_major_gemm(shape, last, dtype), calls,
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
      gpu.submit([&](Runtime& runtime) { runtime.gemm(gemm, b, a, result); });
    }
  });
  return true;
}

// cuDNN needs a filter's output channels first, and symmetric padding. So the filter, and if need
// be the images, are converted in scratch memory: before the pass if it reads them, else after it.
bool add_convolution(KernelBuilder& builder) {
  using Pass = base::ConvolutionPass;
  const Signature& signature = builder.signature();
  const auto& [result_shape, dtype] = signature.outputs[0];
  if (has_empty_input(signature)) {
    builder.launch(result_shape.size(), ThreadGroup::thread, {builder.output()},
                   "    p0[item] = {};\n");
    return true;
  }
  const Pass pass = convolution_pass(signature.op);
  base::ConvolutionShape shape = convolution_shape(pass, signature.inputs[0].shape,
                                                   signature.inputs[1].shape, signature.attrs);
  builder.count_flops(shape.flops());
  const Window given = shape.window;
  const bool needs_padding = !is_evenly_padded(given);
  if (needs_padding) shape.window = with_padding_inside(given);
  static_assert(static_cast<int>(Pass::kernel_gradient) ==
                static_cast<int>(DnnPass::filter_gradient));
  const DnnPlan* const plan = plan_for(builder, static_cast<DnnPass>(pass), shape);
  if (plan == nullptr) return false;

  const std::int64_t depth = given.taps() * shape.input_channels / shape.groups;
  const std::int64_t filters = shape.output_channels;
  const Array filter = builder.scratch(depth * filters, dtype);
  const Array own_images = pass == Pass::input_gradient ? builder.output() : builder.input(0);
  const Array images =
      needs_padding
          ? builder.scratch(shape.batch * shape.window.inputs() * shape.input_channels, dtype)
          : own_images;
  if (pass != Pass::kernel_gradient) {
    add_strided_read(builder, builder.input(1), filter, {filters, depth}, {1, filters});
  }
  if (pass == Pass::input_gradient) {
    builder.add(dnn_step(builder, *plan, builder.input(0), filter, images));
    if (needs_padding) add_pad_or_crop(builder, shape, shape.window, images, given, own_images);
    return true;
  }
  if (needs_padding) add_pad_or_crop(builder, shape, given, own_images, shape.window, images);
  if (pass == Pass::forward) {
    builder.add(dnn_step(builder, *plan, images, filter, builder.output()));
  } else {
    builder.add(dnn_step(builder, *plan, images, builder.input(1), filter));
    add_strided_read(builder, filter, builder.output(), {depth, filters}, {1, depth});
  }
  return true;
}

// Gradients are always generated. cuDNN's manual does not say which of equal maxima gets one, and
// promises none with channels last.
bool add_pooling(KernelBuilder& builder) {
  using Pass = base::PoolingPass;
  const Signature& signature = builder.signature();
  const auto pass = pooling_pass(signature.op);
  const auto [batch, window, channels] =
      pooling_shape(pass, signature.inputs[0].shape, signature.attrs);
  add_generated_pooling(builder, {batch, window, channels});
  const bool is_gradient = pass != Pass::max && pass != Pass::average;
  if (is_gradient || has_empty_input(signature) || !is_evenly_padded(window)) return true;
  // The generated kernel adds in float64, and cuDNN does not say how it adds.
  constexpr std::int64_t kMaxLibraryTaps = 1024;
  if (pass == Pass::average && window.taps() > kMaxLibraryTaps) return true;
  const DnnPass library_pass = pass == Pass::max ? DnnPass::max_pool : DnnPass::average_pool;
  const DnnPlan* const plan =
      plan_for(builder, library_pass, {batch, window, channels, channels, channels});
  if (plan == nullptr) return true;
  const KernelBuilder::Step generated = builder.pop_step();
  const KernelBuilder::Step library =
      dnn_step(builder, *plan, builder.input(0), builder.input(0), builder.output());
  if (pass != Pass::max) {
    builder.add(library);
    return true;
  }
  // Max pooling takes keys to compare and values to pick. They differ only in a derivative, which
  // cuDNN cannot compute.
  builder.add([=](const Buffers& at) { (at.inputs[0] == at.inputs[1] ? library : generated)(at); });
  return true;
}

}  // namespace

void add_library_kernels(KernelTable& table) {
  table[&kMatmul] = add_matmul;
  for (const Op& op : kConvolutions) table[&op] = add_convolution;
  for (const Op& op : kPoolings) table[&op] = add_pooling;
}

}  // namespace cornu::detail::gpu
