#include "ops/composite.h"

#include <algorithm>
#include <memory>

#include "cornu/framework/internal/symbolic.h"
#include "cornu/framework/ops/array.h"
#include "ops/families.h"

namespace cornu::detail {
namespace {

using SharedBody = std::shared_ptr<const CompositeBody>;

std::vector<TensorSpec> result_specs(Inputs inputs, const CompositeBody& body) {
  std::vector<TensorSpec> specs;
  for (const Tensor& input : inputs) specs.push_back(input.spec());
  return infer_specs(specs, body);
}

const Op kComposite = {
    .name = "composite",
    .infer = [](Inputs inputs, const Attrs& attrs) -> Specs {
      const std::vector<TensorSpec> specs = result_specs(inputs, *attrs.as<SharedBody>());
      return {specs.begin(), specs.end()};
    },
    .decompose = [](Inputs inputs, const Attrs& attrs) -> Tensors {
      const std::vector<Tensor> results = (*attrs.as<SharedBody>())(inputs);
      return {results.begin(), results.end()};
    },
    .samples = []() -> std::vector<Sample> {
      const auto rows = [](Inputs inputs) { return unstack(inputs[0]); };
      return {{{{.shape = {2, 3}}}, std::make_shared<const CompositeBody>(rows)}};
    },
};

}  // namespace

bool any_symbolic(Inputs inputs) { return std::ranges::any_of(inputs, is_symbolic); }

std::vector<Tensor> record_composite(std::string_view name, Inputs inputs, CompositeBody body) {
  const auto named =
      std::make_shared<const CompositeBody>([name, body = std::move(body)](Inputs in) {
        try {
          return body(in);
        } catch (Error& error) {
          name_error(error, name);
          throw;
        }
      });
  return record_symbolic(&kComposite, named, inputs, result_specs(inputs, *named));
}

void name_error(Error& error, std::string_view name) {
  if (!std::string_view(error.what()).starts_with(concat(name, ":"))) error.add_context(name);
}

void add_composite_op(OpRegistry& registry) { registry.add(kComposite); }

}  // namespace cornu::detail
