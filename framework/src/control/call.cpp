// A graph as one op: a graph function under a tape, and `recompute`. The vjp runs the graph again,
// so a tape stores only its inputs and outputs.

#include <algorithm>

#include "control/attrs.h"
#include "cornu/framework/internal/symbolic.h"
#include "cornu/framework/recompute.h"
#include "graph/leaves.h"

namespace cornu {
namespace detail {
namespace {

const Subgraph& body_of(const Attrs& attrs) {
  const CalleePointer* const callee = attrs.get_if<CalleePointer>();
  return callee != nullptr ? (*callee)->body() : *attrs.as<SubgraphPointer>();
}

Inputs saved_by(const Call& call) { return call.outputs.last(body_of(call.attrs).saved_count()); }

Tensors compiled_vjp(const Call& forward, Inputs cotangents, const Flags& wanted) {
  const Flags given = which_are_defined(cotangents);
  const List operands = joined({forward.inputs, saved_by(forward), chosen(cotangents, given)});
  const Callee::Backward backward =
      forward.attrs.as<CalleePointer>()->backward(operands, given, wanted);
  return as_outputs(spread(call(backward.callee, operands), backward.has_grad));
}

Tensors recomputing_vjp(const Call& call, Inputs cotangents, const Flags& wanted) {
  const List given = chosen(cotangents, which_are_defined(cotangents));
  List inputs;
  for (const Tensor& input : call.inputs)
    inputs.push_back(apply_all(kOptimizationBarrier, joined({{&input, 1}, given}))[0]);
  return as_outputs(body_of(call.attrs).vjp(inputs, saved_by(call), cotangents, wanted));
}

constexpr Op call_record(std::string_view name, decltype(Op::vjp) vjp) {
  return {
      .name = name,
      .traits = kInlined,
      .infer = [](Inputs, const Attrs& attrs) { return body_of(attrs).output_specs(); },
      .vjp = vjp,
      .jvp =
          [](const Call& call, Inputs tangents) {
            return as_outputs(body_of(call.attrs).jvp(call.inputs, saved_by(call), tangents));
          },
      .decompose =
          [](Inputs inputs, const Attrs& attrs) {
            return as_outputs(interpret(body_of(attrs).graph(), inputs));
          },
  };
}

constexpr Op kCall = call_record("call", compiled_vjp);
constexpr Op kCallWithEffects = with_effects(kCall);
constexpr Op kRecompute = call_record("recompute", recomputing_vjp);
constexpr Op kRecomputeWithEffects = with_effects(kRecompute);

List results_of(const Op& op, Inputs inputs, const Attrs& attrs) {
  const Tensors outputs = apply_all(op, inputs, attrs);
  return {outputs.begin(), outputs.begin() + body_of(attrs).result_count()};
}

}  // namespace

Callee::Backward Callee::backward(Inputs operands, const Flags& given, const Flags& wanted) const {
  const std::scoped_lock lock(mutex_);
  for (const Backward& known : backwards_) {
    if (known.given == given && known.wanted == wanted) return known;
  }
  Flags has_grad;
  Graph graph = trace_pure(specs_of(operands), [&](Inputs rest) {
    const Inputs inputs = take_first(rest, wanted.size());
    const Inputs saved = take_first(rest, body_.saved_count());
    const List results = body_.vjp(inputs, saved, spread(rest, given), wanted);
    has_grad = which_are_defined(results);
    return chosen(results, has_grad);
  });
  backwards_.push_back({given, wanted, has_grad, std::make_shared<const Callee>(std::move(graph))});
  return backwards_.back();
}

List call(const CalleePointer& callee, Inputs inputs) {
  return results_of(callee->body().has_effects() ? kCallWithEffects : kCall, inputs, callee);
}

}  // namespace detail

Tree Recomputed::call(std::span<const Tree> arguments) const {
  using namespace detail;
  const List leaves = leaves_of(arguments);
  if (!recompute_ || std::ranges::any_of(leaves, is_symbolic)) return body_(arguments);
  Tree result;
  const auto run_body = [&](Inputs placeholders) {
    result = body_(with_leaves(arguments, placeholders, true));
    return leaves_of({&result, 1});
  };
  const Trace traced = trace(specs_of(leaves), run_body, leaves);
  const auto body = std::make_shared<const Subgraph>(traced.graph);
  const Op& op = body->has_effects() ? kRecomputeWithEffects : kRecompute;
  const List results = traced.results_from(results_of(op, traced.inputs_for(leaves), body));
  Inputs remaining = results;
  return with_leaves(result, remaining, true);
}

Recomputed Recomputed::only_if(bool recompute) const {
  Recomputed copy = *this;
  copy.recompute_ = recompute;
  return copy;
}

}  // namespace cornu
