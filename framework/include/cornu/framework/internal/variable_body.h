#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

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

  /// Replaces the value now, even during a trace. `tensor` must have values, and match `spec`.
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
  std::uint64_t version = 0;  ///< Grows with each change, which invalidates cached results.
  std::function<Tensor(const Tensor&)> constraint;  ///< For optimizers to apply after a step.
  bool autocast = false;        ///< Whether it reads as `TraceContext::autocast`.
  std::uint64_t container = 0;  ///< The `TraceContext::container` that it needs; 0 for any.
  bool has_owner = false;  ///< Whether a layer, metric, optimizer, stream or container lists it.
  bool is_made_in_layer = false;  ///< Whether a layer's constructor, `build` or `call` made it.

 private:
  [[noreturn]] static void refuse_undefined();
};

/// Collects, while it lives, the variables that this thread uses and that nothing owns. A layer
/// holds one while its code runs, to notice weights that would be neither trained nor saved.
class OwnerlessVariables {
 public:
  OwnerlessVariables();
  ~OwnerlessVariables();
  OwnerlessVariables(const OwnerlessVariables&) = delete;
  OwnerlessVariables& operator=(const OwnerlessVariables&) = delete;

  /// Tells the innermost one, if there is any, that `variable` is being used.
  static void note(const Variable& variable);

  const std::vector<Variable>& used() const { return used_; }

 private:
  std::vector<Variable> used_;
  OwnerlessVariables* outer_;
};

/// Marks `variable` as having an owner, and gives it back.
Variable owned(Variable variable);

/// Reads `variable` in its own dtype, whatever `TraceContext::autocast` says.
Tensor read(const Variable& variable);

}  // namespace cornu::detail
