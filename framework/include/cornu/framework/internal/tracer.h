#pragma once

#include <cstdint>

#include "cornu/framework/internal/context.h"
#include "cornu/framework/internal/tensor_body.h"

namespace cornu::detail {

/// Takes this thread's ops and its uses of variables instead of the kernels, while its `Frame` is
/// the innermost.
class Tracer {
 public:
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;

  /// The tracer with this id, if it is at work on this thread.
  static Tracer* find(std::uint64_t id);

  /// The values that `tensor` has in the call which is being traced.
  static Tensor evaluate(const Tensor& tensor);

  std::uint64_t id() const { return id_; }

  virtual Tensors record(const Op& op, Inputs inputs, const Specs& outputs, const Attrs& attrs) = 0;
  virtual Tensor read(const Variable& variable) = 0;
  virtual void write(const Variable& variable, const Tensor& value) = 0;
  /// Notes that the trace holds only while `flag` has this `value`.
  virtual void assume(const TracedFlag& flag, bool value) = 0;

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
