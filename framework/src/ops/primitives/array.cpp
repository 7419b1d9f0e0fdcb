// The records and kernels of the ops that rearrange elements.

#include <vector>

#include "cornu/framework/ops/array.h"
#include "cornu/kernels/strided_copy.h"
#include "ops/array.h"
#include "ops/batching.h"
#include "ops/families.h"

namespace cornu::detail {
namespace {

using kernels::StridedCopy;

Ints with_first(std::int64_t first, Ints rest) {
  rest.insert(rest.begin(), first);
  return rest;
}

Specs infer_reshape(Inputs inputs, const Attrs& attrs) {
  const auto& shape = attrs.as<Shape>();
  if (shape.size() != inputs[0].size()) {
    throw ShapeError("cannot arrange the ", inputs[0].size(), " elements of shape ",
                     inputs[0].shape(), " as ", shape, ".");
  }
  return {{shape, inputs[0].dtype()}};
}

Specs infer_broadcast(Inputs inputs, const Attrs& attrs) {
  const Shape& from = inputs[0].shape();
  const auto& to = attrs.as<Shape>();
  if (!to.is_known()) throw ShapeError("expected known sizes, but the shape is ", to, ".");
  bool fits = from.rank() <= to.rank();
  for (int axis = -1; fits && axis >= -from.rank(); --axis) {
    fits = from[axis] == 1 || from[axis] == to[axis];
  }
  if (!fits) {
    throw ShapeError("cannot repeat shape ", from, " to ", to,
                     ". Counted from the end, each size must be 1 or the same.");
  }
  return {{to, inputs[0].dtype()}};
}

Tensors batch_broadcast(Inputs inputs, const Flags&, const Attrs& attrs) {
  const Shape to = attrs.as<Shape>().inserting(0, inputs[0].dim(0));
  Shape from = inputs[0].shape();
  while (from.rank() < to.rank()) from = from.inserting(1, 1);
  return {broadcast_to(reshape(inputs[0], from), to)};
}

Specs infer_transpose(Inputs inputs, const Attrs& attrs) {
  Ints sizes;
  for (const std::int64_t axis : attrs.as<Ints>()) sizes.push_back(inputs[0].dim(axis));
  return {{Shape(sizes), inputs[0].dtype()}};
}

Tensors reverse_transpose(const Call& call, Inputs cotangents, const Flags&) {
  const auto& order = call.attrs.as<Ints>();
  Ints inverse = order;
  for (int axis = 0; axis < std::ssize(order); ++axis) inverse[order[axis]] = axis;
  return {transpose(cotangents[0], inverse)};
}

Tensors batch_transpose(Inputs inputs, const Flags&, const Attrs& attrs) {
  Ints order = 0;
  for (const std::int64_t axis : attrs.as<Ints>()) order.push_back(axis + 1);
  return {transpose(inputs[0], order)};
}

/// The record of `kSlice` or `kPad`, each of which is the other's transpose.
template <const Op& kSelf, const Op& kOther>
constexpr Op grid_record(std::string_view name, std::vector<Sample> (*samples)()) {
  return {
      .name = name,
      .traits = kLinear,
      .infer = [](Inputs inputs, const Attrs& attrs) -> Specs {
        return {{attrs.as<GridAttrs>().shape, inputs[0].dtype()}};
      },
      .reverse =
          [](const Call& call, Inputs cotangents, const Flags&) {
            const auto& grid = call.attrs.as<GridAttrs>();
            return apply_all(kOther, cotangents,
                             GridAttrs{grid.starts, grid.steps, call.inputs[0].shape()});
          },
      .batch =
          [](Inputs inputs, const Flags&, const Attrs& attrs) {
            const auto& grid = attrs.as<GridAttrs>();
            return apply_all(kSelf, inputs,
                             GridAttrs{with_first(0, grid.starts), with_first(1, grid.steps),
                                       grid.shape.inserting(0, inputs[0].dim(0))});
          },
      .samples = samples,
  };
}

Specs infer_concatenate(Inputs inputs, const Attrs& attrs) {
  const int axis = attrs.as<int>();
  const TensorSpec& first = inputs[0].spec();
  std::int64_t total = 0;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    const TensorSpec& spec = inputs[i].spec();
    if (spec.shape.rank() != first.shape.rank() ||
        spec.shape.with(axis, first.shape[axis]) != first.shape || spec.dtype != first.dtype) {
      throw ShapeError("the tensors may differ only along axis ", axis, ", but number 0 is ", first,
                       " and number ", i, " is ", spec, ".");
    }
    total += spec.shape[axis];
  }
  return {{first.shape.with(axis, total), first.dtype}};
}

Tensors reverse_concatenate(const Call& call, Inputs cotangents, const Flags&) {
  SplitAttrs parts{call.attrs.as<int>(), {}};
  for (const Tensor& input : call.inputs) parts.sizes.push_back(input.dim(parts.axis));
  return apply_all(kSplit, cotangents, parts);
}

Specs infer_split(Inputs inputs, const Attrs& attrs) {
  const auto& [axis, sizes] = attrs.as<SplitAttrs>();
  Specs parts;
  for (const std::int64_t size : sizes) {
    parts.push_back({inputs[0].shape().with(axis, size), inputs[0].dtype()});
  }
  return parts;
}

Tensors reverse_split(const Call& call, Inputs cotangents, const Flags&) {
  Tensors parts;
  for (std::size_t i = 0; i < cotangents.size(); ++i) {
    parts.push_back(cotangents[i].defined() ? cotangents[i] : zeros_like(call.outputs[i]));
  }
  return apply_all(kConcatenate, parts, call.attrs.as<SplitAttrs>().axis);
}

/// The kernel that fills its output by reading the input through `strides`.
Kernel bind_view(const Signature& signature, const Ints& strides, std::int64_t offset = 0) {
  const auto& [shape, dtype] = signature.outputs[0];
  StridedCopy copy(shape.dims(), size_of(dtype), {strides, offset}, {strides_of(shape)});
  return {.run = [copy = std::move(copy)](const Buffers& buffers) {
    copy.run(buffers.inputs[0], buffers.outputs[0]);
  }};
}

Kernel bind_broadcast(const Signature& signature) {
  const Shape& from = signature.inputs[0].shape;
  Ints strides = Ints::repeat(0, signature.outputs[0].shape.rank() - from.rank());
  for (int axis = 0; const std::int64_t stride : strides_of(from)) {
    strides.push_back(from[axis++] == 1 ? 0 : stride);
  }
  return bind_view(signature, strides);
}

Kernel bind_transpose(const Signature& signature) {
  const Ints dense = strides_of(signature.inputs[0].shape);
  Ints strides;
  for (const std::int64_t axis : signature.attrs.as<Ints>()) strides.push_back(dense[axis]);
  return bind_view(signature, strides);
}

Kernel bind_slice(const Signature& signature) {
  const GridLayout grid(signature.attrs.as<GridAttrs>(), signature.inputs[0].shape);
  return bind_view(signature, grid.strides, grid.offset);
}

Kernel bind_pad(const Signature& signature) {
  const auto& [shape, dtype] = signature.inputs[0];
  const Shape& whole = signature.outputs[0].shape;
  const GridLayout grid(signature.attrs.as<GridAttrs>(), whole);
  StridedCopy copy(shape.dims(), size_of(dtype), {strides_of(shape)}, {grid.strides, grid.offset});
  const auto bytes = static_cast<std::int64_t>(whole.size() * size_of(dtype));
  return {.run = [copy = std::move(copy), bytes](const Buffers& buffers) {
    kernels::zero_bytes(buffers.outputs[0], bytes);
    copy.run(buffers.inputs[0], buffers.outputs[0]);
  }};
}

Kernel bind_set_slice(const Signature& signature) {
  const auto& [shape, dtype] = signature.inputs[1];
  const Shape& whole = signature.outputs[0].shape;
  const GridLayout grid(signature.attrs.as<GridAttrs>(), whole);
  StridedCopy copy(shape.dims(), size_of(dtype), {strides_of(shape)}, {grid.strides, grid.offset});
  const auto bytes = static_cast<std::int64_t>(whole.size() * size_of(dtype));
  const auto run = [copy = std::move(copy), bytes](const Buffers& buffers) {
    kernels::copy_bytes(buffers.inputs[0], buffers.outputs[0], bytes);
    copy.run(buffers.inputs[1], buffers.outputs[0]);
  };
  return {.run = run, .in_place = {{0, 0}}};
}

/// The kernel that copies between an array and its consecutive parts along an axis.
template <bool kJoins>
Kernel bind_parts(const Signature& signature) {
  const int axis = kJoins ? signature.attrs.as<int>() : signature.attrs.as<SplitAttrs>().axis;
  const auto& [shape, dtype] = (kJoins ? signature.outputs : signature.inputs)[0];
  const Ints strides = strides_of(shape);
  kernels::Layout within{strides};
  std::vector<StridedCopy> copies;
  for (const TensorSpec& part : kJoins ? signature.inputs : signature.outputs) {
    const Ints dense = strides_of(part.shape);
    const kernels::Layout alone{dense};
    copies.emplace_back(part.shape.dims(), size_of(dtype), kJoins ? alone : within,
                        kJoins ? within : alone);
    within.offset += part.shape[axis] * strides[axis];
  }
  return {.run = [copies = std::move(copies)](const Buffers& buffers) {
    for (std::size_t i = 0; i < copies.size(); ++i) {
      copies[i].run(buffers.inputs[kJoins ? i : 0], buffers.outputs[kJoins ? 0 : i]);
    }
  }};
}

}  // namespace

