// Binders of the ops that run as generated kernels.

#include <algorithm>

#include "cornu/framework/internal/kernel_type.h"
#include "gpu/bind/binders.h"
#include "gpu/codegen/programs.h"
#include "ops/primitives/array.h"
#include "ops/primitives/bitcast.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/fused.h"
#include "ops/primitives/indexing.h"
#include "ops/primitives/random.h"
#include "ops/primitives/reduce.h"
#include "ops/primitives/softmax.h"

namespace cornu::detail::gpu {
namespace {

Program::Extents extents_of(const Ints& numbers) { return {numbers.begin(), numbers.end()}; }

/// A function, a cast or a broadcast.
bool add_elementwise(KernelBuilder& builder) {
  const Signature& signature = builder.signature();
  const auto& [shape, dtype] = signature.outputs[0];
  Program program(extents_of(shape.dims()));
  std::vector<Program::Value> operands;
  for (int argument = 0; const TensorSpec& input : signature.inputs) {
    operands.push_back(program.input(argument++, kernel_type(input.dtype), input.shape.dims()));
  }
  const auto function = function_of(signature.op);
  program.output(function ? program.apply(*function, operands)
                          : program.cast(operands[0], kernel_type(dtype)));
  add_program(builder, program);
  return true;
}

bool add_fused(KernelBuilder& builder) {
  add_program(builder, *builder.signature().attrs.as<FusedAttrs>().program);
  return true;
}

bool add_random(KernelBuilder& builder) {
  const auto& [distribution, shape] = builder.signature().attrs.as<RandomAttrs>();
  if (distribution == base::Distribution::bits) {
    builder.launch(
        2 * shape.size(), ThreadGroup::thread,
        {builder.input(0), builder.input(1), builder.output()},
        "    ((uint32*)p2)[item] = random::bits(p0[0], p0[1], 2 * uint64(*p1) + item);\n");
    return true;
  }
  Program program({shape.size()});
  const auto word = [&](int argument, int offset) {
    return program.strided_input(argument, base::Type::int64, {0}, offset);
  };
  const Program::Value key = word(0, 0);
  const Program::Value counter = word(0, 1);
  program.output(program.random(distribution, key, counter, word(1, 0)));
  add_program(builder, program);
  return true;
}

/// An op with one output and an `Op::view`.
bool add_view(KernelBuilder& builder) {
  const Signature& signature = builder.signature();
  const auto [strides, offset] =
      signature.op.view(signature, {strides_of(signature.inputs[0].shape)})[0];
  add_strided_read(builder, builder.input(0), builder.output(), signature.outputs[0].shape, strides,
                   offset);
  return true;
}

/// Writes the last input to a strided slice of the output.
bool add_strided_write(KernelBuilder& builder) {
  const Signature& signature = builder.signature();
  const Shape& part = signature.inputs.back().shape;
  const StridedLayout grid = slice_layout({strides_of(signature.outputs[0].shape)},
                                          signature.attrs.as<SliceAttrs>(), part);
  builder.launch(part.size(), ThreadGroup::thread, {builder.inputs().back(), builder.output()},
                 concat("    const int64 i = item;\n    p1[",
                        offset_text(part.dims(), grid.strides, grid.offset), "] = p0[i];\n"));
  return true;
}

bool add_pad(KernelBuilder& builder) {
  builder.launch(builder.signature().outputs[0].shape.size(), ThreadGroup::thread,
                 {builder.output()}, "    p0[item] = {};\n");
  return add_strided_write(builder);
}

bool add_set_slice(KernelBuilder& builder) {
  builder.copy_input_to_output();
  return add_strided_write(builder);
}

/// Copies between an array and its consecutive parts along an axis, many parts to a kernel.
template <bool kConcatenates>
bool add_concatenate_or_split(KernelBuilder& builder) {
  constexpr std::size_t kMaxParts = 16;
  const Signature& signature = builder.signature();
  const int axis =
      kConcatenates ? signature.attrs.as<int>() : signature.attrs.as<SplitAttrs>().axis;
  const std::span<const TensorSpec> parts = kConcatenates ? signature.inputs : signature.outputs;
  const auto [rows, count, inner] =
      lines_along((kConcatenates ? signature.outputs : signature.inputs)[0].shape, axis);
  std::int64_t start = 0;
  for (std::size_t next = 0; next < parts.size();) {
    Arrays arrays = {kConcatenates ? builder.output() : builder.input(0)};
    std::string copies;
    std::int64_t width = 0;
    for (; next < parts.size() && arrays.size() <= kMaxParts; ++next) {
      const std::int64_t own = parts[next].shape[axis] * inner;
      const std::string alone = concat('p', arrays.size(), "[row * ", own, " + j - ", width, ']');
      width += own;
      copies += concat("    if (j < ", width, ") return void(",
                       kConcatenates ? "whole = " + alone : alone + " = whole", ");\n");
      arrays.push_back(kConcatenates ? builder.input(next) : builder.output(next));
    }
    builder.launch(
        rows * width, ThreadGroup::thread, arrays,
        concat("    const int64 row = item / ", width, ", j = item % ", width,
               ";\n    auto& whole = p0[row * ", count * inner, " + ", start, " + j];\n", copies));
    start += width;
  }
  return true;
}

bool add_reduction(KernelBuilder& builder) {
  const Signature& signature = builder.signature();
  const auto& [shape, dtype] = signature.inputs[0];
  const Ints& axes = signature.attrs.as<ReduceAttrs>().axes;
  // Permute the axes to (outer, reduced, inner), where the inner ones follow the last reduced axis.
  Ints order;
  for (int axis = 0; axis < axes.back(); ++axis) {
    if (!std::ranges::binary_search(axes, axis)) order.push_back(axis);
  }
  const auto kept = static_cast<int>(order.size());
  order.append(axes);
  order.append(Ints::range(axes.back() + 1, shape.rank()));
  const Ints dense = strides_of(shape);
  Ints sizes;
  Program::Extents strides;
  for (const std::int64_t axis : order) {
    sizes.push_back(shape[axis]);
    strides.push_back(dense[axis]);
  }
  const Shape moved(sizes);
  const auto end = static_cast<int>(axes.back() + 1);
  ReduceSpec spec = {
      "Sum", {moved.slice(0, kept).size(), moved.slice(kept, end).size(), moved.slice(end).size()}};
  if (&signature.op == &kProd) spec.op = "Product";
  if (&signature.op == &kMax) spec.op = "Max";
  if (&signature.op == &kMin) spec.op = "Min";
  if (&signature.op == &kMean) {
    spec.scaling = concat(" / ", promote(dtype, DType::float32), '(', spec.lines.count, ')');
  }
  Program program(extents_of(sizes));
  add_reduce(builder, program, program.strided_input(0, kernel_type(dtype), strides, 0), spec,
             builder.output());
  return true;
}

template <bool kLargest>
bool add_arg_reduce(KernelBuilder& builder) {
  const Signature& signature = builder.signature();
  const auto [outer, count, inner] =
      lines_along(signature.inputs[0].shape, signature.attrs.as<ReduceAttrs>().axes[0]);
  builder.call(outer * inner, ThreadGroup::warp, {builder.input(0), builder.output()},
               concat("arg_reduce<", kLargest, ", ", count, ", ", inner, ">(item"));
  return true;
}

/// An op of the softmax family, as a call of the device's `function` for each row.
bool add_softmax_family(KernelBuilder& builder, std::string_view function,
                        bool has_labels = false) {
  const Shape& logits = builder.signature().inputs[0].shape;
  Arrays arrays = builder.inputs();
  arrays.push_back(builder.output());
  if (has_labels) arrays.push_back(KernelBuilder::device_error());
  builder.call(logits.without(-1).size(), ThreadGroup::warp, arrays,
               concat(function, '<', logits[-1], ">(item"));
  return true;
}

std::string gather_shape_type(const Signature& signature) {
  const auto [axis, batch_dims, wraps] = signature.attrs.as<GatherAttrs>();
  const Shape& table = signature.inputs[0].shape;
  return concat("GatherShape<",
                comma_separated({table.slice(batch_dims, axis).size(), table[axis],
                                 signature.inputs[1].shape.slice(batch_dims).size(),
                                 table.slice(axis + 1).size(), wraps ? -table[axis] : 0}),
                '>');
}

bool add_gather(KernelBuilder& builder) {
  builder.call(
      builder.signature().outputs[0].shape.size(), ThreadGroup::thread,
      {builder.input(0), builder.input(1), builder.output(), KernelBuilder::device_error()},
      gather_shape_type(builder.signature()) + "::gather(item");
  return true;
}

template <bool kAdds>
bool add_scatter(KernelBuilder& builder) {
  constexpr std::int64_t kThreads = 1 << 15;  // Each reads all indices, so more would not help.
  const Signature& signature = builder.signature();
  const auto& [shape, dtype] = signature.inputs[0];
  if (kAdds && is_storage_only(dtype)) return false;
  const auto [lines, entries, inner] = lines_along(shape, signature.attrs.as<GatherAttrs>().axis);
  const std::int64_t owners = std::clamp<std::int64_t>(kThreads / (lines * inner), 1, entries);
  const auto scatter_into = [&, items = lines * owners * inner](const Array& table) {
    builder.call(items, ThreadGroup::thread,
                 {builder.input(2), builder.input(1), table, KernelBuilder::device_error()},
                 concat(gather_shape_type(signature), "::scatter<", kAdds, ", ", owners, ">(item"));
  };
  if (kAdds && dtype == DType::float32 &&
      signature.inputs[1].shape.size() > base::kMaxFloat32Updates) {
    const Array totals = builder.scratch(shape.size(), DType::float64);
    const std::string convert = "    store(p1 + item, p0[item]);\n";
    builder.launch(shape.size(), ThreadGroup::thread, {builder.input(0), totals}, convert);
    scatter_into(totals);
    builder.launch(shape.size(), ThreadGroup::thread, {totals, builder.output()}, convert);
  } else {
    builder.copy_input_to_output();
    scatter_into(builder.output());
  }
  return true;
}

}  // namespace

void add_generated_kernels(KernelTable& table) {
  for (const Op& op : elementwise_ops()) table[&op] = add_elementwise;
  for (const Op* op : {&kCast, &kBroadcastTo}) table[op] = add_elementwise;
  table[&kFused] = add_fused;
  table[&kRandom] = add_random;

  for (const Op* op : {&kTranspose, &kSlice}) table[op] = add_view;
  table[&kBitcast] = [](KernelBuilder& builder) {
    builder.copy_input_to_output();
    return true;
  };
  table[&kPad] = add_pad;
  table[&kSetSlice] = add_set_slice;
  table[&kConcatenate] = add_concatenate_or_split<true>;
  table[&kSplit] = add_concatenate_or_split<false>;
  table[&kGather] = add_gather;
  table[&kScatterAdd] = add_scatter<true>;
  table[&kScatterUpdate] = add_scatter<false>;

  for (const Op* op : {&kSum, &kMean, &kProd, &kMax, &kMin}) table[op] = add_reduction;
  table[&kArgmax] = add_arg_reduce<true>;
  table[&kArgmin] = add_arg_reduce<false>;

  table[&kSoftmax] = [](KernelBuilder& builder) { return add_softmax_family(builder, "softmax"); };
  table[&kLogSoftmax] = [](KernelBuilder& builder) {
    return add_softmax_family(builder, "log_softmax");
  };
  table[&kSoftmaxGradient] = [](KernelBuilder& builder) {
    return add_softmax_family(builder, "softmax_gradient");
  };
  table[&kCrossentropy] = [](KernelBuilder& builder) {
    return add_softmax_family(builder, "sparse_softmax_crossentropy", true);
  };
  table[&kCrossentropyGradient] = [](KernelBuilder& builder) {
    return add_softmax_family(builder, "sparse_softmax_crossentropy_gradient", true);
  };
}

}  // namespace cornu::detail::gpu
