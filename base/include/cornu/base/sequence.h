#pragma once

#include <cstdint>

namespace cornu::base {

/// The kind of recurrent cell. Gates are in Keras's order.
enum class Cell : std::uint8_t { simple, lstm, gru_reset_after, gru_reset_before };

/// How many blocks of `units` columns the cell's weights have.
constexpr int gate_count(Cell cell) {
  if (cell == Cell::simple) return 1;
  return cell == Cell::lstm ? 4 : 3;
}

/// The activation of a recurrent cell. Its derivative can be computed from its output alone.
enum class ActivationKind : std::uint8_t {
  linear,
  relu,
  tanh,
  sigmoid,
  hard_sigmoid,        ///< With a slope of 1/6.
  steep_hard_sigmoid,  ///< With a slope of 1/5, as before Keras 3.
};

/// What a recurrent layer computes, whatever the sizes.
struct RecurrenceRule {
  Cell cell = Cell::lstm;                            ///< The equations.
  ActivationKind activation = ActivationKind::tanh;  ///< Of the candidate and the LSTM's output.
  ActivationKind recurrent_activation = ActivationKind::sigmoid;  ///< Of the other gates.
  bool reverse = false;                                           ///< Starts at the last time step.

  bool operator==(const RecurrenceRule&) const = default;
};

/// The sizes of a recurrence. Any but `units` may be 0.
struct RecurrenceShape {
  std::int64_t batch = 0;
  std::int64_t steps = 0;
  std::int64_t units = 0;
  std::int64_t features = 0;  ///< Of the inputs, if their projection is fused in; else 0.
};

/// What an attention computes, whatever the sizes.
struct AttentionRule {
  double scale = 1;         ///< Of the scores.
  bool causal = false;      ///< Query i sees no key after i.
  std::int64_t window = 0;  ///< Unless 0, query i sees only keys j with |i - j| < window.
  double kept_scale = 1;    ///< Of the weights that dropout keeps.

  bool operator==(const AttentionRule&) const = default;
};

}  // namespace cornu::base
