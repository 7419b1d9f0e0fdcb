#include "core/strays.h"

#include "cornu/framework/internal/tensor_body.h"

namespace cornu::detail {

Tree LayerCode::call_checked(LayerState& state, bool finds_shapes, FunctionRef<Tree()> call) {
  if (innermost != nullptr && innermost->is_call_) {
    Tree outputs = call();
    if (!state.is_accounted_for) innermost->note(state);
    return outputs;
  }
  // Only the outermost layer can tell, since one layer may use what another holds.
  LayerCode code;
  code.is_call_ = true;
  Tree outputs = call();
  code.refuse_stray_layers(state, finds_shapes);
  code.refuse_stray_variables();
  return outputs;
}

void LayerCode::note(LayerState& called) {
  account_for_parts(called);
  // Whoever gives a layer a frozen model from outside keeps that, and can give it again.
  const bool is_lent = !called.is_made_in_layer && !called.trainable.peek();
  if (is_lent || called.layer.weights().empty()) {
    called.is_accounted_for = true;
    return;
  }
  suspects_.emplace(called.serial, Suspect{called.is_made_in_layer, called.layer.class_name(),
                                           VariableScope::current()});
}

void LayerCode::account_for_parts(LayerState& holder) {
  holder.for_each_layer([&](LayerState& part) {
    if (&part == &holder) return;
    part.is_accounted_for = true;
    suspects_.erase(part.serial);
  });
}

void LayerCode::refuse_stray_layers(LayerState& outermost, bool finds_shapes) {
  if (suspects_.empty()) return;
  account_for_parts(outermost);
  for (const auto& [serial, suspect] : suspects_) {
    if (serial == outermost.serial || (finds_shapes && !suspect.is_made_in_layer)) continue;
    throw UsageError(
        "it calls the ", suspect.class_name, " \"", suspect.path, "\", which no layer holds, so ",
        "its weights would be neither trained nor saved. ",
        suspect.is_made_in_layer
            ? concat(
                  "Make it with add<", suspect.class_name, R"(>("name", ...) in place of make, )",
                  R"(in the constructor or in build(), or keep the result of add("name", layer).)")
            : R"(Keep the result of add("name", layer) in the layer that calls it, or freeze it.)");
  }
}

void LayerCode::refuse_stray_variables() const {
  for (const Variable& variable : variables_.used()) {
    const VariableBody& body = VariableBody::of(variable);
    // An untrainable one from outside is a setting, such as a weight of a loss that a callback
    // turns.
    if (body.has_owner || (!body.is_made_in_layer && !body.trainable.peek())) continue;
    throw UsageError("it uses the Variable \"", body.name, "\" of ", body.spec, ", which no layer ",
                     "holds, so it would be neither trained nor saved. Make it with add_weight() ",
                     body.is_made_in_layer ? "or add_state(), in the constructor or in build()."
                                           : "in a layer, or pass it as an input of the call.");
  }
}

void refuse_variable_operands(const Origin& step, std::string_view name) {
  for (const Tensor& operand : step.inputs) {
    if (!TensorBody::of(operand).follows_variable) continue;
    throw UsageError(
        "the step \"", name, "\" combines a symbolic tensor with one of ", operand.spec(),
        " that comes from a Variable or a layer's weights. The network would keep today's value "
        "as ",
        "a constant, and never train it. Do this step in a layer's call(), with a weight from ",
        "add_weight(). If a constant is meant, pass it through stop_gradient().");
  }
}

}  // namespace cornu::detail
