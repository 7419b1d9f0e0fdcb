#pragma once

#include <string>

#include "cornu/framework/dtype.h"

namespace cornu {

/// The dtypes of a layer's arithmetic and of its weights.
///
/// "mixed_bfloat16" and "mixed_float16" compute in 16 bits and keep float32 weights, which read as
/// 16 bits inside the layer's `call`. Any dtype is the policy that uses it for both.
class DTypePolicy {
 public:
  /// One dtype for both.
  DTypePolicy(DType dtype = DType::float32) : compute_(dtype), variable_(dtype) {}
  /// The policy that Keras calls `name`. Throws `UnsupportedError` if cornu has none.
  DTypePolicy(const std::string& name);
  /// The same.
  DTypePolicy(const char* name) : DTypePolicy(std::string(name)) {}

  /// The dtype of inputs, arithmetic and outputs.
  DType compute_dtype() const { return compute_; }
  /// The dtype in which weights are kept.
  DType variable_dtype() const { return variable_; }
  /// Whether both dtypes are the same in the two.
  bool operator==(const DTypePolicy&) const = default;

 private:
  DType compute_;
  DType variable_;
};

/// Keras's name for `policy`.
std::string to_string(const DTypePolicy& policy);

/// Sets the policy of the layers that this thread makes from now on, unless they are given one.
void set_dtype_policy(const DTypePolicy& policy);

/// What `set_dtype_policy` last set on this thread; float32 at first.
DTypePolicy dtype_policy();

}  // namespace cornu
