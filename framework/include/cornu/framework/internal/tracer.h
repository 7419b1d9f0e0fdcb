#pragma once

#include <cstdint>

#include "cornu/framework/internal/context.h"
#include "cornu/framework/internal/tensor_body.h"

namespace cornu::detail {

/// Records this thread's ops and variable accesses instead of running them, while its `Frame` is
/// the innermost.
class Tracer {
 public:
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;

  /// The tracer with this id, if it is active on this thread; else null.
  static Tracer* find(std::uint64_t id);

  /// Computes a traced tensor from the trace's example inputs. Any other tensor is returned as it
  /// is.
  static Tensor evaluate(const Tensor& tensor);

  std::uint64_t id() const { return id_; }

  /// Adds an op to the trace, and returns placeholders for its `outputs`.
  virtual Tensors record(const Op& op, Inputs inputs, const Specs& outputs, const Attrs& attrs) = 0;
  /// The value that `variable` has at this point of the trace.
  virtual Tensor read(const Variable& variable) = 0;
  /// Records an assignment.
  virtual void write(const Variable& variable, const Tensor& value) = 0;
  /// Notes that the trace holds only while `flag` has this `value`.
  virtual void add_guard(const TracedFlag& flag, bool value) = 0;

 protected:
  Tracer();
  ~Tracer() = default;

 private:
  /// Computes the traced value with this number.
  virtual Tensor evaluate_value(int value) const = 0;

  std::uint64_t id_;
};

/// Throws the error for a tensor whose trace has ended.
[[noreturn]] void refuse_escaped(const TensorBody& body);

}  // namespace cornu::detail
