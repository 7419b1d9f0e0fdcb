// Slicing, gather, scatter and sorting: checks the arguments, and resolves them to primitive ops.

#include "cornu/framework/ops/indexing.h"

#include <algorithm>
#include <array>

#include "cornu/framework/internal/kernel_type.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/math.h"
#include "ops/composites/composite.h"
#include "ops/primitives/array.h"
#include "ops/primitives/indexing.h"

namespace cornu {
namespace {

using detail::compose;
using detail::compose_all;
using detail::GatherAttrs;
using detail::Inputs;

/// Narrows one axis of `region` by Python's rules.
void narrow(detail::SliceAttrs& region, int axis, const Slice& slice) {
  if (slice.step == 0) throw ValueError("the step along axis ", axis, " must not be 0.");
  const std::int64_t size = region.shape[axis];
  const std::int64_t step = std::clamp(slice.step, -size - 1, size + 1);
  const std::int64_t lowest = step > 0 ? 0 : -1;
  const auto position = [&](std::optional<std::int64_t> index, bool is_low_end) {
    if (!index) return is_low_end ? lowest : lowest + size;
    return std::clamp(*index < 0 ? *index + size : *index, lowest, lowest + size);
  };
  const std::int64_t start = position(slice.start, step > 0);
  const std::int64_t distance = position(slice.stop, step < 0) - start;
  const auto count = std::max<std::int64_t>((distance + step + (step > 0 ? -1 : 1)) / step, 0);
  region.starts[axis] = count > 0 ? start : 0;
  region.steps[axis] = count > 1 ? step : 1;
  region.shape = region.shape.with(axis, count);
}

detail::SliceAttrs whole_region(const Tensor& x) {
  return {Ints::repeat(0, x.rank()), Ints::repeat(1, x.rank()), x.shape()};
}

Tensor sliced(const Tensor& x, detail::SliceAttrs region) {
  return region == whole_region(x) ? x : detail::apply(detail::kSlice, {x}, std::move(region));
}

/// Kernels take indices as int32 or int64.
DType index_dtype(const Tensor& indices) {
  return detail::widened(indices.dtype()) == DType::int64 ? DType::int64 : DType::int32;
}

Tensor as_indices(const Tensor& indices) {
  if (!is_integer(indices.dtype())) {
    throw TypeError("expected integer indices, but got ", indices.dtype(), ". Use cast() first.");
  }
  return cast(indices, index_dtype(indices));
}

Tensor gathered(std::string_view name, const Tensor& x, const Tensor& indices, int axis,
                bool wraps) {
  return compose_all(
      name, std::array{x, indices},
      [=](Inputs in) {
        return detail::apply(detail::kGather, {in[0], as_indices(in[1])},
                             GatherAttrs{in[0].shape().axis(axis), 0, wraps});
      },
      axis);
}

/// A scatter by coordinates. `in` holds x, the coordinates and the updates. Flattens the axes that
/// the coordinates index, and applies `place` along that one.
Tensor at_coordinates(Inputs in,
                      Tensor (*place)(const Tensor&, const Tensor&, const Tensor&, int)) {
  const Shape& shape = in[0].shape();
  const Tensor coordinates = as_indices(in[1]);
  if (coordinates.rank() == 0 || coordinates.dim(-1) > shape.rank()) {
    throw ShapeError("expected indices whose last axis holds coordinates in the shape ", shape,
                     ", but they have the shape ", coordinates.shape(), '.');
  }
  const auto axes = static_cast<int>(coordinates.dim(-1));
  Tensor entries = zeros(coordinates.shape().without(-1), DType::int64);
  for (int axis = 0; axis < axes; ++axis) {
    // Gathering from a range checks each coordinate against its own axis.
    entries = entries * shape[axis] +
              gather(arange(shape[axis], DType::int64), take(coordinates, axis, -1));
  }
  const Shape flat = shape.slice(axes).inserting(0, shape.slice(0, axes).size());
  return reshape(place(reshape(in[0], flat), entries, in[2], 0), shape);
}

Tensor scattered(std::string_view name, const detail::Op& op, const Tensor& x,
                 const Tensor& indices, const Tensor& updates, int axis) {
  return compose_all(name, std::array{x, indices, updates}, [&op, axis](Inputs in) {
    const DType dtype = in[0].dtype();
    if (promote(dtype, in[2].dtype()) != dtype ||
        (&op == &detail::kScatterAdd && dtype == DType::boolean)) {
      throw TypeError("cannot put ", in[2].dtype(), " updates into a ", dtype,
                      " tensor. Use cast() first.");
    }
    const GatherAttrs attrs{in[0].shape().axis(axis)};
    const Shape shape = gathered_shape(in[0].shape(), in[1].shape(), attrs);
    return detail::apply(op, {in[0], as_indices(in[1]), broadcast_to(cast(in[2], dtype), shape)},
                         attrs);
  });
}

/// `take_along_axis` over the last axis, where the other sizes are the same.
Tensor along_rows(const Tensor& x, const Tensor& indices) {
  return detail::apply(detail::kGather, {x, indices},
                       GatherAttrs{x.rank() - 1, x.rank() - 1, true});
}

Tensor order_of_rows(const Tensor& x) {
  return detail::apply(detail::kArgsort, {x}, detail::SortAttrs{x.dim(-1), false});
}

}  // namespace

Tensor slice(const Tensor& x, const std::vector<Slice>& slices) {
  return compose(
      "slice", x,
      [=](const Tensor& x) {
        if (std::ssize(slices) > x.rank()) {
          throw ShapeError("got ", slices.size(), " slices for the shape ", x.shape(), ".");
        }
        detail::SliceAttrs region = whole_region(x);
        for (int axis = 0; axis < std::ssize(slices); ++axis) narrow(region, axis, slices[axis]);
        return sliced(x, std::move(region));
      },
      slices);
}

Tensor slice_axis(const Tensor& x, int axis, const Slice& slice) {
  return compose(
      "slice_axis", x,
      [=](const Tensor& x) {
        detail::SliceAttrs region = whole_region(x);
        narrow(region, x.shape().axis(axis), slice);
        return sliced(x, std::move(region));
      },
      axis, slice);
}

Tensor take(const Tensor& x, std::int64_t index, int axis) {
  return compose(
      "take", x,
      [=](const Tensor& x) {
        const std::int64_t size = x.dim(axis);
        if (index < -size || index >= size) {
          throw ValueError("index ", index, " is outside axis ", axis, " of shape ", x.shape(),
                           ".");
        }
        const std::int64_t first = index < 0 ? index + size : index;
        return reshape(slice_axis(x, axis, {first, first + 1}), x.shape().without(axis));
      },
      index, axis);
}

Tensor take(const Tensor& x, const Tensor& indices, int axis) {
  return gathered("take", x, indices, axis, true);
}

Tensor Tensor::operator[](std::int64_t index) const { return take(*this, index, 0); }

Tensor gather(const Tensor& x, const Tensor& indices, int axis) {
  return gathered("gather", x, indices, axis, false);
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis) {
  return compose_all(
      "take_along_axis", std::array{x, indices},
      [=](Inputs in) {
        if (in[0].rank() != in[1].rank()) {
          throw ShapeError("expected indices with as many axes as the shape ", in[0].shape(),
                           ", but got ", in[1].shape(), ".");
        }
        const Shape others =
            broadcast_shapes(in[0].shape().with(axis, 1), in[1].shape().with(axis, 1));
        const auto as_rows = [&](const Tensor& y) {
          return moveaxis(broadcast_to(y, others.with(axis, y.dim(axis))), axis, -1);
        };
        return moveaxis(along_rows(as_rows(in[0]), as_rows(as_indices(in[1]))), -1, axis);
      },
      axis);
}

Tensor index_add(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis) {
  return scattered("index_add", detail::kScatterAdd, x, indices, updates, axis);
}

Tensor index_update(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis) {
  return scattered("index_update", detail::kScatterUpdate, x, indices, updates, axis);
}

Tensor scatter(const Tensor& indices, const Tensor& values, const Shape& shape) {
  return compose_all(
      "scatter", std::array{zeros(shape, values.dtype()), indices, values},
      [](Inputs in) { return at_coordinates(in, index_add); }, shape.dims());
}

Tensor scatter_update(const Tensor& x, const Tensor& indices, const Tensor& updates) {
  return compose_all("scatter_update", std::array{x, indices, updates},
                     [](Inputs in) { return at_coordinates(in, index_update); });
}

Tensor one_hot(const Tensor& indices, std::int64_t num_classes, DType dtype) {
  if (num_classes < 0) {
    throw ValueError("one_hot: num_classes must be at least 0, but is ", num_classes, ".");
  }
  const DType kind = index_dtype(indices);
  return cast(equal(expand_dims(cast(indices, kind), -1), arange(num_classes, kind)), dtype);
}

Tensor sort(const Tensor& x, int axis) {
  return compose(
      "sort", x,
      [=](const Tensor& x) {
        const Tensor rows = moveaxis(x, axis, -1);
        return moveaxis(along_rows(rows, order_of_rows(rows)), -1, axis);
      },
      axis);
}

Tensor argsort(const Tensor& x, int axis) {
  return compose(
      "argsort", x,
      [=](const Tensor& x) { return moveaxis(order_of_rows(moveaxis(x, axis, -1)), -1, axis); },
      axis);
}

TopK top_k(const Tensor& x, std::int64_t k) {
  const std::vector<Tensor> found = compose(
      "top_k", x,
      [=](const Tensor& x) {
        if (k < 0 || k > x.dim(-1)) {
          throw ValueError("k must be from 0 to the last size of shape ", x.shape(), ", but is ", k,
                           ".");
        }
        const Tensor indices = detail::apply(detail::kArgsort, {x}, detail::SortAttrs{k, true});
        return std::vector{along_rows(x, indices), indices};
      },
      k);
  return {found[0], found[1]};
}

Tensor to_dense(const IndexedSlices& slices) {
  constexpr std::int64_t kLarge = 100'000'000;
  const Shape& shape = slices.dense_shape;
  if (!shape.is_known()) {
    throw ShapeError("to_dense: expected a known dense_shape, but it is ", shape, ".");
  }
  if (shape.size() >= kLarge) {
    warn(detail::concat("to_dense: making ", shape.size(), " elements of shape ", shape,
                        " out of sparse rows, which takes much memory."));
  }
  return index_add(zeros(shape, slices.values.dtype()), slices.indices, slices.values);
}

}  // namespace cornu
