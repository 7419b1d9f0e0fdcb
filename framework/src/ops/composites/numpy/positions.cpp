// Blocks at computed positions, and the positions of elements.

#include "cornu/framework/ops.h"
#include "cornu/framework/ops/indexing.h"
#include "ops/composites/composite.h"

namespace cornu {
namespace {

/// Where a block lies in a larger array. Starts that have values are checked now, and the others
/// by the gather or scatter that uses them.
class Block {
 public:
  Block(const Shape& whole, detail::Inputs starts, const Shape& shape)
      : whole_(whole), shape_(shape), starts_(starts) {
    if (std::ssize(starts) != whole.rank() || shape.rank() != whole.rank() || !shape.is_known()) {
      throw ShapeError("expected a start and a size for each axis of shape ", whole, ", but got ",
                       starts.size(), " starts and the shape ", shape, ".");
    }
    for (const Tensor& start : starts) {
      if (start.size() != 1 || !is_integer(start.dtype())) {
        throw TypeError("each start must be one integer, but one is ", start.spec(), ".");
      }
      known_.push_back(start.has_values() ? start.item<std::int64_t>() : 0);
    }
    for (int axis = 0; axis < whole.rank(); ++axis) {
      if (known_[axis] < 0 || known_[axis] > whole[axis] - shape[axis]) {
        throw ShapeError("a block of shape ", shape, " at ", known_, " does not lie within ", whole,
                         ".");
      }
    }
  }

  /// `x` narrowed to the block along `axis`.
  Tensor narrowed(const Tensor& x, int axis) const {
    if (!starts_[axis].has_values()) return gather(x, indices(axis), axis);
    return slice_axis(x, axis, {known_[axis], known_[axis] + shape_[axis]});
  }

  /// `x`, which is narrowed along the axes before `axis`, with `updates` in the block.
  Tensor updated(const Tensor& x, const Tensor& updates, int axis = 0) const {
    axis = next_cut(axis);
    if (axis == whole_.rank()) return updates;
    const bool is_last = next_cut(axis + 1) == whole_.rank();
    return index_update(x, indices(axis),
                        is_last ? updates : updated(narrowed(x, axis), updates, axis + 1), axis);
  }

 private:
  /// The first axis from `axis` on that the block is not known to span.
  int next_cut(int axis) const {
    while (axis < whole_.rank() && starts_[axis].has_values() && shape_[axis] == whole_[axis]) {
      ++axis;
    }
    return axis;
  }

  Tensor indices(int axis) const {
    return reshape(starts_[axis], {}) + arange(shape_[axis], DType::int64);
  }

  Shape whole_;
  Shape shape_;
  detail::Inputs starts_;
  Ints known_;
};

}  // namespace

Tensor dynamic_slice(const Tensor& x, const std::vector<Tensor>& starts, const Shape& shape) {
  std::vector<Tensor> inputs = {x};
  inputs.insert(inputs.end(), starts.begin(), starts.end());
  return detail::compose_all("dynamic_slice", inputs, [=](detail::Inputs in) {
    const Block block(in[0].shape(), in.subspan(1), shape);
    Tensor part = in[0];
    for (int axis = 0; axis < shape.rank(); ++axis) part = block.narrowed(part, axis);
    return part;
  });
}

Tensor dynamic_slice_update(const Tensor& x, const std::vector<Tensor>& starts,
                            const Tensor& updates) {
  std::vector<Tensor> inputs = {x, updates};
  inputs.insert(inputs.end(), starts.begin(), starts.end());
  return detail::compose_all("dynamic_slice_update", inputs, [](detail::Inputs in) {
    const DType dtype = promote(in[0].dtype(), in[1].dtype());
    return Block(in[0].shape(), in.subspan(2), in[1].shape())
        .updated(cast(in[0], dtype), cast(in[1], dtype));
  });
}

std::vector<Tensor> nonzero(const Tensor& x) {
  if (!x.has_values()) {
    throw UsageError("nonzero: the shape of the result depends on values, which a graph does not ",
                     "have yet. Use where() to keep the shape fixed.");
  }
  if (x.rank() == 0 || x.size() > INT32_MAX) {
    throw ShapeError("nonzero: expected one or more axes and at most ", INT32_MAX,
                     " elements, but the shape is ", x.shape(), ".");
  }
  std::vector<std::int32_t> positions;
  for (std::int32_t position = 0; const bool is_set : x.to_vector<bool>()) {
    if (is_set) positions.push_back(position);
    ++position;
  }
  const Shape count = {std::ssize(positions)};
  std::vector<Tensor> coordinates(x.rank());
  // On the host, so that the results have values in a graph too.
  for (int axis = x.rank(); axis-- > 0;) {
    const auto size = static_cast<std::int32_t>(x.dim(axis));
    std::vector<std::int32_t> along = positions;
    for (std::int32_t& position : along) position %= size;
    for (std::int32_t& position : positions) position /= size;
    coordinates[axis] = Tensor::copy_of(along, count);
  }
  return coordinates;
}

std::vector<Tensor> unravel_index(const Tensor& indices, const Shape& shape) {
  if (!is_integer(indices.dtype())) {
    throw TypeError("unravel_index: expected integers, but got ", indices.dtype(), ".");
  }
  if (!shape.is_known() || shape.size() == 0) {
    throw ShapeError("unravel_index: expected positive sizes, but the shape is ", shape, ".");
  }
  const Tensor wide = cast(indices, DType::int64);
  Tensor rest = clip(where(wide < 0, wide + shape.size(), wide), 0, shape.size() - 1);
  std::vector<Tensor> coordinates(shape.rank());
  for (int axis = shape.rank(); axis-- > 0;) {
    coordinates[axis] = cast(mod(rest, shape[axis]), indices.dtype());
    rest = floor_divide(rest, shape[axis]);
  }
  return coordinates;
}

}  // namespace cornu
