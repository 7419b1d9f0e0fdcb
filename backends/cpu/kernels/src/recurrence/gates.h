#pragma once

#include <cstdint>

#include "cornu/kernels/base.h"
#include "cornu/kernels/recurrence.h"

namespace cornu::kernels {

/// A range of units, and the activations and strides that the gate functions need. The pointers in
/// a `ForwardRow` or `BackwardRow` are to unit 0 of gate 0.
struct GateSpan {
  ActivationKind activation;
  ActivationKind recurrent_activation;
  std::int64_t stride;            ///< From one gate to the next.
  std::int64_t recurrent_stride;  ///< The same in `recurrent`, which is padded to whole vectors.
  Range units;
};

/// The arrays of one sample at one step of the forward pass.
struct ForwardRow {
  const float* projected;
  const float* recurrent;  ///< h times the recurrent weights.
  const float* bias;
  const float* h;
  float* extra;
  float* gates;
  float* next_h;
  float* next_c;
};

/// The arrays of one sample at one step of the backward pass.
struct BackwardRow {
  const float* gates;
  const float* h;
  const float* extra;
  const float* reset_h_grad;  ///< For `gru_reset`: the gradient of r * h.
  float* h_grad;              ///< Replaced by the gradient that reaches the previous h directly.
  float* c_grad;
  float* projected_grad;
  float* recurrent_grad;
};

/// The elementwise parts of a step, for one instruction set.
struct GateFunctions {
  using Forward = void (*)(const GateSpan& span, const ForwardRow& row);
  using Backward = void (*)(const GateSpan& span, const BackwardRow& row);

  Forward forward[4];    ///< By `Cell`: gives the next states.
  Forward gru_gates;     ///< With reset_before: z and r, which the candidate's GEMM needs.
  Backward backward[4];  ///< By `Cell`: gives the gates' grads.
  Backward gru_reset;    ///< With reset_before: the grad of r, which needs a GEMM first.

  /// result = a * b, which may overlap exactly.
  void (*multiply)(const float* a, const float* b, Range units, float* result);

  /// sum += term * factor, or with a null `factor` sum += term.
  void (*add_to)(const float* term, const float* factor, Range units, float* sum);
};

/// The functions that dispatch currently chooses.
const GateFunctions& current_gate_functions();

}  // namespace cornu::kernels
