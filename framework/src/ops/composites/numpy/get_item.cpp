// NumPy's indexing, in terms of slices and one gather.

#include <algorithm>

#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/math.h"
#include "ops/composites/composite.h"

namespace cornu {
namespace {

/// How many axes of the indexed tensor `index` stands for. An ellipsis counts as none.
int axes_taken(const Subscript& index) {
  if (const auto* array = std::get_if<Tensor>(&index)) {
    return array->dtype() == DType::boolean ? array->rank() : 1;
  }
  return std::holds_alternative<NewAxis>(index) || std::holds_alternative<Ellipsis>(index) ? 0 : 1;
}

/// Takes from `x` by coordinates on consecutive axes from `first`. The coordinates broadcast.
Tensor take_coordinates(const Tensor& x, std::vector<Tensor> coordinates, int first) {
  if (coordinates.size() == 1) return take(x, coordinates[0], first);
  coordinates.insert(coordinates.begin(), x);
  const auto body = [first](detail::Inputs in) {
    const Shape& shape = in[0].shape();
    Tensor entries = zeros({}, DType::int64);
    int axis = first;
    for (const Tensor& indices : in.subspan(1)) {
      // Taking from a range checks each coordinate against its own axis.
      const std::int64_t size = shape[axis++];
      entries = entries * size + take(arange(size, DType::int64), indices, 0);
    }
    const Shape merged = {shape.slice(first, axis).size()};
    return take(reshape(in[0], shape.slice(0, first) + merged + shape.slice(axis)), entries, first);
  };
  return detail::compose_all("get_item", coordinates, body, first);
}

/// Applies the indices of a key from left to right, but leaves its arrays until all are known.
class Indexer {
 public:
  Indexer(Tensor x, int ellipsis_axes) : x_(std::move(x)), ellipsis_axes_(ellipsis_axes) {}

  void operator()(NewAxis) { x_ = expand_dims(x_, axis_++); }
  void operator()(Ellipsis) { axis_ += ellipsis_axes_; }
  void operator()(const Slice& range) {
    if (range != Slice()) x_ = slice_axis(x_, axis_, range);
    ++axis_;
  }
  void operator()(std::int64_t index) { x_ = take(x_, index, axis_); }
  void operator()(const Tensor& array) {
    if (array.dtype() != DType::boolean) return defer(array);
    // One bool is a mask over a new axis.
    if (array.rank() == 0) x_ = expand_dims(x_, axis_);
    const Tensor mask = array.rank() == 0 ? tensor({array.item<bool>()}) : array;
    const Shape covered = x_.shape().slice(axis_, axis_ + mask.rank());
    if (!covered.is_compatible_with(mask.shape())) {
      throw ShapeError("get_item: a mask of shape ", mask.shape(), " does not fit axes of sizes ",
                       covered, ".");
    }
    for (const Tensor& coordinates : nonzero(mask)) defer(coordinates);
  }

  /// The axes of the arrays take the place of those that they index, or else come first.
  Tensor result(bool in_place) const {
    if (arrays_.empty()) return x_;
    const std::int64_t first = in_place ? array_axes_[0] : 0;
    const Ints together = Ints::range(first, first + std::ssize(arrays_));
    return take_coordinates(together == array_axes_ ? x_ : moveaxis(x_, array_axes_, together),
                            arrays_, static_cast<int>(first));
  }

 private:
  void defer(const Tensor& array) {
    arrays_.push_back(array);
    array_axes_.push_back(axis_++);
  }

  Tensor x_;
  int ellipsis_axes_;
  int axis_ = 0;
  std::vector<Tensor> arrays_;
  Ints array_axes_;
};

}  // namespace

Tensor get_item(const Tensor& x, const std::vector<Subscript>& key) {
  int taken = 0;
  int ellipses = 0;
  int runs = 0;  // Of neighbouring arrays. Beside an array, an integer counts as one.
  for (bool in_run = false; const Subscript& index : key) {
    taken += axes_taken(index);
    ellipses += std::holds_alternative<Ellipsis>(index) ? 1 : 0;
    const bool picks =
        std::holds_alternative<Tensor>(index) || std::holds_alternative<std::int64_t>(index);
    if (!std::exchange(in_run, picks) && picks) ++runs;
  }
  if (ellipses > 1) throw ValueError("get_item: expected one ellipsis, but got ", ellipses, ".");
  if (taken > x.rank()) {
    throw ShapeError("get_item: ", taken, " indices are too many for the shape ", x.shape(), ".");
  }
  Indexer indexer(x, x.rank() - taken);
  for (const Subscript& index : key) std::visit(indexer, index);
  return indexer.result(runs == 1);
}

}  // namespace cornu
