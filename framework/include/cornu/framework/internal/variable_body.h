#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "cornu/framework/internal/context.h"
#include "cornu/framework/variable.h"

namespace cornu::detail {

/// What the handles of one `Variable` share. Its address is the variable's identity.
struct VariableBody {
  /// The body of `variable`. Throws if that is undefined.
  static VariableBody& of(const Variable& variable) {
    if (!variable.defined()) refuse_undefined();
    return *variable.body_;
  }

  /// Replaces the value at once, past any trace, by a tensor of `spec` that has values.
  void store(Tensor tensor);

  /// Whether nobody else can see the memory of `value`, so that it may be overwritten.
  bool owns_value() const;

  /// Throws if it belongs to a `Container` that this thread is not in.
  void check_container() const;

  std::string name;
  TensorSpec spec;
  TracedFlag trainable{true};
  Device device;
  Tensor value;
  std::uint64_t version = 0;  ///< Grows with each change, so what was derived knows it is stale.
  std::function<Tensor(const Tensor&)> constraint;  ///< For optimizers to apply after a step.
  bool autocast = false;                            ///< Whether it reads as `Ambient::autocast`.
  std::uint64_t container = 0;  ///< The `Ambient::container` that it needs; 0 for any.

 private:
  [[noreturn]] static void refuse_undefined();
};

/// Reads `variable` in its own dtype, whatever `Ambient::autocast` says.
Tensor read(const Variable& variable);

}  // namespace cornu::detail