const Op kReshape = {
    .name = "reshape",
    .traits = kLinear | kView,
    .infer = infer_reshape,
    .reverse = [](const Call& call, Inputs cotangents, const Flags&) -> Tensors {
      return {reshape(cotangents[0], call.inputs[0].shape())};
    },
    .batch = [](Inputs inputs, const Flags&, const Attrs& attrs) -> Tensors {
      return {reshape(inputs[0], attrs.as<Shape>().inserting(0, inputs[0].dim(0)))};
    },
    .samples = []() -> std::vector<Sample> { return {{{{.shape = {2, 6}}}, Shape{3, 1, 4}}}; },
};

const Op kBroadcastTo = {
    .name = "broadcast_to",
    .traits = kLinear,
    .infer = infer_broadcast,
    .reverse = [](const Call& call, Inputs cotangents, const Flags&) -> Tensors {
      return {sum_to(cotangents[0], call.inputs[0].shape())};
    },
    .batch = batch_broadcast,
    .samples = []() -> std::vector<Sample> {
      return {{{{.shape = {3, 1}}}, Shape{2, 3, 4}}, {{{.shape = {}}}, Shape{70}}};
    },
};

const Op kTranspose = {
    .name = "transpose",
    .traits = kLinear,
    .infer = infer_transpose,
    .reverse = reverse_transpose,
    .batch = batch_transpose,
    .samples = []() -> std::vector<Sample> {
      return {{{{.shape = {2, 3, 4}}}, Ints{1, 2, 0}}, {{{.shape = {5, 6}}}, Ints{1, 0}}};
    },
};

