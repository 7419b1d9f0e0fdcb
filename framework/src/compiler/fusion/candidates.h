#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/fusion/access.h"
#include "cornu/framework/support/function_ref.h"
#include "ops/fusion_rule.h"

namespace cornu::detail {

/// A node that can be part of a fused program.
struct Candidate {
  /// A sum of the rows in each of a stack of matrices.
  struct Sum {
    std::int64_t rows;
    std::int64_t columns;
    float scale;
  };

  FusionRule rule;
  std::int64_t size = 0;              ///< The elements that it visits.
  SmallVector<Access, 3> reads = {};  ///< One for each operand of its instruction.
  Ints periods = {};                  ///< The axis boundaries that the program's shape needs.
  std::optional<Sum> sum = {};
  bool saves_copy = false;  ///< Whether it reads through a view that would be a copy.
};

/// The analysis behind fusion: which nodes can be fused, and how each reads its inputs. A view,
/// such as a reshape, a slice or a broadcast, counts only as a way to read its origin.
class Candidates {
 public:
  explicit Candidates(const Graph& graph);

  /// Null if the node cannot be fused.
  const Candidate* find(int node) const { return nodes_[node] ? &*nodes_[node] : nullptr; }

  bool is_view(int node) const { return is_view_[node]; }

  /// The value behind any views.
  ValueId origin(ValueId value) const { return origins_[value]; }

  /// Whether `access` reads all of a value that is no view, in order.
  bool is_direct(const Access& access) const;

 private:
  struct Strided {
    ValueId source;
    StridedLayout layout;
  };

  /// 0 also for a size that is not known.
  std::int64_t size_of_value(ValueId value) const;
  Access whole(ValueId value) const { return {value, size_of_value(value)}; }
  Strided strided(ValueId value) const;
  Access broadcast(ValueId value, const Shape& shape) const;
  /// Notes how the outputs of a view read their origin.
  void follow_view(const Node& node, const Signature& signature, FusionRule::Kind kind);
  std::optional<Candidate> describe(const Node& node, const FusionRule& rule) const;
  std::optional<Candidate> describe_sum(const Node& node, const FusionRule& rule) const;
  void add_read(Candidate& candidate, ValueId value, const Shape& shape) const;

  const Graph& graph_;
  std::vector<ValueId> origins_;
  std::vector<Access> accesses_;
  std::vector<bool> is_view_;
  std::vector<std::optional<Candidate>> nodes_;
};

/// Builds the `kFused` node that computes the nodes `members`, which are ascending, over `shape`.
/// Its outputs are those of their values that are `needed`.
Node fused_node(const Graph& graph, const Candidates& candidates, std::span<const int> members,
                const Shape& shape, FunctionRef<bool(ValueId)> needed);

}  // namespace cornu::detail
