#include "plot/layout.h"

#include <algorithm>
#include <limits>

namespace cornu::detail {
namespace {

constexpr int kOrderingSweeps = 8;
constexpr int kPlacingSweeps = 60;

/// A node, or the room for an edge in a row that it crosses.
struct Slot {
  Place place;
  double width = 0;
  bool is_node = false;
  std::vector<int> above = {};
  std::vector<int> below = {};
};

/// Each node's row: below all its sources, or for one without any, just above its first reader.
std::vector<int> rows_of(const std::vector<LayoutNode>& nodes) {
  constexpr int kUnread = std::numeric_limits<int>::max();
  std::vector<int> rows(nodes.size());
  std::vector<int> first_reader(nodes.size(), kUnread);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const int source : nodes[i].sources) rows[i] = std::max(rows[i], rows[source] + 1);
    for (const int source : nodes[i].sources) {
      first_reader[source] = std::min(first_reader[source], rows[i]);
    }
  }
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i].sources.empty() && first_reader[i] != kUnread) rows[i] = first_reader[i] - 1;
  }
  return rows;
}

class Arranger {
 public:
  Arranger(const std::vector<LayoutNode>& nodes, double gap) : gap_(gap) {
    const std::vector<int> rows = rows_of(nodes);
    for (std::size_t i = 0; i < nodes.size(); ++i) add({{rows[i]}, nodes[i].width, true});
    for (int i = 0; i < std::ssize(nodes); ++i) {
      for (const int source : nodes[i].sources) connect(source, i);
    }
  }

  Layout run() && {
    for (int sweep = 0; sweep <= kOrderingSweeps; ++sweep) order(/*downward=*/sweep % 2 == 0);
    for (int sweep = 0; sweep < kPlacingSweeps; ++sweep) {
      for (std::size_t i = 0; i < rows_.size(); ++i) {
        place(rows_[sweep % 2 == 0 ? i : rows_.size() - 1 - i], &Arranger::pull_of_edges);
      }
    }
    for (const std::vector<int>& row : rows_) place(row, &Arranger::pull_of_chain);
    return result();
  }

 private:
  int add(Slot slot) {
    if (std::ssize(rows_) <= slot.place.row) rows_.resize(slot.place.row + 1);
    std::vector<int>& row = rows_[slot.place.row];
    slot.place.x = static_cast<double>(row.size());
    slots_.push_back(std::move(slot));
    return row.emplace_back(static_cast<int>(slots_.size()) - 1);
  }

  void connect(int source, int target) {
    std::vector<int>& path = paths_.emplace_back(1, source);
    while (path.back() != target) {
      const int last = path.back();
      const int row = slots_[last].place.row + 1;
      const int next = path.emplace_back(row == slots_[target].place.row ? target : add({{row}}));
      slots_[last].below.push_back(next);
      slots_[next].above.push_back(last);
    }
  }

  /// Sorts each row by where its slots' neighbours are in the row before, on average.
  void order(bool downward) {
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      std::vector<int>& row = rows_[downward ? i : rows_.size() - 1 - i];
      for (const int index : row) {
        Slot& slot = slots_[index];
        const std::vector<int>& neighbours = downward ? slot.above : slot.below;
        double sum = 0;
        for (const int neighbour : neighbours) sum += slots_[neighbour].place.x;
        if (!neighbours.empty()) slot.place.x = sum / static_cast<double>(neighbours.size());
      }
      std::ranges::stable_sort(row, {}, [&](int index) { return slots_[index].place.x; });
      for (double position = 0; const int index : row) slots_[index].place.x = position++;
    }
  }

  /// A run of slots that press against each other, and so move as one.
  struct Block {
    double moment = 0;
    double weight = 0;
    std::size_t end = 0;

    double position() const { return moment / weight; }
  };

  /// Where the edges of a slot pull it, less `offset`. Chains of nodes and long edges pull hard, to
  /// be straight; the bend between the two is soft.
  Block pull_of_edges(const Slot& slot, double offset) const {
    constexpr double kInertia = 1e-4;
    constexpr double kSoft = 1e-2;
    Block pull = {kInertia * (slot.place.x - offset), kInertia};
    for (const std::vector<int>* side : {&slot.above, &slot.below}) {
      for (const int index : *side) {
        const double weight = slots_[index].is_node == slot.is_node ? 1 : kSoft;
        pull.moment += weight * (slots_[index].place.x - offset);
        pull.weight += weight;
      }
    }
    return pull;
  }

  /// The soft bends leave chains a little slanted. This holds a slot exactly below the one that it
  /// continues, if any.
  Block pull_of_chain(const Slot& slot, double offset) const {
    constexpr double kFirm = 1e4;
    const auto is_alike = [&](int index) { return slots_[index].is_node == slot.is_node; };
    if (std::ranges::count_if(slot.above, is_alike) == 1) {
      const Slot& before = slots_[*std::ranges::find_if(slot.above, is_alike)];
      if (std::ranges::count_if(before.below, is_alike) == 1) {
        const double weight = slot.is_node ? kFirm : 1;
        return {weight * (before.place.x - offset), weight};
      }
    }
    return {slot.place.x - offset, 1};
  }

  /// Moves a row's slots as near to where they are pulled as their order allows. Less the room that
  /// those to the left need, that is an isotonic regression, which pooling adjacent violators
  /// solves.
  void place(const std::vector<int>& row, Block (Arranger::*pull)(const Slot&, double) const) {
    std::vector<double> offsets;
    std::vector<Block> blocks;
    double left = 0;
    for (const int index : row) {
      const Slot& slot = slots_[index];
      Block block = (this->*pull)(slot, offsets.emplace_back(left + slot.width / 2));
      block.end = offsets.size();
      for (; !blocks.empty() && blocks.back().position() > block.position(); blocks.pop_back()) {
        block.moment += blocks.back().moment;
        block.weight += blocks.back().weight;
      }
      blocks.push_back(block);
      left += slot.width + gap_;
    }
    for (std::size_t i = 0; const Block& block : blocks) {
      for (; i < block.end; ++i) slots_[row[i]].place.x = block.position() + offsets[i];
    }
  }

  Layout result() {
    double left = std::numeric_limits<double>::infinity();
    for (const Slot& slot : slots_) left = std::min(left, slot.place.x - slot.width / 2);
    Layout layout = {.rows = static_cast<int>(rows_.size())};
    for (Slot& slot : slots_) {
      slot.place.x -= left;
      layout.width = std::max(layout.width, slot.place.x + slot.width / 2);
      if (slot.is_node) layout.nodes.push_back(slot.place);
    }
    for (const std::vector<int>& path : paths_) {
      std::vector<Place>& edge = layout.edges.emplace_back();
      for (const int index : path) edge.push_back(slots_[index].place);
    }
    return layout;
  }

  double gap_;
  std::vector<Slot> slots_;  // The nodes come first.
  std::vector<std::vector<int>> rows_;
  std::vector<std::vector<int>> paths_;
};

}  // namespace

Layout lay_out(const std::vector<LayoutNode>& nodes, double gap) {
  return Arranger(nodes, gap).run();
}

}  // namespace cornu::detail
