// Batch tiling: finds runs of nodes that treat each sample on its own, and outlines each run into a
// `kBatchTiles` node.

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>
#include <vector>

#include "compiler/passes.h"
#include "cornu/base/machine.h"
#include "cornu/base/thread_pool.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cpu/ops.h"
#include "cpu/passes/passes.h"
#include "ops/primitives/batch_norm_stages.h"
#include "ops/primitives/random.h"
#include "ops/tiling_rule.h"

namespace cornu::detail::cpu {
namespace {

/// The constraints that some nodes put on the number of tiles.
struct TileLimits {
  std::int64_t rows = 0;   // The greatest common divisor of the first sizes.
  std::int64_t bands = 0;  // Likewise of the second sizes, or 1 if samples must stay whole.
  std::int64_t largest_bytes = 0;
  std::int64_t max_tiles = INT64_MAX;

  /// The number of tiles, or 0 if none suits.
  std::int64_t choose_count() const {
    const std::int64_t cache = base::private_cache_bytes();
    const std::int64_t threads = base::thread_count();
    // A tile shares the cache with two or three others and the weights.
    const std::int64_t wanted = (largest_bytes - 1) / (cache / 4) + 1;
    const std::int64_t most = std::min({rows * bands, max_tiles, 4 * (wanted + threads)});
    std::int64_t chosen = 0;
    for (std::int64_t count = std::max<std::int64_t>(threads, 2); count <= most && chosen < wanted;
         ++count) {
      // Threads should idle for less than a twelfth of the time.
      const std::int64_t idle = (threads - count % threads) % threads;
      const bool divides = rows % count == 0 || (count % rows == 0 && bands % (count / rows) == 0);
      if (divides && idle * 12 <= count) chosen = count;
    }
    const bool fits = chosen > 0 && (chosen >= rows || largest_bytes / chosen <= cache);
    return fits ? chosen : 0;
  }
};

/// One of `count` equal parts of an array: some samples, or a band of one.
Shape tile_of(const Shape& shape, std::int64_t count) {
  if (count <= shape[0]) return shape.with(0, shape[0] / count);
  return shape.with(0, 1).with(1, shape[1] / (count / shape[0]));
}

std::optional<TilingRule> tiling_rule(const Graph& graph, const Node& node) {
  const auto is_empty = [&](ValueId value) { return graph.spec(value).shape.size() == 0; };
  if (node.op->tile == nullptr || graph.values[node.outputs[0]].invariant ||
      std::ranges::any_of(node.inputs, is_empty) || std::ranges::any_of(node.outputs, is_empty)) {
    return {};
  }
  return node.op->tile({*node.op, graph.specs(node.inputs), graph.specs(node.outputs), node.attrs});
}

/// The nodes of one run, by index.
struct Group {
  std::vector<int> members;
  TileLimits limits;
};

class BatchTiler {
 public:
  explicit BatchTiler(Graph& graph)
      : graph_(graph),
        uses_(graph),
        group_of_(graph.nodes.size(), -1),
        waits_for_(graph.values.size(), -1) {
    find_rules();
  }

  void run() {
    for (int node = 0; node < std::ssize(graph_.nodes); ++node) place(node);
    // Tiling pays only if a run has two nodes that are not light.
    std::erase_if(groups_, [this](const Group& group) {
      return std::ranges::count_if(group.members,
                                   [this](int node) { return !rules_[node]->is_light; }) < 2;
    });
    // Last group first, so that a value that a later group recomputes is no output of an earlier
    // one.
    std::vector<int> reads(graph_.values.size());
    for (const Node& node : graph_.nodes) count_reads(node, reads, 1);
    for (const ValueId output : graph_.outputs) ++reads[output];
    for (auto group = groups_.rbegin(); group != groups_.rend(); ++group) outline(*group, reads);
    sort_nodes(graph_);
    remove_dead_nodes(graph_);
  }

 private:
  // What follows from a random draw is left to fusion, which never stores the draw.
  void find_rules() {
    std::vector<bool> is_random(graph_.values.size());
    for (const Node& node : graph_.nodes) {
      std::optional<TilingRule>& rule = rules_.emplace_back(tiling_rule(graph_, node));
      const bool follows =
          rule && rule->is_light &&
          std::ranges::any_of(node.inputs, [&](ValueId id) -> bool { return is_random[id]; });
      if (follows || node.op == &kRandom) {
        for (const ValueId output : node.outputs) is_random[output] = true;
        rule.reset();
      }
    }
  }