const Op kSlice = grid_record<kSlice, kPad>("slice", []() -> std::vector<Sample> {
  return {{{{.shape = {4, 7}}}, GridAttrs{{1, 6}, {1, -2}, {2, 3}}}};
});

const Op kPad = grid_record<kPad, kSlice>("pad", []() -> std::vector<Sample> {
  return {{{{.shape = {2, 3}}}, GridAttrs{{1, 6}, {1, -2}, {4, 7}}}};
});

const Op kSetSlice = {
    .name = "set_slice",
    .traits = kCompilerOnly,
    .infer = [](Inputs inputs, const Attrs&) -> Specs { return {inputs[0].spec()}; },
};

const Op kConcatenate = {
    .name = "concatenate",
    .traits = kLinear,
    .infer = infer_concatenate,
    .reverse = reverse_concatenate,
    .batch =
        [](Inputs inputs, const Flags& batched, const Attrs& attrs) {
          return apply_all(kConcatenate, all_batched(inputs, batched), attrs.as<int>() + 1);
        },
    .samples = []() -> std::vector<Sample> {
      return {{{{.shape = {2, 1, 3}}, {.shape = {2, 0, 3}}, {.shape = {2, 4, 3}}}, 1}};
    },
};

const Op kSplit = {
    .name = "split",
    .traits = kLinear,
    .infer = infer_split,
    .reverse = reverse_split,
    .batch =
        [](Inputs inputs, const Flags&, const Attrs& attrs) {
          const auto& [axis, sizes] = attrs.as<SplitAttrs>();
          return apply_all(kSplit, inputs, SplitAttrs{axis + 1, sizes});
        },
    .samples = []() -> std::vector<Sample> {
      return {{{{.shape = {2, 5, 3}}}, SplitAttrs{1, {1, 0, 4}}}};
    },
};

GridLayout::GridLayout(const GridAttrs& grid, const Shape& whole) : strides(strides_of(whole)) {
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    offset += grid.starts[axis] * strides[axis];
    strides[axis] *= grid.steps[axis];
  }
}

Ints strides_of(const Shape& shape) {
  Ints strides = shape.dims();
  std::uint64_t stride = 1;  // The other sizes of an empty array may multiply beyond any bound.
  for (std::size_t axis = strides.size(); axis-- > 0;) {
    stride *= std::exchange(strides[axis], static_cast<std::int64_t>(stride));
  }
  return strides;
}

void add_array_ops(OpRegistry& registry) {
  registry.add(kReshape);
  registry.add(kBroadcastTo, bind_broadcast);
  registry.add(kTranspose, bind_transpose);
  registry.add(kSlice, bind_slice);
  registry.add(kPad, bind_pad);
  registry.add(kSetSlice, bind_set_slice);
  registry.add(kConcatenate, bind_parts<true>);
  registry.add(kSplit, bind_parts<false>);
}

}  // namespace cornu::detail
