#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/internal/trace.h"

namespace cornu::detail {

/// Builds a `Trace` from the ops, reads and writes of this thread while it lives.
class Tracer {
 public:
  Tracer(std::span<const TensorSpec> arguments, Inputs first_values);

  /// The trace with this id, if it is under way on this thread.
  static Tracer* find(std::uint64_t id);

  /// The values that `tensor` has in the call which is being traced.
  static Tensor evaluate(const Tensor& tensor);

  std::uint64_t id() const { return id_; }
  Inputs arguments() const { return arguments_; }

  Tensors record(const Op& op, Inputs inputs, const Specs& outputs, const Attrs& attrs);
  Tensor read(const Variable& variable);
  void write(const Variable& variable, const Tensor& value);
  void assume(const TracedFlag& flag, bool value);

  Trace finish(Inputs results);

 private:
  struct VariableUse {
    ValueId input;
    Tensor current;
  };

  Tensor new_tensor(const TensorSpec& spec);
  ValueId value_of(const Tensor& tensor);
  VariableUse& use_of(const Variable& variable);
  std::vector<ValueId> input_values() const;
  Tensor evaluate_value(ValueId value) const;

  std::uint64_t id_;
  Frame frame_;
  Trace trace_;
  Inputs first_values_;
  std::vector<Tensor> arguments_;
  std::vector<ValueId> captured_values_;
  std::vector<VariableUse> variable_uses_;  // One for each of the trace's `reads`.
  std::unordered_map<const TensorBody*, ValueId> outside_values_;
  std::unordered_map<const VariableBody*, std::size_t> variable_positions_;
};

/// Throws the error for a tensor whose trace has ended.
[[noreturn]] void refuse_escaped(const TensorBody& body);

}  // namespace cornu::detail
