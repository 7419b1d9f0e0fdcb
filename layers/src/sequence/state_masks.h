#pragma once

// Keras 3 runs a recurrent layer without its input's mask if the call has an initial state and no
// `mask` argument. Keras 2 applied the mask, and so does a call in C++.

namespace cornu::detail {

/// The argument that a call read from a Keras 3 file gets, to do as Keras 3 does.
inline constexpr char kSkipMask[] = "skip_mask";

/// Marks the other calls with an initial state, beside their "args" and "kwargs" in a file.
inline constexpr char kMasksWithState[] = "masks_with_state";

}  // namespace cornu::detail
