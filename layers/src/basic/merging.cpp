#include "cornu/layers/merging.h"

#include <algorithm>

#include "core/trees.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops.h"
#include "serialization/builtin_layers.h"

namespace cornu {

CORNU_FIELDS(ConcatenateOptions, axis)
CORNU_FIELDS(DotOptions, axes, normalize)

using detail::Merging;

namespace {

std::vector<Tensor> tensor_list(const Tree& inputs, bool is_pair = false) {
  if (!inputs.is_list() || inputs.size() == 0 || (is_pair && inputs.size() != 2) ||
      !std::ranges::all_of(inputs.items(), &Tree::is_tensor)) {
    throw TypeError("expected a list of ", is_pair ? "two " : "", "tensors, found ",
                    describe(inputs));
  }
  return inputs.flatten();
}

/// An input of an elementwise merge. The mask broadcasts to the values, or is undefined.
struct MergeInput {
  Tensor values;
  Tensor mask;
};

std::vector<MergeInput> aligned_inputs(const std::vector<Tensor>& inputs) {
  int rank = 0;
  for (const Tensor& input : inputs) rank = std::max(rank, input.rank());
  std::vector<MergeInput> parts;
  for (Tensor x : inputs) {
    while (x.rank() > 0 && x.rank() < rank) x = expand_dims(x, 1);
    const Tensor mask = detail::mask_of(x);
    parts.push_back({x, mask.defined() ? expand_dims(mask, -1) : mask});
  }
  return parts;
}

MergeInput merge_pair(Merging how, const MergeInput& a, const MergeInput& b) {
  if (how == Merging::add || how == Merging::average) return {a.values + b.values, {}};
  if (how == Merging::subtract) return {a.values - b.values, {}};
  const auto where_present = [](const MergeInput& part, const Operand& otherwise) {
    return part.mask.defined() ? where(part.mask, part.values, otherwise) : part.values;
  };
  const Tensor mask = a.mask.defined() && b.mask.defined() ? logical_or(a.mask, b.mask) : Tensor();
  if (how == Merging::multiply) {
    const Tensor product = where_present(a, 1) * where_present(b, 1);
    return {where_present({product, mask}, 0), mask};
  }
  const Tensor second = where_present(b, a.values);
  const Tensor first = where_present(a, second);
  return {how == Merging::maximum ? maximum(first, second) : minimum(first, second), mask};
}

DotOptions with_two_axes(DotOptions options) {
  if (options.axes.size() == 1) options.axes = Ints::repeat(options.axes[0], 2);
  if (options.axes.size() != 2)
    throw ValueError("expected one or two `axes`, found ", options.axes);
  return options;
}

}  // namespace

template <Merging How>
Tree detail::Merge<How>::call(const Tree& inputs) {
  const std::vector<MergeInput> parts =
      aligned_inputs(tensor_list(inputs, How == Merging::subtract));
  MergeInput merged = parts[0];
  for (std::size_t i = 1; i < parts.size(); ++i) merged = merge_pair(How, merged, parts[i]);
  return How == Merging::average ? merged.values / parts.size() : merged.values;
}

template <Merging How>
Tree detail::Merge<How>::compute_mask(const Tree& /*inputs*/, const Tree& mask) {
  if (std::ranges::any_of(mask.items(), &Tree::is_none)) return {};
  Tensor in_any = mask[0];
  for (const Tree& other : mask.items().subspan(1)) in_any = logical_or(in_any, other);
  return in_any;
}

template class detail::Merge<Merging::add>;
template class detail::Merge<Merging::subtract>;
template class detail::Merge<Merging::multiply>;
template class detail::Merge<Merging::average>;
template class detail::Merge<Merging::maximum>;
template class detail::Merge<Merging::minimum>;

Concatenate::Concatenate(const Options& options, const LayerOptions& common)
    : LayerWith(options, common) {}

Tree Concatenate::call(const Tree& inputs) {
  return concatenate(tensor_list(inputs), options().axis);
}

Tree Concatenate::compute_mask(const Tree& inputs, const Tree& mask) {
  if (std::ranges::all_of(mask.items(), &Tree::is_none)) return {};
  // Each mask gets a last axis, so that the masks can be joined along the axis of the inputs.
  std::vector<Tensor> masks;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Shape& shape = inputs[i].tensor().shape();
    const Tensor own =
        mask[i].is_none() ? ones(shape.without(-1), DType::boolean) : mask[i].tensor();
    masks.push_back(own.rank() < shape.rank() ? expand_dims(own, -1) : any(own, -1, true));
  }
  return any(concatenate(masks, options().axis), -1);
}

Dot::Dot(const Options& options, const LayerOptions& common)
    : LayerWith(with_two_axes(options), common) {}

Tree Dot::call(const Tree& inputs) {
  std::vector<Tensor> factors = tensor_list(inputs, true);
  Shape result;
  for (int i = 0; i < 2; ++i) {
    Tensor& x = factors[i];
    const int axis = x.shape().axis(options().axes[i]);
    if (axis == 0) throw ValueError("`axes` must not be that of the batch");
    if (options().normalize) x = x * minimum(rsqrt(sum(square(x), axis, true)), 1e7);
    const Shape others = x.shape().without(axis).without(0);
    result = result + others;
    x = reshape(moveaxis(x, axis, -1), {x.dim(0), others.size(), x.dim(axis)});
  }
  if (factors[0].dim(-1) != factors[1].dim(-1)) {
    throw ShapeError("expected one size along the axes ", options().axes, ", found ",
                     describe(inputs));
  }
  const Tensor product = matmul(factors[0], factors[1], {.transpose_b = true});
  return reshape(product, (result.rank() == 0 ? Shape{1} : result).inserting(0, product.dim(0)));
}

void detail::add_merging_layers(BuiltinLayers& layers) {
  layers.add<Add>("Add");
  layers.add<Subtract>("Subtract");
  layers.add<Multiply>("Multiply");
  layers.add<Average>("Average");
  layers.add<Maximum>("Maximum");
  layers.add<Minimum>("Minimum");
  layers.add<Concatenate>("Concatenate");
  layers.add<Dot>("Dot");
}

}  // namespace cornu
