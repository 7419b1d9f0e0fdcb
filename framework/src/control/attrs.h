#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "control/subgraph.h"

// The attributes of the ops that hold graphs. Kernels and compiler passes recognize each op by the
// type of its attribute.

namespace cornu::detail {

class Plan;

/// The attribute of `cond`.
///
/// Inputs: the predicate, then the inputs of both branches. Outputs: the results of the branch that
/// ran, then what the first and the second branch saved, with zeros for the one that did not run.
struct CondAttrs {
  SubgraphPointer branches[2];  ///< For true, then for false.

  bool operator==(const CondAttrs&) const = default;
};

/// The attribute of `scan`, whose body takes one entry of the `xs` in their place.
///
/// Inputs: the carry, the stacked `xs`, then invariants. Outputs: the last carry, then the body's
/// other outputs, stacked. Those end with what derivatives need, until `prune_loops` removes it:
/// the carry before each step, and what the body saved.
struct ScanAttrs {
  SubgraphPointer body;
  std::size_t carry_count;
  std::size_t xs_count;
  std::int64_t length;
  bool reverse;

  bool operator==(const ScanAttrs&) const = default;
};

/// The attribute of `while_loop`.
///
/// The op and its body take the carry and then invariants, and give the carry. Its first tensor is
/// the predicate.
struct WhileAttrs {
  SubgraphPointer body;

  std::size_t carry_count() const { return body->result_count(); }
  bool operator==(const WhileAttrs&) const = default;
};

/// The attribute of the backward pass of a `while_loop`: see `flat_rewind`.
///
/// Inputs: the count, the first state, the invariants of `step`, the sums, then the invariants of
/// `visit`. Outputs: the sums.
struct RewindAttrs {
  SubgraphPointer step;
  SubgraphPointer visit;

  bool operator==(const RewindAttrs&) const = default;
};

/// A graph function as one op, for calls under an eager tape. It compiles its plans and its
/// backward graphs on first use, and caches them.
class Callee {
 public:
  explicit Callee(Graph graph) : body_(std::move(graph)) {}

  const Subgraph& body() const { return body_; }
  /// The compiled graph. The runtime defines this, with the kernels of control flow.
  std::shared_ptr<const Plan> plan(Backend& backend) const;

  /// The callee's vjp as a graph. It takes the inputs, the saved outputs and the `given`
  /// cotangents.
  struct Backward {
    Flags given;     ///< The outputs that have a cotangent.
    Flags wanted;    ///< The inputs whose cotangents are asked for.
    Flags has_grad;  ///< The inputs whose cotangents it gives.
    std::shared_ptr<const Callee> callee;
  };
  /// The vjp for these flags. `operands` are what it will be called with.
  Backward backward(Inputs operands, const Flags& given, const Flags& wanted) const;

 private:
  Subgraph body_;
  mutable std::mutex mutex_;
  mutable std::vector<std::shared_ptr<const Plan>> optimized_plans_;
  mutable std::vector<std::shared_ptr<const Plan>> plain_plans_;
  mutable std::vector<Backward> backwards_;
};

using CalleePointer = std::shared_ptr<const Callee>;

/// Applies `callee` as one op.
List call(const CalleePointer& callee, Inputs inputs);

}  // namespace cornu::detail
