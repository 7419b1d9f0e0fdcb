#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "cornu/framework/internal/graph.h"
#include "cornu/framework/internal/kernel.h"

namespace cornu::detail {

/// The attribute of `kSliced`.
struct SlicedAttrs {
  /// The work on one slice. Its inputs and outputs that are smaller than the node's are slices of
  /// those along the first axis. Other inputs are shared, and other outputs add up over the slices.
  std::shared_ptr<const Graph> body;
  std::int64_t count;

  bool operator==(const SlicedAttrs&) const = default;
};

/// Runs a graph on one slice of the batch after another, each on one thread, so that what passes
/// between its nodes stays in that core's cache.
extern const Op kSliced;

/// Plans the kernel of `kSliced`.
Kernel bind_sliced(const Signature& signature);

/// How a node works on slices along the first axis.
struct SliceRule {
  Flags cuts_input = {};   ///< The other inputs are shared.
  Flags cuts_output = {};  ///< The other outputs add up.
  /// Elementwise ops, sums and rearrangements, which belong wherever their neighbours are.
  bool is_light = false;
  /// With more slices than this, the work for each that does not shrink with it would show.
  std::int64_t most_slices = INT64_MAX;
};

/// The rule of a node, if it has one. No node that can throw has.
std::optional<SliceRule> slice_rule(const Graph& graph, const Node& node);

/// The settings of a node that has a rule, when its first output shrinks to this shape.
Attrs attrs_for_slice(const Node& node, const Shape& output);

}  // namespace cornu::detail
