#pragma once

#include <optional>

namespace cornu::detail {

/// Makes one call of a layer behave as it did in the release of Keras that saved the model. Loading
/// sets these, and a network keeps them with each of its calls. A call in C++ has the defaults.
struct CallRules {
  /// The training flag if neither this call nor an enclosing one is given any.
  std::optional<bool> default_training = {};
  /// A flag given to this call, or to one within it, also holds for the network's later calls.
  bool training_persists = false;

  /// The layer does not see its input's mask, which still reaches the output.
  bool ignores_mask = false;
  /// The outputs have no mask.
  bool drops_mask = false;
  /// The network's later calls find the inputs of this one without their masks.
  bool consumes_masks = false;
  /// A merge computes as if there were no masks, and masks each step that any input masks.
  bool intersects_masks = false;

  /// `Bidirectional` repeats its last output at a masked step, in place of zeros.
  bool repeats_masked_output = false;
  /// Before the first unmasked step, a recurrent layer outputs its state in place of zeros.
  bool starts_output_from_state = false;
  /// A stateful layer takes a given initial state only while its own states are all zero.
  bool resumes_state = false;
  /// A recurrent layer's sequences and mask have the steps first, and then the batch.
  bool time_major = false;

  bool operator==(const CallRules&) const = default;
};

}  // namespace cornu::detail
