#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "cornu/framework/internal/context.h"
#include "cornu/framework/variable.h"

namespace cornu::detail {

class DerivedWeights;

/// What the handles of one `Variable` share. Its address is the variable's identity.
struct VariableBody {
  /// The body of `variable`. Throws if that is undefined.
  static VariableBody& of(const Variable& variable) {
    if (!variable.defined()) refuse_undefined();
    return *variable.body_;
  }

  /// Replaces the value now, even during a trace. `tensor` must have values, and match `spec`.
  void store(Tensor tensor);

  /// Takes `own` as it is: an earlier value, or nothing if a `store` is about to follow.
  void replace_value(Tensor own);

  /// The value now, even during a trace. One that was dropped is unpacked, and kept from then on.
  Tensor value();

  /// The same for a passing use, such as saving: a dropped value is unpacked for the caller alone.
  Tensor peek() const;

  /// Keeps the value from being dropped, for good, so that `pinned_value` may be used.
  void pin();
  /// Whether the value is kept for good.
  bool is_pinned() const { return is_pinned_; }

  /// The value of a pinned variable, without a lock.
  const Tensor& pinned_value() const { return value_; }

  /// Whether nobody else can see the memory of a pinned value, so that it may be overwritten.
  bool owns_value() const;

  /// Frees the value unless it is pinned, since `unpack` can make it again from a packed copy.
  /// A later call lets go of the earlier packed copy.
  void drop_value(std::function<Tensor()> unpack);

  /// Throws if it belongs to a `Container` that this thread is not in.
  void check_container() const;

  std::string name;
  TensorSpec spec;
  TracedFlag trainable{true};
  Device device;
  std::uint64_t version = 0;  ///< Grows with each change, which invalidates cached results.
  std::function<Tensor(const Tensor&)> constraint;  ///< For optimizers to apply after a step.
  bool autocast = false;        ///< Whether it reads as `TraceContext::autocast`.
  std::uint64_t container = 0;  ///< The `TraceContext::container` that it needs; 0 for any.
  bool has_owner = false;  ///< Whether a layer, metric, optimizer, stream or container lists it.
  bool is_made_in_layer = false;  ///< Whether a layer's constructor, `build` or `call` made it.

  std::mutex derived_mutex;  ///< Guards `derived`.
  /// What compiled functions compute from this variable ahead of their runs, and share.
  std::vector<std::weak_ptr<DerivedWeights>> derived;

 private:
  [[noreturn]] static void refuse_undefined();
  void unpack_for_good();

  mutable std::mutex value_mutex_;  // Threads that only predict or read may drop and unpack.
  Tensor value_;                    // Undefined while it is dropped.
  std::function<Tensor()> unpack_;
  std::atomic<bool> is_pinned_ = false;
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

/// The value of `variable` for a file. Unlike `read`, it leaves a dropped value dropped.
Tensor read_to_save(const Variable& variable);

}  // namespace cornu::detail
