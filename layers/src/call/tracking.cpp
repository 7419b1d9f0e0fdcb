#include "call/tracking.h"

#include "cornu/framework/internal/tensor_body.h"

namespace cornu::detail {

Tree TrackingScope::checked_call(LayerState& state, const Tree& inputs, bool is_inferring_shapes) {
  if (auto* outer = innermost<TrackingScope>(); outer != nullptr && outer->is_call_) {
    Tree outputs = state.invoke_call(inputs);
    if (!state.is_tracked) outer->note_call(state);
    return outputs;
  }
  // Only the outermost call checks, since one sublayer may use what another holds.
  TrackingScope scope;
  scope.is_call_ = true;
  Tree outputs = state.invoke_call(inputs);
  scope.refuse_untracked_layers(state, is_inferring_shapes);
  scope.refuse_untracked_variables();
  return outputs;
}

void TrackingScope::note_call(LayerState& called) {
  mark_sublayers_tracked(called);
  // A frozen model from outside needs no training, and whoever made it can supply it again.
  const bool is_frozen_and_external = !called.is_made_in_layer && !called.trainable.peek();
  if (is_frozen_and_external || called.layer.weights().empty()) {
    called.is_tracked = true;
    return;
  }
  untracked_.emplace(
      called.serial,
      UntrackedLayer{called.is_made_in_layer, called.layer.class_name(), VariableScope::current()});
}

void TrackingScope::mark_sublayers_tracked(LayerState& holder) {
  holder.for_each_layer([&](LayerState& sublayer) {
    if (&sublayer == &holder) return;
    sublayer.is_tracked = true;
    untracked_.erase(sublayer.serial);
  });
}

void TrackingScope::refuse_untracked_layers(LayerState& outermost, bool is_inferring_shapes) {
  if (untracked_.empty()) return;
  mark_sublayers_tracked(outermost);
  for (const auto& [serial, layer] : untracked_) {
    if (serial == outermost.serial || (is_inferring_shapes && !layer.is_made_in_layer)) continue;
    throw UsageError(
        "it calls the ", layer.class_name, " \"", layer.path, "\", which no layer holds, so ",
        "its weights would be neither trained nor saved. ",
        layer.is_made_in_layer
            ? concat(
                  "Make it with add<", layer.class_name, R"(>("name", ...) in place of make, )",
                  R"(in the constructor or in build(), or keep the result of add("name", layer).)")
            : R"(Keep the result of add("name", layer) in the layer that calls it, or freeze it.)");
  }
}

void TrackingScope::refuse_untracked_variables() const {
  for (const Variable& variable : variables_.used()) {
    const VariableBody& body = VariableBody::of(variable);
    // An untrainable variable from outside is a setting, such as a factor that a callback changes.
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
        " that comes from a Variable or a layer's weights. The network would keep today's value ",
        "as a constant, and never train it. Do this step in a layer's call(), with a weight from ",
        "add_weight(). If a constant is meant, pass it through stop_gradient().");
  }
}

}  // namespace cornu::detail
