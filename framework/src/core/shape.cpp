#include "cornu/framework/shape.h"

#include <algorithm>

#include "cornu/framework/error.h"

namespace cornu {
namespace {

std::string tuple_text(const Ints& values, bool unknown_as_none) {
  std::string text = "(";
  for (const std::int64_t value : values) {
    if (text.size() > 1) text += ", ";
    text += unknown_as_none && value == Shape::unknown ? "None" : std::to_string(value);
  }
  return text + (values.size() == 1 ? ",)" : ")");
}

}  // namespace

Ints::Ints(std::initializer_list<std::int64_t> values) { append({values.begin(), values.size()}); }

Ints::Ints(std::span<const std::int64_t> values) { append(values); }

Ints Ints::repeat(std::int64_t value, int count) {
  Ints values;
  values.resize(std::max(count, 0), value);
  return values;
}

Ints Ints::range(std::int64_t first, std::int64_t last) {
  Ints values;
  for (std::int64_t value = first; value < last; ++value) values.push_back(value);
  return values;
}

std::string to_string(const Ints& values) { return tuple_text(values, false); }

Shape::Shape(std::initializer_list<std::int64_t> dims)
    : Shape(std::span(dims.begin(), dims.size())) {}

Shape::Shape(std::span<const std::int64_t> dims) : dims_(dims) {
  if (std::ranges::any_of(dims, [](std::int64_t size) { return size < unknown; })) {
    throw ShapeError("a size cannot be negative, but the shape is ", dims_, ".");
  }
}

Shape Shape::unknown_rank() {
  Shape shape;
  shape.has_rank_ = false;
  return shape;
}

int Shape::rank() const {
  if (!has_rank_) throw ShapeError("expected a shape of known rank, but its rank is unknown.");
  return static_cast<int>(dims_.size());
}

bool Shape::is_known() const { return has_rank_ && std::ranges::count(dims_, unknown) == 0; }

std::int64_t Shape::size() const {
  // Zeros are left out of the product, so that no partial product of a valid shape overflows.
  std::int64_t product = 1;
  bool empty = false;
  bool valid = has_rank_;
  for (const std::int64_t size : dims_) {
    empty |= size == 0;
    valid &= size == 0 || (size > 0 && !__builtin_mul_overflow(product, size, &product));
  }
  if (valid) return empty ? 0 : product;
  if (is_known()) throw ShapeError("the shape ", *this, " has too many elements to count.");
  throw ShapeError("expected known sizes, but the shape is ", *this, ".");
}

int Shape::axis(std::int64_t axis) const {
  const int count = rank();
  if (axis < -count || axis >= count) {
    throw ShapeError("there is no axis ", axis, " in the shape ", *this, ".");
  }
  return static_cast<int>(axis < 0 ? axis + count : axis);
}

Shape Shape::with(std::int64_t axis, std::int64_t size) const {
  Ints dims = dims_;
  dims[this->axis(axis)] = size;
  return Shape(dims);
}

Shape Shape::inserting(std::int64_t axis, std::int64_t size) const {
  const int count = rank() + 1;
  if (axis < -count || axis >= count) {
    throw ShapeError("cannot insert axis ", axis, " into the shape ", *this, ".");
  }
  Ints dims = dims_;
  dims.insert(dims.begin() + (axis < 0 ? axis + count : axis), size);
  return Shape(dims);
}

Shape Shape::without(std::int64_t axis) const {
  Shape shape = *this;
  shape.dims_.erase(shape.dims_.begin() + this->axis(axis));
  return shape;
}

Shape Shape::slice(int first, int last) const {
  const auto position = [count = rank()](int index) {
    return std::clamp(index < 0 ? index + count : index, 0, count);
  };
  return Shape(
      std::span(begin() + position(first), begin() + std::max(position(first), position(last))));
}

Shape Shape::operator+(const Shape& tail) const {
  if (!has_rank_ || !tail.has_rank_) return unknown_rank();
  Shape shape = *this;
  shape.dims_.append(tail.dims_);
  return shape;
}

bool Shape::is_compatible_with(const Shape& other) const {
  if (!has_rank_ || !other.has_rank_) return true;
  return std::ranges::equal(dims_, other.dims_, [](std::int64_t a, std::int64_t b) {
    return a == b || a == unknown || b == unknown;
  });
}

std::string to_string(const Shape& shape) {
  return shape.has_rank() ? tuple_text(shape.dims(), true) : "(unknown rank)";
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  if (!a.has_rank() || !b.has_rank()) return Shape::unknown_rank();
  const bool a_is_longer = a.rank() >= b.rank();
  const Shape& shorter = a_is_longer ? b : a;
  Ints dims = (a_is_longer ? a : b).dims();
  std::int64_t* size = dims.end() - shorter.rank();
  for (const std::int64_t other : shorter) {
    if (*size == 1 || (*size == Shape::unknown && other != 1)) {
      *size = other;
    } else if (other != *size && other != 1 && other != Shape::unknown) {
      throw ShapeError("the shapes ", a, " and ", b, " do not broadcast: from the last axis on, ",
                       "sizes must be equal or 1, but ", *size, " meets ", other, ".");
    }
    ++size;
  }
  return Shape(dims);
}

Ints Axes::in(const Shape& shape) const {
  if (all_) return Ints::range(0, shape.rank());
  Ints positions;
  for (const std::int64_t axis : listed_) positions.push_back(shape.axis(axis));
  std::ranges::sort(positions);
  if (std::ranges::adjacent_find(positions) != positions.end()) {
    throw ShapeError("the axes ", listed_, " name one axis of the shape ", shape, " twice.");
  }
  return positions;
}

std::string to_string(const TensorSpec& spec) {
  return detail::concat(spec.dtype, ' ', spec.shape);
}

}  // namespace cornu
