#include "cornu/framework/custom_gradient.h"

#include <algorithm>

#include "cornu/framework/internal/trace.h"
#include "ops/composites/composite.h"
#include "transforms/custom_vjp.h"

namespace cornu {
namespace detail {
namespace {

/// Notes the trainable variables that are read while it lives.
class ReadLog final : public Observer {
 public:
  void observe(const Call&) override {}
  void observe_read(const Variable& variable, const Tensor&) override {
    if (is_floating(variable.dtype()) && variable.trainable()) variables_.push_back(variable);
  }

  void require_among(const std::vector<Variable>& listed) const {
    for (const Variable& variable : variables_) {
      if (std::ranges::count(listed, variable) > 0) continue;
      throw UsageError("custom_gradient: the body reads the trainable variable \"", variable.name(),
                       "\", which would get no gradient. List it as the third argument of ",
                       "WithGradient, and return its gradient after those of the arguments.");
    }
  }

 private:
  std::vector<Variable> variables_;
};

List call_gradient(const TreeFunction& gradient, Inputs cotangents,
                   const std::vector<TensorSpec>& sources) {
  const Tree returned = gradient(std::vector<Tree>(cotangents.begin(), cotangents.end()));
  List results;
  if (returned.is_list()) {
    results.assign(returned.items().begin(), returned.items().end());
  } else {
    results.push_back(returned);
  }
  const auto fits = [](const Tensor& result, const TensorSpec& spec) {
    return !result.defined() || result.spec() == spec;
  };
  if (std::ranges::equal(results, sources, fits)) return results;
  std::string expected;
  for (const TensorSpec& spec : sources) expected += concat(expected.empty() ? "" : ", ", spec);
  throw TypeError("custom_gradient: the gradient must return [", expected,
                  "], one for each tensor among ",
                  "the arguments and each listed variable, but returned ", describe(returned), ".");
}

List with_gradient(Inputs values, Inputs sources, const TreeFunction& gradient) {
  const auto rule = [gradient, specs = specs_of(sources)](const VjpOperands& operands) {
    return call_gradient(gradient, operands.cotangents, specs);
  };
  if (!is_tracing()) return with_custom_vjp(values, sources, {}, rule);

  // The graph outlives the tensors that `gradient` captured, so those become inputs of the op.
  Flags has_grad;
  const Trace traced = trace(specs_of(values), [&](Inputs cotangents) {
    const List results = rule({cotangents, {}, {}, {}});
    has_grad = which_are_defined(results);
    return chosen(results, has_grad);
  });
  if (!traced.writes.empty()) {
    throw UnsupportedError(
        "custom_gradient: in a graph function the gradient cannot write a variable or ",
        "draw random numbers, but it changes \"", traced.reads[traced.writes[0]].name(),
        "\". Do that in the body, and capture the result.");
  }
  const auto replay = [graph = traced.graph, has_grad](const VjpOperands& operands) {
    return spread(interpret(graph, joined({operands.cotangents, operands.residuals})), has_grad);
  };
  return with_custom_vjp(values, sources, traced.inputs_for({}), replay);
}

}  // namespace
}  // namespace detail

Tree CustomGradient::call(std::span<const Tree> arguments) const {
  const Tree given = Tree::list(arguments);
  detail::List sources = given.flatten();
  if (detail::any_symbolic(sources)) {
    const auto pattern = std::make_shared<Tree>();
    const auto later = [self = *this, given, pattern](detail::Inputs inputs) {
      const Tree result = self.call(given.with_tensors(inputs).items());
      if (pattern->is_none()) *pattern = result;
      return result.flatten();
    };
    const detail::List results = detail::record_composite({"custom_gradient"}, sources, later);
    return pattern->with_tensors(results);
  }
  const WithGradient result = [&] {
    detail::ReadLog reads;
    WithGradient returned = body_(arguments);
    reads.require_among(returned.variables_);
    return returned;
  }();
  for (const Variable& variable : result.variables_) sources.push_back(variable.value());
  return result.value_.with_tensors(
      detail::with_gradient(result.value_.flatten(), sources, result.gradient_));
}

}  // namespace cornu
