#include "recurrence/gates.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "recurrence/gates.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cornu::kernels::HWY_NAMESPACE {
namespace {

using namespace simd;

constexpr float hard_sigmoid_slope(ActivationKind kind) {
  return kind == ActivationKind::hard_sigmoid ? 1.0F / 6 : 0.2F;
}

HWY_INLINE Vec activate(ActivationKind kind, Vec x) {
  if (kind == ActivationKind::sigmoid) return sigmoid(x);
  if (kind == ActivationKind::tanh) return simd::tanh(x);
  if (kind == ActivationKind::relu) return relu(x);
  if (kind == ActivationKind::linear) return x;
  return at_most(relu(hn::MulAdd(x, splat(hard_sigmoid_slope(kind)), splat(0.5F))), splat(1));
}

// The gradient of x, from y = activate(x) and the gradient of y.
HWY_INLINE Vec activation_grad(ActivationKind kind, Vec y, Vec grad) {
  if (kind == ActivationKind::sigmoid) return grad * hn::NegMulAdd(y, y, y);
  if (kind == ActivationKind::tanh) return grad * hn::NegMulAdd(y, y, splat(1));
  if (kind == ActivationKind::linear) return grad;
  const Vec masked = hn::IfThenElseZero(hn::Gt(y, splat(0)), grad);
  if (kind == ActivationKind::relu) return masked;
  return hn::IfThenElseZero(hn::Lt(y, splat(1)), masked * splat(hard_sigmoid_slope(kind)));
}

// Loads and stores one vector of units of any gate. Only the last of a row may be partial.
struct Cursor {
  std::int64_t unit;
  std::int64_t count;
  std::int64_t stride;

  HWY_INLINE Vec get(const float* row, int gate = 0) const {
    const float* const from = row + gate * stride + unit;
    return HWY_LIKELY(count >= kLanes) ? load(from) : load_first(from, count);
  }

