// The ops whose kernels are all generated.

#include "gpu/binders.h"

#include <algorithm>

#include "cornu/kernels/indexing.h"
#include "gpu/programs.h"
#include "ops/array.h"
#include "ops/elementwise.h"
#include "ops/families.h"
#include "ops/indexing.h"
#include "ops/program_kernel.h"
#include "ops/random.h"

namespace cornu::detail::gpu {
namespace {

Program::Extents extents_of(const Ints& numbers) { return {numbers.begin(), numbers.end()}; }

/// A function, a cast or a broadcast.
bool add_elementwise(Steps& steps) {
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

bool add_fused(Steps& steps) {
  add_program(steps, *steps.signature().attrs.as<FusedAttrs>().program);
  return true;
}

bool add_random(Steps& steps) {
  const auto& [distribution, shape] = steps.signature().attrs.as<RandomAttrs>();
  if (distribution == kernels::Distribution::bits) {
    steps.launch(2 * shape.size(), Team::thread, {steps.input(0), steps.input(1), steps.output()},
                 "    ((uint32*)p2)[item] = random::bits(p0[0], p0[1], 2 * uint64(*p1) + item);\n");
    return true;
  }
  Program program({shape.size()});
  const auto word = [&](int argument, int offset) {
    return program.strided_input(argument, kernels::Type::int64, {0}, offset);
  };
  const Program::Value key = word(0, 0);
  const Program::Value counter = word(0, 1);
  program.output(program.random(distribution, key, counter, word(1, 0)));
  add_program(steps, program);
  return true;
}

bool add_transpose(Steps& steps) {
  const Signature& signature = steps.signature();
  const Ints dense = strides_of(signature.inputs[0].shape);
  Ints strides;
  for (const std::int64_t axis : signature.attrs.as<Ints>()) strides.push_back(dense[axis]);
  add_strided_read(steps, steps.input(0), steps.output(), signature.outputs[0].shape, strides);
  return true;
}

bool add_slice(Steps& steps) {
  const Signature& signature = steps.signature();
  const GridLayout grid(signature.attrs.as<GridAttrs>(), signature.inputs[0].shape);
  add_strided_read(steps, steps.input(0), steps.output(), signature.outputs[0].shape, grid.strides,
                   grid.offset);
  return true;
}

/// Writes the last input to a grid in the output.
bool add_grid_write(Steps& steps) {
  const Signature& signature = steps.signature();
  const GridLayout grid(signature.attrs.as<GridAttrs>(), signature.outputs[0].shape);
  const Shape& part = signature.inputs.back().shape;
  steps.launch(part.size(), Team::thread, {steps.inputs().back(), steps.output()},
               concat("    const int64 i = item;\n    p1[",
                      offset_text(part.dims(), grid.strides, grid.offset), "] = p0[i];\n"));
  return true;
}

bool add_pad(Steps& steps) {
  steps.launch(steps.signature().outputs[0].shape.size(), Team::thread, {steps.output()},
               "    p0[item] = {};\n");
  return add_grid_write(steps);
}

bool add_set_slice(Steps& steps) {
  steps.start_from_input();
  return add_grid_write(steps);
}

/// Copies between an array and its consecutive parts along an axis, many parts to a kernel.
template <bool kJoins>
bool add_parts(Steps& steps) {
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

bool add_reduction(Steps& steps) {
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
bool add_position(Steps& steps) {
  const Signature& signature = steps.signature();
  const auto [outer, count, inner] =
      lines_along(signature.inputs[0].shape, signature.attrs.as<ReduceAttrs>().axes[0]);
  steps.call(outer * inner, Team::warp, {steps.input(0), steps.output()},
             concat("find_extreme<", kLargest, ", ", count, ", ", inner, ">(item"));
  return true;
}

/// The ops of the softmax family have device functions of their own names.
template <bool kHasLabels>
bool add_rows(Steps& steps) {
  const Shape& logits = steps.signature().inputs[0].shape;
  Arrays arrays = steps.inputs();
  arrays.push_back(steps.output());
  if (kHasLabels) arrays.push_back(Steps::fault());
  steps.call(logits.without(-1).size(), Team::warp, arrays,
             concat(steps.signature().op.name, '<', logits[-1], ">(item"));
  return true;
}

std::string picking_type(const Signature& signature) {
  const auto [axis, batch_dims, wraps] = signature.attrs.as<PickAttrs>();
  const Shape& table = signature.inputs[0].shape;
  return concat("Picking<",
                listed({table.slice(batch_dims, axis).size(), table[axis],
                        signature.inputs[1].shape.slice(batch_dims).size(),
                        table.slice(axis + 1).size(), wraps ? -table[axis] : 0}),
                '>');
}

bool add_gather(Steps& steps) {
  steps.call(steps.signature().outputs[0].shape.size(), Team::thread,
             {steps.input(0), steps.input(1), steps.output(), Steps::fault()},
             picking_type(steps.signature()) + "::gather(item");
  return true;
}

template <bool kAdds>
bool add_scatter(Steps& steps) {
  constexpr std::int64_t kThreads = 1 << 15;  // Each reads all indices, so more would not help.
  const Signature& signature = steps.signature();
  const auto& [shape, dtype] = signature.inputs[0];
  if (kAdds && size_of(dtype) == 2) return false;
  const auto [lines, entries, inner] = lines_along(shape, signature.attrs.as<PickAttrs>().axis);
  const std::int64_t owners = std::clamp<std::int64_t>(kThreads / (lines * inner), 1, entries);
  const auto scatter_into = [&, items = lines * owners * inner](const Array& table) {
    steps.call(items, Team::thread, {steps.input(2), steps.input(1), table, Steps::fault()},
               concat(picking_type(signature), "::scatter<", kAdds, ", ", owners, ">(item"));
  };
  if (kAdds && dtype == DType::float32 &&
      signature.inputs[1].shape.size() > kernels::kMostFloat32Updates) {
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

struct NamedBinder {
  std::string_view op;
  bool (*add)(Steps&);
};

constexpr NamedBinder kBinders[] = {
    {"fused", add_fused},
    {"cast", add_elementwise},
    {"broadcast_to", add_elementwise},
    {"random", add_random},
    {"transpose", add_transpose},
    {"slice", add_slice},
    {"pad", add_pad},
    {"set_slice", add_set_slice},
    {"concatenate", add_parts<true>},
    {"split", add_parts<false>},
    {"sum", add_reduction},
    {"mean", add_reduction},
    {"prod", add_reduction},
    {"max", add_reduction},
    {"min", add_reduction},
    {"argmax", add_position<true>},
    {"argmin", add_position<false>},
    {"softmax", add_rows<false>},
    {"log_softmax", add_rows<false>},
    {"softmax_gradient", add_rows<false>},
    {"sparse_softmax_crossentropy", add_rows<true>},
    {"sparse_softmax_crossentropy_gradient", add_rows<true>},
    {"gather", add_gather},
    {"scatter_add", add_scatter<true>},
    {"scatter_update", add_scatter<false>},
    {"matmul", add_matmul},
    {"conv", add_convolution},
    {"conv_transpose", add_convolution},
    {"conv_kernel_gradient", add_convolution},
    {"max_pool", add_pooling},
    {"max_pool_gradient", add_pooling},
    {"average_pool", add_pooling},
    {"average_pool_gradient", add_pooling},
};

}  // namespace

bool add_steps(Steps& steps) {
  const Op& op = steps.signature().op;
  if (function_of(op)) return add_elementwise(steps);
  const NamedBinder* const found = std::ranges::find(kBinders, op.name, &NamedBinder::op);
  return found != std::end(kBinders) && found->add(steps);
}

}  // namespace cornu::detail::gpu
