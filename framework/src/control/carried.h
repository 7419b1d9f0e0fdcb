#pragma once

#include <optional>
#include <vector>

#include "control/lists.h"
#include "cornu/framework/tree.h"

// The values that a loop carries, which must keep their structure, shapes and dtypes.

namespace cornu::detail {

/// The key that marks a dictionary as a `TensorArray`.
inline constexpr const char* kTensorArrayKey = "tensor_array";

/// `tree` with a tensor for each plain number or bool.
Tree as_carried(const Tree& tree);

/// Whether both have the same structure, shapes and dtypes.
bool same_types(const Tree& a, const Tree& b);

/// `before`, with each `TensorArray` given the room and element shape that it has in `after`.
Tree with_grown_arrays(const Tree& before, const Tree& after);

/// Throws unless `after` can follow `before`. With `arrays_may_grow`, a `TensorArray` may differ.
void check_carried(std::string_view loop, const Tree& before, const Tree& after,
                   bool arrays_may_grow);

/// Passes the masks of tensors through a branch or a loop, as extra values. In a graph, whether a
/// tensor has a mask cannot depend on the branch or the iteration, so one that lacks its mask gets
/// one that hides nothing.
class Masks {
 public:
  /// Notes which tensors of `tree` have masks. Returns whether any of them had none before.
  bool include(const Tree& tree);

  /// The tensors of `tree`, then their masks.
  List flatten(const Tree& tree) const;

  /// The inverse of `flatten`: takes a tree like `pattern` off the front of `flat`.
  Tree take(const Tree& pattern, Inputs& flat) const;

 private:
  std::vector<std::optional<TensorSpec>> specs_;  // For each tensor, as far as any has a mask.
};

}  // namespace cornu::detail
