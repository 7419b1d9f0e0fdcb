#pragma once

#include <string>
#include <vector>

#include "cornu/framework/error.h"
#include "cornu/framework/support/function_ref.h"

namespace cornu::detail {

/// Collects the errors from reading or writing the layers of a model, so that one error lists all.
class Problems {
 public:
  /// Runs `action`, and notes the error that it may throw.
  void attempt(FunctionRef<void()> action);
  /// Throws a `ProblemList` if any error was noted.
  void report() const;

 private:
  std::vector<std::string> messages_;
};

/// The error that lists them. It states a cause that several layers share once, with their number
/// and the first few names. Callers add no context, since each message names its layer.
class ProblemList : public UnsupportedError {
 public:
  explicit ProblemList(std::vector<std::string> messages);

  /// One for each error, not grouped by cause.
  const std::vector<std::string>& messages() const { return messages_; }

 private:
  std::vector<std::string> messages_;
};

}  // namespace cornu::detail
