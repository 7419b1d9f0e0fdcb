#include "transforms/custom_vjp.h"

#include "control/flat.h"
#include "cornu/framework/internal/tape.h"
#include "ops/vmap_rule.h"

namespace cornu::detail {
namespace {

/// The op takes the values, the sources, then the residuals.
struct CustomVjpAttrs {
  std::size_t value_count;
  std::size_t source_count;
  std::shared_ptr<const VjpRule> rule;

  bool operator==(const CustomVjpAttrs&) const = default;
};

/// `rest` holds the outputs, the sources, then the residuals.
List apply_rule(const CustomVjpAttrs& attrs, Inputs cotangents, Inputs rest) {
  const Inputs outputs = take_first(rest, attrs.value_count);
  const Inputs sources = take_first(rest, attrs.source_count);
  return (*attrs.rule)({cotangents, outputs, sources, rest});
}

List operands_of(const Call& call) {
  return joined({call.outputs, call.inputs.subspan(call.outputs.size())});
}

Tensors custom_vjp(const Call& call, Inputs cotangents, const Flags&) {
  const auto& attrs = call.attrs.as<CustomVjpAttrs>();
  List results =
      joined({List(attrs.value_count),
              apply_rule(attrs, zero_filled(cotangents, call.outputs), operands_of(call))});
  results.resize(call.inputs.size());
  return as_outputs(results);
}

/// The rule is linear in the cotangents, so its own vjp is its transpose, which is the jvp.
Tensors custom_vjp_jvp(const Call& call, Inputs tangents) {
  const auto& attrs = call.attrs.as<CustomVjpAttrs>();
  const auto rule = [&](Inputs cotangents) {
    return apply_rule(attrs, cotangents, operands_of(call));
  };
  return as_outputs(vector_jacobian_product(
      rule, zero_filled(List(attrs.value_count), call.outputs),
      tangents.subspan(attrs.value_count, attrs.source_count), which_are_floating(call.outputs)));
}

Tensors custom_vjp_vmap(Inputs inputs, const Flags& given, const Attrs& any_attrs) {
  const auto& attrs = any_attrs.as<CustomVjpAttrs>();
  const std::int64_t count = batch_size(inputs, given);
  List operands(inputs.begin(), inputs.end());
  Flags batched(attrs.value_count, true);
  std::vector<TensorSpec> specs(attrs.value_count);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    specs.push_back(
        {given[i] ? inputs[i].shape().without(0) : inputs[i].shape(), inputs[i].dtype()});
    if (i < attrs.value_count) {
      specs[i] = specs.back();
      operands[i] = stacked_input(inputs, given, i);
    }
    batched.push_back(given[i] || i < attrs.value_count);
  }
  Flags has_grad;
  const Graph graph = trace_pure(specs, [&](Inputs rest) {
    const Inputs cotangents = take_first(rest, attrs.value_count);
    const List results = apply_rule(attrs, cotangents, rest);
    has_grad = which_are_defined(results);
    return chosen(results, has_grad);
  });
  const auto rule = [=](const VjpOperands& in) {
    const Batched terms = interpret_batched(
        graph, joined({in.cotangents, in.outputs, in.sources, in.residuals}), batched);
    const List sources = chosen(in.sources, has_grad);
    List results;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      results.push_back(sum_to(terms.stacked(i, count), sources[i].shape()));
    }
    return spread(results, has_grad);
  };
  Inputs rest = operands;
  const Inputs values = take_first(rest, attrs.value_count);
  const Inputs sources = take_first(rest, attrs.source_count);
  return as_outputs(with_custom_vjp(values, sources, rest, rule));
}

Inputs values_of(Inputs inputs, const Attrs& attrs) {
  return inputs.first(attrs.as<CustomVjpAttrs>().value_count);
}

constexpr Op kCustomVjp = {
    .name = "custom_gradient",
    .traits = kInlined,
    .infer =
        [](Inputs inputs, const Attrs& attrs) {
          const std::vector<TensorSpec> specs = specs_of(values_of(inputs, attrs));
          return Specs(specs.begin(), specs.end());
        },
    .vjp = custom_vjp,
    .jvp = custom_vjp_jvp,
    .vmap = custom_vjp_vmap,
    .decompose = [](Inputs inputs,
                    const Attrs& attrs) { return as_outputs(joined({values_of(inputs, attrs)})); },
};

}  // namespace

List with_custom_vjp(Inputs values, Inputs sources, Inputs residuals, VjpRule rule) {
  const CustomVjpAttrs attrs{values.size(), sources.size(),
                             std::make_shared<const VjpRule>(std::move(rule))};
  return joined({apply_all(kCustomVjp, joined({values, sources, residuals}), attrs)});
}

}  // namespace cornu::detail
