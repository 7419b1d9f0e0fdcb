#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "control/subgraph.h"

// The settings of the ops that hold graphs. Their kernels and passes know each op by these.

namespace cornu::detail {

class Plan;

/// The op takes a bool, then inputs that both branches take. It gives the outputs of one, then what
/// the first branch saved and what the second did, with zeros for the one that did not run.
struct CondAttrs {
  SubgraphPointer branches[2];  ///< For true, then for false.

  bool operator==(const CondAttrs&) const = default;
};

/// The op takes the carry, the stacked `xs`, then invariants; its body takes one entry of the `xs`.
/// It gives the last carry, then the body's other outputs, stacked. Until `prune_loops` has run,
/// the last of those are the carry before each step and what the body saved.
struct ScanAttrs {
  SubgraphPointer body;
  std::size_t carry_count;
  std::size_t xs_count;
  std::int64_t length;
  bool reverse;

  bool operator==(const ScanAttrs&) const = default;
};

/// The op and its body take the carry and then invariants, and give the carry. That starts with the
/// bool that keeps the loop going.
struct WhileAttrs {
  SubgraphPointer body;

  std::size_t carry_count() const { return body->result_count(); }
  bool operator==(const WhileAttrs&) const = default;
};

/// The op of `flat_rewind`. It takes the count, the state, the invariants of `step`, the sums, then
/// the invariants of `visit`.
struct RewindAttrs {
  SubgraphPointer step;
  SubgraphPointer visit;

  bool operator==(const RewindAttrs&) const = default;
};

/// A graph that runs as one op under eager tapes. Its plans and its backward graphs are made when
/// first needed, and kept.
class Callee {
 public:
  explicit Callee(Graph graph) : body_(std::move(graph)) {}

  const Subgraph& body() const { return body_; }
  std::shared_ptr<const Plan> plan(Backend& backend) const;

  /// A graph that takes the inputs, the saved outputs and the cotangents that are `given`.
  struct Backward {
    Flags given;
    Flags wanted;
    Flags reached;  ///< The inputs whose cotangents it gives.
    std::shared_ptr<const Callee> callee;
  };
  Backward backward(Inputs operands, const Flags& given, const Flags& wanted) const;

 private:
  Subgraph body_;
  mutable std::mutex mutex_;
  mutable std::vector<std::shared_ptr<const Plan>> optimized_plans_;
  mutable std::vector<std::shared_ptr<const Plan>> plain_plans_;
  mutable std::vector<Backward> backwards_;
};

using CalleePointer = std::shared_ptr<const Callee>;

/// Applies `callee` as one op, whose attribute it is.
List call(const CalleePointer& callee, Inputs inputs);

}  // namespace cornu::detail