  /// `limits`, tightened by the node at `index`.
  TileLimits with_node(TileLimits limits, int index) const {
    const Node& node = graph_.nodes[index];
    const TilingRule& rule = *rules_[index];
    const auto cover = [&](std::span<const ValueId> values, const Flags& tiled) {
      for (std::size_t i = 0; i < values.size(); ++i) {
        if (!tiled[i]) continue;
        const TensorSpec& spec = graph_.spec(values[i]);
        const bool has_bands = rule.cuts_samples && spec.shape.rank() > 2 &&
                               (limits.rows == 0 || limits.rows == spec.shape[0]);
        limits.bands = has_bands ? std::gcd(limits.bands, spec.shape[1]) : 1;
        limits.rows = std::gcd(limits.rows, spec.shape[0]);
        limits.largest_bytes = std::max<std::int64_t>(limits.largest_bytes, byte_size(spec));
      }
    };
    cover(node.inputs, rule.tiles_input);
    cover(node.outputs, rule.tiles_output);
    limits.max_tiles = std::min(limits.max_tiles, rule.max_tiles);
    return limits;
  }

  int open_group() const { return static_cast<int>(groups_.size()) - 1; }

  bool is_made_in_open_group(ValueId value) const {
    const int producer = uses_.producer[value];
    return producer >= 0 && group_of_[producer] >= 0 && group_of_[producer] == open_group();
  }

  // Puts a node in the open group, which is the last one, in a new group, or in none. A node that
  // needs all tiles of a value must wait for the end of the group that makes it.
  void place(int index) {
    placed_ = index;
    const Node& node = graph_.nodes[index];
    const std::optional<TilingRule>& rule = rules_[index];
    bool is_connected = false;
    const bool is_effect = node.op->has(kEffect);
    bool must_wait = groups_.empty() || (is_effect && effects_wait_for_ == open_group());
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const bool is_inside = is_made_in_open_group(node.inputs[i]);
      is_connected = is_connected || is_inside;
      must_wait = must_wait || waits_for_[node.inputs[i]] == open_group() ||
                  (is_inside && !(rule && rule->tiles_input[i]));
    }
    if (rule) {
      // Smaller arrays stay in the caches as they are.
      const bool can_start =
          !rule->is_light && with_node({}, index).largest_bytes * 4 >
                                 base::thread_count() * base::private_cache_bytes();
      if (!must_wait && (is_connected || can_start) && join(index)) return;
      if (can_start && with_node({}, index).choose_count() > 0) {
        groups_.emplace_back();
        join(index);
        return;
      }
    }
    if (!must_wait && !is_connected) return;
    if (is_effect) effects_wait_for_ = open_group();
    for (const ValueId output : node.outputs) waits_for_[output] = open_group();
  }

  /// Adds a node to the open group if it fits, and then the light nodes that lead to it.
  bool join(int index) {
    if (!try_add(index)) return false;
    for (std::vector<int> joined{index}; !joined.empty();) {
      const Node& node = graph_.nodes[joined.back()];
      joined.pop_back();
      for (const ValueId input : node.inputs) {
        const int producer = uses_.producer[input];
        if (producer >= 0 && can_pull_in(producer) && try_add(producer)) joined.push_back(producer);
      }
    }
    return true;
  }

  bool try_add(int index) {
    const TileLimits limits = with_node(groups_.back().limits, index);
    if (limits.choose_count() == 0) return false;
    groups_.back().limits = limits;
    groups_.back().members.push_back(index);
    group_of_[index] = open_group();
    const Node& node = graph_.nodes[index];
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (!rules_[index]->tiles_output[i]) waits_for_[node.outputs[i]] = open_group();
    }
    return true;
  }

  /// Whether a node is light, and so far only the open group needs it, tile by tile.
  bool can_pull_in(int index) const {
    const std::optional<TilingRule>& rule = rules_[index];
    if (group_of_[index] >= 0 || !rule || !rule->is_light || !rule->tiles_output[0]) return false;
    for (const ValueId output : graph_.nodes[index].outputs) {
      for (const int reader : uses_.readers[output]) {
        if (reader > placed_) continue;
        if (group_of_[reader] != open_group() || !always_tiles(reader, output)) return false;
      }
    }
    return true;
  }

