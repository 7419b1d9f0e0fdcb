#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "compiler/fusion/candidates.h"
#include "cornu/framework/internal/kernel_type.h"
#include "ops/primitives/fused.h"

namespace cornu::detail {
namespace {

using base::Program;

/// Translates the nodes of one group into a `Program`.
class ProgramWriter {
 public:
  ProgramWriter(const Graph& graph, const Shape& shape)
      : graph_(graph), shape_(shape), program_({shape.begin(), shape.end()}) {}

  void add(const Node& node, const Candidate& candidate, bool needed) {
    SmallVector<Program::Value, 3> operands;
    for (const Access& access : candidate.reads) operands.push_back(read(access));
    const ValueId result = node.outputs[0];
    if (const auto& sum = candidate.sum) {
      program_.output(operands[0], {axis_before(sum->rows * sum->columns),
                                    axis_before(sum->columns), sum->scale});
    } else {
      known_.emplace_back(Access(result, candidate.size),
                          instruction(candidate.rule, operands, graph_.spec(result).dtype));
      if (!needed) return;
      program_.output(known_.back().second);
    }
    fused_.outputs.push_back(result);
  }

  Node finish(const std::string& scope) && {
    FusedAttrs attrs = {std::make_shared<const Program>(std::move(program_)), {}};
    for (const ValueId output : fused_.outputs) attrs.outputs.push_back(graph_.spec(output));
    fused_.attrs = std::move(attrs);
    fused_.scope = scope;
    return std::move(fused_);
  }

 private:
  Program::Value instruction(const FusionRule& rule, std::span<const Program::Value> operands,
                             DType dtype) {
    if (rule.kind == FusionRule::Kind::function) return program_.apply(rule.function, operands);
    if (rule.kind == FusionRule::Kind::cast) return program_.cast(operands[0], kernel_type(dtype));
    return program_.random(rule.distribution, operands[0], operands[1], operands[2]);
  }

  Program::Value read(const Access& access) {
    for (const auto& [known, value] : known_) {
      if (known == access) return value;
    }
    auto& arguments = fused_.inputs;
    const auto argument = std::ranges::find(arguments, access.source()) - arguments.begin();
    if (argument == std::ssize(arguments)) arguments.push_back(access.source());
    const Ints strides = access.strides_over(shape_).value();
    known_.emplace_back(access,
                        program_.strided_input(static_cast<int>(argument),
                                               kernel_type(graph_.spec(access.source()).dtype),
                                               {strides.begin(), strides.end()}, access.offset()));
    return known_.back().second;
  }

  /// The first of the trailing axes that hold `period` elements.
  int axis_before(std::int64_t period) const {
    int axis = shape_.rank();
    for (std::int64_t elements = 1; elements < period;) elements *= shape_[--axis];
    return axis;
  }

  const Graph& graph_;
  const Shape& shape_;
  Program program_;
  Node fused_ = {.op = &kFused};
  std::vector<std::pair<Access, Program::Value>> known_;
};

}  // namespace

Node fused_node(const Graph& graph, const Candidates& candidates, std::span<const int> members,
                const Shape& shape, FunctionRef<bool(ValueId)> needed) {
  ProgramWriter writer(graph, shape);
  for (const int member : members) {
    const Node& node = graph.nodes[member];
    writer.add(node, *candidates.find(member), needed(node.outputs[0]));
  }
  return std::move(writer).finish(graph.nodes[members.front()].scope);
}

}  // namespace cornu::detail
