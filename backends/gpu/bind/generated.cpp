// The ops whose kernels are all generated.

#include <algorithm>

#include "cornu/framework/internal/kernel_type.h"
#include "gpu/bind/binders.h"
#include "gpu/codegen/programs.h"
#include "ops/primitives/array.h"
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
bool add_elementwise(KernelBuilder& steps) {
  const Signature& signature = steps.signature();
  const auto& [shape, dtype] = signature.outputs[0];
  Program program(extents_of(shape.dims()));
  std::vector<Program::Value> operands;
  for (int argument = 0; const TensorSpec& input : signature.inputs) {
    operands.push_back(program.input(argument++, kernel_type(input.dtype), input.shape.dims()));
  }
  const auto function = function_of(signature.op);
  program.output(function ? program.apply(*function, operands)
                          : program.cast(operands[0], kernel_type(dtype)));
  add_program(steps, program);
  return true;
}

bool add_fused(KernelBuilder& steps) {
  add_program(steps, *steps.signature().attrs.as<FusedAttrs>().program);
  return true;
}

bool add_random(KernelBuilder& steps) {
  const auto& [distribution, shape] = steps.signature().attrs.as<RandomAttrs>();
  if (distribution == base::Distribution::bits) {
    steps.launch(2 * shape.size(), Team::thread, {steps.input(0), steps.input(1), steps.output()},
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
  add_program(steps, program);
  return true;
}

/// An op with one output and an `Op::view`.
bool add_view(KernelBuilder& steps) {
  const Signature& signature = steps.signature();
  const auto [strides, offset] =
      signature.op.view(signature, {strides_of(signature.inputs[0].shape)})[0];
  add_strided_read(steps, steps.input(0), steps.output(), signature.outputs[0].shape, strides,
                   offset);
  return true;
}

/// Writes the last input to a grid in the output.
bool add_grid_write(KernelBuilder& steps) {
  const Signature& signature = steps.signature();
  const Shape& part = signature.inputs.back().shape;
  const StridedLayout grid =
      grid_layout({strides_of(signature.outputs[0].shape)}, signature.attrs.as<GridAttrs>(), part);
  steps.launch(part.size(), Team::thread, {steps.inputs().back(), steps.output()},
               concat("    const int64 i = item;\n    p1[",
                      offset_text(part.dims(), grid.strides, grid.offset), "] = p0[i];\n"));
  return true;
}

bool add_pad(KernelBuilder& steps) {
  steps.launch(steps.signature().outputs[0].shape.size(), Team::thread, {steps.output()},
               "    p0[item] = {};\n");
  return add_grid_write(steps);
}

bool add_set_slice(KernelBuilder& steps) {
  steps.start_from_input();
  return add_grid_write(steps);
}

/// Copies between an array and its consecutive parts along an axis, many parts to a kernel.
template <bool kJoins>
bool add_parts(KernelBuilder& steps) {
  constexpr std::size_t kMostParts = 16;
  const Signature& signature = steps.signature();
  const int axis = kJoins ? signature.attrs.as<int>() : signature.attrs.as<SplitAttrs>().axis;
  const std::span<const TensorSpec> parts = kJoins ? signature.inputs : signature.outputs;
  const auto [rows, count, inner] =
      lines_along((kJoins ? signature.outputs : signature.inputs)[0].shape, axis);
  std::int64_t start = 0;
  for (std::size_t next = 0; next < parts.size();) {
    Arrays arrays = {kJoins ? steps.output() : steps.input(0)};
    std::string copies;
    std::int64_t width = 0;
    for (; next < parts.size() && arrays.size() <= kMostParts; ++next) {
      const std::int64_t own = parts[next].shape[axis] * inner;
      const std::string alone = concat('p', arrays.size(), "[row * ", own, " + j - ", width, ']');
      width += own;
      copies += concat("    if (j < ", width, ") return void(",
                       kJoins ? "whole = " + alone : alone + " = whole", ");\n");
      arrays.push_back(kJoins ? steps.input(next) : steps.output(next));
    }
    steps.launch(
        rows * width, Team::thread, arrays,
        concat("    const int64 row = item / ", width, ", j = item % ", width,
               ";\n    auto& whole = p0[row * ", count * inner, " + ", start, " + j];\n", copies));
    start += width;
  }
  return true;
}

bool add_reduction(KernelBuilder& steps) {
  const Signature& signature = steps.signature();
  const auto& [shape, dtype] = signature.inputs[0];
  const Ints& axes = signature.attrs.as<ReduceAttrs>().axes;
  // The reduced axes move together, behind the others but for those that follow them all.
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
  Folding folding = {
      "Sum", {moved.slice(0, kept).size(), moved.slice(kept, end).size(), moved.slice(end).size()}};
  if (&signature.op == &kProd) folding.fold = "Product";
  if (&signature.op == &kMax) folding.fold = "Max";
  if (&signature.op == &kMin) folding.fold = "Min";
  if (&signature.op == &kMean) {
    folding.scaling = concat(" / ", promote(dtype, DType::float32), '(', folding.lines.count, ')');
  }
  Program program(extents_of(sizes));
  add_fold(steps, program, program.strided_input(0, kernel_type(dtype), strides, 0), folding,
           steps.output());
  return true;
}

template <bool kLargest>
bool add_position(KernelBuilder& steps) {
  const Signature& signature = steps.signature();
  const auto [outer, count, inner] =
      lines_along(signature.inputs[0].shape, signature.attrs.as<ReduceAttrs>().axes[0]);
  steps.call(outer * inner, Team::warp, {steps.input(0), steps.output()},
             concat("find_extreme<", kLargest, ", ", count, ", ", inner, ">(item"));
  return true;
}

/// An op of the softmax family, as a call of the device's `function` for each row.
bool add_rows(KernelBuilder& steps, std::string_view function, bool has_labels = false) {
  const Shape& logits = steps.signature().inputs[0].shape;
  Arrays arrays = steps.inputs();
  arrays.push_back(steps.output());
  if (has_labels) arrays.push_back(KernelBuilder::fault());
  steps.call(logits.without(-1).size(), Team::warp, arrays,
             concat(function, '<', logits[-1], ">(item"));
  return true;
}

std::string picking_type(const Signature& signature) {
  const auto [axis, batch_dims, wraps] = signature.attrs.as<GatherAttrs>();
  const Shape& table = signature.inputs[0].shape;
  return concat("GatherShape<",
                listed({table.slice(batch_dims, axis).size(), table[axis],
                        signature.inputs[1].shape.slice(batch_dims).size(),
                        table.slice(axis + 1).size(), wraps ? -table[axis] : 0}),
                '>');
}

bool add_gather(KernelBuilder& steps) {
  steps.call(steps.signature().outputs[0].shape.size(), Team::thread,
             {steps.input(0), steps.input(1), steps.output(), KernelBuilder::fault()},
             picking_type(steps.signature()) + "::gather(item");
  return true;
}

template <bool kAdds>
bool add_scatter(KernelBuilder& steps) {
  constexpr std::int64_t kThreads = 1 << 15;  // Each reads all indices, so more would not help.
  const Signature& signature = steps.signature();
  const auto& [shape, dtype] = signature.inputs[0];
  if (kAdds && size_of(dtype) == 2) return false;
  const auto [lines, entries, inner] = lines_along(shape, signature.attrs.as<GatherAttrs>().axis);
  const std::int64_t owners = std::clamp<std::int64_t>(kThreads / (lines * inner), 1, entries);
  const auto scatter_into = [&, items = lines * owners * inner](const Array& table) {
    steps.call(items, Team::thread, {steps.input(2), steps.input(1), table, KernelBuilder::fault()},
               concat(picking_type(signature), "::scatter<", kAdds, ", ", owners, ">(item"));
  };
  if (kAdds && dtype == DType::float32 &&
      signature.inputs[1].shape.size() > base::kMaxFloat32Updates) {
    const Array totals = steps.scratch(shape.size(), DType::float64);
    const std::string convert = "    store(p1 + item, p0[item]);\n";
    steps.launch(shape.size(), Team::thread, {steps.input(0), totals}, convert);
    scatter_into(totals);
    steps.launch(shape.size(), Team::thread, {totals, steps.output()}, convert);
  } else {
    steps.start_from_input();
    scatter_into(steps.output());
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
  table[&kPad] = add_pad;
  table[&kSetSlice] = add_set_slice;
  table[&kConcatenate] = add_parts<true>;
  table[&kSplit] = add_parts<false>;
  table[&kGather] = add_gather;
  table[&kScatterAdd] = add_scatter<true>;
  table[&kScatterUpdate] = add_scatter<false>;

  for (const Op* op : {&kSum, &kMean, &kProd, &kMax, &kMin}) table[op] = add_reduction;
  table[&kArgmax] = add_position<true>;
  table[&kArgmin] = add_position<false>;

  table[&kSoftmax] = [](KernelBuilder& steps) { return add_rows(steps, "softmax"); };
  table[&kLogSoftmax] = [](KernelBuilder& steps) { return add_rows(steps, "log_softmax"); };
  table[&kSoftmaxGradient] = [](KernelBuilder& steps) {
    return add_rows(steps, "softmax_gradient");
  };
  table[&kCrossentropy] = [](KernelBuilder& steps) {
    return add_rows(steps, "sparse_softmax_crossentropy", true);
  };
  table[&kCrossentropyGradient] = [](KernelBuilder& steps) {
    return add_rows(steps, "sparse_softmax_crossentropy_gradient", true);
  };
}

}  // namespace cornu::detail::gpu