  bool always_tiles(int index, ValueId input) const {
    const Node& node = graph_.nodes[index];
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] == input && !rules_[index]->tiles_input[i]) return false;
    }
    return true;
  }

  static void count_reads(const Node& node, std::vector<int>& reads, int change) {
    for (const ValueId input : node.inputs) reads[input] += change;
  }

  /// A `kBatchTiles` node and its body, as they grow.
  struct Outline {
    std::int64_t count;
    Node node;
    Graph body = {};
    std::map<std::pair<ValueId, bool>, ValueId> values = {};  // By outer value, and whether tiled.
  };

  ValueId add_value(Outline& outline, ValueId outer, bool is_tiled) const {
    TensorSpec spec = graph_.spec(outer);
    if (is_tiled) spec.shape = tile_of(spec.shape, outline.count);
    const Tensor constant = is_tiled ? Tensor() : graph_.values[outer].constant;
    return outline.values[{outer, is_tiled}] = outline.body.add_value(spec, constant);
  }

  ValueId find_value(Outline& outline, ValueId outer, bool is_tiled) const {
    if (const auto found = outline.values.find({outer, is_tiled}); found != outline.values.end()) {
      return found->second;
    }
    // Normalizing a tile again is cheaper than storing the result and fetching it.
    const int producer = uses_.producer[outer];
    if (is_tiled && producer >= 0 && graph_.nodes[producer].op == &kBatchNormElementwise &&
        rules_[producer] && graph_.nodes[producer].inputs.size() == 4) {
      copy_node(outline, producer);
      return outline.values.at({outer, true});
    }
    const ValueId inner = add_value(outline, outer, is_tiled);
    if (!outline.body.values[inner].constant.defined()) {
      outline.body.inputs.push_back(inner);
      outline.node.inputs.push_back(outer);
    }
    return inner;
  }

  void copy_node(Outline& outline, int index) const {
    Node node = graph_.nodes[index];
    const TilingRule& rule = *rules_[index];
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      node.inputs[i] = find_value(outline, node.inputs[i], rule.tiles_input[i]);
    }
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      node.outputs[i] = add_value(outline, node.outputs[i], rule.tiles_output[i]);
    }
    if (rule.resize != nullptr) {
      node.attrs = rule.resize(node.attrs, outline.body.spec(node.outputs[0]).shape);
    }
    outline.body.nodes.push_back(std::move(node));
  }

  void outline(Group& group, std::vector<int>& reads) {
    std::ranges::sort(group.members);
    // A view that only leaves the group would cost a copy.
    for (auto member = group.members.end(); member != group.members.begin();) {
      const Node& node = graph_.nodes[*--member];
      const auto is_member = [&](int reader) {
        return std::ranges::binary_search(group.members, reader);
      };
      if (node.op->has(kView) && std::ranges::none_of(uses_.readers[node.outputs[0]], is_member)) {
        member = group.members.erase(member);
      }
    }
    Outline outline{group.limits.choose_count(), {.op = &kBatchTiles}};
    for (const int member : group.members) {
      copy_node(outline, member);
      count_reads(graph_.nodes[member], reads, -1);
    }
    for (const int member : group.members) {
      Node& node = graph_.nodes[member];
      for (std::size_t i = 0; i < node.outputs.size(); ++i) {
        if (reads[node.outputs[i]] == 0) continue;
        outline.node.outputs.push_back(node.outputs[i]);
        outline.body.outputs.push_back(
            outline.values.at({node.outputs[i], rules_[member]->tiles_output[i]}));
      }
      node.op = nullptr;
    }
    count_reads(outline.node, reads, 1);
    remove_dead_nodes(outline.body);
    mark_invariant_values(outline.body);
    fuse_elementwise(outline.body);
    outline.node.attrs =
        BatchTilesAttrs{std::make_shared<const Graph>(std::move(outline.body)), outline.count};
    graph_.nodes[group.members.back()] = std::move(outline.node);
  }

  Graph& graph_;
  const Uses uses_;
  std::vector<std::optional<TilingRule>> rules_;
  std::vector<Group> groups_;
  int placed_ = -1;             // The latest node that has been looked at.
  int effects_wait_for_ = -1;   // Effects keep their order, so all wait for what one waited for.
  std::vector<int> group_of_;   // For each node, or -1.
  std::vector<int> waits_for_;  // For each value, the last group that must end before it exists.
};

}  // namespace

void tile_batches(Graph& graph) { BatchTiler(graph).run(); }

}  // namespace cornu::detail::cpu
