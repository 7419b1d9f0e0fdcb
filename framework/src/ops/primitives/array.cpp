// The ops that rearrange elements.

#include "cornu/framework/ops/array.h"

#include <vector>

#include "ops/fusion_rule.h"
#include "ops/primitives/array.h"
#include "ops/tiling_rule.h"
#include "ops/vmap_rule.h"

namespace cornu::detail {
namespace {

/// `TilingRule::resize` of an op whose attribute is its output's shape.
Attrs output_shape_attrs(const Attrs& /*attrs*/, const Shape& output) { return output; }

Specs infer_reshape(Inputs inputs, const Attrs& attrs) {
  const auto& shape = attrs.as<Shape>();
  if (shape.size() != inputs[0].size()) {
    throw ShapeError("cannot arrange the ", inputs[0].size(), " elements of shape ",
                     inputs[0].shape(), " as ", shape, ".");
  }
  return {{shape, inputs[0].dtype()}};
}

std::optional<TilingRule> tile_reshape(const Signature& signature) {
  if (signature.inputs[0].shape.rank() == 0 || signature.outputs[0].shape.rank() == 0) return {};
  return TilingRule{{true}, {true}, /*is_light=*/true, INT64_MAX, output_shape_attrs};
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

Tensors broadcast_vmap(Inputs inputs, const Flags&, const Attrs& attrs) {
  const Shape to = attrs.as<Shape>().inserting(0, inputs[0].dim(0));
  Shape from = inputs[0].shape();
  while (from.rank() < to.rank()) from = from.inserting(1, 1);
  return {broadcast_to(reshape(inputs[0], from), to)};
}

StridedLayouts broadcast_view(const Signature& signature, const StridedLayout& input) {
  return {broadcast_layout(input, signature.inputs[0].shape, signature.outputs[0].shape)};
}

std::optional<TilingRule> tile_broadcast(const Signature& signature) {
  std::optional<TilingRule> rule = tile_elementwise(signature);
  if (rule) rule->resize = output_shape_attrs;
  return rule;
}

Specs infer_transpose(Inputs inputs, const Attrs& attrs) {
  Ints sizes;
  for (const std::int64_t axis : attrs.as<Ints>()) sizes.push_back(inputs[0].dim(axis));
  return {{Shape(sizes), inputs[0].dtype()}};
}

Tensors transpose_vjp(const Call& call, Inputs cotangents, const Flags&) {
  const auto& order = call.attrs.as<Ints>();
  Ints inverse = order;
  for (int axis = 0; axis < std::ssize(order); ++axis) inverse[order[axis]] = axis;
  return {transpose(cotangents[0], inverse)};
}

Tensors transpose_vmap(Inputs inputs, const Flags&, const Attrs& attrs) {
  Ints order = 0;
  for (const std::int64_t axis : attrs.as<Ints>()) order.push_back(axis + 1);
  return {transpose(inputs[0], order)};
}

StridedLayouts transpose_view(const Signature& signature, const StridedLayout& input) {
  StridedLayout output{{}, input.offset};
  for (const std::int64_t axis : signature.attrs.as<Ints>()) {
    output.strides.push_back(input.strides[axis]);
  }
  return {output};
}

/// Fuses only if the last axis stays last. For other orders the transpose's own kernel is faster.
std::optional<FusionRule> fuse_transpose(const Signature& signature) {
  const auto& order = signature.attrs.as<Ints>();
  if (order.empty() || order.back() != std::ssize(order) - 1) return {};
  return FusionRule{FusionRule::Kind::view};
}

std::optional<TilingRule> tile_transpose(const Signature& signature) {
  const auto& order = signature.attrs.as<Ints>();
  return !order.empty() && order[0] == 0 ? tile_elementwise(signature) : std::nullopt;
}

Ints with_first(std::int64_t first, Ints rest) {
  rest.insert(rest.begin(), first);
  return rest;
}

std::optional<TilingRule> tile_slice(const Signature& signature) {
  const auto& region = signature.attrs.as<SliceAttrs>();
  std::optional<TilingRule> rule = tile_elementwise(signature);
  if (!rule || region.starts[0] != 0 || region.steps[0] != 1 ||
      region.shape[0] != signature.inputs[0].shape[0]) {
    return {};
  }
  rule->resize = [](const Attrs& attrs, const Shape& output) -> Attrs {
    return SliceAttrs{attrs.as<SliceAttrs>().starts, attrs.as<SliceAttrs>().steps, output};
  };
  return rule;
}

StridedLayouts slice_view(const Signature& signature, const StridedLayout& input) {
  return {slice_layout(input, signature.attrs.as<SliceAttrs>(), signature.outputs[0].shape)};
}

/// The record of `kSlice` or `kPad`, each of which is the other's transpose.
template <const Op& kSelf, const Op& kOther>
constexpr Op slice_record(std::string_view name, bool is_view, std::vector<Sample> (*samples)()) {
  return {
      .name = name,
      .traits = kLinear,
      .infer = [](Inputs inputs, const Attrs& attrs) -> Specs {
        return {{attrs.as<SliceAttrs>().shape, inputs[0].dtype()}};
      },
      .vjp =
          [](const Call& call, Inputs cotangents, const Flags&) {
            const auto& region = call.attrs.as<SliceAttrs>();
            return apply_all(kOther, cotangents,
                             SliceAttrs{region.starts, region.steps, call.inputs[0].shape()});
          },
      .vmap =
          [](Inputs inputs, const Flags&, const Attrs& attrs) {
            const auto& region = attrs.as<SliceAttrs>();
            return apply_all(kSelf, inputs,
                             SliceAttrs{with_first(0, region.starts), with_first(1, region.steps),
                                        region.shape.inserting(0, inputs[0].dim(0))});
          },
      .view = is_view ? slice_view : nullptr,
      .fuse = is_view ? fuse_as<FusionRule::Kind::view> : nullptr,
      .tile = tile_slice,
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

Tensors concatenate_vjp(const Call& call, Inputs cotangents, const Flags&) {
  SplitAttrs parts{call.attrs.as<int>(), {}};
  for (const Tensor& input : call.inputs) parts.sizes.push_back(input.dim(parts.axis));
  return apply_all(kSplit, cotangents, parts);
}

std::optional<TilingRule> tile_concatenate(const Signature& signature) {
  return signature.attrs.as<int>() > 0 ? tile_elementwise(signature) : std::nullopt;
}

Specs infer_split(Inputs inputs, const Attrs& attrs) {
  const auto& [axis, sizes] = attrs.as<SplitAttrs>();
  Specs parts;
  for (const std::int64_t size : sizes) {
    parts.push_back({inputs[0].shape().with(axis, size), inputs[0].dtype()});
  }
  return parts;
}

Tensors split_vjp(const Call& call, Inputs cotangents, const Flags&) {
  Tensors parts;
  for (std::size_t i = 0; i < cotangents.size(); ++i) {
    parts.push_back(cotangents[i].defined() ? cotangents[i] : zeros_like(call.outputs[i]));
  }
  return apply_all(kConcatenate, parts, call.attrs.as<SplitAttrs>().axis);
}

StridedLayouts split_view(const Signature& signature, const StridedLayout& input) {
  const auto& [axis, sizes] = signature.attrs.as<SplitAttrs>();
  StridedLayouts parts;
  for (std::int64_t offset = input.offset; const std::int64_t size : sizes) {
    parts.push_back({input.strides, offset});
    offset += size * input.strides[axis];
  }
  return parts;
}

std::optional<TilingRule> tile_split(const Signature& signature) {
  return signature.attrs.as<SplitAttrs>().axis > 0 ? tile_elementwise(signature) : std::nullopt;
}

}  // namespace

const Op kReshape = {
    .name = "reshape",
    .traits = kLinear | kView,
    .infer = infer_reshape,
    .vjp = [](const Call& call, Inputs cotangents, const Flags&) -> Tensors {
      return {reshape(cotangents[0], call.inputs[0].shape())};
    },
    .vmap = [](Inputs inputs, const Flags&, const Attrs& attrs) -> Tensors {
      return {reshape(inputs[0], attrs.as<Shape>().inserting(0, inputs[0].dim(0)))};
    },
    .fuse = fuse_as<FusionRule::Kind::reshape>,
    .tile = tile_reshape,
    .samples = []() -> std::vector<Sample> { return {{{{.shape = {2, 6}}}, Shape{3, 1, 4}}}; },
};

const Op kBroadcastTo = {
    .name = "broadcast_to",
    .traits = kLinear,
    .infer = infer_broadcast,
    .vjp = [](const Call& call, Inputs cotangents, const Flags&) -> Tensors {
      return {sum_to(cotangents[0], call.inputs[0].shape())};
    },
    .vmap = broadcast_vmap,
    .view = broadcast_view,
    .fuse = fuse_as<FusionRule::Kind::view>,
    .tile = tile_broadcast,
    .samples = []() -> std::vector<Sample> {
      return {{{{.shape = {3, 1}}}, Shape{2, 3, 4}}, {{{.shape = {}}}, Shape{70}}};
    },
};

const Op kTranspose = {
    .name = "transpose",
    .traits = kLinear,
    .infer = infer_transpose,
    .vjp = transpose_vjp,
    .vmap = transpose_vmap,
    .view = transpose_view,
    .fuse = fuse_transpose,
    .tile = tile_transpose,
    .samples = []() -> std::vector<Sample> {
      return {{{{.shape = {2, 3, 4}}}, Ints{1, 2, 0}}, {{{.shape = {5, 6}}}, Ints{1, 0}}};
    },
};

const Op kSlice = slice_record<kSlice, kPad>("slice", true, []() -> std::vector<Sample> {
  return {{{{.shape = {4, 7}}}, SliceAttrs{{1, 6}, {1, -2}, {2, 3}}}};
});

const Op kPad = slice_record<kPad, kSlice>("pad", false, []() -> std::vector<Sample> {
  return {{{{.shape = {2, 3}}}, SliceAttrs{{1, 6}, {1, -2}, {4, 7}}}};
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
    .vjp = concatenate_vjp,
    .vmap =
        [](Inputs inputs, const Flags& batched, const Attrs& attrs) {
          return apply_all(kConcatenate, all_batched(inputs, batched), attrs.as<int>() + 1);
        },
    .tile = tile_concatenate,
    .samples = []() -> std::vector<Sample> {
      return {{{{.shape = {2, 1, 3}}, {.shape = {2, 0, 3}}, {.shape = {2, 4, 3}}}, 1}};
    },
};

const Op kSplit = {
    .name = "split",
    .traits = kLinear,
    .infer = infer_split,
    .vjp = split_vjp,
    .vmap =
        [](Inputs inputs, const Flags&, const Attrs& attrs) {
          const auto& [axis, sizes] = attrs.as<SplitAttrs>();
          return apply_all(kSplit, inputs, SplitAttrs{axis + 1, sizes});
        },
    .view = split_view,
    .fuse = fuse_as<FusionRule::Kind::view>,
    .tile = tile_split,
    .samples = []() -> std::vector<Sample> {
      return {{{{.shape = {2, 5, 3}}}, SplitAttrs{1, {1, 0, 4}}}};
    },
};

StridedLayout slice_layout(StridedLayout whole, const SliceAttrs& region, const Shape& sizes) {
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    whole.offset += region.starts[axis] * whole.strides[axis];
    if (sizes[axis] > 1) whole.strides[axis] *= region.steps[axis];
  }
  return whole;
}

StridedLayout broadcast_layout(const StridedLayout& layout, const Shape& from, const Shape& to) {
  StridedLayout repeated{Ints::repeat(0, to.rank() - from.rank()), layout.offset};
  for (int axis = 0; axis < from.rank(); ++axis) {
    repeated.strides.push_back(from[axis] == 1 ? 0 : layout.strides[axis]);
  }
  return repeated;
}

Ints strides_of(const Shape& shape) {
  Ints strides = shape.dims();
  std::uint64_t stride = 1;  // The other sizes of an empty array may multiply beyond any bound.
  for (std::size_t axis = strides.size(); axis-- > 0;) {
    stride *= std::exchange(strides[axis], static_cast<std::int64_t>(stride));
  }
  return strides;
}

}  // namespace cornu::detail
