#include "plot/layout.h"

#include <algorithm>
#include <limits>

namespace cornu::detail {
namespace {

constexpr int kOrderingSweeps = 8;
constexpr int kPlacingSweeps = 60;

/// A node, or a dummy node that keeps room for an edge in a row that it crosses.
struct Vertex {
  LayoutPoint place;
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

class SugiyamaLayout {
 public:
  SugiyamaLayout(const std::vector<LayoutNode>& nodes, double gap) : gap_(gap) {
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
        place(rows_[sweep % 2 == 0 ? i : rows_.size() - 1 - i], &SugiyamaLayout::pull_of_edges);
      }
    }
    for (const std::vector<int>& row : rows_) place(row, &SugiyamaLayout::pull_of_chain);
    return result();
  }

 private:
  int add(Vertex vertex) {
    if (std::ssize(rows_) <= vertex.place.row) rows_.resize(vertex.place.row + 1);
    std::vector<int>& row = rows_[vertex.place.row];
    vertex.place.x = static_cast<double>(row.size());
    vertices_.push_back(std::move(vertex));
    return row.emplace_back(static_cast<int>(vertices_.size()) - 1);
  }

  void connect(int source, int target) {
    std::vector<int>& path = paths_.emplace_back(1, source);
    while (path.back() != target) {
      const int last = path.back();
      const int row = vertices_[last].place.row + 1;
      const int next =
          path.emplace_back(row == vertices_[target].place.row ? target : add({{row}}));
      vertices_[last].below.push_back(next);
      vertices_[next].above.push_back(last);
    }
  }

  /// One sweep of the barycentre heuristic: sorts each row by the mean position of its vertices'
  /// neighbours in the row before.
  void order(bool downward) {
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      std::vector<int>& row = rows_[downward ? i : rows_.size() - 1 - i];
      for (const int index : row) {
        Vertex& vertex = vertices_[index];
        const std::vector<int>& neighbours = downward ? vertex.above : vertex.below;
        double sum = 0;
        for (const int neighbour : neighbours) sum += vertices_[neighbour].place.x;
        if (!neighbours.empty()) vertex.place.x = sum / static_cast<double>(neighbours.size());
      }
      std::ranges::stable_sort(row, {}, [&](int index) { return vertices_[index].place.x; });
      for (double position = 0; const int index : row) vertices_[index].place.x = position++;
    }
  }

  /// A run of vertices that press against each other, and so move as one.
  struct Block {
    double moment = 0;
    double weight = 0;
    std::size_t end = 0;

    double position() const { return moment / weight; }
  };

  /// Where the edges of a vertex pull it, less `offset`. Chains of nodes and long edges pull hard,
  /// to be straight; the bend between the two is soft.
  Block pull_of_edges(const Vertex& vertex, double offset) const {
    constexpr double kInertia = 1e-4;
    constexpr double kSoft = 1e-2;
    Block pull = {kInertia * (vertex.place.x - offset), kInertia};
    for (const std::vector<int>* side : {&vertex.above, &vertex.below}) {
      for (const int index : *side) {
        const double weight = vertices_[index].is_node == vertex.is_node ? 1 : kSoft;
        pull.moment += weight * (vertices_[index].place.x - offset);
        pull.weight += weight;
      }
    }
    return pull;
  }

  /// The soft bends leave chains a little slanted. This holds a vertex exactly below the one that
  /// it continues, if any.
  Block pull_of_chain(const Vertex& vertex, double offset) const {
    constexpr double kFirm = 1e4;
    const auto is_alike = [&](int index) { return vertices_[index].is_node == vertex.is_node; };
    if (std::ranges::count_if(vertex.above, is_alike) == 1) {
      const Vertex& before = vertices_[*std::ranges::find_if(vertex.above, is_alike)];
      if (std::ranges::count_if(before.below, is_alike) == 1) {
        const double weight = vertex.is_node ? kFirm : 1;
        return {weight * (before.place.x - offset), weight};
      }
    }
    return {vertex.place.x - offset, 1};
  }

  /// Moves a row's vertices as near to where they are pulled as their order allows. After
  /// subtracting the room that those to the left need, this is an isotonic regression, solved by
  /// pooling adjacent violators.
  void place(const std::vector<int>& row,
             Block (SugiyamaLayout::*pull)(const Vertex&, double) const) {
    std::vector<double> offsets;
    std::vector<Block> blocks;
    double left = 0;
    for (const int index : row) {
      const Vertex& vertex = vertices_[index];
      Block block = (this->*pull)(vertex, offsets.emplace_back(left + vertex.width / 2));
      block.end = offsets.size();
      for (; !blocks.empty() && blocks.back().position() > block.position(); blocks.pop_back()) {
        block.moment += blocks.back().moment;
        block.weight += blocks.back().weight;
      }
      blocks.push_back(block);
      left += vertex.width + gap_;
    }
    for (std::size_t i = 0; const Block& block : blocks) {
      for (; i < block.end; ++i) vertices_[row[i]].place.x = block.position() + offsets[i];
    }
  }

  Layout result() {
    double left = std::numeric_limits<double>::infinity();
    for (const Vertex& vertex : vertices_) left = std::min(left, vertex.place.x - vertex.width / 2);
    Layout layout = {.rows = static_cast<int>(rows_.size())};
    for (Vertex& vertex : vertices_) {
      vertex.place.x -= left;
      layout.width = std::max(layout.width, vertex.place.x + vertex.width / 2);
      if (vertex.is_node) layout.nodes.push_back(vertex.place);
    }
    for (const std::vector<int>& path : paths_) {
      std::vector<LayoutPoint>& edge = layout.edges.emplace_back();
      for (const int index : path) edge.push_back(vertices_[index].place);
    }
    return layout;
  }

  double gap_;
  std::vector<Vertex> vertices_;  // The nodes come first.
  std::vector<std::vector<int>> rows_;
  std::vector<std::vector<int>> paths_;
};

}  // namespace

Layout lay_out(const std::vector<LayoutNode>& nodes, double gap) {
  return SugiyamaLayout(nodes, gap).run();
}

}  // namespace cornu::detail
