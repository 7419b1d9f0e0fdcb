#pragma once

#include <unordered_map>
#include <vector>

#include "cornu/framework/internal/trace.h"
#include "cornu/framework/internal/tracer.h"

namespace cornu::detail {

/// Builds a `Trace` from the ops, reads and writes of this thread while it lives.
class GraphTracer final : public Tracer {
 public:
  GraphTracer(std::span<const TensorSpec> arguments, Inputs example_inputs);

  Inputs arguments() const { return arguments_; }

  Tensors record(const Op& op, Inputs inputs, const Specs& outputs, const Attrs& attrs) override;
  Tensor read(const Variable& variable) override;
  void write(const Variable& variable, const Tensor& value) override;
  void add_guard(const TracedFlag& flag, bool value) override;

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
  Tensor evaluate_value(ValueId value) const override;

  Frame frame_;
  Trace trace_;
  Inputs example_inputs_;
  std::vector<Tensor> arguments_;
  std::vector<ValueId> captured_values_;
  std::vector<VariableUse> variable_uses_;  // One for each of the trace's `reads`.
  std::unordered_map<const TensorBody*, ValueId> outside_values_;
  std::unordered_map<const VariableBody*, std::size_t> variable_positions_;
};

}  // namespace cornu::detail
