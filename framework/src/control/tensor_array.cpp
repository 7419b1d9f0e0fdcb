#include "cornu/framework/tensor_array.h"

#include <algorithm>

#include "control/carried.h"
#include "cornu/framework/assertions.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops.h"

namespace cornu {
namespace {

/// A scalar index as a vector of one. A known index stays a constant, so that an array can grow by
/// it in a graph too.
Tensor as_indices(const Operand& index) {
  if (!is_integer(index.dtype())) {
    throw TypeError("TensorArray: an index must be an integer, but is ", index.dtype(), ".");
  }
  const Tensor tensor = index.as(index.is_number() ? DType::int64 : index.dtype());
  assert_rank(tensor, 0, "an index of a TensorArray");
  return tensor.has_values() ? cornu::tensor({tensor.item<std::int64_t>()}, DType::int64)
                             : reshape(tensor, {1});
}

Tensor with_rows(const Tensor& elements, std::int64_t rows) {
  PadWidths widths(elements.rank());
  widths[0].second = rows - elements.dim(0);
  return widths[0].second > 0 ? pad(elements, widths) : elements;
}

}  // namespace

TensorArray::TensorArray(const TensorArrayOptions& options) : options_(options) {
  if (options.size < 0 || options.size > options.capacity.value_or(options.size)) {
    throw ValueError("TensorArray: the size must be from 0 to the capacity, but is ", options.size,
                     ".");
  }
}

TensorArray::operator Tree() const {
  const Shape& shape = options_.element_shape;
  const Tree size = traced_size_.defined() ? Tree(traced_size_) : Tree(options_.size);
  return Tree::dict({
      {detail::kTensorArrayKey, to_string(options_.dtype)},
      {"dynamic_size", options_.dynamic_size},
      {"capacity", options_.capacity ? Tree(*options_.capacity) : Tree()},
      {"element_shape",
       shape.has_rank() ? Tree(std::vector<Tree>(shape.begin(), shape.end())) : Tree()},
      {"size", size},
      {"elements", shape.is_known() ? elements() : Tensor()},
  });
}

TensorArray TensorArray::from_tree(const Tree& tree) {
  if (!tree.contains(detail::kTensorArrayKey)) {
    throw TypeError("expected a TensorArray, but got ", describe(tree), ".");
  }
  TensorArray array({.dynamic_size = tree["dynamic_size"].scalar().whole() != 0,
                     .dtype = dtype_named(tree[detail::kTensorArrayKey].string())});
  if (const Tree& capacity = tree["capacity"]; !capacity.is_none())
    array.options_.capacity = capacity.scalar().whole();
  if (const Tree& shape = tree["element_shape"]; !shape.is_none()) {
    Ints sizes;
    for (const Tree& size : shape.items()) sizes.push_back(size.scalar().whole());
    array.options_.element_shape = Shape(sizes);
  }
  if (const Tree& size = tree["size"]; !size.is_tensor()) {
    array.options_.size = size.scalar().whole();
  } else if (size.tensor().has_values()) {
    array.options_.size = size.tensor().item<std::int64_t>();
  } else {
    array.traced_size_ = size;
  }
  array.elements_ = tree["elements"];
  return array;
}

Tensor TensorArray::size() const {
  return traced_size_.defined() ? traced_size_ : detail::scalar_tensor(options_.size, DType::int32);
}

Tensor TensorArray::elements() const {
  if (!element_shape().is_known()) {
    throw ShapeError("TensorArray: nothing is written yet, so the shape of an element is unknown. ",
                     "Write first, or give an element_shape.");
  }
  if (!elements_.defined())
    return zeros(element_shape().inserting(0, options_.size), options_.dtype);
  return traced_size_.defined()
             ? elements_
             : slice_axis(with_rows(elements_, options_.size), 0, {0, options_.size});
}

Tensor TensorArray::read(const Operand& index) const {
  return squeeze(gather(as_indices(index)), 0);
}

Tensor TensorArray::gather(const Tensor& indices) const {
  assert_rank(indices, 1, "the indices of a TensorArray");
  if (traced_size_.defined())
    assert_all(indices < traced_size_, "TensorArray: an index is past the end.");
  return cornu::gather(elements(), indices);
}

Tensor TensorArray::stack() const {
  if (traced_size_.defined()) {
    throw UsageError(
        "TensorArray: this one has grown by traced indices, so the graph does not know ",
        "its size. Give it a fixed size, gather a fixed number of elements, or return ",
        "the array from the graph function and stack it there.");
  }
  return elements();
}

Tensor TensorArray::concat() const {
  const Tensor stacked = stack();
  return reshape(stacked, element_shape().with(0, stacked.dim(0) * element_shape()[0]));
}

void TensorArray::grow_for(const Tensor& indices) {
  if (!options_.dynamic_size || indices.size() == 0) return;
  if (indices.has_values() && !traced_size_.defined()) {
    options_.size =
        std::max(options_.size, std::ranges::max(indices.to_vector<std::int64_t>()) + 1);
    if (options_.size > options_.capacity.value_or(options_.size)) {
      throw ValueError("TensorArray: cannot grow to ", options_.size,
                       " elements, since its capacity is ", *options_.capacity, ".");
    }
    return;
  }
  if (!options_.capacity) {
    throw UsageError("TensorArray: a graph has static sizes, so growing by a traced index needs a ",
                     "capacity. Give it one, or a fixed size.");
  }
  elements_ = with_rows(elements(), *options_.capacity);
  traced_size_ = maximum(size(), cast(max(indices), DType::int32) + 1);
}

TensorArray TensorArray::write(const Operand& index, const Tensor& value) const {
  return scatter(as_indices(index), expand_dims(value, 0));
}

TensorArray TensorArray::scatter(const Tensor& indices, const Tensor& values) const {
  assert_rank(indices, 1, "the indices of a TensorArray");
  assert_type(values, options_.dtype, "an element of this TensorArray");
  const Shape shape = values.shape().without(0);
  if (!shape.is_compatible_with(element_shape())) {
    throw ShapeError("TensorArray: its elements have the shape ", element_shape(),
                     ", but the new one has ", shape, ".");
  }
  TensorArray result = *this;
  result.options_.element_shape = shape;
  result.grow_for(indices);
  result.elements_ = index_update(result.elements(), indices, values);
  return result;
}

TensorArray TensorArray::unstack(const Tensor& values) const {
  std::vector<std::int64_t> positions(values.dim(0));
  for (std::int64_t i = 0; std::int64_t& position : positions) position = i++;
  return scatter(Tensor::copy_of(positions, {values.dim(0)}), values);
}

TensorArray TensorArray::split(const Tensor& values, std::int64_t sections) const {
  if (sections < 1 || values.dim(0) % sections != 0) {
    throw ShapeError("TensorArray: cannot cut the shape ", values.shape(), " into ", sections,
                     " equal parts.");
  }
  return unstack(
      reshape(values, values.shape().with(0, values.dim(0) / sections).inserting(0, sections)));
}

}  // namespace cornu
