#include "ops/composites/composite.h"

#include <algorithm>
#include <memory>

#include "cornu/framework/internal/symbolic.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/linalg.h"
#include "cornu/framework/options.h"
#include "ops/primitives/reduce.h"

namespace cornu::detail {
namespace {

struct Composite {
  FunctionCall call;
  CompositeBody body;
};

using Shared = std::shared_ptr<const Composite>;

std::vector<TensorSpec> result_specs(Inputs inputs, const CompositeBody& body) {
  std::vector<TensorSpec> specs;
  for (const Tensor& input : inputs) specs.push_back(input.spec());
  return infer_specs(specs, body);
}

}  // namespace

const Op kComposite = {
    .name = "composite",
    .traits = kAnyDType,
    .infer = [](Inputs inputs, const Attrs& attrs) -> Specs {
      const std::vector<TensorSpec> specs = result_specs(inputs, attrs.as<Shared>()->body);
      return {specs.begin(), specs.end()};
    },
    .decompose = [](Inputs inputs, const Attrs& attrs) -> Tensors {
      const std::vector<Tensor> results = attrs.as<Shared>()->body(inputs);
      return {results.begin(), results.end()};
    },
    .samples = []() -> std::vector<Sample> {
      const auto rows = [](Inputs inputs) { return unstack(inputs[0]); };
      return {
          {{{.shape = {2, 3}}}, std::make_shared<const Composite>(Composite{{"unstack"}, rows})}};
    },
};

bool any_symbolic(Inputs inputs) { return std::ranges::any_of(inputs, is_symbolic); }

Config setting_of(Scalar value) { return value.real(); }

Config setting_of(const Ints& values) { return to_config(values); }

Config setting_of(const Axes& axes, const Shape& input) {
  return axes.is_all() ? Config() : to_config(axes.in(input));
}

Config setting_of(const PadWidths& widths) {
  Config pairs = Config::list();
  for (const auto& [before, after] : widths) pairs.items().push_back(Config::list({before, after}));
  return pairs;
}

Config setting_of(const Slice& slice) {
  return Config::dict(
      {{"start", to_config(slice.start)}, {"stop", to_config(slice.stop)}, {"step", slice.step}});
}

Config setting_of(const std::vector<Slice>& slices) {
  Config each = Config::list();
  for (const Slice& slice : slices) each.items().push_back(setting_of(slice));
  return each;
}

std::vector<Tensor> record_composite(FunctionCall call, Inputs inputs, CompositeBody body) {
  const CompositeBody named = [name = call.name, body = std::move(body)](Inputs in) {
    try {
      return body(in);
    } catch (Error& error) {
      name_error(error, name);
      throw;
    }
  };
  const Shared composite = std::make_shared<const Composite>(Composite{std::move(call), named});
  return record_symbolic(&kComposite, composite, inputs, result_specs(inputs, named));
}

FunctionCall function_call_of(const Origin& origin) {
  const Attrs& attrs = origin.attrs;
  if (origin.op == &kComposite) return attrs.as<Shared>()->call;
  FunctionCall call{origin.op->name};
  if (const auto* dtype = attrs.get_if<DType>()) call.settings = {to_config(*dtype)};
  if (const auto* shape = attrs.get_if<Shape>()) call.settings = {to_config(*shape)};
  if (const auto* reduction = attrs.get_if<ReduceAttrs>()) {
    call.settings = {to_config(reduction->axes), reduction->keepdims};
  }
  if (const auto* product = attrs.get_if<MatmulOptions>()) {
    call.settings = {product->transpose_a, product->transpose_b};
  }
  return call;
}

void name_error(Error& error, std::string_view name) {
  if (!std::string_view(error.what()).starts_with(concat(name, ":"))) error.add_context(name);
}

}  // namespace cornu::detail
