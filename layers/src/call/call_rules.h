#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "cornu/framework/config.h"

namespace cornu::detail {

/// The ways in which a call from a file may depart from the same call in C++, which has the
/// defaults. Whoever reads a file sets them, and a network keeps them with each of its calls.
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
  /// A merge computes as if there were no masks, and keeps the steps that no input masks.
  bool intersects_masks = false;

  /// `Bidirectional` repeats its last output at a masked step, in place of zeros.
  bool repeats_masked_output = false;
  /// Before the first step that counts, a recurrent layer gives its state in place of zeros.
  bool starts_output_from_state = false;
  /// A stateful layer takes a given initial state only while its own states are all zero.
  bool resumes_state = false;
  /// A recurrent layer's sequences and mask have the steps first, and then the batch.
  bool time_major = false;

  bool operator==(const CallRules&) const = default;
};

/// The key in a layer's entry in a network's config that lists the rules of each of its calls.
inline constexpr std::string_view kCallRulesKey = "call_rules";

/// The rules of call number `call` in such an entry.
CallRules read_call_rules(const Config& entry, std::size_t call = 0);

/// Adds the rules of its calls to an entry, unless all are the defaults.
void write_call_rules(Config& entry, const std::vector<CallRules>& calls);

}  // namespace cornu::detail
