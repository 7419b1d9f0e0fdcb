#pragma once

#include <cstdint>
#include <optional>

#include "cornu/framework/operand.h"

namespace cornu {

/// Options of a `TensorArray`.
struct TensorArrayOptions {
  std::int64_t size = 0;                        ///< How many elements it has at first.
  bool dynamic_size = false;                    ///< Whether a write past the end makes it grow.
  Shape element_shape = Shape::unknown_rank();  ///< What is unknown comes from the first write.
  DType dtype = DType::float32;                 ///< That of the elements.

  /// How far it may grow. A graph has static sizes, so growing by a traced index needs this.
  std::optional<std::int64_t> capacity = {};
};

/// A list of tensors of one shape that a loop can carry, fill and differentiate. It is immutable:
/// a write returns the new array. Elements that were never written are zero.
///
///     auto last = repeat(5, [](const Tensor& i, const TensorArray& squares) {
///       return Tree{i + 1, squares.write(i, cast(i * i, DType::float32))};
///     }, {0, TensorArray({.size = 5})});
///     Tensor squares = TensorArray::from_tree(last[1]).stack();
///
/// A compiled loop writes in place. Eagerly each write copies the array, so prefer `scan` there.
class TensorArray {
 public:
  /// An array in which nothing is written yet.
  explicit TensorArray(const TensorArrayOptions& options = {});

  /// The array that `tree` was made from.
  static TensorArray from_tree(const Tree& tree);
  /// The array as loops and graph functions take and give it.
  operator Tree() const;

  /// The number of elements, as an int32 scalar.
  Tensor size() const;
  /// What is known about the shape of an element.
  const Shape& element_shape() const { return options_.element_shape; }

  /// The element at `index`, a number or an integer scalar.
  Tensor read(const Operand& index) const;
  /// The elements at a vector of `indices`, stacked.
  Tensor gather(const Tensor& indices) const;
  /// All elements along a new first axis. The size must not depend on traced values.
  Tensor stack() const;
  /// All elements joined along their first axis. The size must not depend on traced values.
  Tensor concat() const;

  /// This array with `value` at `index`.
  [[nodiscard]] TensorArray write(const Operand& index, const Tensor& value) const;
  /// This array with the entries of `values` at a vector of `indices`.
  [[nodiscard]] TensorArray scatter(const Tensor& indices, const Tensor& values) const;
  /// This array with the entries of `values` as its first elements.
  [[nodiscard]] TensorArray unstack(const Tensor& values) const;
  /// This array with `values`, cut into `sections` equal parts, as its first elements.
  [[nodiscard]] TensorArray split(const Tensor& values, std::int64_t sections) const;

 private:
  Tensor elements() const;
  void grow_for(const Tensor& indices);

  TensorArrayOptions options_;
  Tensor elements_;     // Stacked; undefined before the first write.
  Tensor traced_size_;  // Replaces `options_.size` once a traced index has made the array grow.
};

}  // namespace cornu
