#pragma once

#include <type_traits>

#include "cornu/framework/tensor.h"
#include "cornu/framework/tree.h"
#include "cornu/framework/variable.h"

namespace cornu {

/// An argument that may be a tensor or a plain number, as in `x * 2` and `maximum(0.0, x)`.
class Operand {
 public:
  /// A tensor.
  Operand(Tensor tensor) : tensor_(std::move(tensor)) {}
  /// The current value of a variable.
  Operand(const Variable& variable) : tensor_(variable.value()) {}
  /// A tree that is one tensor, such as a layer's result.
  Operand(const Tree& tree) : tensor_(tree.tensor()) {}
  /// A number.
  Operand(Scalar number) : number_(number), is_number_(true) {}
  /// A number.
  template <typename T>
    requires std::is_arithmetic_v<T>
  Operand(T number) : Operand(Scalar(number)) {}

  /// Whether this is a plain number.
  bool is_number() const { return is_number_; }
  /// The tensor's dtype, or the one that the number has on its own.
  DType dtype() const { return is_number_ ? number_.dtype() : tensor_.dtype(); }
  /// This as a tensor of `dtype`, cast if need be. Throws if an integer does not fit.
  Tensor as(DType dtype) const;

 private:
  Tensor tensor_;
  Scalar number_ = 0;
  bool is_number_ = false;
};

/// The dtype of arithmetic between the two. A number takes a tensor's dtype unless it is of a
/// higher kind, so `float16 * 2.0` is float16 and `int64 * 0.5` is float32.
DType promote(const Operand& a, const Operand& b);

}  // namespace cornu
