// Triangles, diagonals, grids and blocks, in terms of the ops that rearrange elements.

#include <algorithm>
#include <array>

#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/math.h"
#include "ops/composites/composite.h"

namespace cornu {
namespace {

using detail::compose;
using detail::compose_all;
using detail::Inputs;

/// The number of the diagonal on which each element of the matrices in `x` lies.
Tensor diagonal_numbers(const Tensor& x) {
  if (x.rank() < 2) throw ShapeError("expected matrices, but the shape is ", x.shape(), ".");
  return arange(x.dim(-1)) - expand_dims(arange(x.dim(-2)), 1);
}

/// A diagonal's number, no further out than any matrix reaches.
std::int64_t within_reach(std::int64_t k) {
  return std::clamp<std::int64_t>(k, -INT32_MAX, INT32_MAX);
}

Tensor zero_unless(const Tensor& kept, const Tensor& x) {
  return where(kept, x, zeros({}, x.dtype()));
}

}  // namespace

Tensor full_like(const Tensor& x, Scalar value) {
  return compose(
      "full_like", x, [=](const Tensor& x) { return full(x.shape(), value, x.dtype()); }, value);
}

Tensor ravel(const Tensor& x) { return reshape(x, {-1}); }

Tensor roll(const Tensor& x, std::int64_t shift, int axis) {
  return compose(
      "roll", x,
      [=](const Tensor& x) {
        const std::int64_t size = x.dim(axis);
        if (size == 0 || shift % size == 0) return x;
        const std::vector<Tensor> parts = split_at(x, -(shift % size), axis);
        return concatenate({parts[1], parts[0]}, axis);
      },
      shift, axis);
}

Tensor tril(const Tensor& x, std::int64_t k) {
  return compose(
      "tril", x,
      [=](const Tensor& x) { return zero_unless(diagonal_numbers(x) <= within_reach(k), x); }, k);
}

Tensor triu(const Tensor& x, std::int64_t k) {
  return compose(
      "triu", x,
      [=](const Tensor& x) { return zero_unless(diagonal_numbers(x) >= within_reach(k), x); }, k);
}

Tensor diag(const Tensor& x, std::int64_t k) {
  return compose(
      "diag", x,
      [=](const Tensor& x) {
        if (x.rank() == 2) return diagonal(x, k);
        if (x.rank() != 1) {
          throw ShapeError("expected a vector or a matrix, but the shape is ", x.shape(), ".");
        }
        const std::int64_t above = std::max<std::int64_t>(within_reach(k), 0);
        const std::int64_t below = above - within_reach(k);
        return pad(zero_unless(eye(x.size(), DType::boolean), x), {{below, above}, {above, below}});
      },
      k);
}

Tensor diagonal(const Tensor& x, std::int64_t offset, int axis1, int axis2) {
  return compose(
      "diagonal", x,
      [=](const Tensor& x) {
        const Ints pair = Axes{axis1, axis2}.in(x.shape());
        Ints order = Ints::range(0, x.rank());
        order.erase(order.begin() + pair[1]);
        order.erase(order.begin() + pair[0]);
        order.append(Ints{axis1, axis2});
        const Tensor matrices = transpose(x, order);
        const std::int64_t rows = x.dim(axis1);
        const std::int64_t columns = x.dim(axis2);
        const std::int64_t left = std::clamp<std::int64_t>(offset, 0, columns);
        const std::int64_t top = -std::clamp<std::int64_t>(offset, -rows, 0);
        const std::int64_t first = top * columns + left;
        const std::int64_t count = std::min(rows - top, columns - left);
        const Tensor flat =
            reshape(matrices, matrices.shape().slice(0, -2) + Shape{rows * columns});
        return slice_axis(flat, -1, {first, first + count * (columns + 1), columns + 1});
      },
      offset, axis1, axis2);
}

std::vector<Tensor> meshgrid(const std::vector<Tensor>& vectors, std::string_view indexing) {
  if (indexing != "xy" && indexing != "ij") {
    throw ValueError(R"(meshgrid: indexing must be "xy" or "ij", but is ")", indexing, "\".");
  }
  return compose_all(
      "meshgrid", vectors,
      [swaps = indexing == "xy" && vectors.size() > 1](Inputs in) {
        const auto axis_of = [&](int i) { return swaps && i < 2 ? 1 - i : i; };
        const Shape units(Ints::repeat(1, static_cast<int>(in.size())));
        Shape grid = units;
        for (int i = 0; i < std::ssize(in); ++i) grid = grid.with(axis_of(i), in[i].size());
        std::vector<Tensor> coordinates;
        coordinates.reserve(in.size());
        for (int i = 0; i < std::ssize(in); ++i) {
          coordinates.push_back(
              broadcast_to(reshape(in[i], units.with(axis_of(i), in[i].size())), grid));
        }
        return coordinates;
      },
      indexing);
}

Tensor slice_update(const Tensor& x, const Ints& start_indices, const Tensor& updates) {
  return compose_all(
      "slice_update", std::array{x, updates},
      [=](Inputs in) {
        const Shape& whole = in[0].shape();
        const Shape& block = in[1].shape();
        bool fits = block.rank() == whole.rank() && std::ssize(start_indices) == whole.rank();
        PadWidths margins;
        for (int axis = 0; fits && axis < whole.rank(); ++axis) {
          const std::int64_t room = whole[axis] - block[axis];
          fits = start_indices[axis] >= 0 && start_indices[axis] <= room;
          if (fits) margins.emplace_back(start_indices[axis], room - start_indices[axis]);
        }
        if (!fits) {
          throw ShapeError("a block of shape ", block, " at ", start_indices,
                           " does not lie within ", whole, ".");
        }
        return where(pad(ones(block, DType::boolean), margins), pad(in[1], margins), in[0]);
      },
      start_indices);
}

}  // namespace cornu
