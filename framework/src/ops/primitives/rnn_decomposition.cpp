// Recurrent cells and their gradients in plain ops.

#include "cornu/framework/control_flow.h"
#include "cornu/framework/ops.h"
#include "ops/primitives/rnn.h"

namespace cornu::detail {

int gate_count(CellKind kind) { return base::gate_count(static_cast<base::Cell>(kind)); }

Tensor CellInputs::projected() const {
  const Tensor product = kernel.defined() ? matmul(sequences, kernel) : sequences;
  return bias.defined() ? product + bias : product;
}

CellStep step_cell(const CellWeights& weights, const CellFunctions& functions,
                   const Tensor& projected, const std::vector<Tensor>& states) {
  const int count = gate_count(weights.kind);
  const Tensor& h = states[0];
  const auto product_for = [&](int gate, const Tensor& operand) {
    return functions.product(weights.dropout.defined() ? operand * weights.dropout[gate] : operand,
                             split(weights.kernel, count, -1)[gate]);
  };
  std::vector<Tensor> recurrent;
  if (weights.kind == CellKind::gru_reset_before) {
    recurrent = {product_for(0, h), product_for(1, h)};
  } else if (weights.dropout.defined()) {
    for (int gate = 0; gate < count; ++gate) recurrent.push_back(product_for(gate, h));
  } else {
    recurrent = split(functions.product(h, weights.kernel), count, -1);
  }
  if (weights.bias.defined()) {
    const std::vector<Tensor> biases = split(weights.bias, count);
    for (int gate = 0; gate < count; ++gate) recurrent[gate] += biases[gate];
  }

  const std::vector<Tensor> x = split(projected, count, -1);
  if (weights.kind == CellKind::simple) {
    const Tensor next = functions.activation(x[0] + recurrent[0]);
    return {{next}, {next}};
  }
  const auto gate = [&](int i) { return functions.recurrent_activation(x[i] + recurrent[i]); };
  if (weights.kind == CellKind::lstm) {
    const Tensor i = gate(0);
    const Tensor f = gate(1);
    const Tensor g = functions.activation(x[2] + recurrent[2]);
    const Tensor o = gate(3);
    const Tensor c = f * states[1] + i * g;
    return {{o * functions.activation(c), c}, {i, f, g, o}};
  }
  const Tensor z = gate(0);
  const Tensor r = gate(1);
  const Tensor term = weights.kind == CellKind::gru_reset_after ? recurrent[2] : Tensor();
  const Tensor candidate =
      functions.activation(x[2] + (term.defined() ? r * term : product_for(2, r * h)));
  return {{z * h + (1 - z) * candidate}, {z, r, candidate}, term};
}

namespace rnn {
namespace {

using base::ActivationKind;

double ramp_slope(ActivationKind kind) {
  return kind == ActivationKind::hard_sigmoid ? 1.0 / 6 : 0.2;
}

Tensor activate(ActivationKind kind, const Tensor& x) {
  if (kind == ActivationKind::sigmoid) return sigmoid(x);
  if (kind == ActivationKind::tanh) return tanh(x);
  if (kind == ActivationKind::relu) return relu(x);
  if (kind == ActivationKind::linear) return x;
  return clip(x * ramp_slope(kind) + 0.5, 0, 1);
}

/// The gradient of x, from y = activate(x) and the gradient of y.
Tensor activation_vjp(ActivationKind kind, const Tensor& y, const Tensor& grad) {
  if (kind == ActivationKind::sigmoid) return grad * y * (1 - y);
  if (kind == ActivationKind::tanh) return grad * (1 - y * y);
  if (kind == ActivationKind::relu) return where(y > 0, grad, 0);
  if (kind == ActivationKind::linear) return grad;
  return where(logical_and(y > 0, y < 1), grad * ramp_slope(kind), 0);
}

/// Scans over the operands that have a time axis, with h and c as the carry. `step` gets all the
/// inputs for one time, and gives all the outputs for it.
Tensors scan_steps(Inputs inputs, const RnnAttrs& attrs, bool reverse,
                   FunctionRef<OperandArray(const OperandArray&)> step) {
  const OperandArray given = attrs.inputs.unpack(inputs);
  const auto in_time = [](const OperandSet& slots) {
    OperandSet timed;
    for (const RnnSlot slot :
         {kProjected, kMask, kSequence, kGates, kPreviousH, kExtra, kProducts}) {
      timed.add(slot, slots.has(slot));
    }
    return timed;
  };
  const OperandSet carried = OperandSet{kH}.add(kC, attrs.inputs.has(kC));
  const OperandSet read = in_time(attrs.inputs);
  const OperandSet written = in_time(attrs.outputs);
  const auto tree_of = [](const OperandSet& slots, const OperandArray& tensors) {
    const Tensors listed = slots.pack(tensors);
    return Tree(std::vector<Tensor>(listed.begin(), listed.end()));
  };
  const auto place = [](const OperandSet& slots, const Tree& tree, OperandArray& tensors) {
    for (int slot = 0; slot < std::ssize(tensors); ++slot) {
      if (slots.has(slot)) tensors[slot] = tree[slots.position(slot)];
    }
  };
  const auto swap_batch_and_time = [](const Tensor& x) { return swapaxes(x, 0, 1); };

  const ScanResult scanned = scan(
      [&](const Tree& carry, const Tree& x) -> ScanResult {
        OperandArray now = given;
        place(carried, carry, now);
        place(read, x, now);
        const OperandArray next = step(now);
        return {tree_of(carried, next), tree_of(written, next)};
      },
      tree_of(carried, given), tree_of(read, given).map(swap_batch_and_time), {.reverse = reverse});
  OperandArray results;
  place(carried, scanned.carry, results);
  place(written, scanned.outputs.map(swap_batch_and_time), results);
  return attrs.outputs.pack(results);
}

Tensor unless_masked(const OperandArray& now, const Tensor& value, const Operand& otherwise) {
  if (!now[kMask].defined() || !value.defined()) return value;
  return where(expand_dims(now[kMask], -1), value, otherwise);
}

OperandArray step_forward(const RnnAttrs& attrs, const OperandArray& now) {
  const CellFunctions functions{
      [&](const Tensor& x) { return activate(attrs.rule.activation, x); },
      [&](const Tensor& x) { return activate(attrs.rule.recurrent_activation, x); },
      [](const Tensor& h, const Tensor& kernel) { return matmul(h, kernel); }};
  const CellStep step =
      step_cell({attrs.kind(), now[kRecurrentKernel], now[kRecurrentBias], now[kDropout]},
                functions, now[kProjected], {now[kH], now[kC]});
  OperandArray next;
  next[kH] = next[kSequence] = unless_masked(now, step.states[0], now[kH]);
  if (now[kC].defined()) next[kC] = unless_masked(now, step.states[1], now[kC]);
  next[kGates] = unless_masked(now, concatenate(step.gates, -1), 0);
  next[kPreviousH] = now[kH];
  next[kExtra] = now[kC].defined() ? now[kC] : unless_masked(now, step.reset_term, 0);
  return next;
}

OperandArray step_backward(const RnnAttrs& attrs, const OperandArray& now) {
  const CellKind kind = attrs.kind();
  const ActivationKind activation = attrs.rule.activation;
  const ActivationKind gate_activation = attrs.rule.recurrent_activation;
  const int count = gate_count(kind);
  const std::vector<Tensor> gates = split(now[kGates], count, -1);
  const std::vector<Tensor> kernels = split(now[kRecurrentKernel], count, -1);
  const auto through_weights = [&](int gate, const Tensor& grad) {
    const Tensor product = matmul(grad, kernels[gate], {.transpose_b = true});
    return now[kDropout].defined() ? product * now[kDropout][gate] : product;
  };

  const Tensor h_grad = now[kSequence].defined() ? now[kH] + now[kSequence] : now[kH];
  OperandArray next;
  next[kH] = zeros_like(h_grad);
  std::vector<Tensor> grads;
  std::vector<Tensor> product_grads;
  if (kind == CellKind::simple) {
    product_grads = grads = {activation_vjp(activation, gates[0], h_grad)};
  } else if (kind == CellKind::lstm) {
    const Tensor &i = gates[0], &f = gates[1], &g = gates[2], &o = gates[3];
    const Tensor activated_c = activate(activation, f * now[kExtra] + i * g);
    const Tensor c_grad = now[kC] + activation_vjp(activation, activated_c, h_grad * o);
    product_grads = grads = {activation_vjp(gate_activation, i, c_grad * g),
                             activation_vjp(gate_activation, f, c_grad * now[kExtra]),
                             activation_vjp(activation, g, c_grad * i),
                             activation_vjp(gate_activation, o, h_grad * activated_c)};
    next[kC] = unless_masked(now, c_grad * f, now[kC]);
  } else {
    const Tensor &z = gates[0], &r = gates[1], &candidate = gates[2];
    const Tensor z_grad =
        activation_vjp(gate_activation, z, h_grad * (now[kPreviousH] - candidate));
    const Tensor candidate_grad = activation_vjp(activation, candidate, h_grad * (1 - z));
    next[kH] = h_grad * z;
    if (kind == CellKind::gru_reset_after) {
      product_grads = {z_grad, activation_vjp(gate_activation, r, candidate_grad * now[kExtra]),
                       candidate_grad * r};
    } else {
      const Tensor reset_grad = through_weights(2, candidate_grad);
      product_grads = {z_grad, activation_vjp(gate_activation, r, reset_grad * now[kPreviousH])};
      next[kH] += reset_grad * r;
    }
    grads = {z_grad, product_grads[1], candidate_grad};
  }
  for (int gate = 0; gate < std::ssize(product_grads); ++gate) {
    next[kH] += through_weights(gate, product_grads[gate]);
  }
  next[kH] = unless_masked(now, next[kH], h_grad);
  next[kProjected] = unless_masked(now, concatenate(grads, -1), 0);
  next[kProducts] = unless_masked(now, concatenate(product_grads, -1), 0);
  return next;
}

}  // namespace

Tensors scan_forward(Inputs inputs, const RnnAttrs& attrs) {
  return scan_steps(inputs, attrs, attrs.rule.reverse,
                    [&](const OperandArray& now) { return step_forward(attrs, now); });
}

Tensors scan_backward(Inputs inputs, const RnnAttrs& attrs) {
  return scan_steps(inputs, attrs, !attrs.rule.reverse,
                    [&](const OperandArray& now) { return step_backward(attrs, now); });
}

}  // namespace rnn
}  // namespace cornu::detail
