// Elementwise fusion: groups nodes, and replaces each group by one `kFused` node.

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "compiler/fusion/candidates.h"
#include "compiler/fusion/preparation.h"
#include "compiler/passes.h"

namespace cornu::detail {
namespace {

// Bounds the cost of each attempt to merge. A longer chain takes one more pass for each group.
constexpr std::size_t kLargestGroup = 96;

/// Nodes that will run as one.
///
/// Every group stands strictly after the groups that it reads. Two groups merge only if a position
/// keeps that true for both, so no cycle can arise, and nodes that are not fused never move.
struct Group {
  SmallVector<int, 2> members;  ///< Ascending.
  double position = 0;
  Ints periods;
};

class Fuser {
 public:
  explicit Fuser(Graph& graph)
      : graph_(graph),
        candidates_(graph),
        producers_(graph.values.size(), -1),
        readers_(graph.values.size()),
        leaves_graph_(graph.values.size()),
        groups_(graph.nodes.size()),
        group_of_(graph.nodes.size()) {
    for (int node = 0; node < node_count(); ++node) {
      const Candidate* candidate = candidates_.find(node);
      groups_[node] = {{node}, static_cast<double>(node), candidate ? candidate->periods : Ints()};
      group_of_[node] = node;
      for (const ValueId output : graph.nodes[node].outputs) producers_[output] = node;
      if (candidates_.is_view(node)) continue;
      for (const ValueId input : graph.nodes[node].inputs) {
        readers_[candidates_.origin(input)].push_back(node);
      }
    }
    for (const ValueId output : graph.outputs) leaves_graph_[candidates_.origin(output)] = true;
  }

  void run() {
    join_first_readers();
    join_neighbours();
    rewrite();
  }

 private:
  int node_count() const { return static_cast<int>(graph_.nodes.size()); }
  ValueId result_of(int node) const { return graph_.nodes[node].outputs[0]; }
  int producer_of(ValueId value) const { return producers_[candidates_.origin(value)]; }
  double position_of(int node) const { return groups_[group_of_[node]].position; }

  // Producer-consumer fusion, from the last node backwards. A derivative such as 1 - y * y must
  // join the gradient that it scales: beside y, it would have to be stored until the backward pass.
  void join_first_readers() {
    for (int node = node_count() - 1; node >= 0; --node) {
      if (candidates_.find(node) == nullptr || readers_[result_of(node)].empty()) continue;
      merge(node, std::ranges::min(readers_[result_of(node)], {},
                                   [this](int reader) { return position_of(reader); }));
    }
  }

  // Then each group joins the producers of its inputs, or else their other readers.
  void join_neighbours() {
    std::vector<int> last_reader(graph_.values.size(), -1);
    for (int node = 0; node < node_count(); ++node) {
      const Candidate* candidate = candidates_.find(node);
      if (candidate == nullptr) continue;
      for (const Access& access : candidate->reads) {
        if (!candidates_.is_direct(access)) continue;
        const int sibling = std::exchange(last_reader[access.source()], node);
        if (!merge(producers_[access.source()], node)) merge(sibling, node);
      }
    }
  }

  /// Puts two nodes into one group if it can.
  bool merge(int a, int b) {
    if (a < 0 || !are_alike(a, b)) return false;
    if (position_of(a) > position_of(b)) std::swap(a, b);
    const int early = group_of_[a];
    const int late = group_of_[b];
    if (early == late) return true;
    Group& kept = groups_[late];
    Group& gone = groups_[early];
    if (kept.members.size() + gone.members.size() > kLargestGroup) return false;
    std::optional<Ints> periods = merge_periods(kept.periods, gone.periods);
    const std::optional<double> position = periods ? common_position(early, late) : std::nullopt;
    if (!periods || !position) return false;

    for (const int member : gone.members) group_of_[member] = late;
    kept.members.append(gone.members);
    std::ranges::sort(kept.members);
    kept.periods = *std::move(periods);
    kept.position = *position;
    gone.members.clear();
    return true;
  }

