#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "cornu/framework/internal/plan.h"
#include "cornu/framework/variable.h"

namespace cornu::detail {

class Slab;

/// What a graph computes from some variables alone, such as packed weights or a folded batch
/// normalization. It belongs to the variables and their versions: all functions, shapes and threads
/// that need the same computation share one copy of its results.
class DerivedWeights {
 public:
  /// The one for a lowered `graph` whose inputs are the `variables`, made if nobody holds it yet.
  static std::shared_ptr<DerivedWeights> shared(Graph graph, std::vector<Variable> variables,
                                                Backend& backend);

  DerivedWeights(Graph graph, std::vector<Variable> variables, Backend& backend);

  /// Appends the outputs of `all` to `values`, and first computes those whose variables have
  /// changed. Their memory lives until the next such change, and stays as it is while a tensor
  /// holds it.
  static void append_all(std::span<const std::shared_ptr<DerivedWeights>> all,
                         std::vector<Tensor>& values);

 private:
  std::uint64_t current_version() const;
  bool needs_memory(std::size_t output) const;
  std::size_t bytes_needed();
  void append_to(std::vector<Tensor>& values, Slab& slab);
  void compute(Slab& slab);
  void drop_unpacked();

  const Graph graph_;
  const std::vector<Variable> variables_;
  const Plan plan_;
  const decltype(Kernel::undo) unpack_;  // Set if the one value can stand in for the one variable.

  std::mutex mutex_;
  Tensors values_;
  std::optional<std::uint64_t> version_;  // The sum of the variables', when `values_` were made.
};

}  // namespace cornu::detail
