#pragma once

#include <unordered_map>
#include <utility>

#include "cornu/framework/variable.h"

namespace cornu::detail {

class Frame;

/// Makes eager code change all of its variables or none, as a compiled function does.
///
/// Unless it is committed, its destructor rolls back each assignment that this thread has made. It
/// copies nothing, but keeps the old values alive. Assignments in another `Frame` stay: those are
/// set-up, such as loading the weights that waited for a first call.
class Transaction {
 public:
  Transaction();
  ~Transaction();
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  /// Keeps the assignments.
  void commit() { old_values_.clear(); }

  /// Leaves later assignments out of the rollback, so a compiled function can make them in place.
  void stop_recording() { frame_ = nullptr; }

  /// Tells this thread's transactions that `variable` is about to change.
  static void record(const Variable& variable);

 private:
  const Frame* frame_;
  Transaction* outer_;
  std::unordered_map<const VariableBody*, std::pair<Variable, Tensor>> old_values_;
};

}  // namespace cornu::detail