  bool are_alike(int a, int b) const {
    const Candidate* first = candidates_.find(a);
    const Candidate* second = candidates_.find(b);
    return first != nullptr && second != nullptr && first->size == second->size &&
           graph_.values[result_of(a)].invariant == graph_.values[result_of(b)].invariant;
  }

  /// A position after all that `late` reads and before all that reads `early`.
  std::optional<double> common_position(int early, int late) const {
    double after = groups_[early].position;
    for (const int member : groups_[late].members) {
      for (const Access& access : candidates_.find(member)->reads) {
        const int producer = producer_of(access.source());
        if (producer < 0 || group_of_[producer] == late) continue;
        // Within a program, an instruction sees only the matching element of an earlier one.
        if (group_of_[producer] == early &&
            (!candidates_.is_direct(access) || candidates_.find(producer)->sum)) {
          return {};
        }
        after = std::max(after, position_of(producer));
      }
    }
    double before = std::numeric_limits<double>::infinity();
    for (const int member : groups_[early].members) {
      for (const int reader : readers_[result_of(member)]) {
        if (group_of_[reader] == early || group_of_[reader] == late) continue;
        before = std::min(before, position_of(reader));
        if (before <= after) return {};
      }
    }
    if (before > groups_[late].position) return groups_[late].position;
    const double between = std::midpoint(after, before);
    if (after < between && between < before) return between;
    return {};
  }

  Node node_for(int group) {
    const auto& members = groups_[group].members;
    const Candidate* candidate = candidates_.find(members.front());
    // A single node keeps its own kernel, unless fusing it saves the copy of a view.
    if (members.size() == 1 && (candidate == nullptr || !candidate->saves_copy)) {
      return std::move(graph_.nodes[members.front()]);
    }
    const auto needed = [&](ValueId value) {
      return leaves_graph_[value] || std::ranges::any_of(readers_[value], [&](int reader) {
               return group_of_[reader] != group;
             });
    };
    return fused_node(graph_, candidates_, members,
                      shape_with_periods(candidate->size, groups_[group].periods), needed);
  }

  /// Emits the views that lead to `value`. They were held back if their origin has moved.
  void emit_views_of(ValueId value) {
    std::vector<int> views;
    for (; !is_ready_[value]; value = graph_.nodes[views.back()].inputs[0]) {
      views.push_back(producers_[value]);
    }
    for (; !views.empty(); views.pop_back()) append(graph_.nodes[views.back()]);
  }

  void append(Node node) {
    for (const ValueId output : node.outputs) is_ready_[output] = true;
    emitted_.push_back(std::move(node));
  }

  void rewrite() {
    std::vector<int> order;
    for (int group = 0; group < node_count(); ++group) {
      if (!groups_[group].members.empty()) order.push_back(group);
    }
    std::ranges::sort(order, {},
                      [this](int group) { return std::pair(groups_[group].position, group); });

    for (const int producer : producers_) is_ready_.push_back(producer < 0);
    for (const int group : order) {
      if (candidates_.is_view(group)) {
        const Node& view = graph_.nodes[group];
        if (is_ready_[view.inputs[0]] && !is_ready_[view.outputs[0]]) append(view);
        continue;
      }
      Node node = node_for(group);
      for (const ValueId input : node.inputs) emit_views_of(input);
      append(std::move(node));
    }
    for (const ValueId output : graph_.outputs) emit_views_of(output);
    graph_.nodes = std::move(emitted_);
    remove_dead_nodes(graph_);
  }

  Graph& graph_;
  const Candidates candidates_;
  std::vector<int> producers_;
  std::vector<SmallVector<int, 2>> readers_;  // Of each origin, through any views.
  std::vector<bool> leaves_graph_;
  std::vector<Group> groups_;
  std::vector<int> group_of_;
  std::vector<bool> is_ready_;
  std::vector<Node> emitted_;
};

}  // namespace

void fuse_elementwise(Graph& graph) {
  add_slices_in_place(graph);
  keep_gradients_sparse(graph);
  rematerialize_cheap_values(graph);
  Fuser(graph).run();
}

}  // namespace cornu::detail
