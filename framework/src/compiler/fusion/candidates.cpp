#include "compiler/fusion/candidates.h"

#include <algorithm>

#include "ops/primitives/array.h"

namespace cornu::detail {
namespace {

using Kind = FusionRule::Kind;

/// The sum over `axes` as one over matrix rows; none unless they are adjacent, ignoring axes of
/// size 1.
std::optional<Candidate::Sum> sum_over(const Shape& shape, const Ints& axes) {
  Candidate::Sum sum = {.rows = 1, .columns = 1, .scale = 1};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 1) continue;
    if (std::ranges::binary_search(axes, axis)) {
      if (sum.columns > 1) return {};
      sum.rows *= shape[axis];
    } else if (sum.rows > 1) {
      sum.columns *= shape[axis];
    }
  }
  return sum;
}

/// Whether a fused kernel, which works tile by tile, can do the sum accurately and in little
/// memory.
bool suits_tiles(const Candidate::Sum& sum, std::int64_t size) {
  constexpr std::int64_t kTile = 1024;
  // Tiles are added up in turn, not pairwise, so rounding grows with their number.
  constexpr std::int64_t kMaxTiles = 8192;
  // Each thread may need a copy of the result.
  constexpr std::int64_t kLargestResult = 16384;
  const std::int64_t matrix = sum.rows * sum.columns;
  return matrix / std::max(sum.columns, kTile) <= kMaxTiles &&
         (matrix <= kTile / 2 || size / sum.rows <= kLargestResult);
}

}  // namespace

Candidates::Candidates(const Graph& graph)
    : graph_(graph), is_view_(graph.nodes.size()), nodes_(graph.nodes.size()) {
  for (ValueId value = 0; value < std::ssize(graph.values); ++value) {
    origins_.push_back(value);
    accesses_.push_back(whole(value));
  }
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    const auto is_empty = [this](ValueId value) { return size_of_value(value) == 0; };
    if (node.op->fuse == nullptr || is_empty(node.inputs[0]) ||
        std::ranges::any_of(node.outputs, is_empty)) {
      continue;
    }
    const Specs inputs = graph.specs(node.inputs);
    const Specs outputs = graph.specs(node.outputs);
    const Signature signature{*node.op, inputs, outputs, node.attrs};
    const std::optional<FusionRule> rule = node.op->fuse(signature);
    if (!rule) continue;
    is_view_[index] = rule->kind == Kind::reshape || rule->kind == Kind::view;
    if (is_view_[index]) {
      follow_view(node, signature, rule->kind);
    } else {
      nodes_[index] = describe(node, *rule);
    }
  }
}

std::int64_t Candidates::size_of_value(ValueId value) const {
  const Shape& shape = graph_.spec(value).shape;
  return shape.is_known() ? shape.size() : 0;
}

bool Candidates::is_direct(const Access& access) const {
  return origins_[access.source()] == access.source() && access == whole(access.source());
}

Candidates::Strided Candidates::strided(ValueId value) const {
  const Shape& shape = graph_.spec(value).shape;
  const Access& access = accesses_[value];
  if (auto strides = access.strides_over(shape)) {
    return {access.source(), {*std::move(strides), access.offset()}};
  }
  return {value, {strides_of(shape)}};
}

Access Candidates::broadcast(ValueId value, const Shape& shape) const {
  const auto [source, layout] = strided(value);
  const auto [strides, offset] = broadcast_layout(layout, graph_.spec(value).shape, shape);
  return {source, offset, shape, strides};
}

void Candidates::follow_view(const Node& node, const Signature& signature, Kind kind) {
  const ValueId input = node.inputs[0];
  for (const ValueId output : node.outputs) origins_[output] = origins_[input];
  if (kind == Kind::reshape) {
    accesses_[node.outputs[0]] = accesses_[input];
    return;
  }
  const auto [source, layout] = strided(input);
  for (int i = 0; const auto& [strides, offset] : node.op->view(signature, layout)) {
    accesses_[node.outputs[i]] = {source, offset, signature.outputs[i].shape, strides};
    ++i;
  }
}

void Candidates::add_read(Candidate& candidate, ValueId value, const Shape& shape) const {
  const Access access = broadcast(value, shape);
  // Every read of one node jumps at the edges of its axes, so their periods cannot clash.
  candidate.periods = merge_periods(candidate.periods, access.periods()).value();
  candidate.saves_copy |= accesses_[value] != whole(accesses_[value].source());
  candidate.reads.push_back(access);
}

std::optional<Candidate> Candidates::describe(const Node& node, const FusionRule& rule) const {
  if (rule.kind == Kind::sum || rule.kind == Kind::mean) return describe_sum(node, rule);
  const Shape& shape = graph_.spec(node.outputs[0]).shape;
  Candidate candidate = {.rule = rule, .size = shape.size()};
  if (rule.kind == Kind::random) {
    const Ints no_strides = Ints::repeat(0, shape.rank());
    candidate.reads = {{node.inputs[0], 0, shape, no_strides},
                       {node.inputs[0], 1, shape, no_strides},
                       {node.inputs[1], 0, shape, no_strides}};
  } else {
    for (const ValueId input : node.inputs) add_read(candidate, input, shape);
  }
  return candidate;
}

std::optional<Candidate> Candidates::describe_sum(const Node& node, const FusionRule& rule) const {
  const auto& [shape, dtype] = graph_.spec(node.inputs[0]);
  std::optional<Candidate::Sum> sum = sum_over(shape, rule.axes);
  if (dtype != DType::float32 || !sum || !suits_tiles(*sum, shape.size())) return {};
  if (rule.kind == Kind::mean) sum->scale = 1 / static_cast<float>(sum->rows);
  Candidate candidate = {.rule = rule, .size = shape.size(), .sum = sum};
  for (const std::int64_t period : {sum->columns, sum->rows * sum->columns}) {
    if (period > 1 && period < candidate.size) candidate.periods.push_back(period);
  }
  add_read(candidate, node.inputs[0], shape);
  return candidate;
}

}  // namespace cornu::detail