  HWY_INLINE void put(Vec value, float* row, int gate = 0) const {
    float* const to = row + gate * stride + unit;
    if (HWY_LIKELY(count >= kLanes)) return store(value, to);
    store_first(value, to, count);
  }
};

template <typename Body>
HWY_INLINE void for_each_cursor(Range units, std::int64_t stride, const Body& body) {
  for (std::int64_t unit = units.begin; unit < units.end; unit += kLanes) {
    body(Cursor{unit, units.end - unit, stride});
  }
}

HWY_INLINE Vec recurrent_term(const GateSpan& span, const ForwardRow& row, Cursor at, int gate) {
  return load(row.recurrent + gate * span.recurrent_stride + at.unit);
}

// Computes a gate from its input and recurrent terms, and saves it for the backward pass.
HWY_INLINE Vec compute_gate(ActivationKind kind, const ForwardRow& row, Cursor at, int gate,
                            Vec recurrent) {
  const Vec value = activate(kind, at.get(row.projected, gate) + recurrent);
  at.put(value, row.gates, gate);
  return value;
}

void forward_simple(const GateSpan& span, const ForwardRow& row) {
  for_each_cursor(span.units, span.stride, [=](Cursor at) CORNU_INLINE_LAMBDA {
    at.put(compute_gate(span.activation, row, at, 0, recurrent_term(span, row, at, 0)), row.next_h);
  });
}

void forward_lstm(const GateSpan& span, const ForwardRow& row) {
  for_each_cursor(span.units, span.stride, [=](Cursor at) CORNU_INLINE_LAMBDA {
    const Vec i =
        compute_gate(span.recurrent_activation, row, at, 0, recurrent_term(span, row, at, 0));
    const Vec f =
        compute_gate(span.recurrent_activation, row, at, 1, recurrent_term(span, row, at, 1));
    const Vec g = compute_gate(span.activation, row, at, 2, recurrent_term(span, row, at, 2));
    at.put(hn::MulAdd(f, at.get(row.extra), i * g), row.next_c);
  });
  // A loop of its own, since one chain of two activations is longer than the processor looks ahead.
  for_each_cursor(span.units, span.stride, [=](Cursor at) CORNU_INLINE_LAMBDA {
    const Vec o =
        compute_gate(span.recurrent_activation, row, at, 3, recurrent_term(span, row, at, 3));
    at.put(o * activate(span.activation, at.get(row.next_c)), row.next_h);
  });
}

void gru_gates(const GateSpan& span, const ForwardRow& row) {
  for_each_cursor(span.units, span.stride, [=](Cursor at) CORNU_INLINE_LAMBDA {
    CORNU_UNROLL
    for (int gate = 0; gate < 2; ++gate) {
      const Vec bias = row.bias == nullptr ? splat(0) : at.get(row.bias, gate);
      compute_gate(span.recurrent_activation, row, at, gate,
                   recurrent_term(span, row, at, gate) + bias);
    }
  });
}

template <bool kResetAfter>
void forward_gru(const GateSpan& span, const ForwardRow& row) {
  if constexpr (kResetAfter) gru_gates(span, row);
  for_each_cursor(span.units, span.stride, [=](Cursor at) CORNU_INLINE_LAMBDA {
    Vec recurrent = recurrent_term(span, row, at, 2);
    if constexpr (kResetAfter) {
      recurrent += at.get(row.bias, 2);
      at.put(recurrent, row.extra);
      recurrent *= at.get(row.gates, 1);
    }
    const Vec candidate = compute_gate(span.activation, row, at, 2, recurrent);
    const Vec z = at.get(row.gates, 0);
    at.put(hn::MulAdd(z, at.get(row.h), (splat(1) - z) * candidate), row.next_h);
  });
}

void backward_simple(const GateSpan& span, const BackwardRow& row) {
  for_each_cursor(span.units, span.stride, [=](Cursor at) CORNU_INLINE_LAMBDA {
    at.put(activation_grad(span.activation, at.get(row.gates), at.get(row.h_grad)),
           row.projected_grad);
    at.put(splat(0), row.h_grad);
  });
}

void backward_lstm(const GateSpan& span, const BackwardRow& row) {
  for_each_cursor(span.units, span.stride, [=](Cursor at) CORNU_INLINE_LAMBDA {
    const Vec i = at.get(row.gates, 0);
    const Vec f = at.get(row.gates, 1);
    const Vec g = at.get(row.gates, 2);
    const Vec o = at.get(row.gates, 3);
    const Vec c = at.get(row.extra);
    const Vec activated_c = activate(span.activation, hn::MulAdd(f, c, i * g));
    const Vec h_grad = at.get(row.h_grad);
    const Vec c_grad =
        at.get(row.c_grad) + activation_grad(span.activation, activated_c, h_grad * o);
    at.put(activation_grad(span.recurrent_activation, i, c_grad * g), row.projected_grad, 0);
    at.put(activation_grad(span.recurrent_activation, f, c_grad * c), row.projected_grad, 1);
    at.put(activation_grad(span.activation, g, c_grad * i), row.projected_grad, 2);
    at.put(activation_grad(span.recurrent_activation, o, h_grad * activated_c), row.projected_grad,
           3);
    at.put(c_grad * f, row.c_grad);
    at.put(splat(0), row.h_grad);
  });
}

template <bool kResetAfter>
void backward_gru(const GateSpan& span, const BackwardRow& row) {
  for_each_cursor(span.units, span.stride, [=](Cursor at) CORNU_INLINE_LAMBDA {
    const Vec z = at.get(row.gates, 0);
    const Vec candidate = at.get(row.gates, 2);
    const Vec h_grad = at.get(row.h_grad);
    const Vec z_grad =
        activation_grad(span.recurrent_activation, z, h_grad * (at.get(row.h) - candidate));
    const Vec candidate_grad = activation_grad(span.activation, candidate, h_grad * (splat(1) - z));
    at.put(h_grad * z, row.h_grad);
    at.put(z_grad, row.projected_grad, 0);
    at.put(candidate_grad, row.projected_grad, 2);
    if constexpr (kResetAfter) {
      const Vec r = at.get(row.gates, 1);
      const Vec r_grad =
          activation_grad(span.recurrent_activation, r, candidate_grad * at.get(row.extra));
      at.put(r_grad, row.projected_grad, 1);
      at.put(z_grad, row.recurrent_grad, 0);
      at.put(r_grad, row.recurrent_grad, 1);
      at.put(candidate_grad * r, row.recurrent_grad, 2);
    }
  });
}

void gru_reset(const GateSpan& span, const BackwardRow& row) {
  for_each_cursor(span.units, span.stride, [=](Cursor at) CORNU_INLINE_LAMBDA {
    const Vec r = at.get(row.gates, 1);
    const Vec grad = at.get(row.reset_h_grad);
    at.put(activation_grad(span.recurrent_activation, r, grad * at.get(row.h)), row.projected_grad,
           1);
    at.put(hn::MulAdd(grad, r, at.get(row.h_grad)), row.h_grad);
  });
}

void multiply(const float* a, const float* b, Range units, float* result) {
  for_each_cursor(units, 0,
                  [=](Cursor at) CORNU_INLINE_LAMBDA { at.put(at.get(a) * at.get(b), result); });
}

void add_to(const float* term, const float* factor, Range units, float* sum) {
  for_each_cursor(units, 0, [=](Cursor at) CORNU_INLINE_LAMBDA {
    const Vec weight = factor == nullptr ? splat(1) : at.get(factor);
    at.put(hn::MulAdd(at.get(term), weight, at.get(sum)), sum);
  });
}

}  // namespace

const GateFunctions* gate_functions() {
  static constexpr GateFunctions kFunctions{
      .forward = {forward_simple, forward_lstm, forward_gru<true>, forward_gru<false>},
      .gru_gates = gru_gates,
      .backward = {backward_simple, backward_lstm, backward_gru<true>, backward_gru<false>},
      .gru_reset = gru_reset,
      .multiply = multiply,
      .add_to = add_to};
  return &kFunctions;
}

}  // namespace cornu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::kernels {

HWY_EXPORT(gate_functions);

const GateFunctions& current_gate_functions() { return *HWY_DYNAMIC_DISPATCH(gate_functions)(); }

}  // namespace cornu::kernels
#endif
