#pragma once

#include <vector>

namespace cornu::detail {

/// A node of a directed graph without cycles.
struct LayoutNode {
  double width = 0;
  std::vector<int> sources = {};  ///< Earlier nodes.
};

/// The middle of a node, or a point that an edge passes.
struct LayoutPoint {
  int row = 0;
  double x = 0;
};

/// The result of `lay_out`.
struct Layout {
  std::vector<LayoutPoint> nodes = {};
  /// For each edge its place in every row from its source's to its target's.
  std::vector<std::vector<LayoutPoint>> edges = {};
  int rows = 0;
  double width = 0;
};

/// Puts nodes in rows so that all edges run down, few cross, and none passes through a node
/// (Sugiyama, Tagawa and Toda, 1981). Neighbours in a row are at least `gap` apart.
Layout lay_out(const std::vector<LayoutNode>& nodes, double gap);

}  // namespace cornu::detail
