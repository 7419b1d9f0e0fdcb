#pragma once

#include <cstdint>

// Fused optimizer steps in float32.

namespace cornu::kernels {

/// An array that an update reads and rewrites; the two pointers may be equal.
struct Updated {
  const float* before = nullptr;  ///< The old values.
  float* after = nullptr;         ///< Where the new ones go.
};

/// One step of Adam:
///
///     m += (g - m) * m_rate;  v += (g * g - v) * v_rate;  w -= step * m / (sqrt(v) + epsilon)
struct AdamRule {
  float step = 0;     ///< The learning rate, with the bias corrections folded in.
  float m_rate = 0;   ///< 1 - beta_1.
  float v_rate = 0;   ///< 1 - beta_2.
  float epsilon = 0;  ///< Keeps the denominator from zero.
};

/// Applies `rule` to `count` weights in one pass. Denormals must be flushed.
void adam_update(const AdamRule& rule, const float* gradient, Updated weights, Updated m, Updated v,
                 std::int64_t count);

/// One step of gradient descent with momentum:
///
///     a = momentum * a - rate * g;  w += nesterov ? momentum * a - rate * g : a
struct MomentumRule {
  float rate = 0;         ///< The learning rate.
  float momentum = 0;     ///< The share of the velocity that is kept.
  bool nesterov = false;  ///< Whether to look one step ahead.
};

/// Applies `rule` to `count` weights in one pass.
void momentum_update(const MomentumRule& rule, const float* gradient, Updated weights,
                     Updated velocity, std::int64_t count);

}  // namespace cornu::kernels
