#pragma once

#include <cstdint>

#include "cornu/kernels/base.h"
#include "cornu/kernels/recurrence.h"

namespace cornu::kernels {

/// Some units of one sample at one step. The pointers of a row are to unit 0 of gate 0.
struct GateSpan {
  ActivationKind activation;
  ActivationKind recurrent_activation;
  std::int64_t stride;          ///< From one gate to the next.
  std::int64_t product_stride;  ///< The same in `products`, which holds whole vectors.
  Range units;
};

struct ForwardRow {
  const float* projected;
  const float* products;  ///< h times the weights.
  const float* bias;
  const float* h;
  float* extra;
  float* gates;
  float* next_h;
  float* next_c;
};

struct BackwardRow {
  const float* gates;
  const float* h;
  const float* extra;
  const float* candidate_product;  ///< For `gru_reset`: the gradient of r * h.
  float* h_grad;  ///< Becomes what reaches the previous h other than through the weights.
  float* c_grad;
  float* projected_grad;
  float* product_grad;
};

/// The elementwise parts of a step, for one instruction set.
struct GateFunctions {
  using Forward = void (*)(const GateSpan& span, const ForwardRow& row);
  using Backward = void (*)(const GateSpan& span, const BackwardRow& row);

  Forward finish[4];   ///< By `Cell`: gives the next states.
  Forward gru_gates;   ///< With reset_before: z and r, which the candidate's product waits for.
  Backward unwind[4];  ///< By `Cell`: gives the gates' grads.
  Backward gru_reset;  ///< With reset_before: the grad of r, which waits for a product.

  /// result = a * b, which may overlap exactly.
  void (*multiply)(const float* a, const float* b, Range units, float* result);

  /// sum += term * factor, or with a null `factor` sum += term.
  void (*add_to)(const float* term, const float* factor, Range units, float* sum);
};

/// The functions that dispatch currently chooses.
const GateFunctions& current_gate_functions();

}  // namespace cornu::kernels
