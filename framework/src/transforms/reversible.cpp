#include "cornu/framework/internal/reversible.h"

#include "control/subgraph.h"
#include "cornu/framework/internal/tape.h"
#include "cornu/framework/ops/math.h"
#include "transforms/custom_vjp.h"

namespace cornu::detail {
namespace {

/// Goes back through the blocks, rebuilding each pair from the next. The sources are the first
/// pair, then what each body captures. The residuals are what each body saved.
List reversible_vjp(const std::vector<SubgraphPointer>& bodies, const VjpOperands& operands) {
  Tensor a = operands.outputs[0];
  Tensor b = operands.outputs[1];
  Tensor a_grad = operands.cotangents[0];
  Tensor b_grad = operands.cotangents[1];
  List results(operands.sources.size());
  std::size_t first_source = results.size();
  std::size_t first_saved = operands.residuals.size();
  for (auto body = bodies.rbegin(); body != bodies.rend(); ++body) {
    const Subgraph& f = **body;
    const std::size_t count = f.graph().inputs.size() - 1;
    first_source -= count;
    first_saved -= f.saved_count();
    const Tensor argument = detail::apply(kOptimizationBarrier, {a, a_grad, b_grad});
    const List inputs = joined({{&argument, 1}, operands.sources.subspan(first_source, count)});
    const Inputs saved = operands.residuals.subspan(first_saved, f.saved_count());

    Tensor residual;
    const auto run = [&](Inputs sources) {
      residual = f.recompute(sources, saved)[0];
      return List{residual};
    };
    const List terms =
        vector_jacobian_product(run, inputs, {&b_grad, 1}, which_are_floating(inputs));
    std::copy(terms.begin() + 1, terms.end(),
              results.begin() + static_cast<std::ptrdiff_t>(first_source));
    a = b - residual;
    b = argument;
    if (terms[0].defined()) a_grad += terms[0];
    std::swap(a_grad, b_grad);
  }
  results[0] = a_grad;
  results[1] = b_grad;
  return results;
}

}  // namespace

std::pair<Tensor, Tensor> reversible(std::span<const Residual> residuals, const Tensor& first,
                                     const Tensor& second) {
  List sources = {first, second};
  List saved;
  std::vector<SubgraphPointer> bodies;
  // Cut off from every tape, so that none keeps the pairs in between.
  Tensor a = stop_gradient(first);
  Tensor b = stop_gradient(second);
  for (const Residual& f : residuals) {
    const Trace traced = trace({&b.spec(), 1}, [&](Inputs x) { return List{f(x[0])}; }, {&b, 1});
    if (const TensorSpec& given = traced.graph.spec(traced.graph.outputs[0]); given != a.spec()) {
      throw ShapeError("each function of a reversible block must give ", a.spec(),
                       ", like the half that it is added to, but one gives ", given, ".");
    }
    const Subgraph& body = *bodies.emplace_back(std::make_shared<const Subgraph>(traced.graph));
    List inputs = traced.inputs_for({&b, 1});
    for (Tensor& input : std::span(inputs).subspan(1))
      sources.push_back(std::exchange(input, stop_gradient(input)));
    List outputs = interpret(body.graph(), inputs);
    saved.insert(saved.end(), outputs.end() - static_cast<std::ptrdiff_t>(body.saved_count()),
                 outputs.end());
    a += traced.results_from(outputs)[0];
    std::swap(a, b);
  }
  const auto rule = [bodies](const VjpOperands& operands) {
    return reversible_vjp(bodies, operands);
  };
  const List results = with_custom_vjp(List{a, b}, sources, saved, rule);
  return {results[0], results[1]};
}

}  // namespace cornu::detail
