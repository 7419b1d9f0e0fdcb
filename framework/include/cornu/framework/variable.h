#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "cornu/framework/tensor.h"

namespace cornu {
namespace detail {
struct VariableBody;
}
class Operand;

/// Options of a `Variable`.
struct VariableOptions {
  std::string name = "variable";  ///< Its name within the current `VariableScope`.
  bool trainable = true;          ///< Whether tapes watch it and optimizers update it.
};

/// A tensor that changes: a weight, a slot, a counter. Copies of a handle share one variable.
///
/// It converts to a `Tensor` by reading, and a tensor read earlier keeps its value. A graph
/// function captures variables by reference, and keeps their reads and writes in program order.
/// Any number of threads may read a variable while none writes it.
class Variable {
 public:
  /// An undefined handle.
  Variable() = default;
  /// A new variable, whose shape and dtype stay those of `initial_value`.
  explicit Variable(const Tensor& initial_value, const VariableOptions& options = {});

  /// Whether the handle refers to a variable. Every other member throws if not.
  bool defined() const { return body_ != nullptr; }

  /// The name with its scopes, such as "model/dense/kernel".
  const std::string& name() const;
  /// The shape and dtype.
  const TensorSpec& spec() const;
  /// The sizes.
  const Shape& shape() const { return spec().shape; }
  /// The element type.
  DType dtype() const { return spec().dtype; }

  /// Where its value is: in the `DeviceScope` that it was made in, or with its initial value.
  Device device() const;

  /// Whether tapes watch it and optimizers update it.
  bool trainable() const;
  /// Freezes or thaws it. Graph functions that depend on this trace again.
  void set_trainable(bool trainable) const;

  /// Reads the current value.
  Tensor value() const;
  /// Reads the current value.
  operator Tensor() const { return value(); }

  /// Replaces the value by a tensor of the same shape and dtype, or fills it with a number.
  /// No gradient flows through an assignment.
  void assign(const Operand& value) const;
  /// Adds `delta`, which may broadcast.
  void assign_add(const Operand& delta) const;
  /// Subtracts `delta`, which may broadcast.
  void assign_sub(const Operand& delta) const;

  /// Whether both handles refer to the same variable.
  bool operator==(const Variable&) const = default;

 private:
  friend struct detail::VariableBody;

  std::shared_ptr<detail::VariableBody> body_;
};

}  // namespace cornu
