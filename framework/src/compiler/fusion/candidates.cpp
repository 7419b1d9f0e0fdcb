#include "compiler/fusion/candidates.h"

#include <algorithm>

#include "ops/array.h"
#include "ops/elementwise.h"
#include "ops/random.h"

namespace cornu::detail {
namespace {

bool is_sum(const Node& node) { return node.op == &kSum || node.op == &kMean; }

/// The sum over `axes`, if they are one run once axes of size 1 are left out.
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

bool suits_tiles(const Candidate::Sum& sum, std::int64_t size) {
  constexpr std::int64_t kTile = 1024;
  // Tiles are added up in turn, not pairwise, so rounding grows with their number.
  constexpr std::int64_t kMostTiles = 8192;
  // Each thread may need a copy of the result.
  constexpr std::int64_t kLargestResult = 16384;
  const std::int64_t matrix = sum.rows * sum.columns;
  return matrix / std::max(sum.columns, kTile) <= kMostTiles &&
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
    if (node.inputs.empty() || size_of_value(node.inputs[0]) == 0) continue;
    is_view_[index] = follow_view(node);
    if (is_view_[index]) {
      for (const ValueId output : node.outputs) origins_[output] = origins_[node.inputs[0]];
    } else {
      nodes_[index] = describe(node);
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
    return {access.source(), access.offset(), *std::move(strides)};
  }
  return {value, 0, strides_of(shape)};
}

Access Candidates::broadcast(ValueId value, const Shape& shape) const {
  const Shape& own = graph_.spec(value).shape;
  const auto [source, offset, own_strides] = strided(value);
  Ints strides = Ints::repeat(0, shape.rank() - own.rank());
  for (int axis = 0; axis < own.rank(); ++axis) {
    strides.push_back(own[axis] == 1 ? 0 : own_strides[axis]);
  }
  return {source, offset, shape, strides};
}

bool Candidates::follow_view(const Node& node) {
  const auto is_empty = [this](ValueId value) { return size_of_value(value) == 0; };
  if (node.outputs.empty() || std::ranges::any_of(node.outputs, is_empty)) return false;
  const ValueId input = node.inputs[0];
  const Shape& shape = graph_.spec(node.outputs[0]).shape;
  Access& access = accesses_[node.outputs[0]];
  if (node.op == &kReshape || (is_sum(node) && shape.size() == size_of_value(input))) {
    access = accesses_[input];
  } else if (node.op == &kBroadcastTo) {
    access = broadcast(input, shape);
  } else if (node.op == &kSlice) {
    auto [source, offset, strides] = strided(input);
    const auto& grid = node.attrs.as<GridAttrs>();
    for (int axis = 0; axis < shape.rank(); ++axis) {
      offset += grid.starts[axis] * strides[axis];
      if (shape[axis] > 1) strides[axis] *= grid.steps[axis];
    }
    access = {source, offset, shape, strides};
  } else if (node.op == &kSplit) {
    auto [source, offset, strides] = strided(input);
    const int axis = node.attrs.as<SplitAttrs>().axis;
    for (const ValueId part : node.outputs) {
      accesses_[part] = {source, offset, graph_.spec(part).shape, strides};
      offset += graph_.spec(part).shape[axis] * strides[axis];
    }
  } else if (node.op == &kTranspose && shape.rank() > 0 &&
             node.attrs.as<Ints>().back() == shape.rank() - 1) {
    // Only while rows stay whole: for other orders the transpose's own kernel is faster.
    const auto [source, offset, before] = strided(input);
    Ints strides;
    for (const std::int64_t axis : node.attrs.as<Ints>()) strides.push_back(before[axis]);
    access = {source, offset, shape, strides};
  } else {
    return false;
  }
  return true;
}

void Candidates::add_read(Candidate& candidate, ValueId value, const Shape& shape) const {
  const Access access = broadcast(value, shape);
  // Every read of one node jumps at the edges of its axes, so their periods cannot clash.
  candidate.periods = merge_periods(candidate.periods, access.periods()).value();
  candidate.saves_copy |= accesses_[value] != whole(accesses_[value].source());
  candidate.reads.push_back(access);
}

std::optional<Candidate> Candidates::describe(const Node& node) const {
  if (is_sum(node)) return describe_sum(node);
  const bool draws = node.op == &kRandom &&
                     node.attrs.as<RandomAttrs>().distribution != kernels::Distribution::bits;
  if (!draws && node.op != &kCast && !function_of(*node.op)) return {};
  const Shape& shape = graph_.spec(node.outputs[0]).shape;
  Candidate candidate = {.size = size_of_value(node.outputs[0])};
  if (candidate.size == 0) return {};
  if (draws) {
    const Ints still = Ints::repeat(0, shape.rank());
    candidate.reads = {{node.inputs[0], 0, shape, still},
                       {node.inputs[0], 1, shape, still},
                       {node.inputs[1], 0, shape, still}};
  } else {
    for (const ValueId input : node.inputs) add_read(candidate, input, shape);
  }
  return candidate;
}

std::optional<Candidate> Candidates::describe_sum(const Node& node) const {
  const auto& [shape, dtype] = graph_.spec(node.inputs[0]);
  std::optional<Candidate::Sum> sum = sum_over(shape, node.attrs.as<ReduceAttrs>().axes);
  if (dtype != DType::float32 || !sum || !suits_tiles(*sum, shape.size())) return {};
  if (node.op == &kMean) sum->scale = 1 / static_cast<float>(sum->rows);
  Candidate candidate = {.size = shape.size(), .sum = sum};
  for (const std::int64_t period : {sum->columns, sum->rows * sum->columns}) {
    if (period > 1 && period < candidate.size) candidate.periods.push_back(period);
  }
  add_read(candidate, node.inputs[0], shape);
  return candidate;
}

}  // namespace cornu::detail
