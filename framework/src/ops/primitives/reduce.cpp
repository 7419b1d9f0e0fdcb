#include "cornu/framework/ops/reduce.h"

#include <algorithm>

#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/math.h"
#include "ops/composites/composite.h"
#include "ops/fusion_rule.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/reduce.h"
#include "ops/tiling_rule.h"

namespace cornu {
namespace detail {
namespace {

Shape reduced_shape(const Shape& shape, const Ints& axes, bool keepdims) {
  Ints sizes;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (!std::binary_search(axes.begin(), axes.end(), axis)) {
      sizes.push_back(shape[axis]);
    } else if (keepdims) {
      sizes.push_back(1);
    }
  }
  return Shape(sizes);
}

/// How many elements go into each result.
std::int64_t count_reduced(const Shape& shape, const Ints& axes) {
  Ints sizes;
  for (const std::int64_t axis : axes) sizes.push_back(shape[axis]);
  return Shape(sizes).size();
}

Specs infer_reduction(Inputs inputs, const Attrs& attrs) {
  const auto& [axes, keepdims] = attrs.as<ReduceAttrs>();
  return {{reduced_shape(inputs[0].shape(), axes, keepdims), inputs[0].dtype()}};
}

Specs infer_min_max(Inputs inputs, const Attrs& attrs) {
  const Ints& axes = attrs.as<ReduceAttrs>().axes;
  if (count_reduced(inputs[0].shape(), axes) == 0) {
    throw ShapeError("expected at least one element along axes ", axes, ", but the shape is ",
                     inputs[0].shape(), ".");
  }
  return infer_reduction(inputs, attrs);
}

Specs infer_arg_reduction(Inputs inputs, const Attrs& attrs) {
  if (count_reduced(inputs[0].shape(), attrs.as<ReduceAttrs>().axes) > INT32_MAX) {
    throw ShapeError("positions in shape ", inputs[0].shape(), " do not fit in int32.");
  }
  return {{infer_min_max(inputs, attrs)[0].shape, DType::int32}};
}

/// Reshapes a tensor like a reduction's output so that it broadcasts to the input.
Tensor unreduced(const Call& call, const Tensor& like_output) {
  const auto& [axes, keepdims] = call.attrs.as<ReduceAttrs>();
  if (keepdims || axes.back() + 1 == std::ssize(axes)) return like_output;
  return reshape(like_output, reduced_shape(call.inputs[0].shape(), axes, true));
}

/// For each element, the product of the others in its reduction. No division, so zeros are fine.
Tensor product_of_others(const Call& call) {
  const Tensor& x = call.inputs[0];
  const Ints& axes = call.attrs.as<ReduceAttrs>().axes;
  if (x.size() == 0) return x;
  const auto before = [](const Tensor& y, int axis) {
    const Tensor first = ones(y.shape().with(axis, 1), y.dtype());
    return cumprod(concatenate({first, slice_axis(y, axis, {.stop = -1})}, axis), axis);
  };
  Tensor others = ones({}, x.dtype());
  Tensor rest = x;
  for (const std::int64_t each : axes) {
    const int axis = static_cast<int>(each);
    others *= before(rest, axis) * flip(before(flip(rest, axis), axis), axis);
    if (each != axes.back()) rest = prod(rest, axis, true);
  }
  return others;
}

/// For each element, 0 unless it is the result. Elements that tie share the 1 equally.
Tensor min_max_partials(const Call& call) {
  const Tensor& x = call.inputs[0];
  const Tensor hits = cast(equal(x, unreduced(call, call.outputs[0])), x.dtype());
  return hits / sum(hits, call.attrs.as<ReduceAttrs>().axes, true);
}

template <const Op& kOp>
Tensors reduction_vmap(Inputs inputs, const Flags&, const Attrs& attrs) {
  ReduceAttrs shifted = attrs.as<ReduceAttrs>();
  for (std::int64_t& axis : shifted.axes) ++axis;
  return apply_all(kOp, inputs, shifted);
}

std::vector<Sample> reduction_samples() {
  return {{{{.shape = {3, 2, 4}}}, ReduceAttrs{{0, 2}, false}},
          {{{.shape = {2, 5, 9}}}, ReduceAttrs{1, true}},
          {{{.shape = {2, 9}}}, ReduceAttrs{1, false}},
          {{{.shape = {2, 3}}}, ReduceAttrs{{0, 1}, false}}};
}

/// The record of a reduction whose derivative by each element is `kPartials(call)`.
template <const Op& kOp, Tensor (*kPartials)(const Call&)>
constexpr Op nonlinear_record(std::string_view name, Specs (*infer)(Inputs, const Attrs&)) {
  return {
      .name = name,
      .infer = infer,
      .vjp = [](const Call& call, Inputs cotangents, const Flags&) -> Tensors {
        return {kPartials(call) * unreduced(call, cotangents[0])};
      },
      .jvp = [](const Call& call, Inputs tangents) -> Tensors {
        return {detail::apply(kSum, {kPartials(call) * tangents[0]}, call.attrs)};
      },
      .vmap = reduction_vmap<kOp>,
      .samples = reduction_samples,
  };
}

template <const Op& kOp>
constexpr Op arg_reduction_record(std::string_view name) {
  return {
      .name = name,
      .traits = kNoGradient,
      .infer = infer_arg_reduction,
      .vmap = reduction_vmap<kOp>,
      .samples = []() -> std::vector<Sample> {
        return {{{{.shape = {2, 5, 3}}}, ReduceAttrs{1, false}},
                {{{.shape = {3, 9}, .dtype = DType::int32}}, ReduceAttrs{1, true}}};
      },
  };
}

template <FusionRule::Kind kKind>
std::optional<FusionRule> fuse_sum(const Signature& signature) {
  if (signature.outputs[0].shape.size() == signature.inputs[0].shape.size()) {
    return FusionRule{FusionRule::Kind::reshape};
  }
  return FusionRule{.kind = kKind, .axes = signature.attrs.as<ReduceAttrs>().axes};
}

bool reduces_batch(const Signature& signature) {
  const Ints& axes = signature.attrs.as<ReduceAttrs>().axes;
  return !axes.empty() && axes[0] == 0;
}

std::optional<TilingRule> tile_sum(const Signature& signature) {
  const auto& [shape, dtype] = signature.inputs[0];
  const bool adds_up = reduces_batch(signature);
  if (shape.rank() == 0 || (adds_up && dtype != DType::float32)) return {};
  const bool adds_up_bands =
      adds_up && std::ranges::count(signature.attrs.as<ReduceAttrs>().axes, 1) > 0;
  return TilingRule{.tiles_input = {true},
                    .tiles_output = {!adds_up},
                    .is_light = true,
                    .cuts_samples = adds_up_bands};
}

std::optional<TilingRule> tile_mean(const Signature& signature) {
  return reduces_batch(signature) ? std::nullopt : tile_sum(signature);
}

Tensor reduce(const Op& op, const Tensor& x, const Axes& axes, bool keepdims) {
  if (!x.shape().has_rank()) {
    return compose(
        op.name, x, [=, &op](const Tensor& x) { return reduce(op, x, axes, keepdims); }, axes,
        keepdims);
  }
  ReduceAttrs attrs{{}, keepdims};
  try {
    attrs.axes = axes.in(x.shape());
  } catch (Error& error) {
    name_error(error, op.name);
    throw;
  }
  return attrs.axes.empty() ? x : detail::apply(op, {x}, std::move(attrs));
}

}  // namespace

const Op kSum = {
    .name = "sum",
    .traits = kLinear,
    .infer = infer_reduction,
    .vjp = [](const Call& call, Inputs cotangents, const Flags&) -> Tensors {
      return {broadcast_to(unreduced(call, cotangents[0]), call.inputs[0].shape())};
    },
    .vmap = reduction_vmap<kSum>,
    .fuse = fuse_sum<FusionRule::Kind::sum>,
    .tile = tile_sum,
    .samples = reduction_samples,
};

const Op kMean = {
    .name = "mean",
    .traits = kLinear,
    .infer = infer_reduction,
    .vjp = [](const Call& call, Inputs cotangents, const Flags&) -> Tensors {
      const Shape& shape = call.inputs[0].shape();
      const auto count =
          static_cast<double>(count_reduced(shape, call.attrs.as<ReduceAttrs>().axes));
      return {broadcast_to(unreduced(call, cotangents[0] * (1 / count)), shape)};
    },
    .vmap = reduction_vmap<kMean>,
    .fuse = fuse_sum<FusionRule::Kind::mean>,
    .tile = tile_mean,
    .samples = reduction_samples,
};

const Op kProd = nonlinear_record<kProd, product_of_others>("prod", infer_reduction);
const Op kMax = nonlinear_record<kMax, min_max_partials>("max", infer_min_max);
const Op kMin = nonlinear_record<kMin, min_max_partials>("min", infer_min_max);
const Op kArgmax = arg_reduction_record<kArgmax>("argmax");
const Op kArgmin = arg_reduction_record<kArgmin>("argmin");

base::Lines lines_along(const Shape& shape, std::int64_t axis) {
  const int first = static_cast<int>(axis);
  return {shape.slice(0, first).size(), shape[axis], shape.slice(first + 1).size()};
}

Tensor as_summable(const Tensor& x) {
  return !is_floating(x.dtype()) && size_of(x.dtype()) < 4 ? cast(x, DType::int32) : x;
}

Tensor sum_to(const Tensor& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  const int extra = x.rank() - shape.rank();
  Ints axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axis < extra || shape[axis - extra] != x.dim(axis)) axes.push_back(axis);
  }
  if (count_reduced(x.shape(), axes) == 1) return reshape(x, shape);
  return reshape(sum(x, axes, extra == 0), shape);
}

}  // namespace detail

Tensor sum(const Tensor& x, const Axes& axes, bool keepdims) {
  return detail::reduce(detail::kSum, detail::as_summable(x), axes, keepdims);
}

Tensor mean(const Tensor& x, const Axes& axes, bool keepdims) {
  return detail::reduce(detail::kMean, is_complex(x.dtype()) ? x : detail::as_floating(x), axes,
                        keepdims);
}

Tensor prod(const Tensor& x, const Axes& axes, bool keepdims) {
  return detail::reduce(detail::kProd, detail::as_summable(x), axes, keepdims);
}

Tensor max(const Tensor& x, const Axes& axes, bool keepdims) {
  return detail::reduce(detail::kMax, x, axes, keepdims);
}

Tensor min(const Tensor& x, const Axes& axes, bool keepdims) {
  return detail::reduce(detail::kMin, x, axes, keepdims);
}

Tensor argmax(const Tensor& x, int axis, bool keepdims) {
  return detail::reduce(detail::kArgmax, x, axis, keepdims);
}

Tensor argmin(const Tensor& x, int axis, bool keepdims) {
  return detail::reduce(detail::kArgmin, x, axis, keepdims);
}

}  // namespace cornu
